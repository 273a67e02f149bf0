"""Count documents on threads, choose the columns, and build the rows."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from linear_core import memory
from linear_core._core import documents, ngrams, term_tables
from linear_core.arrays import Floats, Ids, Offsets
from linear_core.features.terms import Terms
from linear_core.features.text_settings import TextSettings
from linear_core.features.vocabulary import NO_COLUMN, TOO_COMMON, Counts, Vocabulary
from linear_core.progress import progress_bar
from linear_core.threads import cut, side_by_side, thread_count

Arrays = tuple[Floats, Ids, Offsets]

SLICE = 1 << 20  # characters between two looks at Ctrl-C
_PROBE = 1 << 15
_LEAST_SHARD = 1 << 17  # characters that are worth a thread
_BYTES_PER_CHARACTER = 8  # a rough peak for each n-gram order: rows, and tables while they grow


class _Shard:
    """One thread's consecutive documents."""

    def __init__(self, batch: documents.Documents, start: int, stop: int, analyzer: ngrams.Analyzer) -> None:
        self.batch, self.start, self.analyzer = batch, start, analyzer
        self._work = work = batch.work[start : stop + 1]
        # A short first slice shows how much room the rest will need.
        probe = int(np.searchsorted(work, work[0] + _PROBE)) if work[-1] - work[0] > 4 * _PROBE else 0
        self.slices = [(0, probe)] * (probe > 0) + [
            (a + probe, b + probe) for a, b in cut(work[probe:], SLICE)
        ]
        self.rows = ngrams.Rows(analyzer, stop - start)

    def growth_after(self, stop: int) -> float:
        """All the work over that done. The first shard ends up holding what the others find too."""
        total = self._work[-1] - self._work[0] if self.start else self.batch.work[-1]
        return float(total / (self._work[stop] - self._work[0]))

    def count(self, weigh: bool) -> Iterator[int]:
        for start, stop in self.slices:
            self.rows.count(self.batch, self.start + start, self.start + stop, weigh)
            if start == 0 and len(self.slices) > 1:
                self.rows.expect(1.5 * self.growth_after(stop))
            yield stop - start


class LearningShard(_Shard):
    """A shard with tables of its own."""

    def __init__(self, batch: documents.Documents, start: int, stop: int, settings: TextSettings) -> None:
        self.terms, self._hashed = Terms(), 1 << settings.hash_bits if settings.hash_bits else 0
        super().__init__(batch, start, stop, ngrams.Analyzer(settings, self.terms, True))

    def count_documents(self) -> Iterator[int]:
        for number, done in enumerate(self.count(weigh=False), 1):
            if number in (1, 3, 9, 129):
                # Heaps' law, with a low exponent, saves most of the table's doublings.
                growth = min(self.growth_after(self.slices[number - 1][1]), 32) ** 0.7
                self.terms.pairs.reserve(int(len(self.terms.pairs) * growth))
            yield done
        self.frequencies = np.zeros(len(self.terms) + self._hashed, np.int32)
        for start, stop in self.slices:
            self.rows.add_document_counts(self.frequencies, start, stop)
            yield 0

    def weigh(self, vocabulary: Vocabulary, places: Ids | None) -> Iterator[int]:
        columns = vocabulary.columns
        if columns is not None and places is not None:
            columns = columns[places]
        self.analyzer.set_columns(columns, vocabulary.scales, vocabulary.width)
        for _, stop in self.slices:
            self.rows.weigh(stop)
            yield 0


