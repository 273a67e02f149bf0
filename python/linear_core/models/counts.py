"""Sums of rows by class, from which Naive Bayes and NBSVM take their estimates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linear_core._core import matrix as loops
from linear_core.arrays import stored_array
from linear_core.estimator import State
from linear_core.labels import Doubles, Labels, Targets
from linear_core.models.base import Batch, Learned
from linear_core.models.form import claimed_zeros

TRACE = 1e-30  # stands in for a count of 0 under alpha=0, so that every weight is finite
_BLOCK_CELLS = 1 << 17


@dataclass(frozen=True)
class Counts:
    """`features[class, feature]` and `rows[class]`. With several labels a row, a last class has all rows."""

    features: Doubles
    rows: Doubles

    @classmethod
    def zeros(cls, n_classes: int, n_features: int) -> "Counts":
        what = f"counting {n_features:,} features in {n_classes:,} classes"
        return cls(claimed_zeros((n_classes, n_features), np.float64, what), np.zeros(n_classes))

    @classmethod
    def of(cls, batch: Batch, before: Learned | None = None) -> "Counts":
        """The counts of a batch, weighted by row, added to those of the model so far."""
        counts = cls.zeros(len(batch.labels.classes) + batch.labels.multilabel, batch.rows.n_columns)
        if before is not None:
            earlier = cls.kept_in(before.progress)
            counts.features[:], counts.rows[:] = earlier.features, earlier.rows
        counts.add(batch)
        return counts

    @classmethod
    def kept_in(cls, progress: State) -> "Counts":
        if not progress:
            raise ValueError("this model was made from weights alone and has no counts: fit it on data first")
        return cls(progress["feature_counts"], progress["class_counts"])

    @classmethod
    def restored(cls, progress: State, n_classes: int, n_features: int) -> "Counts":
        kept, bounds = cls.kept_in(progress), (0, 1e200)
        return cls(
            stored_array("feature_counts", kept.features, np.float64, (n_classes, n_features), bounds),
            stored_array("class_counts", kept.rows, np.float64, (n_classes,), bounds),
        )

    def add(self, batch: Batch) -> None:
        """Count in a batch with the same classes and columns."""
        rows, targets = batch.rows, batch.labels.class_targets(batch.weights)
        if self.features.shape != (targets.n_outputs + batch.labels.multilabel, rows.n_columns):
            raise ValueError("the batch has other classes or columns than the counts")
        parts = [targets]
        if batch.labels.multilabel:
            everything = np.full(rows.n_rows, targets.n_outputs, np.int32)
            parts.append(Targets(np.arange(rows.n_rows + 1), everything, targets.costs, targets.boosts))
        for part in parts:
            weights = np.repeat(part.costs, np.diff(part.starts))
            self.rows[:] += np.bincount(part.positives, weights, len(self.rows))
            for start, stop in rows.slices():
                loops.add_class_totals(rows, part, start, stop, self.features)
                batch.advance(1)

    def to_keep(self) -> State:
        return {"feature_counts": self.features, "class_counts": self.rows}

    def with_classes(self, places: NDArray[np.intp], labels: Labels) -> "Counts":
        """A copy for more classes, among which class k is now `places[k]`."""
        grown = Counts.zeros(len(labels.classes) + labels.multilabel, self.features.shape[1])
        places = np.append(places, -1) if labels.multilabel else places
        grown.features[places], grown.rows[places] = self.features, self.rows
        return grown

    def widened(self, n_features: int) -> "Counts":
        grown = Counts.zeros(len(self.rows), n_features)
        grown.features[:, : self.features.shape[1]], grown.rows[:] = self.features, self.rows
        return grown

    def total(self, multilabel: bool) -> "Counts":
        """All rows, as one class."""
        if multilabel:
            return Counts(self.features[-1:], self.rows[-1:])
        return Counts(self.features.sum(axis=0, keepdims=True), self.rows.sum(keepdims=True))

    def against_rest(self, k: int, total: "Counts") -> "Counts":
        """Two classes: everything but class k, and class k."""
        return Counts(
            np.stack([np.maximum(total.features[0] - self.features[k], 0), self.features[k]]),
            np.array([max(total.rows[0] - self.rows[k], 0), self.rows[k]]),
        )

    def blocks(self) -> Iterator[slice]:
        """Runs of features whose counts fit the cache."""
        width = max(_BLOCK_CELLS // len(self.rows), 64)
        return (slice(start, start + width) for start in range(0, self.features.shape[1], width))
