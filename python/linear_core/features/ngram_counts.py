"""Count the n-grams of a batch of documents, on threads that give the same result as one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from linear_core._core import csr_builder, documents, vectorize
from linear_core.features.terms import Terms
from linear_core.features.text_settings import TextSettings
from linear_core.features.vocabulary import Vocabulary
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats, Ids, Offsets
from linear_core.runtime.pipeline import Pipeline, Stage
from linear_core.runtime.progress import progress_bar
from linear_core.runtime.threads import checkpoint, cut, even_parts, map_in_order, thread_count

CsrArrays = tuple[Floats, Ids, Offsets]  # data, indices, indptr
_Slices = list[tuple[int, int]]  # of documents

SLICE = 1 << 20  # characters between two checks for Ctrl-C
_SHARED_SLICE = 1 << 18  # among threads: small enough that a slice's tokens stay in cache
_WORTH_A_THREAD = 1 << 17  # characters
_SMALL_BATCH = 1 << 15  # characters; cutting slices would add half to the time of one text
_MOST_RESERVED_PAIRS = 1 << 22
_BYTES_PER_CHARACTER = 4  # a rough peak for each order of n-grams: rows, and tables while they grow


def transform(
    vocabulary: Vocabulary, batch: documents.Documents, n_jobs: int | None = 1, progress: bool = False
) -> CsrArrays:
    """The batch's rows under a fixed vocabulary."""
    if batch.work[-1] <= _SMALL_BATCH and n_jobs == 1 and not progress:
        rows = csr_builder.CsrBuilder(vocabulary.analyzer, len(batch))
        rows.add_documents(batch, 0, len(batch), True)
    else:
        _require_memory(vocabulary.settings, batch, 0)
        rows = _RowCounter(vocabulary.analyzer, batch, n_jobs, tfidf=True).run(progress)
    return *rows.take(rows.indptr[-1]), rows.indptr


class CountedBatch:
    """A batch's own `terms`, the document `frequencies` of those or of hashed columns, and its rows."""

    def __init__(
        self,
        settings: TextSettings,
        batch: documents.Documents,
        n_jobs: int | None = 1,
        progress: bool = False,
    ) -> None:
        hashed = 1 << settings.hash_bits if settings.hash_bits else 0
        _require_memory(settings, batch, 32 * hashed)
        self.settings, self.terms, self.n_documents = settings, Terms(), len(batch)
        self._analyzer = settings.analyzer(self.terms, growing=True)
        counter = _RowCounter(self._analyzer, batch, n_jobs, False, None if hashed else self.terms)
        self._rows, slices, threads = counter.run(progress), counter.slices, counter.threads
        # Each part needs an array of frequencies, which past a few threads costs more than it saves.
        self._parts = [slices[part] for part in even_parts(len(slices), min(threads, 4))] or [[]]
        count_part = partial(self._document_frequencies, len(self.terms) + hashed)
        *others, total = map_in_order(count_part, self._parts, len(self._parts))
        for more in others:
            total += more
        self.frequencies = total[1:-2] if hashed else total  # without the three unknown terms

    def tfidf_rows(self, vocabulary: Vocabulary, meanwhile: Callable[[], object]) -> CsrArrays:
        """The rows, under a vocabulary of just these terms. `meanwhile` is other work for the threads."""
        rows, sizes = self._rows, np.zeros(len(self._rows.indptr), np.int64)
        self._analyzer.set_columns(vocabulary.columns, vocabulary.scales, vocabulary.width)

        def convert(part: _Slices) -> None:
            if part is self._parts[0]:
                meanwhile()
            target = rows.indptr[part[0][0]]
            for start, stop in part:
                target = rows.convert_to_tfidf(start, stop, target, sizes[1:])
                checkpoint()

        list(map_in_order(convert, self._parts, len(self._parts)))
        # A part has shrunk by the terms that got no column, so the parts after it move up.
        indptr = np.cumsum(sizes)
        for part in self._parts[1:]:
            start, stop = part[0][0], part[-1][1]
            if indptr[start] != rows.indptr[start]:
                rows.move(rows.indptr[start], indptr[start], indptr[stop] - indptr[start])
        return *rows.take(indptr[-1]), indptr

    def _document_frequencies(self, size: int, part: _Slices) -> Ids:
        frequencies = np.zeros(size, np.int32)
        for start, stop in part:
            self._rows.add_document_frequencies(frequencies, start, stop)
            checkpoint()
        return frequencies


