"""Parquet, through PyArrow."""

from collections.abc import Iterator
from typing import Any

from linear_core.base.extras import import_extra
from linear_core.readers.batch import Batch, Reader
from linear_core.readers.columns import choose_columns
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import Source

_ROWS_AT_ONCE = 8192


class ParquetReader(Reader):
    """Only the text and the label are read from a labelled file; other rows keep all their values."""

    unit = "row"

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self._parquet = import_extra("pyarrow.parquet", "parquet", "reading Parquet")
        with source.library_errors("Parquet"), self._parquet.ParquetFile(source.path) as file:
            names, self._leaves = file.schema_arrow.names, file.schema.names
        self.columns = names
        self.use(choose_columns(source, names, options))

    def batches(self) -> Iterator[Batch]:
        first = 1
        for values in self._column_blocks():
            numbers = range(first, first + len(values[self.text_names[0]]))
            texts = self.texts_of(numbers, [values[name] for name in self.text_names])
            labels = [] if self.label_name is None else values[self.label_name]
            yield Batch(numbers, texts, labels, () if labels else list(zip(*values.values(), strict=True)))
            first = numbers.stop

    def _column_blocks(self) -> Iterator[dict[str, list[object]]]:
        wanted = None if self.label_name is None else [*self.text_names, self.label_name]
        coded = [self.label_name] if self.label_name in self._leaves else None
        with (
            self.source.library_errors("Parquet"),
            self._parquet.ParquetFile(self.source.path, read_dictionary=coded) as file,
        ):
            for block in file.iter_batches(_ROWS_AT_ONCE, columns=wanted, use_threads=False):
                yield dict(zip(block.schema.names, map(_as_list, block.columns), strict=True))


def _as_list(column: Any) -> list[Any]:
    """Labels are read as codes, so that each distinct one becomes a Python object only once."""
    if hasattr(column, "dictionary") and not column.null_count:
        return list(map(column.dictionary.to_pylist().__getitem__, column.indices.to_pylist()))
    return list(column.to_pylist())
