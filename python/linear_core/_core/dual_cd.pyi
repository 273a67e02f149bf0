from typing import Any

from linear_core.runtime.arrays import Floats
from linear_core.validation.labels import Doubles

class DualCD:
    def __init__(
        self,
        problem: tuple[Any, ...],
        first: int,
        weights: Floats,
        bias: Floats,
        duals: Floats,
        held_out_scores: Floats | None,
        tol: float,
        max_passes: int,
        patience: float,
        exact_gap: bool,
        seed: int,
    ) -> None: ...
    def advance(self, work: int) -> bool: ...
    def measure(self, start: int, stop: int) -> Doubles: ...
    def end_round(self, sums: Doubles) -> bool: ...
    def outcomes(self) -> list[tuple[int, int, float, float, int]]: ...
