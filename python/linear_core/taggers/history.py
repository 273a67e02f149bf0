"""What a tagger remembers of its training data, so that it can learn more and keep what it knew."""

import math
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linear_core._core import chain_weights
from linear_core.estimator.base import State
from linear_core.runtime.arrays import Floats, stored_array
from linear_core.taggers.corpus import Corpus
from linear_core.taggers.form import ChainForm

_COMMON = 1 / 1000  # of the tokens
_LEAST_COMMON_COUNT = 20
_TOKENS_FOR_A_FEATURE = 10  # assumed, where a model does not say how many tokens it has seen
_LEAST_USUAL_WEIGHT = 0.01  # of a feature whose values are near 1


class History(NamedTuple):
    """For each row of the weights, how often its feature occurred, and its largest value (at least 1).

    `dropped` has the rounded log₂ count of the common features that pruning took out, by `name_hash`: a later
    batch must not take them for new, and so for rare.
    """

    counts: Floats
    scales: Floats
    dropped: Mapping[int, int] = {}

    def plus(self, batch: "History") -> "History":
        return History(self.counts + batch.counts, np.maximum(self.scales, batch.scales), self.dropped)

    def dropped_beside(self, form: ChainForm, kept: NDArray[np.integer[Any]]) -> dict[int, int]:
        """`dropped`, once only these features are left. It grows by no more than their number."""
        counts = self.counts[: len(form.states)].copy()
        counts[kept[kept < len(counts)]] = 0
        common = np.flatnonzero(counts >= max(_COMMON * self.n_tokens(form), _LEAST_COMMON_COUNT))
        common = common[np.argsort(-counts[common], kind="stable")[: len(kept)]]
        return {**self.dropped, **{name_hash(form, f): round(math.log2(counts[f])) for f in common.tolist()}}

    def n_tokens(self, form: ChainForm) -> float:
        return float(self.counts[len(form.states) :][: len(form.tag_set)].sum())

    def state(self) -> State:
        return {
            "counts": self.counts,
            "scales": self.scales if self.scales.max() > 1 else None,
            "dropped_hashes": np.array(list(self.dropped), np.uint32),
            "dropped_log_counts": np.array(list(self.dropped.values()), np.uint8),
        }

    @classmethod
    def restored(cls, state: State, n_rows: int) -> "History":
        counts = stored_array("counts", state["counts"], np.float32, (n_rows,), (0, 1e18))
        scales = np.ones(n_rows, np.float32) if state["scales"] is None else state["scales"]
        scales = stored_array("scales", scales, np.float32, (n_rows,), (1, float(np.finfo(np.float32).max)))
        hashes = stored_array("dropped_hashes", state["dropped_hashes"], np.uint32, (None,))
        logs = stored_array(
            "dropped_log_counts", state["dropped_log_counts"], np.uint8, hashes.shape, (0, 60)
        )
        return cls(counts, scales, dict(zip(hashes.tolist(), logs.tolist(), strict=True)))

    @classmethod
    def empty(cls, form: ChainForm) -> "History":
        return cls(np.zeros(len(form.weights), np.float32), np.ones(len(form.weights), np.float32))

    @classmethod
    def of_corpus(cls, form: ChainForm, corpus: Corpus) -> "History":
        n_states, n_tags = len(form.states), len(form.tag_set)
        largest = np.ones(len(corpus.counts), np.float32)
        for rows, first in ((corpus.states, 0), (corpus.edges, n_states)):
            if rows is not None and rows.values is not None:
                large = np.flatnonzero(np.abs(rows.values) > 1)
                np.maximum.at(largest[first:], rows.features[large], np.abs(rows.values[large]))
        steps = np.append(np.bincount(corpus.gold, minlength=n_tags), [corpus.opens.sum() - 1] * 2)
        return cls(by_row(form, corpus.counts, steps), by_row(form, largest, np.ones(n_tags + 2)))

    @classmethod
    def estimated(cls, form: ChainForm, n_tokens: float = 0) -> "History":
        """For weights that came without one: given, imported, or from a file of format 1.

        Features are numbered by frequency or as they first appeared, so Zipf's law gives their counts.
        A feature whose weights are all tiny may have large values.
        """
        n_tags = len(form.tag_set)
        n_tokens = n_tokens or _TOKENS_FOR_A_FEATURE * (len(form.states) + 1)
        ranks = np.append(np.arange(len(form.states)), np.arange(len(form.edges)))
        counts = by_row(form, 2 * n_tokens / (ranks + 2), np.full(n_tags + 2, n_tokens / n_tags))
        largest = feature_magnitudes(form)
        scales = np.maximum(_LEAST_USUAL_WEIGHT / np.where(largest > 1e-30, largest, 1), 1)
        return cls(counts, by_row(form, scales, np.ones(n_tags + 2)))


def name_hash(form: ChainForm, state_feature: int) -> int:
    return zlib.crc32(form.index.name(state_feature).encode(errors="surrogatepass"))


def feature_magnitudes(form: ChainForm) -> Floats:
    """The largest weight of each state feature, and then of each edge feature."""
    edges = form.edges.reshape(-1, (len(form.tag_set) + 1) * form.tag_set.stride)
    return np.append(chain_weights.largest_magnitudes(form.states), chain_weights.largest_magnitudes(edges))


def by_feature(form: ChainForm, of_rows: Floats) -> Floats:
    """A number for each row, as one for each state feature and then each edge feature."""
    n_states, n_tags = len(form.states), len(form.tag_set)
    return np.append(of_rows[:n_states], of_rows[n_states + 2 * n_tags + 2 :: n_tags + 1])


def by_row(form: ChainForm, of_features: NDArray[Any], of_transitions: NDArray[Any]) -> Floats:
    """The reverse of `by_feature`, given the rows of the transitions."""
    states, edges = np.split(of_features, [len(form.states)])
    return np.concatenate([states, of_transitions, edges.repeat(len(form.tag_set) + 1)], dtype=np.float32)
