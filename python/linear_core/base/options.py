"""Checks of constructor and method options. Each returns the value as a plain Python type."""

import copy
import math
import numbers
import sys
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np

_Choice = TypeVar("_Choice")


def whole_number(name: str, value: object, least: int = 0, most: int | None = None) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    number = int(value)
    if number < least or (most is not None and number > most):
        bounds = f"at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise ValueError(f"{name} must be {bounds}, not {number:,}")
    return number


def real_number(
    name: str, value: object, least: float = 0.0, most: float = math.inf, *, above: bool = False
) -> float:
    """A finite number from `least` (or, with `above`, greater than it) to `most`."""
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not math.isfinite(number) or not least <= number <= most or (above and number == least):
        bounds = f"{'above' if above else 'at least'} {least:g}"
        bounds += f" and at most {most:g}" if most < math.inf else ""
        raise ValueError(f"{name} must be a finite number {bounds}, not {value!r}")
    return number


def is_generator(value: object) -> bool:
    """Whether it is one of NumPy's random generators. This avoids the slow import of `numpy.random`."""
    random = sys.modules.get("numpy.random")
    return random is not None and isinstance(value, random.RandomState | random.Generator)


def seed_of(random_state: Any) -> int:
    """`None` is 0. One of NumPy's generators gives a seed by its state, and is not advanced."""
    if random_state is None:
        return 0
    if is_generator(random_state):
        return int.from_bytes(copy.deepcopy(random_state).bytes(4), "little")
    return whole_number("random_state", random_state, 0, 2**64 - 1)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(name: str, value: object, choices: Collection[_Choice]) -> _Choice:
    for choice in choices:
        if isinstance(value, type(choice)) and value == choice:
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
