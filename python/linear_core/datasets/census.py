"""How many rows each class has."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from linear_core.validation.labels import Doubles, Labels, merge_classes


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

    def numbered(self, labels: Labels) -> Labels:
        """A part's labels, among all classes."""
        return dataclasses.replace(labels.among(self.labels.classes), multilabel=self.labels.multilabel)


def _one_row_each(kind: Labels, classes: Any) -> Labels:
    ids, indptr = np.arange(len(classes), dtype=np.int32), np.arange(len(classes) + 1, dtype=np.int64)
    return dataclasses.replace(kind, classes=classes, ids=ids, indptr=indptr)