class _RowCounter:
    """Makes a batch's rows, of tf-idf or of counts. `growing` has the tables that the analyzer adds to."""

    def __init__(
        self,
        analyzer: vectorize.Analyzer,
        batch: documents.Documents,
        n_jobs: int | None,
        tfidf: bool,
        growing: Terms | None = None,
    ) -> None:
        self._analyzer, self._batch, self._tfidf, self._growing = analyzer, batch, tfidf, growing
        total = int(batch.work[-1])
        threads = min(thread_count(n_jobs), total // _WORTH_A_THREAD)
        if threads > 1:
            self.slices = cut(batch.work, min(_SHARED_SLICE, total / (4 * threads)))
        else:  # a short first slice shows early how much room the rest will need
            self.slices = cut(batch.work, min(SLICE, max(total / 16, _SMALL_BATCH)))
        self.threads = max(min(threads, len(self.slices)), 1)
        self._room = max((stop - start for start, stop in self.slices), default=0)
        self._rows = csr_builder.CsrBuilder(analyzer, len(batch))

    def run(self, progress: bool) -> csr_builder.CsrBuilder:
        with progress_bar(progress, "features", len(self._batch), "texts") as advance:
            if self.threads > 1:
                pipeline = self._fixed_pipeline() if self._growing is None else self._growing_pipeline()
                pipeline.run(self.threads, lambda number: advance(len(range(*self.slices[number]))))
            else:
                for start, stop in self.slices:
                    self._rows.add_documents(self._batch, start, stop, self._tfidf)
                    self._reserve_pairs(start, stop)
                    self._reserve_rows(start, stop)
                    advance(stop - start)
        return self._rows

    def _fixed_pipeline(self) -> Pipeline:
        """Its buffers are used again. An ordered map with a new one for each slice takes 15% longer."""

        def count(own: csr_builder.CsrBuilder, number: int) -> None:
            own.add_documents(self._batch, *self.slices[number], self._tfidf)

        def append(own: csr_builder.CsrBuilder, number: int) -> None:
            self._rows.add_rows(own)
            self._reserve_rows(*self.slices[number])

        new_buffer = partial(csr_builder.CsrBuilder, self._analyzer, self._room)
        return Pipeline(len(self.slices), new_buffer, [count, append])

    def _growing_pipeline(self) -> Pipeline:
        """Each table is filled in the order of the documents, so terms are numbered as on one thread."""

        def scan(staged: csr_builder.StagedBatch, number: int) -> None:
            staged.scan(self._batch, *self.slices[number])

        def find_ngrams(staged: csr_builder.StagedBatch, number: int) -> None:
            staged.find_ngrams()
            self._reserve_pairs(*self.slices[number])

        def count(staged: csr_builder.StagedBatch, number: int) -> None:
            self._rows.add_staged(staged)
            self._reserve_rows(*self.slices[number])

        stages: list[Stage] = [scan, lambda staged, _: staged.find_words(), find_ngrams, count]
        new_buffer = partial(csr_builder.StagedBatch, self._analyzer, self._room)
        return Pipeline(len(self.slices), new_buffer, stages, n_pinned=2)

    def _reserve_pairs(self, start: int, stop: int) -> None:
        """Size the table from the first slice by Heaps' law. Doubling it instead takes up to 12% longer."""
        if start == 0 and self._growing is not None:
            expected = len(self._growing.pairs) * (self._batch.work[-1] / self._batch.work[stop]) ** 0.75
            self._growing.pairs.reserve(min(int(expected), _MOST_RESERVED_PAIRS))

    def _reserve_rows(self, start: int, stop: int) -> None:
        """Size the rows from the first slice. Growing them in steps takes 9% longer."""
        if start == 0 and stop < len(self._batch):
            self._rows.reserve_growth(1.5 * self._batch.work[-1] / self._batch.work[stop])


def _require_memory(settings: TextSettings, batch: documents.Documents, for_columns: int) -> None:
    words = settings.words[1] / 4 if settings.words else 0
    chars = settings.chars[1] - settings.chars[0] + 1 if settings.chars else 0
    memory.require(
        int(batch.work[-1]) * (words + chars) * _BYTES_PER_CHARACTER + for_columns,
        f"featurizing {len(batch):,} texts",
        "use shorter n-grams or fewer hash_bits, or train with fit_stream",
    )
