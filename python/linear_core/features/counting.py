"""Count the n-grams of a batch of documents, on threads that give the same result as one."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from linear_core import memory
from linear_core._core import documents, ngrams
from linear_core.arrays import Floats, Ids, Offsets
from linear_core.features.terms import Terms
from linear_core.features.text_settings import TextSettings
from linear_core.features.vocabulary import Vocabulary
from linear_core.progress import progress_bar
from linear_core.records import record
from linear_core.threads import Abandoned, cut, even_parts, side_by_side, thread_count

Arrays = tuple[Floats, Ids, Offsets]

SLICE = 1 << 20  # characters between two looks at Ctrl-C
_SHARED_SLICE = 1 << 18  # among threads: small enough that a slice's tokens stay in cache
_PROBE = 1 << 15  # a short first slice, which shows how much room the rest will need
_WORTH_A_THREAD = 1 << 17
_FORESIGHT = 2048  # characters read for each multiple of them that an estimate may cover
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
        rows = ngrams.Rows(vocabulary.analyzer, len(job.batch))
        rows.count(job.batch, 0, len(job.batch), True)
    else:
        _require_memory(vocabulary.settings, job.batch, 0)
        rows = _Count(job, vocabulary.analyzer, weigh=True).rows
    return *rows.take(rows.offsets[-1]), rows.offsets


class Counted:
    """A batch's own `terms`, the document `frequencies` of those or of hashed columns, and its rows."""

    def __init__(self, settings: TextSettings, job: Job) -> None:
        hashed = 1 << settings.hash_bits if settings.hash_bits else 0
        _require_memory(settings, job.batch, 32 * hashed)
        self.terms = Terms()
        self._analyzer = ngrams.Analyzer(settings, self.terms, True)
        count = _Count(job, self._analyzer, weigh=False, growing=None if hashed else self.terms)
        self._rows, slices = count.rows, count.slices
        # Each share needs counts of its own, which past a few threads costs more than it saves.
        self._shares = [slices[part] for part in even_parts(len(slices), min(count.threads, 4))] or [[]]
        counts = [np.zeros(len(self.terms) + hashed, np.int32) for _ in self._shares]
        side_by_side(list(map(self._count_documents, self._shares, counts)))
        total = counts.pop()  # the last share has met the most terms, so its pages are there already
        for more in counts:
            total += more
        self.frequencies = total[1:-2] if hashed else total

    def weigh(self, vocabulary: Vocabulary, meanwhile: Iterator[int]) -> Arrays:
        """The rows, under a vocabulary of just these terms. `meanwhile` is other work for the threads."""
        rows, sizes = self._rows, np.zeros(len(self._rows.offsets), np.int64)
        self._analyzer.set_columns(vocabulary.columns, vocabulary.scales, vocabulary.width)
        shares = [share for share in self._shares if share]

        def weigh(share: list[tuple[int, int]]) -> Iterator[int]:
            target = rows.offsets[share[0][0]]
            for start, stop in share:
                target = rows.weigh(start, stop, target, sizes[1:])
                yield 0

        tasks = [*map(weigh, shares)]
        side_by_side([itertools.chain(meanwhile, *tasks[:1]), *tasks[1:]])
        offsets = np.cumsum(sizes)
        for share in shares:
            start, stop = share[0][0], share[-1][1]
            if offsets[start] != rows.offsets[start]:
                rows.move(rows.offsets[start], offsets[start], offsets[stop] - offsets[start])
        return *rows.take(offsets[-1]), offsets

    def _count_documents(self, share: list[tuple[int, int]], counts: Ids) -> Iterator[int]:
        for start, stop in share:
            self._rows.add_document_counts(counts, start, stop)
            yield 0


