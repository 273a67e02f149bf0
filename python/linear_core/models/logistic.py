"""Logistic regression, with softmax for more than two classes."""

from linear_core.models.regularised import Regularised
from linear_core.solvers.problem import Loss
from linear_core.validation.labels import ClassWeight, Labels


class LogisticRegression(Regularised):
    """Minimises ½‖w‖² + C · Σ -log P(label | x): the sigmoid for two classes, softmax for more.

    `penalty="l1"` or `l1_ratio` replaces that share of the penalty by ‖w‖₁. `solver="auto"` stops within
    `tol` of the least objective; `"sgd"` stops when epochs gain less than `tol`, or with None runs them all.
    """

    probabilistic = True

    def __init__(
        self,
        C: float = 1.0,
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
        return Loss.LOGISTIC if labels.multilabel or labels.n_outputs == 1 else Loss.SOFTMAX
