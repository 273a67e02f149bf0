"""Factors on the columns of rows that have length 1."""

import dataclasses
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from linear_core._core import vectorize
from linear_core.datasets.base import Dataset
from linear_core.datasets.blocks import Block
from linear_core.runtime.arrays import Floats, plain
from linear_core.runtime.threads import map_in_order
from linear_core.validation.matrices import CheckedRows


def rescaled(rows: CheckedRows, factors: Floats, n_jobs: int | None = 1) -> CheckedRows:
    """Sparse rows with their columns multiplied, and length 1 again."""
    starts, result, norms = rows.indptr, np.empty_like(rows.data), np.empty(rows.n_rows, np.float32)
    factors = plain(factors, np.float32)  # they may have come through Dask, misaligned
    assert starts is not None

    def rescale(run: tuple[int, int]) -> None:
        part = slice(run[0], run[1] + 1)
        vectorize.rescale_rows(rows.data, rows.indices, starts[part], factors, result, norms[part])

    list(map_in_order(rescale, rows.slices(), n_jobs))
    return dataclasses.replace(rows, data=result, squared_norms=norms)


def without_unseen_columns(training: Dataset) -> Dataset:
    """A split's held-out rows as new texts would come from a vectorizer that was fitted on the other rows.

    It drops the n-grams that it does not know, and then scales to length 1. Held-out rows that kept theirs
    would score lower than new texts. Such a vectorizer shows in rows of length 1 that leave no column empty.
    """
    others, used, seen = training.blocks.total(_column_use)
    if others or not used.all():
        return training
    return training.with_rows(partial(rescaled, factors=(seen > 0).astype(np.float32)))


def _column_use(blocks: Iterable[Block]) -> tuple[int, Any, Any]:
    """Whether any rows are of another kind, and the columns' squares in all rows and in those of training."""
    used: Any = 0
    seen: Any = 0
    for block in blocks:
        rows, norms = block.rows, block.rows.squared_norms
        if rows.indptr is None or (np.abs(norms[norms > 0] - 1) > 1e-3).any():
            return 1, 0, 0
        used, seen = (
            used + rows.column_squares(np.ones(rows.n_rows)),
            seen + rows.column_squares(block.weights),
        )
    return 0, used, seen
