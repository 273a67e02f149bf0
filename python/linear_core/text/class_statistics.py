"""How features spread over the classes."""

from collections.abc import Iterator

import numpy as np

from linear_core.models.base import Batch
from linear_core.models.counts import Counts
from linear_core.runtime.arrays import Floats, Ids
from linear_core.solvers.weights import Weights
from linear_core.validation.labels import Doubles, Labels
from linear_core.validation.matrices import CheckedRows

_ENTROPY_SMOOTHING = 0.1  # documents, shared among the classes
_BAYES_SMOOTHING = 0.05  # times the length of a row


def _class_sums(rows: CheckedRows, labels: Labels, weights: Doubles) -> Iterator[tuple[Ids, Doubles]]:
    """Each class's weighted sum of rows, as its features and their values."""
    return map(Counts.of(Batch(rows, labels, weights)).of_class, range(len(labels.classes)))


def _levelled(rows: CheckedRows, labels: Labels, weights: Doubles) -> Doubles:
    """Row weights under which all classes have the same total, their mean."""
    assert rows.indptr is not None
    filled = np.diff(rows.indptr) > 0
    totals = np.zeros(rows.n_rows)
    totals[filled] = np.add.reduceat(rows.data, rows.indptr[:-1][filled])
    mass = np.bincount(labels.ids, weights * totals, len(labels.classes))
    levelled: Doubles = weights * (mass.mean() / np.where(mass > 0, mass, 1))[labels.ids]
    return levelled


def relevance(presence: CheckedRows, labels: Labels, weights: Doubles) -> tuple[Floats, Doubles]:
    """How unevenly each feature is spread over the classes, and how many rows have it.

    For two classes that is the size of the log-count ratio. For more it is 1 - entropy / ln(classes).
    """
    if len(labels.classes) == 2:
        q, p = (
            np.bincount(*sums, presence.n_columns) + 1.0 for sums in _class_sums(presence, labels, weights)
        )
        return np.abs(np.log((p / q * (q.sum() / p.sum())).astype(np.float32))), p + q - 2
    n_classes = len(labels.classes)
    levelled, floor = _levelled(presence, labels, weights), _ENTROPY_SMOOTHING / n_classes
    level = np.bincount(labels.ids, weights, n_classes) / np.maximum(
        np.bincount(labels.ids, levelled), 1e-300
    )
    frequency, total, spread = (np.zeros(presence.n_columns) for _ in range(3))
    for k, (seen, mass) in enumerate(_class_sums(presence, labels, levelled)):
        frequency[seen] += mass * level[k]
        total[seen] += mass
        spread[seen] += (mass + floor) * np.log(mass + floor) - floor * np.log(floor)
    total += _ENTROPY_SMOOTHING
    entropy = np.log(total) - (spread + _ENTROPY_SMOOTHING * np.log(floor)) / total
    return np.maximum(1 - entropy / np.log(n_classes), 0).astype(np.float32), frequency


def add_naive_bayes(
    form: Weights, share: float, rows: CheckedRows, length: float, labels: Labels, weights: Doubles
) -> None:
    """Add `share` times the weights of multinomial Naive Bayes, with classes levelled and no prior."""
    for k, (seen, mass) in enumerate(_class_sums(rows, labels, _levelled(rows, labels, weights))):
        output, sign = (0, 2 * k - 1) if form.n_outputs == 1 else (k, 1)
        # ln(mass + smoothing), less the ln(smoothing) that all classes share
        gains = np.log(1 + mass / (_BAYES_SMOOTHING * length), dtype=np.float32)
        np.add.at(form.coef[:, output], seen, gains * np.float32(sign * share))
