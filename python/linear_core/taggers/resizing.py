"""A trained chain model with more features and tags, or with fewer features."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core._core import chain_weights
from linear_core.estimator.compression import quantised
from linear_core.runtime.arrays import Floats, Ids
from linear_core.taggers.form import ChainForm, zero_weights
from linear_core.taggers.training import Trace

_KNOWN_CURVATURE = 10  # of weights that came from elsewhere, so that further training starts gently


def _all(count: int) -> Ids:
    return np.arange(count, dtype=np.int32)


def carried_over(earlier: ChainForm, trace: Trace, form: ChainForm, curvature: Floats | None) -> Trace:
    """Fill `form` and `curvature`, which have all the earlier features and tags, and return the trace."""
    tags = np.array([form.tag_set.numbers[tag] for tag in earlier.tag_set.tags], np.int32)
    rows = form.rows_of(_all(len(earlier.states)), _all(len(earlier.edges)), tags)
    if earlier.weights.min() == -np.inf:
        raise ValueError("a tagger with weights of -inf cannot be trained further: use large negative ones")

    def widened(weights: Floats, target: Floats) -> Floats:
        if earlier.tag_set.tags == form.tag_set.tags:
            target[rows] = weights
        else:
            target[rows[:, None], tags] = weights[:, : len(tags)]
        return target

    widened(earlier.weights, form.weights)
    if curvature is not None:
        curvature[rows] = _KNOWN_CURVATURE if trace.curvature is None else trace.curvature
    latest = None if trace.latest is None else widened(trace.latest, zero_weights(form.index, form.tag_set))
    return trace._replace(curvature=curvature, latest=latest, rounded=False)


def pruned(form: ChainForm, trace: Trace, min_weight: float) -> tuple[ChainForm, Trace]:
    smaller, rows = _with_features(form, np.flatnonzero(_magnitudes(form) > min_weight))
    return smaller, Trace(
        trace.tokens, None if trace.curvature is None else trace.curvature[rows], rounded=trace.rounded
    )


def by_importance(form: ChainForm) -> Ids:
    """State features and then edge features in one numbering, by their largest weight."""
    return np.argsort(-_magnitudes(form), kind="stable").astype(np.int32)


def rounded(form: ChainForm, features: Ids) -> ChainForm:
    """Only these features, numbered as in `by_importance`, with few distinct weights."""
    smaller, _ = _with_features(form, np.sort(features))
    finite = np.isfinite(smaller.weights)
    smaller.weights[finite] = quantised(smaller.weights[finite])
    return smaller


def _magnitudes(form: ChainForm) -> Floats:
    edges = form.edges.reshape(-1, (len(form.tag_set) + 1) * form.tag_set.stride)
    return np.append(chain_weights.largest_magnitudes(form.states), chain_weights.largest_magnitudes(edges))


def _with_features(form: ChainForm, features: NDArray[np.integer[Any]]) -> tuple[ChainForm, Ids]:
    """The smaller form, and the rows of the old one that it has."""
    is_state = features < len(form.states)
    states, edges = (
        features[is_state].astype(np.int32),
        (features[~is_state] - len(form.states)).astype(np.int32),
    )
    rows, index = form.rows_of(states, edges), form.trainable.selected(states, edges, forget=True)
    weights = np.take(form.weights, rows, 0, zero_weights(index, form.tag_set), "clip")
    return replace(form, index=index, weights=weights), rows
