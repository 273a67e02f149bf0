"""The n-grams that a `TextClassifier` uses when it is given none. docs/classification.md has the reasons."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from linear_core.base.records import record
from linear_core.datasets.blocks import take
from linear_core.datasets.copies import Fingerprints
from linear_core.features.text import TextVectorizer
from linear_core.features.tokens import tokenize
from linear_core.models.fitted import LinearClassifier
from linear_core.models.nbsvm import NBSVM
from linear_core.runtime.arrays import stride_for
from linear_core.validation.labels import Labels

MOST_WEIGHTS = 1 << 27  # features times outputs: 512 MB
_SAMPLE = 4000  # texts whose lengths count
_SCRIPT_SAMPLE = 256  # texts whose letters count
_SAMPLED_CHARACTERS = 400  # of each
_SHORT_TEXT = 300  # characters
_SMALL_CORPUS = 2_000_000  # characters, below which even an n-gram seen once is worth its column
# Character n-grams take four times the work of words. They help most where there is least text.
_CHARACTERS_UP_TO = {"short": 100_000_000, "long": 6_000_000}


@record
class Profile:
    """What a sample of the training texts looks like."""

    characters: float  # in all texts
    short: bool
    unspaced: bool  # most words are single letters of a script without spaces
    syllabic: bool  # most words are Hangul, where a character is a syllable

    @classmethod
    def of(cls, items: Sequence[Any], n_rows: int) -> "Profile":
        """From a sample of `n_rows` items. The longest few are clipped, so that none decides alone."""
        texts = list(map(_as_text, items)) or [""]
        lengths = np.array(list(map(len, texts)))
        length = float(np.minimum(lengths, np.quantile(lengths, 0.999, method="lower")).mean())
        sample = " ".join(
            text[:_SAMPLED_CHARACTERS] for text in texts[:: max(len(texts) // _SCRIPT_SAMPLE, 1)]
        )
        nearly_ascii = len(sample) - len(sample.encode("ascii", "ignore")) < len(sample.split()) / 4
        heads = [] if nearly_ascii else [token[0] for token in tokenize(sample)]
        letters = [head for head in heads if head.isalpha() and not head.isascii()]
        step = len(letters) // 100 + 1
        unspaced = step * sum(len(tokenize(head * 2)) == 2 for head in letters[::step])
        return cls(
            characters=length * n_rows,
            short=length <= _SHORT_TEXT,
            unspaced=unspaced > len(heads) / 2,
            syllabic=sum("\uac00" <= head <= "\ud7a3" for head in letters) > len(heads) / 3,
        )


def sample_of(items: Sequence[Any], n_rows: int, prints: Fingerprints | None = None) -> list[Any]:
    """These items' share of a sample of all `n_rows`, chosen by their hashes and so whatever their order."""
    rows = np.unique((prints or Fingerprints.of(items)).exact, return_index=True)[1]
    return list(take(items, rows[: math.ceil(_SAMPLE * len(items) / n_rows)]))


def _as_text(item: Any) -> str:
    """A bad item counts as empty here; the vectorizer reports it with its row."""
    if isinstance(item, list | tuple):
        return " ".join(map(str, item))
    return item if isinstance(item, str) else ""


def tuned_features(profile: Profile, labels: Labels) -> TextVectorizer:
    """For the default model."""
    words, chars = (1, 2), None
    if profile.unspaced:
        words = (1, 3)
    elif profile.characters <= _CHARACTERS_UP_TO["short" if profile.short else "long"]:
        chars = (2, 3) if profile.syllabic else (3, 4)
    if not profile.short and labels.n_outputs == 1:
        words = (1, 3)
    return TextVectorizer(
        words=words,
        chars=chars,
        min_df=1 if profile.characters < _SMALL_CORPUS else 2,
        max_features=feature_budget(labels.n_outputs),
    )


def suited_features(model: LinearClassifier | None, n_outputs: int) -> TextVectorizer:
    """For a model of the caller's choice, or one that learns from a stream."""
    weighting = "tfidf"
    if model is not None and (model.binary_input or isinstance(model, NBSVM)):
        weighting = "presence"
    elif model is not None and model.nonnegative_input:
        weighting = "count"
    # Naive Bayes and NBSVM keep their counts beside their weights.
    return TextVectorizer(
        weighting=weighting, max_features=feature_budget(n_outputs) // (1 if weighting == "tfidf" else 4)
    )


def feature_budget(n_outputs: int) -> int:
    return MOST_WEIGHTS // max(stride_for(n_outputs), 8)
