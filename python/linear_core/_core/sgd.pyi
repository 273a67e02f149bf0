from typing import Any

from linear_core.runtime.arrays import Floats, Ids

def permutation(count: int, seed: int) -> Ids: ...

class SGD:
    scale: float
    steps_taken: float
    squared_gradients: float
    updates: int
    def __init__(
        self,
        problem: tuple[Any, ...],
        weights: Floats,
        bias: Floats,
        l2: float = 0,
        bias_rate: float = 1,
        implicit: bool = False,
        lags: tuple[Floats, Floats] | None = None,
    ) -> None: ...
    def run(self, order: Ids, rate: float, rate_change: float, work: int) -> tuple[int, float]: ...
    def apply_scale(self) -> None: ...
