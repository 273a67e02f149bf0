"""Rows to hold out of data that are never in one place: a fold of a bounded sample, and all their copies."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core.base.records import record
from linear_core.datasets.blocks import Blocks, Part
from linear_core.datasets.census import Census
from linear_core.datasets.copies import Copies, Fingerprints
from linear_core.datasets.folds import N_FOLDS, held_out_rows
from linear_core.validation.labels import Doubles, Labels

_HELD_OUT = 5000  # rows
_HELD_OUT_LABELLED = 20_000  # the same for several labels a row, since each needs its own threshold
_RARE = 5  # rows of a class, below which none of them is held out


@record
class HoldOut:
    """`prints` and `levels` describe the sample's held rows, and the rest describes those that are scored."""

    prints: Fingerprints
    levels: NDArray[np.int8]
    part_numbers: NDArray[np.intp]
    row_numbers: NDArray[np.intp]  # within the part
    labels: Labels
    weights: Doubles
    usual_count: float  # of a row's copies

    @classmethod
    def among(cls, parts: Blocks[Part], census: Census, seed: int) -> "HoldOut":
        numbers, rows, each_prints, each_labels = zip(
            *parts.mapped(partial(_sample, census, seed)).gathered(), strict=True
        )
        prints, labels = Fingerprints.joined(each_prints), Labels.joined(each_labels)
        copies, weights = Copies.among(prints, labels), np.ones(len(labels))
        weights[labels.owners()[census.sizes[labels.ids] < _RARE]] = 0
        held, scored, merged = np.zeros(len(labels), bool), np.zeros(0, np.intp), np.zeros(0)
        for fold in held_out_rows(labels, copies, weights, N_FOLDS, 1, seed):
            held, scored, merged = fold.held, fold.scored, fold.weights
        origins = np.concatenate(numbers)[scored], np.concatenate(rows)[scored]
        return cls(
            prints.take(held),
            copies.levels[held],
            *origins,
            labels.take(scored),
            merged,
            copies.usual_count(),
        )

    def rows_of(self, part: Part) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
        """Which of the part's rows are held out, and those of them that are scored."""
        held, scored = np.zeros(len(part.labels), bool), self.row_numbers[self.part_numbers == part.number]
        held[scored] = True
        both = Fingerprints.joined([self.prints, Fingerprints.of(part.data)])
        for level, firsts in enumerate(both.levels()):
            ours, theirs = np.split(firsts, [len(self.levels)])
            held |= np.isin(theirs, ours[self.levels >= level])
        return held, scored


def _sample(census: Census, seed: int, part: Part) -> Sequence[Any]:
    size = N_FOLDS * (_HELD_OUT_LABELLED if census.labels.multilabel else _HELD_OUT)
    draws = np.random.default_rng((seed, part.number)).random(len(part.labels))
    rows = np.flatnonzero(draws < size / census.n_rows)
    labels = census.numbered(part.labels).take(rows)
    return np.full(len(rows), part.number), rows, Fingerprints.of(part.data).take(rows), labels
