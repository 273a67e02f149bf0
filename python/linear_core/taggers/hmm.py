"""The hidden Markov model tagger."""

from typing import Any, Self

import numpy as np

from linear_core._core import tables
from linear_core.arrays import stored_array
from linear_core.estimator import State
from linear_core.options import real_number
from linear_core.taggers.base import Sentences, Tagger
from linear_core.taggers.corpus import Examples, checked_examples, encode_examples
from linear_core.taggers.form import ChainForm
from linear_core.taggers.given_features import GivenIndex
from linear_core.taggers.hmm_estimates import Counts, estimate
from linear_core.taggers.known_weights import TagWeights, Weights, known_form
from linear_core.taggers.token_index import TokenIndex

_WORD = "form[0]"


class HMMTagger(Tagger):
    """P(words, tags) = Π P(tag | previous tag) P(word | tag). Of a token with columns, only the word is read.

    `smoothing` is the number of imagined occurrences added to each word and, on average, to each pair of
    tags. With 0 the estimates are relative counts.
    """

    _counts: Counts | None = None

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
        tagger._fitted = known_form(index, weights, transitions, start, end, scheme, unlisted=-np.inf)
        return tagger

    def fit(self, sentences: Sentences, tags: Sentences) -> Self:
        """Count words and pairs of tags."""
        examples = checked_examples(sentences, tags, self.scheme, None, whole=True)
        return self._count(examples, examples.n_columns, None)

    def partial_fit(self, sentences: Sentences, tags: Sentences) -> Self:
        """Add to the counts: the result is that of one `fit` on all batches."""
        earlier = self._fitted
        if earlier is not None and self._counts is None:
            raise ValueError("an HMM made by from_weights has no counts to add to: use fit")
        examples = checked_examples(
            sentences, tags, self.scheme, earlier.tag_set if earlier else None, whole=False
        )
        return self._count(examples, (earlier and earlier.index.n_columns) or examples.n_columns, earlier)

    def _count(self, examples: Examples, n_columns: int, earlier: ChainForm | None) -> Self:
        smoothing = real_number("smoothing", self.smoothing, 0, 1e9)
        index, gold, n_tags = TokenIndex([_WORD], {}, n_columns), examples.gold, len(examples.tag_set)
        features = encode_examples(examples, index).states.features
        words = tables.Strings()
        transitions = np.zeros((n_tags + 1, n_tags), np.int64)
        cells, amounts = np.empty(0, np.int64), np.empty(0, np.int64)
        if earlier is not None and self._counts is not None:
            words.add(self._counts.words)
            tags = np.array([examples.tag_set.numbers[tag] for tag in earlier.tag_set.tags])
            transitions[np.append(tags, [n_tags])[:, None], tags] = self._counts.transitions
            word, tag, amounts = self._counts.emissions.T
            cells = word * n_tags + tags[tag]

        previous = np.append([n_tags], gold)
        previous[examples.offsets] = n_tags
        transitions += np.bincount(previous[:-1] * n_tags + gold, None, transitions.size).reshape(-1, n_tags)
        numbers = words.add(index.values_of_states()).astype(np.int64)
        new_cells, new_amounts = np.unique(numbers[features] * n_tags + gold, return_counts=True)
        cells, which = np.unique(np.append(cells, new_cells), return_inverse=True)
        totals = np.bincount(which, np.append(amounts, new_amounts)).astype(np.int64)
        counts = Counts(words.names(), np.column_stack([*np.divmod(cells, n_tags), totals]), transitions)
        self._fitted, self._counts = estimate(counts, examples.tag_set, n_columns, smoothing), counts
        return self

    def _state(self) -> State:
        return {"form": self._form.state(), "counts": self._counts and self._counts._asdict()}

    def _restore(self, state: State) -> None:
        form, counts = ChainForm.restored(state["form"]), None
        if (saved := state["counts"]) is not None:
            n_tags, words = len(form.tag_set), saved["words"]
            emissions = stored_array("emissions", saved["emissions"], np.int64, (None, 3), (0, 2**53))
            transitions = stored_array(
                "transitions", saved["transitions"], np.int64, (n_tags + 1, n_tags), (0, 2**53)
            )
            distinct = tables.Strings()
            distinct.add(words)
            for column, size in zip(emissions.T, (len(distinct), n_tags), strict=False):
                if not np.array_equal(np.unique(column), np.arange(size)) or not emissions[:, 2].all():
                    raise ValueError("the counts do not fit the words and tags")
            counts = Counts(distinct.names(), emissions, transitions)
        self._fitted, self._counts = form, counts
