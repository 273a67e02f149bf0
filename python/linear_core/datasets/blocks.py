"""What training needs of data that is never in one place."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from linear_core.models.base import Batch, Learned
from linear_core.models.regularised import Regularised
from linear_core.runtime.arrays import Offsets
from linear_core.solvers.problem import Problem
from linear_core.validation.labels import Labels
from linear_core.validation.matrices import CheckedRows

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Part:
    """Some of the data as they came, and at least one row. `data` is texts or a matrix."""

    number: int
    data: Any
    labels: Labels


@dataclass(frozen=True)
class Block:
    """Rows, their labels among all classes, and which of them are `held` out, and `scored`."""

    rows: CheckedRows
    labels: Labels
    held: NDArray[np.bool_]
    scored: NDArray[np.intp]

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        """Sparse blocks of the same columns and classes, one after another, for training alone."""
        if len(blocks) == 1:
            return blocks[0]
        rows = [block.rows for block in blocks]
        all_rows = CheckedRows(
            np.concatenate([part.data for part in rows]),
            np.concatenate([part.indices for part in rows]),
            _chained([part.indptr for part in rows]),
            sum(part.n_rows for part in rows),
            rows[0].n_columns,
            np.concatenate([part.squared_norms for part in rows]),
            any(part.has_negative for part in rows),
        )
        held = np.concatenate([block.held for block in blocks])
        return cls(all_rows, Labels.joined([block.labels for block in blocks]), held, np.zeros(0, np.intp))

    def batch(self, hold_out: bool) -> Batch:
        return Batch(self.rows, self.labels, (~self.held).astype(np.float64) if hold_out else None)


def _chained(starts: Sequence[Any]) -> Offsets:
    return np.append(0, np.concatenate([np.diff(part) for part in starts]).cumsum())


class Blocks(Generic[Item]):
    """Items in a fixed order. The functions given here may run in other processes, and more than once."""

    def mapped(self, function: Callable[[Item], Result]) -> "Blocks[Result]":
        raise NotImplementedError

    def gathered(self) -> list[Item]:
        raise NotImplementedError

    def total(self, summarise: Callable[[Iterable[Item]], tuple[Any, ...]]) -> tuple[Any, ...]:
        """`summarise` of all items. It may be given groups of them, whose results are added in any order."""
        raise NotImplementedError

    def folded(self, step: Callable[[Result, Item], Result], start: Result) -> Result:
        """`step` on each item in turn."""
        raise NotImplementedError

    def solve(self: "Blocks[Problem]", model: Regularised) -> Learned:
        """Minimise the penalty plus the losses of all these problems."""
        raise NotImplementedError
