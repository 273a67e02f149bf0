"""Loss gradients and one epoch of plain SGD, on a dense or sparse matrix.

With a vector `w`, `y` is 0 or 1. With `w[feature, class]`, `y` is a class number.
"""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core._core import gradient as loops
from linear_core._core import sgd
from linear_core.base.options import one_of, real_number
from linear_core.runtime import memory
from linear_core.runtime.arrays import LANES, Floats, Ids, aligned_zeros, plain, stride_for
from linear_core.solvers.dense_weights import DenseWeights
from linear_core.solvers.problem import Loss, Problem
from linear_core.solvers.sgd import run_rows
from linear_core.validation.labels import Labels
from linear_core.validation.matrices import Rows, as_float32, as_rows, checked_rows

_FEW_ENTRIES = 50  # sorting one entry of X costs as much as copying so many weights
# For a vector of weights, and for a table.
_LOSSES = {
    "log": (Loss.LOGISTIC, Loss.SOFTMAX),
    "hinge": (Loss.HINGE, Loss.HINGE),
    "squared_hinge": (Loss.SQUARED_HINGE, Loss.SQUARED_HINGE),
    "perceptron": (Loss.PERCEPTRON, Loss.MULTICLASS_PERCEPTRON),
}


def logistic_gradient(X: Any, y: Any, w: Any) -> tuple[float, Floats]:
    """Σ -log P(yᵢ | xᵢ), under the sigmoid or softmax, and its gradient in the shape of `w`."""
    return _gradient(X, y, w, "log")


def hinge_gradient(X: Any, y: Any, w: Any, *, squared: bool = False) -> tuple[float, Floats]:
    """Σ max(0, 1 - margin), one class against the rest, and its gradient in the shape of `w`."""
    return _gradient(X, y, w, "squared_hinge" if squared else "hinge")


def sgd_epoch(
    X: Any,
    y: Any,
    w: Floats,
    loss: str = "log",
    learning_rate: float = 0.1,
    l2: float = 0.0,
    order: Any = None,
) -> float:
    """For each row in `order`, w -= learning_rate · (∇loss + l2 · w), in place.

    Returns the sum of each row's loss just before its step.
    """
    kinds = _LOSSES[one_of("loss", loss, _LOSSES)]
    rate, l2 = real_number("learning_rate", learning_rate), real_number("l2", l2)
    if rate * l2 > 1:
        raise ValueError(f"learning_rate times l2 is {rate * l2:g}, which would flip w: keep it at most 1")
    if not isinstance(w, np.ndarray) or w.dtype != np.float32 or not w.flags.writeable:
        raise TypeError("w is changed in place, so it must be a writable float32 NumPy array")
    rows = checked_rows(X)
    table = _table(w, rows)
    _require_finite(table)
    n_classes = max(table.shape[1], 2)
    labels = Labels(np.arange(n_classes), _class_numbers(y, rows, n_classes), np.arange(rows.n_rows + 1))
    order = np.arange(rows.n_rows, dtype=np.int32) if order is None else _numbers("order", order, rows.n_rows)
    if not len(order):
        return 0.0
    targets = labels.targets() if table.shape[1] == 1 else labels.class_targets()
    # On a copy, so that a failure leaves w as it was: for a small batch, of just the features that it has.
    used: Any = slice(None)
    if rows.indptr is not None and 0 < _FEW_ENTRIES * len(rows.data) < w.size:
        used, features = np.unique(rows.indices, return_inverse=True)
        rows = dataclasses.replace(rows, indices=features.astype(np.int32), n_columns=len(used))
    copy = DenseWeights.of(table[used], np.zeros(table.shape[1]))
    problem = Problem(rows, targets, kinds[table.shape[1] > 1], False)
    optimiser = sgd.SGD(problem.arrays, copy.coef, copy.bias, l2)
    total = run_rows(optimiser, order, rate, rate)
    optimiser.apply_scale()
    if not (np.isfinite(total) and _is_finite(copy.coef)):
        raise ValueError("the weights overflowed float32: lower learning_rate, or scale X down")
    if l2 and rows.n_columns < len(w):
        w *= np.float32((1 - rate * l2) ** len(order))
    w[used] = copy.coef[:, : copy.n_outputs].reshape(-1, *w.shape[1:])
    return total


def _gradient(X: Any, y: Any, w: Any, loss: str) -> tuple[float, Floats]:
    rows, w = as_rows(X), as_float32(np.asarray(w), "w")
    table = _table(w, rows)
    n_outputs = table.shape[1]
    classes, kind = _class_numbers(y, rows, max(n_outputs, 2)), _LOSSES[loss][n_outputs > 1]
    runs, shape = rows.slices(n_outputs), (rows.n_rows, stride_for(n_outputs))
    memory.require(w.nbytes + 4 * shape[0] * shape[1], "the gradient", "use fewer rows, features or classes")
    if n_outputs == 1:
        gradient = np.zeros(w.size, np.float32)
        parts = (
            loops.add_vector_gradient(rows.arrays, classes, *run, kind, w.ravel(), gradient) for run in runs
        )
        return _total(parts, rows, table), gradient.reshape(w.shape)
    residuals = np.empty(shape, np.float32)
    parts = (loops.find_residuals(rows.arrays, classes, *run, kind, table, residuals) for run in runs)
    total = _total(parts, rows, table)
    gradient = aligned_zeros((w.size + LANES,), np.float32)
    for run in runs:
        loops.add_table_gradient(rows.arrays, *run, residuals, n_outputs, gradient)
    return total, gradient[: w.size].reshape(w.shape)


def _total(losses: Iterable[float | None], rows: Rows, table: Floats) -> float:
    """Their sum, or the error that a None stands for."""
    total = 0.0
    for loss in losses:
        if loss is None:
            checked_rows(rows)
            _require_finite(table)
            raise ValueError("X @ w overflows float32: scale X or w down")
        total += loss
    return total


def _table(w: Floats, rows: Rows) -> Floats:
    if w.ndim not in (1, 2) or len(w) != rows.n_columns or not w.size:
        n = rows.n_columns
        raise ValueError(f"w has shape {w.shape}, and X {n:,} columns: give ({n},) or ({n}, classes)")
    return w.reshape(len(w), -1)


def _is_finite(table: Floats) -> bool:
    return loops.is_finite(plain(table, np.float32).reshape(-1))


def _require_finite(table: Floats) -> None:
    if not _is_finite(table):
        row = np.isfinite(table).all(axis=1).argmin()
        raise ValueError(f"w has NaN, inf or a value beyond float32 in row {row}: give finite weights")


def _class_numbers(y: Any, rows: Rows, n_classes: int) -> Ids:
    classes = _numbers("y", y, n_classes)
    if len(classes) != rows.n_rows:
        raise ValueError(f"X has {rows.n_rows:,} rows and y {len(classes):,} labels: give one for each")
    return classes


def _numbers(name: str, values: Any, limit: int) -> Ids:
    array: NDArray[Any] = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must be a list of whole numbers from 0 to {limit - 1}")
    if array.dtype.kind in "iu" and not np.count_nonzero(array.astype(np.uint64) >= limit):
        return plain(array, np.int32)
    valid = (array >= 0) & (array < limit)
    if array.dtype.kind == "f":
        valid &= array == np.floor(array)
    if not valid.all():
        i = valid.argmin()
        raise ValueError(f"{name}[{i}] is {array[i]}: give whole numbers from 0 to {limit - 1}")
    return array.astype(np.int32)
