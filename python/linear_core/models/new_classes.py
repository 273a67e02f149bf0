"""Weights and calibration for more classes, where the old ones keep their odds and a new one is unlikely."""

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray

from linear_core.base.records import record
from linear_core.models.calibration import Calibration
from linear_core.solvers.dense_weights import DenseWeights
from linear_core.validation.labels import Labels

UNLIKELY = math.log(100)  # the log odds of an average old class against a new one


@record
class NewClasses:
    """Old class k is now `labels.classes[positions[k]]`. A new class starts `handicap` behind, in scores.

    `compared` outputs matter only by their differences; the others are each one class against the rest.
    """

    positions: NDArray[np.intp]
    labels: Labels
    compared: bool
    handicap: float

    def weights(self, old: DenseWeights, from_mean: bool = True) -> DenseWeights:
        """With one label a row, a new class starts from the mean of the old, so it is best for no row."""
        grown, n_outputs = DenseWeights.zeros(old.n_features, self.labels.n_outputs), self.labels.n_outputs
        coef, bias = old.rows(slice(None)), old.intercept
        if len(self.positions) == 1 and not self.labels.multilabel:
            # The output of a lone class has learned to be low on its rows, as that of a second class would.
            if n_outputs == 1:
                sign = -1 if self.positions[0] else 1
                return DenseWeights.of(sign * coef, sign * (np.minimum(bias, 0) - self.handicap))
            grown.coef[:, :n_outputs], grown.bias[:n_outputs] = coef, np.minimum(bias, 0) - self.handicap
            coef, bias = (0 * coef, 0 * bias) if self.compared else (-coef, -bias)
        else:
            coef, bias = coef * self._sides(), bias * self._sides()
            grown.bias[:n_outputs] = -self.handicap
            if from_mean and not self.labels.multilabel:
                grown.coef[:, :n_outputs] = coef.mean(axis=1, keepdims=True)
                grown.bias[:n_outputs] += bias.mean()
        grown.coef[:, self.positions], grown.bias[self.positions] = coef, bias
        return grown

    def calibration(self, old: Calibration) -> Calibration:
        multilabel = self.labels.multilabel
        grown = Calibration.neutral(self.labels.n_outputs, multilabel, float(np.median(old.scale)))
        grown = dataclasses.replace(grown, seen=old.seen)
        if multilabel:
            for name in ("scale", "shift", "offsets", "precision"):
                getattr(grown, name)[self.positions] = getattr(old, name)
        if multilabel or len(self.positions) == 1:
            return grown
        offsets = old.offsets * self._sides()
        grown.offsets[:], grown.offsets[self.positions] = offsets.mean(), offsets
        spread = np.ptp(self._sides()) or 1.0
        return dataclasses.replace(grown, scale=old.scale / spread, precision=old.precision * spread**2)

    def _sides(self) -> NDArray[np.float32]:
        """The factors that turn the one output of two classes into an output for each."""
        if len(self.positions) != 2 or self.labels.multilabel:
            return np.ones(1, np.float32)
        return np.array([-0.5, 0.5] if self.compared else [-1, 1], np.float32)
