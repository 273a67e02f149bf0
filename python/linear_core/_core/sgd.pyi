from linear_core.runtime.arrays import Ids
from linear_core.solvers.problem import Problem
from linear_core.solvers.weights import Weights

def permutation(count: int, seed: int) -> Ids: ...

class Stepper:
    scale: float
    steps_taken: float
    energy: float
    updates: int
    def __init__(
        self,
        problem: Problem,
        form: Weights,
        l2: float = 0,
        bias_rate: float = 1,
        implicit: bool = False,
        lags: Weights | None = None,
    ) -> None: ...
    def run(self, order: Ids, rate: float, rate_change: float, work: int) -> tuple[int, float]: ...
    def settle(self) -> None: ...
