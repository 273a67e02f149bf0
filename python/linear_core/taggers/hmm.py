"""The hidden Markov model tagger."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linear_core._core import hmm, tables
from linear_core.base.options import real_number
from linear_core.base.records import record
from linear_core.estimator.base import State
from linear_core.runtime.arrays import stored_array
from linear_core.taggers.base import Fitted, Sentences, Tagger
from linear_core.taggers.corpus import Examples, checked_examples
from linear_core.taggers.given_features import GivenIndex
from linear_core.taggers.known_weights import TagWeights, Weights, known_model
from linear_core.taggers.model import ChainModel, zero_weights
from linear_core.taggers.tag_set import TagSet
from linear_core.taggers.word_index import WordIndex


@record
class _Counted(Fitted):
    """`emissions` has rows (word, tag, count). `transitions` is [previous tag or start, tag]."""

    emissions: NDArray[np.int64]
    transitions: NDArray[np.int64]


class HMMTagger(Tagger):
    """P(words, tags) = Π P(tag | previous tag) P(word | tag). Of a token with columns, only the word is read.

    `smoothing` is the pseudo-count added to each word and, on average, to each pair of
    tags. With 0 the estimates are relative counts.
    """

    def __init__(
        self, *, smoothing: float = 1.0, scheme: str | None = "auto", n_jobs: int | None = 1
    ) -> None:
        self.smoothing = smoothing
        self.scheme = scheme
        self.n_jobs = n_jobs

    @classmethod
    def from_weights(
        cls,
        weights: Weights,
        transitions: Any = None,
        *,
        start: TagWeights = None,
        end: TagWeights = None,
        scheme: str | None = "auto",
    ) -> Self:
        """A tagger with the log probabilities `{tag: {word: log P(word | tag)}}`.

        The other arguments are those of `CRFTagger.from_weights`, but what a table leaves out has probability
        0. A word that no tag lists says nothing about its tag.
        """
        tagger, index = cls(scheme=scheme), GivenIndex(bare_words=True)
        tagger._fitted = Fitted(
            known_model(index, weights, transitions, start, end, scheme, unlisted=-np.inf)
        )
        return tagger

    def fit(self, sentences: Sentences, tags: Sentences) -> Self:
        """Count words and pairs of tags."""
        examples = checked_examples(sentences, tags, self.scheme, None, whole=True)
        return self._count(examples, None)

    def partial_fit(self, sentences: Sentences, tags: Sentences) -> Self:
        """Add to the counts: the result is that of one `fit` on all batches."""
        earlier = self._fitted
        if earlier is not None and not isinstance(earlier, _Counted):
            raise ValueError("an HMM made by from_weights has no counts to add to: use fit")
        examples = checked_examples(
            sentences, tags, self.scheme, earlier.model.tag_set if earlier else None, whole=False
        )
        return self._count(examples, earlier)

    def _count(self, examples: Examples, earlier: _Counted | None) -> Self:
        smoothing = real_number("smoothing", self.smoothing, 0, 1e9)
        tag_set, n_tags = examples.tag_set, len(examples.tag_set)
        emissions, transitions = np.empty((0, 3), np.int64), np.zeros((n_tags + 1, n_tags), np.int64)
        if earlier is None:
            index = WordIndex(examples.n_columns, tables.Strings())
        else:
            assert isinstance(earlier.model.index, WordIndex)
            index = WordIndex(earlier.model.index.n_columns or 1, earlier.model.index.words.copy())
            tags = np.array([tag_set.numbers[tag] for tag in earlier.model.tag_set.tags])
            transitions[np.append(tags, [n_tags])[:, None], tags] = earlier.transitions
            emissions = earlier.emissions.copy()
            emissions[:, 1] = tags[emissions[:, 1]]
        words = index.reader().add_words(examples.sentences, len(examples.gold))
        emissions = hmm.count(
            words, examples.gold, examples.offsets, emissions, len(index.words), transitions
        )
        model = _estimate(index, emissions, transitions, tag_set, smoothing)
        self._fitted = _Counted(model, emissions, transitions)
        return self

    def _state(self) -> State:
        fitted = self._fitted
        if not isinstance(fitted, _Counted):
            return {"form": self._model.state(), "counts": None}
        counts = {"emissions": fitted.emissions, "transitions": fitted.transitions}
        return {"form": fitted.model.state(), "counts": counts}

    def _restore(self, state: State) -> None:
        saved = state["counts"]
        model = ChainModel.restored(state["form"], {"words": WordIndex} if saved else {"given": GivenIndex})
        if isinstance(model.index, WordIndex):
            n_tags = len(model.tag_set)
            emissions = stored_array("emissions", saved["emissions"], np.int64, (None, 3), (0, 2**53))
            transitions = stored_array(
                "transitions", saved["transitions"], np.int64, (n_tags + 1, n_tags), (0, 2**53)
            )
            for column, size in zip(emissions.T, (len(model.index.words), n_tags), strict=False):
                if column.max(initial=0) != size - 1 or not np.bincount(column).all():
                    raise ValueError("the counts do not fit the words and tags")
            if not len(emissions) or not emissions[:, 2].all():
                raise ValueError("a word has no count")
            self._fitted = _Counted(model, emissions, transitions)
        else:
            self._fitted = Fitted(model)


def _estimate(
    index: WordIndex,
    emissions: NDArray[np.int64],
    transitions: NDArray[np.int64],
    tag_set: TagSet,
    smoothing: float,
) -> ChainModel:
    """Adds the nodes to `index`."""
    deepest = index.reader().build_trie()
    model = ChainModel(index, tag_set, zero_weights(index, tag_set))
    tag_counts = np.bincount(emissions[:, 1], emissions[:, 2], len(tag_set)).astype(np.float64)
    hmm.estimate_emissions(emissions, index.nodes.to_array(), deepest, tag_counts, smoothing, model.states)
    pseudo_counts = tag_counts * (smoothing * len(tag_set) / tag_counts.sum())
    hmm.estimate_steps(transitions, tag_set.mask(), pseudo_counts.astype(np.float32), model.transitions)
    return model
