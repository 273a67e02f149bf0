"""Count the n-grams of a batch of documents, on threads that give the same result as one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from linear_core._core import csr_builder, documents, vectorize
from linear_core.base.records import record
from linear_core.features.terms import Terms
from linear_core.features.text_settings import TextSettings
from linear_core.features.vocabulary import Vocabulary
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats, Ids, Offsets
from linear_core.runtime.pipeline import Pipeline, Stage
from linear_core.runtime.progress import progress_bar
from linear_core.runtime.threads import Advance, checkpoint, cut, even_parts, map_in_order, thread_count

Arrays = tuple[Floats, Ids, Offsets]

SLICE = 1 << 20  # characters between two checks for Ctrl-C
_SHARED_SLICE = 1 << 18  # among threads: small enough that a slice's tokens stay in cache
_PROBE = 1 << 15  # a short first slice, which shows how much room the rest will need
_WORTH_A_THREAD = 1 << 17
_EXTRAPOLATION = 2048  # an estimate from n characters covers at most n / 2048 times as many
_MOST_EXPECTED = 1 << 22  # pairs
_BYTES_PER_CHARACTER = 4  # a rough peak for each order of n-grams: rows, and tables while they grow


@record
class Job:
    """A batch of documents, and how to run it."""

    batch: documents.Documents
    n_jobs: int | None = 1
    progress: bool = False


def transform(vocabulary: Vocabulary, job: Job) -> Arrays:
    if job.batch.work[-1] <= _PROBE and job.n_jobs == 1 and not job.progress:
        rows = csr_builder.CsrBuilder(vocabulary.analyzer, len(job.batch))
        rows.count(job.batch, 0, len(job.batch), True)
    else:
        _require_memory(vocabulary.settings, job.batch, 0)
        rows = _RowCounter(job, vocabulary.analyzer, finished=True).rows
    return *rows.take(rows.indptr[-1]), rows.indptr


class Counted:
    """A batch's own `terms`, the document `frequencies` of those or of hashed columns, and its rows."""

    def __init__(self, settings: TextSettings, job: Job) -> None:
        hashed = 1 << settings.hash_bits if settings.hash_bits else 0
        _require_memory(settings, job.batch, 32 * hashed)
        self.terms = Terms()
        self._analyzer = vectorize.Analyzer(settings, self.terms, True)
        count = _RowCounter(job, self._analyzer, finished=False, growing=None if hashed else self.terms)
        self._rows, slices = count.rows, count.slices
        # Each share needs counts of its own, which past a few threads costs more than it saves.
        self._shares = [slices[part] for part in even_parts(len(slices), min(count.threads, 4))] or [[]]
        count_share = partial(self._count_documents, len(self.terms) + hashed)
        counts = list(map_in_order(count_share, self._shares, len(self._shares)))
        total = counts.pop()  # the last share has met the most terms, so its pages are there already
        for more in counts:
            total += more
        self.frequencies = total[1:-2] if hashed else total

    def weigh(self, vocabulary: Vocabulary, meanwhile: Callable[[], object]) -> Arrays:
        """The rows, under a vocabulary of just these terms. `meanwhile` is other work for the threads."""
        rows, sizes = self._rows, np.zeros(len(self._rows.indptr), np.int64)
        self._analyzer.set_columns(vocabulary.columns, vocabulary.scales, vocabulary.width)
        shares = [share for share in self._shares if share]

        def weigh(share: list[tuple[int, int]]) -> None:
            if share is self._shares[0]:
                meanwhile()
            target = rows.indptr[share[0][0]] if share else 0
            for start, stop in share:
                target = rows.finish(start, stop, target, sizes[1:])
                checkpoint()

        list(map_in_order(weigh, self._shares, len(self._shares)))
        offsets = np.cumsum(sizes)
        for share in shares:
            start, stop = share[0][0], share[-1][1]
            if offsets[start] != rows.indptr[start]:
                rows.move(rows.indptr[start], offsets[start], offsets[stop] - offsets[start])
        return *rows.take(offsets[-1]), offsets

    def _count_documents(self, size: int, share: list[tuple[int, int]]) -> Ids:
        counts = np.zeros(size, np.int32)
        for start, stop in share:
            self._rows.add_document_counts(counts, start, stop)
            checkpoint()
        return counts


