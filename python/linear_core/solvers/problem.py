"""What a solver is given, and what it returns."""

import enum
from typing import Any

import numpy as np

from linear_core.base.records import record
from linear_core.limits import MAX_COST
from linear_core.runtime.arrays import Floats
from linear_core.solvers.dense_weights import DenseWeights
from linear_core.validation.labels import Targets
from linear_core.validation.matrices import CheckedRows


class Loss(enum.IntEnum):
    """Numbered as in losses.pxd. The last two need exactly one positive output a row."""

    HINGE = 0
    SQUARED_HINGE = 1
    LOGISTIC = 2
    PERCEPTRON = 3
    SOFTMAX = 4
    MULTICLASS_PERCEPTRON = 5


@record
class Problem:
    """Minimise l1_ratio · ‖W‖₁ + (1 - l1_ratio) · ½‖W‖² + Σᵢ costᵢ · loss. The bias is a row of W."""

    rows: CheckedRows
    targets: Targets
    loss: Loss = Loss.SQUARED_HINGE
    fit_intercept: bool = True
    l1_ratio: float = 0.0

    def __post_init__(self) -> None:
        costs = self.targets.costs
        if costs.shape != (self.rows.n_rows,) or len(self.targets.indptr) != len(costs) + 1:
            raise ValueError(f"there are {self.rows.n_rows:,} rows and {len(costs):,} costs")
        if not 0 <= costs.min() <= costs.max() * self.targets.boosts.max() <= MAX_COST:
            raise ValueError(f"C times a row's weight must be at most {MAX_COST:g}: lower C or the weights")
        if self.loss >= Loss.SOFTMAX and (np.diff(self.targets.indptr) != 1).any():
            raise ValueError(f"the {self.loss.name.lower()} loss needs one class a row")

    @property
    def arrays(self) -> tuple[Any, ...]:
        """The problem as compiled code takes it: see problem.pxd."""
        rows, targets = self.rows, self.targets
        by_row = rows.squared_norms, targets.indptr, targets.positives, targets.costs
        return rows.arrays, *by_row, targets.boosts, self.loss, self.fit_intercept


@record
class Stopping:
    tol: float = 1e-3  # on the duality gap, relative to the objective
    max_passes: int = 1000
    seed: int = 0
    exact_gap: bool = True  # measure the gap in a pass of its own, rather than trust its estimate
    patience: float = 2000  # dual descent gives up when its rate promises more full passes than this


@record
class Solution:
    weights: DenseWeights
    objective: float
    converged: bool
    passes: int
    duals: Floats | None = None  # [rows, stride], with W = Xᵀ · duals
    held_out_scores: Floats | None = None  # [rows, n_outputs], filled in for the rows of cost 0
