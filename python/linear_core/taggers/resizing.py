"""A trained chain model with fewer features."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core.estimator.compression import quantised
from linear_core.runtime.arrays import Ids
from linear_core.taggers.history import History, by_feature, feature_magnitudes
from linear_core.taggers.model import ChainModel, zero_weights


def pruned(model: ChainModel, history: History, min_weight: float) -> tuple[ChainModel, History]:
    return _with_features(model, history, np.flatnonzero(feature_magnitudes(model) > min_weight))


def by_importance(model: ChainModel, history: History) -> Ids:
    """State features and then edge features in one numbering, by their largest weight times ⁴√count.

    By weight alone, common features with small weights would go, which together carry much of every score:
    the model would lose accuracy, and confidence even more.
    """
    importance = feature_magnitudes(model) * by_feature(model, history.scales * history.counts**0.25)
    return np.argsort(-importance, kind="stable").astype(np.int32)


def rounded(model: ChainModel, history: History, features: Ids) -> tuple[ChainModel, History]:
    """Only these features, numbered as in `by_importance`, and few distinct values of weight · scale."""
    smaller, history = _with_features(model, history, np.sort(features))
    # Powers of two take a byte in the file, and multiply exactly.
    counts, scales = np.exp2(np.log2(np.clip([history.counts, history.scales], 1, 2.0**59)).round())
    history = history._replace(counts=counts, scales=scales)
    scaled = smaller.weights * history.scales[:, None]
    finite = np.isfinite(scaled)
    scaled[finite] = quantised(scaled[finite])
    np.divide(scaled, history.scales[:, None], out=smaller.weights)
    return smaller, history


def _with_features(
    model: ChainModel, history: History, features: NDArray[np.integer[Any]]
) -> tuple[ChainModel, History]:
    is_state = features < len(model.states)
    states, edges = (
        features[is_state].astype(np.int32),
        (features[~is_state] - len(model.states)).astype(np.int32),
    )
    rows, index = model.rows_of(states, edges), model.trainable.selected(states, edges, forget=True)
    weights = np.take(model.weights, rows, 0, zero_weights(index, model.tag_set), "clip")
    return replace(model, index=index, weights=weights), History(
        history.counts[rows], history.scales[rows], history.dropped_beside(model, features), history.new_count
    )
