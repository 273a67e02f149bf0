from linear_core.arrays import Floats
from linear_core.labels import Doubles
from linear_core.models.problem import Problem, Stopping

class Descent:
    def __init__(
        self,
        problem: Problem,
        first: int,
        weights: Floats,
        bias: Floats,
        duals: Floats,
        scores: Floats | None,
        stopping: Stopping,
    ) -> None: ...
    def advance(self, work: int) -> bool: ...
    def check(self, start: int, stop: int) -> Doubles: ...
    def conclude(self, sums: Doubles) -> bool: ...
    def outcomes(self) -> list[tuple[int, int, float, float, int]]: ...
