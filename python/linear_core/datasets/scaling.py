"""Factors on the columns of rows that have length 1."""

import dataclasses

import numpy as np

from linear_core._core import vectorize
from linear_core.runtime.arrays import Floats, plain
from linear_core.runtime.threads import map_in_order
from linear_core.validation.labels import Doubles
from linear_core.validation.matrices import CheckedRows


def rescaled(
    rows: CheckedRows, factors: Floats, values: Floats | None = None, n_jobs: int | None = 1
) -> CheckedRows:
    """Sparse rows with their columns multiplied, and length 1 again. `values` is space for the result."""
    starts, norms = rows.indptr, np.empty(rows.n_rows, np.float32)
    result = np.empty_like(rows.data) if values is None else values
    factors = plain(factors, np.float32)  # they may have come through Dask, misaligned
    assert starts is not None

    def rescale(run: tuple[int, int]) -> None:
        part = slice(run[0], run[1] + 1)
        vectorize.rescale_rows(rows.data, rows.indices, starts[part], factors, result, norms[part])

    list(map_in_order(rescale, rows.slices(), n_jobs))
    return dataclasses.replace(rows, data=result, squared_norms=norms)


def without_unseen_columns(rows: CheckedRows, weights: Doubles) -> CheckedRows:
    """Rows of weight 0 as new texts would come from a vectorizer that was fitted on the other rows.

    It drops the n-grams that it does not know, and then scales to length 1. Held-out rows that kept theirs
    would score lower than new texts. Such a vectorizer shows in rows of length 1 that leave no column empty.
    """
    unit = (np.abs(rows.squared_norms - 1) < 1e-3) | (rows.squared_norms == 0)
    if rows.indptr is None or not unit.all() or not rows.column_squares(np.ones(rows.n_rows)).all():
        return rows
    return rescaled(rows, (rows.column_squares(weights) > 0).astype(np.float32))
