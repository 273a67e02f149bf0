"""The line search of the Newton and quasi-Newton solvers, and the subgradient that they follow under L1."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

_Extra = TypeVar("_Extra")


class Step(NamedTuple, Generic[_Extra]):
    length: float
    weights: NDArray[Any]
    objective: float
    extra: _Extra  # whatever else `evaluate` computed there


def least_subgradient(gradient: NDArray[Any], weights: NDArray[Any], l1: float) -> NDArray[Any]:
    """The shortest subgradient of f + l1 · ‖weights‖₁, given the gradient of f (Andrew & Gao 2007)."""
    if not l1:
        return gradient
    at_zero: NDArray[Any] = gradient - gradient.clip(-l1, l1)
    elsewhere: NDArray[Any] = gradient + l1 * np.sign(weights)
    return np.where(weights == 0, at_zero, elsewhere)


def backtrack(
    evaluate: Callable[[NDArray[Any], float], tuple[float, _Extra]],
    weights: NDArray[Any],
    objective: float,
    subgradient: NDArray[Any],
    direction: NDArray[Any],
    lengths: Iterable[float],
    orthant_wise: bool,
    armijo: float = 0.01,
) -> Step[_Extra] | None:
    """The step of the first length that meets Armijo's condition. `evaluate` takes its weights and length.

    With `orthant_wise`, a weight that would change its sign stops at 0.
    """
    for length in lengths:
        trial = weights + length * direction
        if orthant_wise:
            trial[trial * np.where(weights == 0, -subgradient, weights) <= 0] = 0
        value, extra = evaluate(trial, length)
        if value <= objective + armijo * min(float(np.vdot(subgradient, trial - weights)), 0):
            return Step(length, trial, value, extra)
    return None
