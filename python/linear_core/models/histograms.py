"""Held-out scores counted in bins, so that fitting a sigmoid or a threshold costs the same for any corpus."""

import dataclasses
from typing import SupportsFloat

import numpy as np

from linear_core.base.records import record
from linear_core.runtime.arrays import Floats
from linear_core.validation.labels import Doubles, Targets

# Bins are even in asinh(score / spread): fine near 0, where decisions fall, and wide in the tails.
_BINS_PER_UNIT = 64
_HALF = 4 * _BINS_PER_UNIT
_BLOCK_CELLS = 1 << 20
_BLUR = 4  # bins
_POOLED_POSITIVES = 10  # what the other labels' evidence on a threshold is worth


def as_unit(spread: SupportsFloat) -> float:
    """Scores that are all but equal have no unit of their own."""
    return float(spread) if float(spread) > 1e-20 else 1.0


@record
class Histograms:
    """`positive` and `total` are [bins, outputs] sums of row weights, which have mean 1."""

    centres: Doubles
    positive: Doubles
    total: Doubles
    spread: float
    rarer_count: Doubles  # for each output, its positive or its negative rows, whichever are fewer

    @classmethod
    def of(cls, scores: Floats, targets: Targets) -> "Histograms":
        kept = np.flatnonzero(targets.costs)
        weights, truth = targets.costs / targets.costs[kept].mean(), targets.indicator()
        n_outputs = scores.shape[1]
        blocks = np.array_split(kept, -(-len(kept) * n_outputs // _BLOCK_CELLS))
        spread = sum(np.abs(scores[rows]).sum(dtype=np.float64) for rows in blocks) / (len(kept) * n_outputs)
        spread = as_unit(spread)
        sums, count = np.zeros((2 * _HALF + 1) * n_outputs * 2), np.zeros(n_outputs)
        for rows in blocks:
            bins = np.rint(_BINS_PER_UNIT * np.arcsinh(scores[rows] / spread)).clip(-_HALF, _HALF).astype(int)
            cells = 2 * ((bins + _HALF) * n_outputs + np.arange(n_outputs)) + truth[rows]
            sums += np.bincount(cells.ravel(), np.repeat(weights[rows], n_outputs), len(sums))
            count += truth[rows].sum(axis=0)
        negative, positive = sums.reshape(-1, n_outputs, 2).transpose(2, 0, 1)
        centres = spread * np.sinh(np.arange(-_HALF, _HALF + 1) / _BINS_PER_UNIT)
        return cls(centres, positive, positive + negative, spread, np.minimum(count, len(kept) - count))

    def boosted(self, factors: Doubles) -> "Histograms":
        """With each output's positive rows weighted by its factor."""
        positive = self.positive * factors
        return dataclasses.replace(self, positive=positive, total=self.total - self.positive + positive)

    def pooled(self) -> "Histograms":
        positive, total = self.positive.sum(axis=1, keepdims=True), self.total.sum(axis=1, keepdims=True)
        return Histograms(self.centres, positive, total, self.spread, self.rarer_count.sum(keepdims=True))

    def smoothed(self) -> "Histograms":
        """With Platt's targets, (n + 1) / (n + 2) for n rows, which keep the fitted scale finite."""
        negative = self.total - self.positive
        doubt = negative / (negative.sum(axis=0) + 2) - self.positive / (self.positive.sum(axis=0) + 2)
        return dataclasses.replace(self, positive=self.positive + doubt)

    def best_thresholds(self) -> Doubles:
        """For each output, the score above which F1 is best: its own, and the mean over all outputs."""
        support = self.positive.sum(axis=0)
        hits, answers = _blurred_above(self.positive), _blurred_above(self.total)
        f1 = 2 * hits / np.maximum(answers + support, 1e-9)
        merit = support * f1 + _POOLED_POSITIVES * f1.mean(axis=1, keepdims=True)
        # The pull toward the model's own threshold decides ties, and all else when rows are few.
        merit -= 0.5 * np.abs(self.centres / self.spread)[:, None]
        thresholds: Doubles = self.centres[merit.argmax(axis=0)]
        return thresholds


def _blurred_above(counts: Doubles) -> Doubles:
    """The mass above each bin's centre, were every score a little uncertain."""
    bins = np.arange(len(counts))
    above: Doubles = (0.5 + 0.5 * np.tanh((bins - bins[:, None]) / _BLUR)) @ counts
    return above