@dataclass(frozen=True)
class Job:
    """A batch of documents, and how to run it."""

    batch: documents.Documents
    n_jobs: int | None
    progress: bool

    def ranges(self) -> list[tuple[int, int]]:
        work = self.batch.work
        count = min(thread_count(self.n_jobs), int(work[-1]) // _LEAST_SHARD)
        if count < 2:
            return [(0, len(self.batch))]
        edges = np.searchsorted(work, np.arange(count + 1) * int(work[-1]) // count)
        return list(itertools.pairwise(sorted(set(edges.tolist()))))

    def run(self, tasks: list[Iterator[int]]) -> None:
        with progress_bar(self.progress, "features", len(self.batch), "texts") as advance:
            side_by_side(tasks, advance)


def transform(vocabulary: Vocabulary, job: Job) -> Arrays:
    if job.batch.work[-1] <= _PROBE and job.n_jobs == 1 and not job.progress:
        rows = ngrams.Rows(vocabulary.analyzer, len(job.batch))
        rows.count(job.batch, 0, len(job.batch), True)
        return rows.take(0)
    _require_memory(vocabulary.settings, job.batch, 0.25)
    shards = [_Shard(job.batch, start, stop, vocabulary.analyzer) for start, stop in job.ranges()]
    job.run([shard.count(weigh=True) for shard in shards])
    return _joined(shards)


def learn(
    settings: TextSettings, known: Vocabulary | None, job: Job, with_rows: bool
) -> tuple[Vocabulary, Arrays | None]:
    """`known`, if any, extended by the job's documents; and their rows."""
    _require_memory(settings, job.batch, 1)
    shards = [LearningShard(job.batch, start, stop, settings) for start, stop in job.ranges()]
    job.run([shard.count_documents() for shard in shards])
    n_documents = len(job.batch) + (known.n_documents if known else 0)
    chooser = Chooser(settings, n_documents)
    places: list[Ids | None] = [None] * len(shards)
    if settings.hash_bits:
        counts = np.zeros(1 << settings.hash_bits, np.int64)
        for shard in shards:
            counts += shard.frequencies[1:-2]
        vocabulary = chooser.hashed(known, counts)
    else:
        terms, columns, frequencies, places = _merge(known, shards)
        vocabulary = chooser.exact(known, terms, columns, frequencies)

    compact = []

    def compact_meanwhile() -> Iterator[int]:
        compact.append(vocabulary.compacted())
        yield 0

    tasks = [shard.weigh(vocabulary, at) for shard, at in zip(shards, places, strict=True) if with_rows]
    if len(shards) == 1:
        side_by_side([itertools.chain(*tasks, compact_meanwhile())])
    else:
        side_by_side([compact_meanwhile(), *tasks])
    return compact[0], _joined(shards) if with_rows else None


def _merge(known: Vocabulary | None, shards: list[LearningShard]) -> tuple[Terms, Ids, Ids, list[Ids | None]]:
    """All terms, their columns so far, their counts in the shards, and each shard's places among them."""
    if known is None and len(shards) == 1:
        terms = shards[0].terms
        return terms, np.full(len(terms), NO_COLUMN, np.int32), shards[0].frequencies, [None]
    # Absorbing in order numbers the terms as one thread would.
    terms = shards[0].terms if known is None else known.terms.copy()
    sizes = terms.sizes
    numbers = [None if shard.terms is terms else terms.absorb(shard.terms) for shard in shards]
    places = [None if found is None else terms.places(found) for found in numbers]
    if known is None:
        columns = np.full(len(terms), NO_COLUMN, np.int32)
        frequencies = terms.padded(shards[0].frequencies, sizes, 0)
    else:
        assert known.columns is not None
        columns, frequencies = terms.padded(known.columns, sizes, NO_COLUMN), np.zeros(len(terms), np.int32)
    for shard, at in zip(shards, places, strict=True):
        if at is not None:
            np.add.at(frequencies, at, shard.frequencies)
    return terms, columns, frequencies, places


class Chooser:
    """Applies `min_df`, `max_df` and `max_features`."""

    def __init__(self, settings: TextSettings, n_documents: int) -> None:
        self.settings, self.n_documents = settings, n_documents
        self.least, self.most = (
            limit if isinstance(limit, int) else round(limit * n_documents, 6)
            for limit in (settings.min_df, settings.max_df)
        )

    def exact(self, known: Vocabulary | None, terms: Terms, columns: Ids, counts: Ids) -> Vocabulary:
        """New columns follow the known ones, the most frequent first, whose weights then share the cache."""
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
            new = _most_frequent(new, counts, room, terms.fingerprints)
            columns[new], added = np.arange(len(before), len(before) + len(new)), counts[new].astype(np.int64)
        else:
            added = term_tables.number_by_frequency(columns, counts, least, len(before))
        frequencies = np.concatenate([before, added]) if len(before) else added
        vocabulary = Vocabulary(self.settings, terms, columns, frequencies, self.n_documents)
        if known is None or known.factors is None:
            return vocabulary
        # A new column takes the mean factor of its kind.
        kinds, new_kinds = np.split(vocabulary.kinds(), [len(before)])
        means = (np.bincount(kinds, known.factors, 3) + known.factors.mean()) / (
            np.bincount(kinds, minlength=3) + 1
        )
        return replace(
            vocabulary, factors=np.concatenate([known.factors, means[new_kinds]], dtype=np.float32)
        )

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


def _require_memory(settings: TextSettings, batch: documents.Documents, share: float) -> None:
    orders = (settings.words[1] / 4 if settings.words else 0) + (
        settings.chars[1] - settings.chars[0] + 1 if settings.chars else 0
    )
    memory.require(
        int(batch.work[-1]) * orders * _BYTES_PER_CHARACTER / 2 + share * (32 << (settings.hash_bits or 0)),
        f"featurizing {len(batch):,} texts",
        "use shorter n-grams or fewer hash_bits, or train with fit_stream",
    )


def _joined(shards: Sequence[_Shard]) -> Arrays:
    """The first shard's arrays, with the others' rows copied in after its own."""
    parts = [shard.rows.take(0) for shard in shards[1:]]
    values, columns, offsets = shards[0].rows.take(sum(len(part[0]) for part in parts))
    if not parts:
        return values, columns, offsets
    starts = np.cumsum([offsets[-1], *(len(part[0]) for part in parts[:-1])])

    def copy(target: Floats | Ids, which: int) -> Iterator[int]:
        for part, start in zip(parts, starts, strict=True):
            target[start : start + len(part[which])] = part[which]
            yield 0

    side_by_side([copy(values, 0), copy(columns, 1)])
    later = (part[2][1:] + start for part, start in zip(parts, starts, strict=True))
    return values, columns, np.concatenate([offsets, *later])