class _Count:
    """Fills `rows`. Threads take slices in turn, and pass the steps that share anything in order.

    So they number the `growing` terms as one thread would, and there is nothing to merge afterwards.
    """

    def __init__(
        self, job: Job, analyzer: ngrams.Analyzer, weigh: bool, growing: Terms | None = None
    ) -> None:
        self._batch, self._analyzer, self._weigh, self._growing = job.batch, analyzer, weigh, growing
        work = job.batch.work
        self.threads = max(min(thread_count(job.n_jobs), int(work[-1]) // _WORTH_A_THREAD), 1)
        size = SLICE if self.threads == 1 else min(_SHARED_SLICE, work[-1] / (4 * self.threads))
        probe = int(np.searchsorted(work, _PROBE)) if work[-1] > 4 * _PROBE else 0
        self.slices = [(0, probe)] * (probe > 0) + [
            (a + probe, b + probe) for a, b in cut(work[probe:], size)
        ]
        self.threads = max(min(self.threads, len(self.slices) - (probe > 0)), 1)
        self.rows = ngrams.Rows(analyzer, len(job.batch))
        self._estimate_at = 0  # work
        tasks = [self._alone()]
        if self.threads > 1:
            waiting, turns = enumerate(self.slices), _Turns(len(self.slices))
            tasks = [self._shared(waiting, turns) for _ in range(self.threads)]
        with progress_bar(job.progress, "features", len(job.batch), "texts") as advance:
            side_by_side(tasks, advance)

    def _alone(self) -> Iterator[int]:
        for start, stop in self.slices:
            self.rows.count(self._batch, start, stop, self._weigh)
            self._expect_terms(stop)
            self._expect_rows(start, stop)
            yield stop - start

    def _shared(self, waiting: Iterator[tuple[int, tuple[int, int]]], turns: "_Turns") -> Iterator[int]:
        try:
            own = ngrams.StagedRows(self._analyzer, max(stop - start for start, stop in self.slices))
            for number, (start, stop) in waiting:
                if self._growing is None:
                    own.count(self._batch, start, stop, self._weigh)
                else:
                    own.scan(self._batch, start, stop)
                    turns.take("words", number, own.find_words)
                    turns.take("n-grams", number, own.find_ngrams, partial(self._expect_terms, stop))
                    own.tally()
                turns.take(
                    "rows", number, partial(self.rows.drain, own), partial(self._expect_rows, start, stop)
                )
                yield stop - start
        except BaseException:
            turns.abandon()
            raise

    def _expect_terms(self, stop: int) -> None:
        """Heaps' law, with a low exponent, saves most of the table's doublings."""
        done, total = map(int, self._batch.work[[stop, -1]])
        if self._growing is not None and self._estimate_at < done < total:
            growth = min(total / done, done / _FORESIGHT) ** 0.75
            self._growing.pairs.reserve(min(int(len(self._growing.pairs) * growth), _MOST_EXPECTED))
            self._estimate_at = 4 * done

    def _expect_rows(self, start: int, stop: int) -> None:
        if start == 0 and stop < len(self._batch):
            self.rows.expect(1.5 * self._batch.work[-1] / self._batch.work[stop])


class _Turns:
    """Lets slices 0, 1, 2, ... through each step in that order: each opens the gate of the next."""

    def __init__(self, count: int) -> None:
        from queue import SimpleQueue

        self._failed = False
        self._gates: dict[str, list[SimpleQueue[None]]] = {
            step: [SimpleQueue() for _ in range(count + 1)] for step in ("words", "n-grams", "rows")
        }
        for gates in self._gates.values():
            gates[0].put(None)

    def take(self, step: str, number: int, *calls: Callable[[], None]) -> None:
        self._gates[step][number].get()
        if self._failed:
            raise Abandoned
        for call in calls:
            call()
        self._gates[step][number + 1].put(None)

    def abandon(self) -> None:
        """So that no thread waits for one that has failed."""
        self._failed = True
        for gate in itertools.chain(*self._gates.values()):
            gate.put(None)


def _require_memory(settings: TextSettings, batch: documents.Documents, for_columns: int) -> None:
    words = settings.words[1] / 4 if settings.words else 0
    chars = settings.chars[1] - settings.chars[0] + 1 if settings.chars else 0
    memory.require(
        int(batch.work[-1]) * (words + chars) * _BYTES_PER_CHARACTER + for_columns,
        f"featurizing {len(batch):,} texts",
        "use shorter n-grams or fewer hash_bits, or train with fit_stream",
    )
