"""Arrays in the form that compiled code takes."""

import math
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ids = NDArray[np.int32]
Offsets = NDArray[np.int64]

LANES = 8
CACHE_LINE = 64
_Scalar = TypeVar("_Scalar", bound=np.generic)


class Aligned:
    """Holds arrays for compiled code. Dask unpickles arrays as views of a message, at any address."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            misaligned = isinstance(value, np.ndarray) and not value.flags.aligned
            vars(self)[name] = value.copy() if misaligned else value


def plain(array: NDArray[Any], dtype: type[_Scalar]) -> NDArray[_Scalar]:
    """A contiguous, aligned array of this type. With `np.require`, scoring one row takes 75% longer."""
    if (
        type(array) is np.ndarray
        and array.dtype == dtype
        and (flags := array.flags).c_contiguous
        and flags.aligned
    ):
        return array
    if array.dtype.kind in "iu":  # a cast of integers never warns, and `errstate` is slow
        return np.array(array, dtype, order="C")
    with np.errstate(over="ignore"):
        return np.array(array, dtype, order="C")


def stride_for(n_outputs: int) -> int:
    """The width of a row of weights: 1, or a whole number of vectors."""
    return 1 if n_outputs == 1 else -(-n_outputs // LANES) * LANES


def aligned_zeros(shape: tuple[int, ...], dtype: type[_Scalar] | np.dtype[_Scalar]) -> NDArray[_Scalar]:
    """Zeros that start on a cache line, so that no vector of a row straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def stored_array(
    name: str,
    value: object,
    dtype: type[_Scalar],
    shape: tuple[int | None, ...],
    bounds: tuple[float, float] | None = None,
) -> NDArray[_Scalar]:
    """An array from a model file or a pickle, checked before compiled code may see it.

    `None` in `shape` is any length. Floats must be finite, unless inclusive `bounds` say otherwise.
    """
    if not isinstance(value, np.ndarray) or value.dtype != dtype:
        raise ValueError(f"{name} is not an array of {np.dtype(dtype)}")
    if value.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, value.shape, strict=True)):
        raise ValueError(f"{name} has shape {value.shape}, not {shape}")
    if bounds is None and value.dtype.kind == "f":
        largest = float(np.finfo(value.dtype).max)
        bounds = (-largest, largest)
    if bounds is not None and value.size and not bounds[0] <= value.min() <= value.max() <= bounds[1]:
        raise ValueError(f"{name} has a value out of range")
    checked: NDArray[Any] = np.require(value, requirements=["C", "A"])
    return checked
