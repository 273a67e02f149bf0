"""Learn a vocabulary from counted documents: which terms get a column, and in what order."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from linear_core._core import term_tables
from linear_core.features.counting import Arrays, Counted, Job
from linear_core.features.terms import Terms
from linear_core.features.text_settings import TextSettings
from linear_core.features.vocabulary import NO_COLUMN, TOO_COMMON, Counts, Vocabulary
from linear_core.runtime.arrays import Ids


def learn(settings: TextSettings, known: Vocabulary | None, job: Job) -> Vocabulary:
    """`known`, if any, extended by the job's documents."""
    vocabulary = _chosen(settings, known, Counted(settings, job), len(job.batch)).compacted()
    if known is None or known.floor is None:
        return vocabulary
    # The earlier estimate allowed for terms that were dropped, of which the counts no longer tell.
    share = len(job.batch) / max(vocabulary.n_documents, 1)
    return replace(vocabulary, floor=known.floor.toward(vocabulary.estimated_floor(), share))


def learn_with_rows(settings: TextSettings, job: Job) -> tuple[Vocabulary, Arrays]:
    counted = Counted(settings, job)
    vocabulary, compact = _chosen(settings, None, counted, len(job.batch)), []
    rows = counted.weigh(vocabulary, lambda: compact.append(vocabulary.compacted()))
    return compact[0], rows


def useful(vocabulary: Vocabulary) -> Vocabulary:
    if vocabulary.columns is not None and vocabulary.columns.max() < 0:
        raise ValueError(
            "the texts have no n-gram to keep: check them, or loosen min_df, max_df or stop_words"
        )
    return vocabulary


def _chosen(
    settings: TextSettings, known: Vocabulary | None, counted: Counted, n_documents: int
) -> Vocabulary:
    chooser = Chooser(settings, n_documents + (known.n_documents if known else 0))
    if settings.hash_bits:
        return chooser.hashed(known, counted.frequencies.astype(np.int64))
    if known is None:
        columns = np.full(len(counted.terms), NO_COLUMN, np.int32)
        return chooser.exact(None, counted.terms, columns, counted.frequencies)
    assert known.columns is not None
    terms = known.terms.copy()
    places = terms.places(terms.absorb(counted.terms))
    frequencies = np.zeros(len(terms), np.int32)
    frequencies[places] = counted.frequencies
    return chooser.exact(known, terms, terms.padded(known.columns, known.terms.sizes, NO_COLUMN), frequencies)


class Chooser:
    """Applies `min_df`, `max_df` and `max_features`."""

    def __init__(self, settings: TextSettings, n_documents: int) -> None:
        self.settings, self.n_documents = settings, n_documents
        self.least, self.most = (
            limit if isinstance(limit, int) else round(limit * n_documents, 6)
            for limit in (settings.min_df, settings.max_df)
        )

    def exact(self, known: Vocabulary | None, terms: Terms, columns: Ids, counts: Ids) -> Vocabulary:
        """New columns follow the known ones in the order of their terms, so that no table need map them."""
        before = np.zeros(0, np.int64) if known is None else known.frequencies.copy()
        if known is not None:
            (seen,) = np.nonzero(counts > 0)
            seen = seen[columns[seen] >= 0]
            before[columns[seen]] += counts[seen]
        if self.most < self.n_documents:
            columns[(counts > self.most) & (columns == NO_COLUMN)] = TOO_COMMON
        least, budget = max(math.ceil(min(self.least, 2**31 - 1)), 1), self.settings.max_features
        room = len(counts) if budget is None else budget - len(before)
        if (
            room < len(counts)
            and len(new := np.flatnonzero((counts >= least) & (columns == NO_COLUMN))) >= room
        ):
            new = np.sort(_most_frequent(new, counts, room, terms.fingerprints))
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

    def hashed(self, known: Vocabulary | None, counts: Counts) -> Vocabulary:
        """Columns never move; those that fail the limits stay empty."""
        if known is not None:
            counts += known.frequencies
        columns = None
        if self.least > 1 or self.most < self.n_documents or self.settings.max_features:
            (kept,) = np.nonzero((counts >= (self.least if self.least > 1 else 0)) & (counts <= self.most))
            if self.settings.max_features:
                kept = _most_frequent(
                    kept, counts, self.settings.max_features, lambda: np.arange(len(counts))
                )
            columns = np.full(len(counts) + 3, NO_COLUMN, np.int32)
            columns[kept + 1] = kept
        factors = None if known is None else known.factors
        return Vocabulary(self.settings, Terms(), columns, counts, self.n_documents, factors)


def _most_frequent(
    candidates: NDArray[np.intp], counts: Ids | Counts, room: int, ranks: Callable[[], NDArray[np.integer]]
) -> NDArray[np.intp]:
    """Ties go by `ranks`, which must not depend on the order of the documents."""
    if room <= 0:
        return candidates[:0]
    if len(candidates) > room:
        candidates = candidates[counts[candidates] >= np.partition(counts[candidates], -room)[-room]]
    candidates = candidates[np.argsort(ranks()[candidates])]
    return candidates[np.argsort(-counts[candidates], kind="stable")[:room]]
