"""Select the terms that get a column, by their document frequencies, and number the columns."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from linear_core._core import term_tables
from linear_core.features.ngram_counts import CountedBatch, CsrArrays
from linear_core.features.terms import Terms
from linear_core.features.text_settings import TextSettings
from linear_core.features.vocabulary import NO_COLUMN, TOO_COMMON, Frequencies, Vocabulary
from linear_core.runtime.arrays import Ids


def learn(known: Vocabulary | None, counted: CountedBatch) -> Vocabulary:
    """`known`, if any, extended by the batch."""
    vocabulary = _select(known, counted).compacted()
    if known is None:
        return vocabulary
    # The known floor allowed for dropped terms, which a new estimate cannot see, so it moves only part way.
    share = counted.n_documents / max(vocabulary.n_documents, 1)
    floor = known.floor and known.floor.toward(vocabulary.estimated_floor(), share)
    return replace(vocabulary, floor=floor, dropped_frequency=known.dropped_frequency)


def learn_with_rows(counted: CountedBatch) -> tuple[Vocabulary, CsrArrays]:
    vocabulary, compact = _select(None, counted), []
    rows = counted.tfidf_rows(vocabulary, lambda: compact.append(vocabulary.compacted()))
    return compact[0], rows


def require_columns(vocabulary: Vocabulary) -> Vocabulary:
    if vocabulary.columns is not None and vocabulary.columns.max() < 0:
        raise ValueError(
            "the texts have no n-gram to keep: check them, or loosen min_df, max_df or stop_words"
        )
    return vocabulary


def _select(known: Vocabulary | None, counted: CountedBatch) -> Vocabulary:
    selector = Selector(counted.settings, counted.n_documents + (known.n_documents if known else 0))
    if counted.settings.hash_bits:
        return selector.hashed(known, counted.frequencies.astype(np.int64))
    if known is None:
        return selector.exact(None, counted.terms, counted.frequencies)
    terms = known.terms.copy()
    indices = terms.merge(counted.terms)
    frequencies = np.zeros(len(terms), np.int32)
    frequencies[indices] = counted.frequencies
    return selector.exact(known, terms, frequencies)


class Selector:
    """Applies `min_df`, `max_df` and `max_features` to `counts`, the document frequencies in a new batch."""

    def __init__(self, settings: TextSettings, n_documents: int) -> None:
        self.settings, self.n_documents = settings, n_documents
        self.least, self.most = (
            limit if isinstance(limit, int) else round(limit * n_documents, 6)
            for limit in (settings.min_df, settings.max_df)
        )

    def exact(self, known: Vocabulary | None, terms: Terms, counts: Ids) -> Vocabulary:
        """New columns follow the known ones in the order of their terms, so that no table need map them."""
        if known is None:
            columns, before = np.full(len(terms), NO_COLUMN, np.int32), np.zeros(0, np.int64)
        else:
            assert known.columns is not None
            columns = terms.padded(known.columns, known.terms.sizes, NO_COLUMN)
            before = known.frequencies.copy()
            (seen,) = np.nonzero(counts > 0)
            seen = seen[columns[seen] >= 0]
            before[columns[seen]] += counts[seen]
        if self.most < self.n_documents:
            columns[(counts > self.most) & (columns == NO_COLUMN)] = TOO_COMMON
        least = max(math.ceil(min(self.least, 2**31 - 1)), 1)
        if self.settings.max_features:
            new = np.flatnonzero((counts >= least) & (columns == NO_COLUMN))
            if len(new) > (room := self.settings.max_features - len(before)):
                new = np.sort(_most_frequent(new, counts, room, terms.fingerprints()))
            columns[new] = np.arange(len(before), len(before) + len(new))
            frequencies = np.concatenate([before, counts[new]])
        else:
            frequencies = np.empty(len(before) + len(counts), np.int64)
            frequencies[: len(before)] = before
            added = term_tables.number_terms(columns, counts, least, len(before), frequencies[len(before) :])
            frequencies.resize(len(before) + added, refcheck=False)
        vocabulary = Vocabulary(self.settings, terms, columns, frequencies, self.n_documents)
        if known is None or known.factors is None:
            return vocabulary
        # A new column takes the mean factor of its kind.
        factors = np.append(known.factors, np.empty(len(frequencies) - len(before), np.float32))
        for own in terms.by_kind(columns):
            if len(new := own[own >= len(before)]):
                old = factors[own[(own >= 0) & (own < len(before))]]
                factors[new] = (old.sum(dtype=np.float64) + known.factors.mean()) / (len(old) + 1)
        return replace(vocabulary, factors=factors)

    def hashed(self, known: Vocabulary | None, counts: Frequencies) -> Vocabulary:
        """Columns never move; those that fail the limits stay empty."""
        if known is not None:
            counts += known.frequencies
        columns = None
        if self.least > 1 or self.most < self.n_documents or self.settings.max_features:
            (kept,) = np.nonzero((counts >= (self.least if self.least > 1 else 0)) & (counts <= self.most))
            if self.settings.max_features:
                kept = _most_frequent(kept, counts, self.settings.max_features, np.arange(len(counts)))
            columns = np.full(len(counts) + 3, NO_COLUMN, np.int32)
            columns[kept + 1] = kept
        factors = None if known is None else known.factors
        return Vocabulary(self.settings, Terms(), columns, counts, self.n_documents, factors)


def _most_frequent(
    candidates: NDArray[np.intp], counts: Ids | Frequencies, room: int, ranks: NDArray[np.integer]
) -> NDArray[np.intp]:
    """Ties go by `ranks`, which must not depend on the order of the documents."""
    if room <= 0:
        return candidates[:0]
    if len(candidates) > room:
        candidates = candidates[counts[candidates] >= np.partition(counts[candidates], -room)[-room]]
    candidates = candidates[np.argsort(ranks[candidates])]
    return candidates[np.argsort(-counts[candidates], kind="stable")[:room]]