class _RowCounter:
    """Fills `rows`. Threads number the `growing` terms as one would, so nothing is merged afterwards."""

    def __init__(
        self, job: Job, analyzer: vectorize.Analyzer, finished: bool, growing: Terms | None = None
    ) -> None:
        self._batch, self._analyzer, self._finished, self._growing = job.batch, analyzer, finished, growing
        work = job.batch.work
        self.threads = max(min(thread_count(job.n_jobs), int(work[-1]) // _WORTH_A_THREAD), 1)
        size = SLICE if self.threads == 1 else min(_SHARED_SLICE, work[-1] / (4 * self.threads))
        probe = int(np.searchsorted(work, _PROBE)) if work[-1] > 4 * _PROBE else 0
        self.slices = [(0, probe)] * (probe > 0) + [
            (a + probe, b + probe) for a, b in cut(work[probe:], size)
        ]
        self.threads = max(min(self.threads, len(self.slices) - (probe > 0)), 1)
        self.rows = csr_builder.CsrBuilder(analyzer, len(job.batch))
        self._estimate_at = 0  # work
        with progress_bar(job.progress, "features", len(job.batch), "texts") as advance:
            if self.threads == 1:
                self._alone(advance)
            else:
                pipeline = self._fixed_pipeline() if growing is None else self._growing_pipeline()
                pipeline.run(self.threads, lambda number: advance(len(range(*self.slices[number]))))

    def _alone(self, advance: Advance) -> None:
        for start, stop in self.slices:
            self.rows.count(self._batch, start, stop, self._finished)
            self._expect_terms(stop)
            self._expect_rows(start, stop)
            advance(stop - start)

    def _fixed_pipeline(self) -> Pipeline:
        def count(own: csr_builder.CsrBuilder, number: int, _: int) -> None:
            own.count(self._batch, *self.slices[number], self._finished)

        def append(own: csr_builder.CsrBuilder, number: int, _: int) -> None:
            self.rows.append_rows(own)
            self._expect_rows(*self.slices[number])

        return Pipeline(
            len(self.slices), partial(csr_builder.CsrBuilder, self._analyzer, self._room()), [count, append]
        )

    def _growing_pipeline(self) -> Pipeline:
        counters = [csr_builder.Counter() for _ in range(self.threads)]

        def scan(staged: csr_builder.StagedBatch, number: int, _: int) -> None:
            staged.scan(self._batch, *self.slices[number])

        def find_ngrams(staged: csr_builder.StagedBatch, number: int, _: int) -> None:
            staged.find_ngrams()
            self._expect_terms(self.slices[number][1])

        def count(staged: csr_builder.StagedBatch, number: int, thread: int) -> None:
            self.rows.count_staged(staged, counters[thread])
            self._expect_rows(*self.slices[number])

        stages: list[Stage] = [scan, lambda staged, *_: staged.find_words(), find_ngrams, count]
        return Pipeline(
            len(self.slices), partial(csr_builder.StagedBatch, self._analyzer, self._room()), stages, 2
        )

    def _room(self) -> int:
        return max(stop - start for start, stop in self.slices)

    def _expect_terms(self, stop: int) -> None:
        """Reserve pairs by Heaps' law, with a low exponent. That saves most of the table's doublings."""
        done, total = map(int, self._batch.work[[stop, -1]])
        if self._growing is not None and self._estimate_at < done < total:
            growth = min(total / done, done / _EXTRAPOLATION) ** 0.75
            self._growing.pairs.reserve(min(int(len(self._growing.pairs) * growth), _MOST_EXPECTED))
            self._estimate_at = 4 * done

    def _expect_rows(self, start: int, stop: int) -> None:
        if start == 0 and stop < len(self._batch):
            self.rows.reserve_growth(1.5 * self._batch.work[-1] / self._batch.work[stop])


def _require_memory(settings: TextSettings, batch: documents.Documents, for_columns: int) -> None:
    words = settings.words[1] / 4 if settings.words else 0
    chars = settings.chars[1] - settings.chars[0] + 1 if settings.chars else 0
    memory.require(
        int(batch.work[-1]) * (words + chars) * _BYTES_PER_CHARACTER + for_columns,
        f"featurizing {len(batch):,} texts",
        "use shorter n-grams or fewer hash_bits, or train with fit_stream",
    )
