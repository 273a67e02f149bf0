"""The fitted model of every tagger: an index of features, a set of tags, and one array of weights."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from linear_core._core import decoding, feature_rows
from linear_core.base.options import flag
from linear_core.base.records import record
from linear_core.estimator.base import State
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats, Ids, aligned_zeros, stored_array
from linear_core.taggers.rows import Encoded, FeatureIndex, TrainableIndex
from linear_core.taggers.tag_set import TagSet

LARGEST_WEIGHT = 1e20


def row_count(index: FeatureIndex, n_tags: int) -> int:
    return len(index.states) + n_tags + 2 + len(index.edges) * (n_tags + 1)


def zero_weights(index: FeatureIndex, tag_set: TagSet) -> Floats:
    shape = row_count(index, len(tag_set)), tag_set.stride
    what = f"a tagger of {len(index.states) + len(index.edges):,} features and {len(tag_set):,} tags"
    memory.require(4 * shape[0] * shape[1], what, "use fewer features")
    return aligned_zeros(shape, np.float32)


@record
class ChainModel:
    """Read-only once a tagger has it.

    A row of `weights` has a float for each tag, padded to whole vectors. The rows are: one for each state
    feature; one for each previous tag; start; end; and for each edge feature, one for each previous tag and
    one for the start. With `local`, each step is normalised over its next tags.
    """

    index: FeatureIndex
    tag_set: TagSet
    weights: Floats
    local: bool = False

    def __post_init__(self) -> None:
        self.index.freeze()

    @property
    def trainable(self) -> TrainableIndex:
        """The index, of any tagger but an HMM."""
        return cast("TrainableIndex", self.index)

    @functools.cached_property
    def states(self) -> Floats:
        return self.weights[: len(self.index.states)]

    @functools.cached_property
    def transitions(self) -> Floats:
        """The rows of the previous tags, the start and the end."""
        return self.weights[len(self.states) :][: len(self.tag_set) + 2]

    @property
    def edges(self) -> Floats:
        """[feature, previous tag or start, tag]"""
        n_tags = len(self.tag_set)
        return self.weights[len(self.states) + n_tags + 2 :].reshape(-1, n_tags + 1, self.tag_set.stride)

    @functools.cached_property
    def _shared(self) -> "decoding.Transitions":
        table = (self.transitions + self.tag_set.mask())[:, : len(self.tag_set)].copy()
        return decoding.Transitions(table[:-2], table[-2], table[-1], self.local)

    @functools.cached_property
    def quick_tags(self) -> Callable[[Any], list[Any] | None]:
        """Gives the best tags of one short sentence, or None where `lattices` must be used."""
        reader = None if len(self.index.edges) else self.index.reader()
        if reader is None:
            return lambda _: None
        return decoding.Decoder(self._shared, self.states, self.tag_set.tags, reader).best_tags

    def lattices(
        self, encoded: Encoded, penalties: Floats | None = None, first_number: int = 0
    ) -> "decoding.Sequences":
        n_tokens, steps = len(encoded.states.indptr) - 1, None
        stride = self.weights.shape[1]
        block = 0 if encoded.edges is None else (len(self.tag_set) + 1) * stride
        memory.require(12 * n_tokens * (stride + block), "so long a sentence", "split it")
        if encoded.edges is not None:
            steps = feature_rows.score_rows(self.edges.reshape(-1, block), *encoded.edges)
            steps = steps.reshape(n_tokens, block // stride, stride)
            if not steps.max(initial=0) <= 1e30:
                raise ValueError("a transition's score is beyond float32: scale the features' values down")
        return decoding.Sequences(
            self._shared, self.states, encoded.offsets, steps, penalties, first_number, encoded.states
        )

    def rows_of(self, states: NDArray[Any], edges: NDArray[Any], tags: Ids | None = None) -> Ids:
        """Where the weights of these features are, with the transitions from these tags (or all) between."""
        n_tags = len(self.tag_set)
        previous = np.concatenate([np.arange(n_tags) if tags is None else tags, np.array([n_tags])])
        edge_rows = n_tags + 2 + edges[:, None] * (n_tags + 1) + previous
        later = np.concatenate([previous, [n_tags + 1], edge_rows.ravel()])
        return np.concatenate([states, len(self.states) + later]).astype(np.int32)

    def state(self) -> State:
        return {
            "index": self.index.state(),
            "tag_set": self.tag_set.state(),
            "weights": self.weights,
            "local": self.local,
        }

    @classmethod
    def restored(cls, state: State, kinds: Mapping[str, type[FeatureIndex]]) -> "ChainModel":
        """`kinds` has the indexes that the tagger can use."""
        index = kinds[state["index"]["kind"]].restored(state["index"])
        tag_set = TagSet.restored(state["tag_set"])
        shape = row_count(index, len(tag_set)), tag_set.stride
        weights = stored_array("weights", state["weights"], np.float32, shape, (-np.inf, LARGEST_WEIGHT))
        return cls(index, tag_set, weights, flag("local", state["local"]))
