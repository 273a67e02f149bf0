"""A problem's matrix with the intercept's column, by rows and by columns, as Newton's method reads it."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linear_core._core import matrix as loops
from linear_core.base.records import record
from linear_core.runtime.arrays import Floats, Ids, Offsets
from linear_core.solvers.problem import Problem
from linear_core.validation.labels import Doubles


@record
class BlockMatrix:
    """The matrix in blocks of rows, with the intercept's column last. Ctrl-C is noticed between blocks."""

    blocks: list[tuple[slice, Any]]
    width: int

    @classmethod
    def of(cls, problem: Problem, n_outputs: int) -> "BlockMatrix":
        from scipy import sparse

        rows = problem.rows
        blocks: list[tuple[slice, Any]] = []
        for start, stop in rows.slices(8 * (n_outputs - 1)):
            block, ones = rows.to_scipy(start, stop), np.full((stop - start, 1), float(problem.fit_intercept))
            if rows.indptr is None:
                blocks.append((slice(start, stop), np.hstack([block, ones])))
            else:
                blocks.append((slice(start, stop), sparse.hstack([block, sparse.csr_array(ones)], "csr")))
        return cls(blocks, rows.n_columns + 1)

    def columns(self, chosen: Any) -> "BlockMatrix":
        if len(chosen) == self.width:
            return self
        return BlockMatrix([(rows, block[:, chosen]) for rows, block in self.blocks], len(chosen))

    def rows(self, wanted: NDArray[np.bool_]) -> "BlockMatrix":
        edges = np.cumsum([0, *(wanted[rows].sum() for rows, _ in self.blocks)])
        blocks = [block[np.flatnonzero(wanted[rows])] for rows, block in self.blocks]
        return BlockMatrix(list(zip(map(slice, edges, edges[1:]), blocks, strict=True)), self.width)

    def times(self, weights: Doubles) -> Doubles:
        return np.concatenate([block @ weights for _, block in self.blocks])

    def transposed_times(self, by_row: Doubles, power: int = 1) -> Doubles:
        total = np.zeros((self.width, by_row.shape[1]))
        for rows, block in self._transposed:
            total += (block if power == 1 else block**power) @ by_row[rows]
        return total

    @functools.cached_property
    def _transposed(self) -> list[tuple[slice, Any]]:
        """SciPy is slow to make these views: keeping them saves a fifth of a small L1 fit."""
        return [(rows, block.T) for rows, block in self.blocks]


class CscMatrix(NamedTuple):
    """Column j has `data[starts[j]:stops[j]]`, in the rows at the same positions of `indices`."""

    starts: Offsets
    stops: Offsets
    indices: Ids
    data: Floats

    @classmethod
    def of(cls, problem: Problem, chosen: NDArray[np.intp]) -> "CscMatrix":
        rows = problem.rows
        counts, size = np.append(rows.column_counts(), 0), len(rows.data)
        ends = counts.cumsum() - counts
        starts = ends[chosen]
        indices, data = np.empty(size + rows.n_rows, np.int32), np.empty(size + rows.n_rows, np.float32)
        for run in rows.slices():
            loops.fill_columns(rows.arrays, *run, ends, indices, data)
        indices[size:], data[size:], ends[-1] = np.arange(rows.n_rows), problem.fit_intercept, len(data)
        return cls(starts, ends[chosen], indices, data)
