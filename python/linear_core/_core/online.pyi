import numpy as np
from numpy.typing import NDArray

from linear_core.runtime.arrays import Floats, Ids, Offsets

class Posterior:
    def __init__(
        self,
        coef: Floats,
        bias: Floats,
        sums: Floats,
        squares: Floats,
        penalties: Floats,
        n_rows: float,
        curvature: float,
        fit_intercept: bool,
        recalls: NDArray[np.float64],
    ) -> None: ...
    def flush(self) -> None: ...
    def learn(
        self,
        indptr: Offsets,
        indices: Ids,
        data: Floats,
        order: Offsets,
        costs: NDArray[np.float64],
        margins: NDArray[np.float64],
        scales: NDArray[np.float64],
        shifts: NDArray[np.float64],
        softmax: bool,
    ) -> Floats: ...
