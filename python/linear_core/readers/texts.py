"""Texts and their labels, from a file of any format."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from linear_core.readers.batch import Batch, Reader
from linear_core.readers.delimited import DelimitedReader
from linear_core.readers.excel import ExcelReader
from linear_core.readers.folder import FolderReader
from linear_core.readers.labels import LabelCleaner, as_label_lists
from linear_core.readers.lines import FastTextReader, LineReader
from linear_core.readers.options import ReadOptions, option
from linear_core.readers.parquet import ParquetReader
from linear_core.readers.records import RecordReader
from linear_core.readers.source import Place, Source
from linear_core.readers.spans import SpanReader

_READERS: dict[str | None, type[Reader]] = {
    "csv": DelimitedReader,
    "tsv": DelimitedReader,
    "jsonl": RecordReader,
    "spans": SpanReader,
    "fasttext": FastTextReader,
    "lines": LineReader,
    "folder": FolderReader,
    "parquet": ParquetReader,
    "excel": ExcelReader,
}


class TextFile:
    """A file whose layout is settled. Each loop over it is one pass, in (texts, labels) batches."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        if options.format not in _READERS:
            function = "read_svmlight" if options.format == "svmlight" else "read_conll"
            raise source.error(
                None,
                f"this is {options.format} data, not texts; name another format with {option('format')}, "
                f"or read it with {function}",
            )
        self.source = source
        self.options = options
        self.reader = _READERS[options.format](source, options)

    def __iter__(self) -> Iterator[tuple[list[str], list[Any]]]:
        had_lists = False
        for batch in self.batches():
            labels = as_label_lists(batch.labels, had_lists)
            had_lists = bool(labels) and isinstance(labels[0], list)
            yield batch.texts, labels

    def batches(self) -> Iterator[Batch]:
        """One pass, with each row's place in the file. No batch is empty."""
        return self._cleaned(LabelCleaner(self.source, self.options))

    def _cleaned(self, cleaner: LabelCleaner) -> Iterator[Batch]:
        batches = self.reader.batches()
        if self.options.labelled and self.options.format != "spans":
            batches = map(cleaner.clean, batches)
        yield from (batch for batch in batches if batch.texts)
        cleaner.report()

    def read(self) -> tuple[Iterator[Place], list[str], list[Any]]:
        """The places, texts and labels of all rows."""
        places: list[Sequence[Place]] = []
        texts: list[str] = []
        labels: list[Any] = []
        for batch in self._cleaned(cleaner := LabelCleaner(self.source, self.options)):
            places.append(batch.places)
            texts += batch.texts
            labels += batch.labels
        if self.options.labelled and not texts:
            raise self.source.error(None, "no rows; check that this is the right file")
        if self.options.labelled and not any(texts):
            raise self.source.error(None, f"every text is empty; choose with {option('text_column')}")
        return chain.from_iterable(places), texts, labels if cleaner.only_names else as_label_lists(labels)
