import numpy as np
from numpy.typing import NDArray

from linear_core.solvers.block_matrix import CscMatrix
from linear_core.validation.labels import Doubles

class L1CD:
    passes: int
    def __init__(
        self,
        columns: CscMatrix,
        active: NDArray[np.intp],
        gradient: Doubles,
        weights: Doubles,
        trial: Doubles,
        diagonal: Doubles,
        rank_one: Doubles | None,
        l1: float,
        damping: float,
    ) -> None: ...
    def advance(self, work: int) -> bool: ...
