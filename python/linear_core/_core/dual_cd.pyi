from linear_core.runtime.arrays import Floats
from linear_core.solvers.problem import Problem, Stopping
from linear_core.validation.labels import Doubles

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
