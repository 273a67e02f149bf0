"""Parquet, through PyArrow."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from linear_core.base.extras import import_extra
from linear_core.readers.cells import at_path
from linear_core.readers.columns import match
from linear_core.readers.containers.base import Container, Records, with_asked_paths
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import Source

_ROWS_AT_ONCE = 8192
_SAMPLE_ROWS = 512


class Parquet(Container):
    """Only the columns in use are read from a labelled file; other rows keep all their values."""

    unit = "row"

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.description = "Parquet"
        self._parquet = import_extra("pyarrow.parquet", "parquet", "reading Parquet")
        with source.library_errors("Parquet"), self._parquet.ParquetFile(source.path) as file:
            self._schema, self._metadata, self._leaves = file.schema_arrow, file.metadata, file.schema.names
        self.cell_names = self._schema.names
        nested = [part.name for field in self._schema for part in field.flatten() if part.name != field.name]
        self.names = with_asked_paths(self._schema.names + nested, options)
        layout = match(self.names, options) if options.labelled else None
        self._likely = [*layout.inputs, *layout.labels] if layout else []
        self._begun: Iterator[Records] | None = None

    def read(self) -> Iterator[Records]:
        return self._blocks(None, _ROWS_AT_ONCE)

    def blocks(self, columns: Sequence[int] | None = None) -> Iterator[Records]:
        begun, self._begun = self._begun, None
        if begun and columns == self._likely:
            return begun
        return self._blocks(columns if self.options.labelled else None, _ROWS_AT_ONCE)

    def read_sample(self, column: int) -> list[Any]:
        """A sample of the columns that will likely be used is the start of the first pass."""
        is_likely = column in self._likely and self._begun is None
        blocks = (
            self._blocks(self._likely, _ROWS_AT_ONCE) if is_likely else self._blocks([column], _SAMPLE_ROWS)
        )
        if (first := next(blocks, None)) is None:
            return []
        if is_likely:
            self._begun = chain(iter([first]), blocks)
        return first.column(column)

    def class_names(self, column: int) -> list[str] | None:
        """Hugging Face's `datasets` stores a ClassLabel, alone or as the item of a list, in the metadata."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            feature = json.loads(self._schema.metadata[b"huggingface"])["info"]["features"][
                self.names[column]
            ]
            feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            return list(map(str, feature["names"]))
        return None

    def _path(self, column: int) -> list[str]:
        name = self.names[column]
        return [name] if name in (self.cell_names or ()) else name.split(".")

    def _blocks(self, columns: Sequence[int] | None, size: int) -> Iterator[Records]:
        wanted = list(dict.fromkeys(self._path(column)[0] for column in columns or ()))
        # The last column has the labels. Read as codes, each distinct one becomes a Python object only once.
        coded = [name for name in wanted[-1:] if name in self._leaves]
        first = 1
        for values in self._values(wanted or None, coded, size):
            numbers = range(first, first + len(next(iter(values.values()))))
            yield self._records(numbers, values, has_all=not wanted)
            first = numbers.stop

    def _values(self, wanted: Any, coded: list[str], size: int) -> Iterator[dict[str, list[Any]]]:
        options = {"metadata": self._metadata, "read_dictionary": coded}
        with (
            self.source.library_errors("Parquet"),
            self._parquet.ParquetFile(self.source.path, **options) as file,
        ):
            for block in file.iter_batches(size, columns=wanted, use_threads=False):
                yield dict(zip(block.schema.names, map(_as_list, block.columns), strict=True))

    def _records(self, numbers: range, values: dict[str, list[Any]], *, has_all: bool) -> Records:
        def column(index: int) -> list[Any]:
            name, *path = self._path(index)
            if "binary" in str(self._schema.types[self._schema.names.index(name)]):
                values[name][:] = map(self._decoded, values[name])
            return [at_path(value, path) for value in values[name]] if path else values[name]

        rows = list(zip(*values.values(), strict=True)) if has_all else ()
        return Records(numbers, column, rows)

    def _decoded(self, value: Any) -> Any:
        """Some writers do not mark their strings as such, and these arrive as bytes."""
        if isinstance(value, list):
            return list(map(self._decoded, value))
        return self.source.decoded(value) if isinstance(value, bytes) else value


def _as_list(column: Any) -> list[Any]:
    if hasattr(column, "dictionary") and not column.null_count:
        return list(map(column.dictionary.to_pylist().__getitem__, column.indices.to_pylist()))
    return list(column.to_pylist())
