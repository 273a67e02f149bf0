"""Parquet, through PyArrow."""

from collections.abc import Iterator

from linear_core.extras import import_extra
from linear_core.readers.batch import Batch, Reader
from linear_core.readers.columns import choose_columns
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import Source

_ROWS_AT_ONCE = 2048


class ParquetReader(Reader):
    """Only the text and the label are read from a labelled file; other rows keep all their values."""

    unit = "row"

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self._parquet = import_extra("pyarrow.parquet", "parquet", "reading Parquet")
        with source.library_errors("Parquet"):
            self.schema = self._parquet.read_schema(source.path)
        self.columns = self.schema.names
        self.use(choose_columns(source, self.schema.names, options))

    def batches(self) -> Iterator[Batch]:
        first = 1
        for values in self._column_blocks():
            numbers = range(first, first + len(values[self.text_names[0]]))
            texts = self.texts_of(numbers, [values[name] for name in self.text_names])
            labels = [] if self.label_name is None else values[self.label_name]
            yield Batch(numbers, texts, labels, list(zip(*values.values(), strict=True)))
            first = numbers.stop

    def _column_blocks(self) -> Iterator[dict[str, list[object]]]:
        wanted = None if self.label_name is None else [*self.text_names, self.label_name]
        with self.source.library_errors("Parquet"), self._parquet.ParquetFile(self.source.path) as file:
            for block in file.iter_batches(_ROWS_AT_ONCE, columns=wanted):
                yield block.to_pydict()
