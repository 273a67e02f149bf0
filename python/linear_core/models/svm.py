"""The linear support vector machine."""

from linear_core.base.options import one_of
from linear_core.models.regularised import Regularised
from linear_core.solvers.problem import Loss
from linear_core.validation.labels import ClassWeight, Labels

_HINGES = {"squared_hinge": Loss.SQUARED_HINGE, "hinge": Loss.HINGE}


class LinearSVM(Regularised):
    """Minimises ½‖w‖² + C · Σ max(0, 1 - margin)², one class against the rest.

    `loss="hinge"` leaves out the square. The other options are those of `LogisticRegression`.
    """

    compares_outputs, handicap = False, 1.0
    loss: str

    def __init__(
        self,
        C: float = 1.0,
        loss: str = "squared_hinge",
        solver: str = "auto",
        *,
        penalty: str | None = None,
        l1_ratio: float | None = None,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        calibrate: bool = False,
        max_epochs: int | None = None,
        tol: float | None = 1e-3,
        n_jobs: int | None = 1,
        random_state: int | None = 0,
        progress: bool = False,
    ) -> None:
        self._keep(locals())

    def _loss(self, labels: Labels) -> Loss:
        return _HINGES[one_of("loss", self.loss, _HINGES)]
