"""The losses to second order, in float64, as Newton's method needs them. Scores are [rows, outputs]."""

import functools
from collections.abc import Callable

import numpy as np

from linear_core.base.records import record
from linear_core.models.calibration import sigmoid
from linear_core.solvers.problem import Loss
from linear_core.validation.labels import Doubles, Targets


@record
class Expansion:
    value: float
    slopes: Doubles
    curvatures: Doubles  # the diagonal of each row's Hessian
    coupling: tuple[Doubles, Doubles] | None = None  # (costs, p) of softmax's cost · (diag p - p pᵀ)

    def bend(self, change: Doubles) -> Doubles:
        """Each row's Hessian times its change of scores."""
        if self.coupling is None:
            return self.curvatures * change
        costs, p = self.coupling
        bent: Doubles = costs * p * (change - (p * change).sum(axis=1, keepdims=True))
        return bent


@record
class SmoothedHinge:
    """max over 0 ≤ α ≤ cost of α · (1 - margin) - (α - centre)² / (2 · sharpness · cost)"""

    signs: Doubles
    costs: Doubles
    centres: Doubles  # as shares of the cost
    sharpness: float = 1.0

    def __call__(self, scores: Doubles) -> Expansion:
        slack, shares = 1 - self.signs * scores, self._shares(scores)
        value = self.costs * (shares * slack - (shares - self.centres) ** 2 / (2 * self.sharpness))
        curvatures = self.sharpness * self.costs * ((shares > 0) & (shares < 1))
        return Expansion(float(value.sum()), -self.signs * self.costs * shares, curvatures)

    def exact(self, scores: Doubles) -> tuple[float, float]:
        """The hinge loss itself, and its share of the duality gap."""
        slack = 1 - self.signs * scores
        loss = float(np.vdot(self.costs, np.maximum(slack, 0)))
        return loss, loss - float(np.vdot(self.costs * self._shares(scores), slack))

    def recentred(self, scores: Doubles) -> "SmoothedHinge":
        return SmoothedHinge(self.signs, self.costs, self._shares(scores), min(3 * self.sharpness, 1e6))

    def _shares(self, scores: Doubles) -> Doubles:
        return np.clip(self.centres + self.sharpness * (1 - self.signs * scores), 0, 1)


def smooth_loss(loss: Loss, targets: Targets) -> Callable[[Doubles], Expansion]:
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
    wrong = sigmoid(-signs * scores)
    value = float(np.vdot(costs, np.logaddexp(0, -signs * scores)))
    return Expansion(value, -signs * costs * wrong, costs * wrong * (1 - wrong))


def _softmax(truth: Doubles, costs: Doubles, scores: Doubles) -> Expansion:
    behind = scores - scores.max(axis=1, keepdims=True)
    logs = behind - np.log(np.exp(behind).sum(axis=1, keepdims=True))
    p = np.exp(logs)
    return Expansion(
        -float(np.vdot(costs * truth, logs)), costs * (p - truth), costs * p * (1 - p), (costs, p)
    )
