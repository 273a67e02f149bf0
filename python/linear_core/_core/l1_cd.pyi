import numpy as np
from numpy.typing import NDArray

from linear_core.runtime.arrays import Floats, Ids, Offsets
from linear_core.solvers.design import Columns
from linear_core.validation.labels import Doubles
from linear_core.validation.matrices import Rows

def count_columns(rows: Rows, start: int, stop: int, counts: Offsets) -> None: ...
def fill_columns(rows: Rows, start: int, stop: int, ends: Offsets, members: Ids, values: Floats) -> None: ...

class Sweeper:
    passes: int
    def __init__(
        self,
        columns: Columns,
        free: NDArray[np.intp],
        gradient: Doubles,
        weights: Doubles,
        trial: Doubles,
        bends: Doubles,
        coupling: Doubles | None,
        l1: float,
        damping: float,
        accuracy: float,
    ) -> None: ...
    def advance(self, work: int) -> bool: ...
