"""How many rows each class has, and which rows are held out."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from linear_core.datasets.blocks import Block
from linear_core.validation.labels import ClassWeight, Doubles, Labels, class_factors, merge_classes
from linear_core.validation.matrices import checked_rows

_HELD_OUT = 5000  # rows
_HELD_OUT_LABELLED = 20_000  # the same for several labels a row, since each needs its own threshold
_LARGEST_SHARE = 0.2
_RARE = 5  # rows of a class, below which none of them is held out


@dataclass(frozen=True)
class Census:
    """`labels` has one row for each class, and `sizes` counts the rows that each class has in the data."""

    labels: Labels
    sizes: Doubles
    n_rows: int

    @classmethod
    def of(cls, labels: Labels) -> "Census":
        sizes = np.bincount(labels.ids, minlength=len(labels.classes)).astype(np.float64)
        return cls(_one_row_each(labels, labels.classes), sizes, len(labels))

    def __add__(self, other: "Census") -> "Census":
        classes = merge_classes(self.labels.classes, other.labels.classes)
        sizes = np.zeros(len(classes))
        for part in (self, other):
            sizes[np.searchsorted(classes, part.labels.classes)] += part.sizes
        kind = self.labels if self.labels.multilabel else other.labels
        return Census(_one_row_each(kind, classes), sizes, self.n_rows + other.n_rows)

    def class_weight(self, given: ClassWeight) -> ClassWeight:
        """As a dict, since no block can tell from its own rows what "balanced" means."""
        if given is None:
            return None
        factors = class_factors(given, self.labels, self.sizes, self.n_rows)
        return dict(zip(self.labels.classes.tolist(), factors.tolist(), strict=True))

    def block(self, matrix: Any, labels: Labels, seed: tuple[int, int]) -> Block:
        rows, multilabel = checked_rows(matrix), self.labels.multilabel
        labels = dataclasses.replace(labels.among(self.labels.classes), multilabel=multilabel)
        share = min((_HELD_OUT_LABELLED if multilabel else _HELD_OUT) / self.n_rows, _LARGEST_SHARE)
        held = np.random.default_rng(seed).random(rows.n_rows) < share
        owners = np.repeat(np.arange(rows.n_rows), np.diff(labels.starts))
        held[owners[self.sizes[labels.ids] < _RARE]] = False
        return Block(rows, labels, held)


def _one_row_each(kind: Labels, classes: Any) -> Labels:
    ids, starts = np.arange(len(classes), dtype=np.int32), np.arange(len(classes) + 1, dtype=np.int64)
    return dataclasses.replace(kind, classes=classes, ids=ids, starts=starts)
