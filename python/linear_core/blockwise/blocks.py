"""What training needs of data that is never in one place."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from linear_core.labels import Labels
from linear_core.matrices import CheckedRows
from linear_core.models.base import Batch, Learned
from linear_core.models.problem import Problem
from linear_core.models.regularised import Regularised

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Block:
    """Rows, their labels among all classes, and which of them are `held` out for tuning and calibration."""

    rows: CheckedRows
    labels: Labels
    held: NDArray[np.bool_]

    def batch(self, hold_out: bool) -> Batch:
        return Batch(self.rows, self.labels, (~self.held).astype(np.float64) if hold_out else None)


class Blocks(Generic[Item]):
    """Items in a fixed order. The functions given here may run in other processes, and more than once."""

    def mapped(self, function: Callable[[Item], Result]) -> "Blocks[Result]":
        raise NotImplementedError

    def total(self, summarise: Callable[[Iterable[Item]], tuple[Any, ...]]) -> tuple[Any, ...]:
        """`summarise` of all items. It may be given groups of them, whose results are then added up."""
        raise NotImplementedError

    def folded(self, step: Callable[[Result, Item], Result], start: Result) -> Result:
        """`step` on each item in turn."""
        raise NotImplementedError

    def solve(self: "Blocks[Problem]", model: Regularised) -> Learned:
        """Minimise the penalty plus the losses of all these problems."""
        raise NotImplementedError
