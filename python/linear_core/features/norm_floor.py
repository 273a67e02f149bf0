"""A lower bound on a row's norm, so that a text with little that is known gets little confidence.

Scaled to length 1, a lone question mark, or one known word among many unknown ones, would weigh as much as a
whole review. With the floor such a row stays short, and its scores stay near the bias.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core.base.options import real_number
from linear_core.base.records import record
from linear_core.estimator.base import State
from linear_core.runtime.arrays import Floats

# Ordinary texts stay above the floor: they may fall to these shares of the mean norm and the mean coverage.
_LEAST_SHARE = 0.05
_COVERAGE_SHARE = 0.9
_WORD_NGRAM = 1  # the kind of term that is often new in the most ordinary text
_LARGEST = 1e30


@record
class NormFloor:
    """A squared norm counts as max(known, least) · max(coverage · (known + unknown) / known, 1).

    `unknown_squares` has the squared value of an unknown word, longer word n-gram and character n-gram.
    """

    least: float
    coverage: float
    unknown_squares: list[float]

    @classmethod
    def estimated(
        cls, frequencies: NDArray[np.int64], scales: Floats, kinds: NDArray[np.intp], n_documents: int
    ) -> "NormFloor":
        """From the columns' document counts. By Good-Turing, terms seen once stand for the unknown ones."""
        squares = np.square(scales, dtype=np.float64)
        mass, counted = frequencies * squares, (kinds != _WORD_NGRAM) & (frequencies > 0)
        known = float(mass[frequencies > 1].sum())
        rarest = int(frequencies[counted].min(initial=n_documents + 1))
        rare = counted & (frequencies < 2 * rarest)
        # Where rarer terms were dropped, Zipf's law gives each octave of counts about the same mass.
        unknown = float(mass[rare].sum()) * np.log2(2 * rarest)
        each = np.bincount(kinds[rare], squares[rare], 3) / np.maximum(
            np.bincount(kinds[rare], minlength=3), 1
        )
        coverage = known / (known + unknown) if known else 0.0
        return cls(
            _LEAST_SHARE * known / max(n_documents, 1), _COVERAGE_SHARE * float(coverage), each.tolist()
        )

    def toward(self, other: "NormFloor", share: float) -> "NormFloor":
        ours, theirs = (
            np.array([floor.least, floor.coverage, *floor.unknown_squares]) for floor in (self, other)
        )
        least, coverage, *unknown_squares = (ours + share * (theirs - ours)).tolist()
        return NormFloor(least, coverage, unknown_squares)

    def pruned(self, kept: float, dropped_by_kind: NDArray[Any]) -> "NormFloor":
        """For fewer columns, which have the share `kept` of a row's squared norm.

        `dropped_by_kind` counts the terms of a mean text that thereby become unknown.
        """
        if not self.coverage:
            return self
        known = self.least / _LEAST_SHARE
        unknown = known * (_COVERAGE_SHARE / self.coverage - 1) + float(
            np.dot(dropped_by_kind, self.unknown_squares)
        )
        coverage = kept * known / (kept * known + max(unknown, 0) or 1)
        # The fewer columns there are, the more ordinary texts differ in how much of them is known.
        return NormFloor(
            kept * self.least, _COVERAGE_SHARE * coverage * math.sqrt(kept), self.unknown_squares
        )

    def state(self) -> State:
        return {"least": self.least, "coverage": self.coverage, "unknown_squares": self.unknown_squares}

    @classmethod
    def restored(cls, state: State) -> "NormFloor":
        words, ngrams, characters = (
            real_number("unknown_squares", square, 0, _LARGEST) for square in state["unknown_squares"]
        )
        least, coverage = real_number("least", state["least"], 0, _LARGEST), state["coverage"]
        return cls(least, real_number("coverage", coverage, 0, 1), [words, ngrams, characters])
