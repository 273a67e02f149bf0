from linear_core.arrays import Ids
from linear_core.models.form import LinearForm
from linear_core.models.problem import Problem

def permutation(count: int, seed: int) -> Ids: ...

class Stepper:
    steps_taken: float
    updates: int
    def __init__(
        self,
        problem: Problem,
        form: LinearForm,
        l2: float = 0,
        bias_rate: float = 1,
        guarded: bool = False,
        lags: LinearForm | None = None,
    ) -> None: ...
    def run(self, order: Ids, first_rate: float, last_rate: float) -> float: ...
    def settle(self) -> None: ...
