"""The losses to second order, in float64, as Newton's method needs them. Scores are [rows, outputs]."""

import functools
from collections.abc import Callable

import numpy as np

from linear_core.base.records import record
from linear_core.solvers.problem import Loss
from linear_core.validation.labels import Doubles, Targets


@record
class Expansion:
    """The total loss, and its first and second derivatives by each row's scores."""

    value: float
    gradient: Doubles
    diagonal: Doubles  # of each row's Hessian
    softmax: tuple[Doubles, Doubles] | None = None  # (costs, p), where that Hessian is cost · (diag p - p pᵀ)

    def hessian_times(self, change: Doubles) -> Doubles:
        """Each row's Hessian times its change of scores."""
        if self.softmax is None:
            return self.diagonal * change
        costs, p = self.softmax
        product: Doubles = costs * p * (change - (p * change).sum(axis=1, keepdims=True))
        return product


SmoothLoss = Callable[[Doubles], Expansion]


@record
class SmoothedHinge:
    """max over 0 ≤ α ≤ cost of α · (1 - margin) - (α - centre)² / (2 · sharpness · cost)"""

    signs: Doubles
    costs: Doubles
    centres: Doubles  # like all duals here, divided by the cost
    sharpness: float = 1.0

    def __call__(self, scores: Doubles) -> Expansion:
        slack, duals = 1 - self.signs * scores, self._duals(scores)
        value = self.costs * (duals * slack - (duals - self.centres) ** 2 / (2 * self.sharpness))
        diagonal = self.sharpness * self.costs * ((duals > 0) & (duals < 1))
        return Expansion(float(value.sum()), -self.signs * self.costs * duals, diagonal)

    def exact(self, scores: Doubles) -> tuple[float, float]:
        """The hinge loss itself, and its term of the duality gap."""
        slack = 1 - self.signs * scores
        loss = float(np.vdot(self.costs, np.maximum(slack, 0)))
        return loss, loss - float(np.vdot(self.costs * self._duals(scores), slack))

    def recentred(self, scores: Doubles) -> "SmoothedHinge":
        return SmoothedHinge(self.signs, self.costs, self._duals(scores), min(3 * self.sharpness, 1e6))

    def _duals(self, scores: Doubles) -> Doubles:
        return np.clip(self.centres + self.sharpness * (1 - self.signs * scores), 0, 1)


def smooth_loss(loss: Loss, targets: Targets) -> SmoothLoss:
    truth, costs = targets.indicator(), targets.costs[:, None]
    if loss == Loss.SOFTMAX:
        return functools.partial(_softmax, truth.astype(np.float64), costs)
    signs, costs = np.where(truth, 1.0, -1.0), costs * np.where(truth, targets.boosts, 1)
    if loss == Loss.HINGE:
        return SmoothedHinge(signs, costs, np.zeros_like(costs))
    return functools.partial(_logistic if loss == Loss.LOGISTIC else _squared_hinge, signs, costs)


def _squared_hinge(signs: Doubles, costs: Doubles, scores: Doubles) -> Expansion:
    slack = np.maximum(1 - signs * scores, 0)
    return Expansion(
        float(np.vdot(costs, slack * slack)), -2 * signs * costs * slack, 2 * costs * (slack > 0)
    )


def _logistic(signs: Doubles, costs: Doubles, scores: Doubles) -> Expansion:
    losses = np.logaddexp(0, -signs * scores)
    wrong = -np.expm1(-losses)  # 1 - P(the true sign)
    return Expansion(float(np.vdot(costs, losses)), -signs * costs * wrong, costs * wrong * (1 - wrong))


def _softmax(truth: Doubles, costs: Doubles, scores: Doubles) -> Expansion:
    from scipy.special import log_softmax

    logs = log_softmax(scores, axis=1)
    p = np.exp(logs)
    return Expansion(
        -float(np.vdot(costs * truth, logs)), costs * (p - truth), costs * p * (1 - p), (costs, p)
    )
