"""An estimator as JSON and tensors, and back. Nothing in a description can name code to run.

JSON's own null, booleans, numbers, strings and lists stand for themselves. Any other value is an object
whose one key gives its kind.
"""

import math
import os
from collections.abc import Callable, Mapping, Set
from typing import Any

import numpy as np

from linear_core.base.options import is_generator, seed_of
from linear_core.persistence.model_file import Tensors
from linear_core.runtime import memory
from linear_core.runtime.arrays import aligned_zeros

_WORTH_CODING = 256  # the fewest items for which codes save space
_NESTED = (list, dict)
_COLLECTIONS: dict[str, Callable[[list[Any]], object]] = {"tuple": tuple, "set": set, "frozenset": frozenset}


def is_library_estimator(value: object) -> bool:
    return hasattr(value, "_restore") and type(value).__module__.startswith("linear_core.")


class Packer:
    """Turns a value into JSON and `tensors`. A function, or any other object of the caller's, becomes a name.

    With `coded`, a float32 array of few distinct values is stored as those values and a code for each item.
    """

    def __init__(self, coded: bool = False) -> None:
        self._coded = coded
        self.tensors: Tensors = {}
        self._functions: dict[str, object] = {}

    def pack(self, value: Any, name: str = "model") -> Any:
        """`name` is the nearest option name or dict key above the value."""
        if type(value) in (str, int):  # tested first, since labels and word lists are most of the values
            return value
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            return self._pack_array(value, name)
        if isinstance(value, list | range):
            return [self.pack(item, name) for item in value]
        if isinstance(value, tuple):
            return {"tuple": [self.pack(item, name) for item in value]}
        if isinstance(value, Set):
            kind = "frozenset" if isinstance(value, frozenset) else "set"
            return {kind: [self.pack(item, name) for item in sorted(value, key=repr)]}
        if isinstance(value, Mapping):
            return {
                "dict": [
                    [self.pack(key, name), self.pack(item, key if isinstance(key, str) else name)]
                    for key, item in value.items()
                ]
            }
        if is_library_estimator(value):
            return {"estimator": [type(value).__name__, self.pack(value.__getstate__(), name)]}
        if is_generator(value):
            return seed_of(value)
        return {"function": self._function_name(value, name)}

    def _pack_array(self, array: Any, name: str) -> object:
        if array.dtype.kind not in "fiu":
            return {"items": [array.dtype.kind, self.pack(array.tolist(), name)]}
        if self._coded and array.dtype == np.float32 and array.size >= _WORTH_CODING:
            values, codes = np.unique(array, return_inverse=True)
            if len(values) <= min(2**16, array.size // 4):
                codes = codes.reshape(array.shape).astype(np.min_scalar_type(len(values) - 1))
                return {"coded": [self._pack_tensor(values, name), self._pack_tensor(codes, name)]}
        return self._pack_tensor(array, name)

    def _pack_tensor(self, array: Any, name: str) -> object:
        key = f"{len(self.tensors)}.{name if name.isascii() and name.isidentifier() else 'array'}"
        self.tensors[key] = np.require(array, array.dtype.newbyteorder("<"), "C")
        return {"tensor": key}

    def _function_name(self, value: object, name: str) -> str:
        """`name`, with a number if another object has it already."""
        unique, number = name, 1
        while self._functions.setdefault(unique, value) is not value:
            number += 1
            unique = f"{name}_{number}"
        return unique


class Unpacker:
    """Rebuilds a value. `class_named` gives an estimator class, and `functions` the caller's own objects."""

    def __init__(
        self, tensors: Tensors, class_named: Callable[[str], Any], functions: Mapping[str, object]
    ) -> None:
        self._tensors = tensors
        self._class_named = class_named
        self._functions = functions

    def unpack(self, packed: Any) -> Any:
        if isinstance(packed, list):
            return [self.unpack(item) if type(item) in _NESTED else item for item in packed]
        if not isinstance(packed, dict):
            return packed
        ((kind, content),) = packed.items()
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](self.unpack(content))
        if kind == "dict":
            return dict(self.unpack(content))
        if kind == "float":
            return float(content)
        if kind == "tensor":
            # Each tensor is handed out once, so a small file cannot ask for many copies of a large one.
            return self._tensors.pop(content)
        if kind == "coded":
            values, codes = (self._tensors.pop(part["tensor"]) for part in content)
            return values.take(codes, out=aligned_zeros(codes.shape, np.float32))
        if kind == "items":
            return _array_of(content[0], self.unpack(content[1]))
        if kind == "function":
            return self._functions[content]
        if kind == "estimator":
            cls = self._class_named(content[0])
            estimator = cls.__new__(cls)
            estimator.__setstate__(self.unpack(content[1]))
            return estimator
        raise ValueError(f"unknown kind of value {kind!r}")


def _array_of(kind: str, items: Any) -> Any:
    array = np.array(items, object)
    if kind == "U":
        # NumPy pads every string to the longest, which can take far more memory than the file.
        size = 4 * array.size * max(map(len, array.flat), default=0)
        memory.require(size, "an array of strings in the model", "save it again, with a list in its place")
    return array.astype({"b": bool, "U": str}.get(kind, object))


def function_names(packed: Any) -> set[str]:
    """The names under which a description expects the caller's own objects."""
    if isinstance(packed, dict):
        return {str(packed["function"])} if "function" in packed else function_names(list(packed.values()))
    if isinstance(packed, list):
        return {name for item in packed if type(item) in _NESTED for name in function_names(item)}
    return set()
