"""The unit in which every reader of texts hands on its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from linear_core.readers.columns import Layout, require_trained_texts
from linear_core.readers.options import ReadOptions, UsedColumns, option
from linear_core.readers.source import Place, Source


@dataclass
class Batch:
    """Rows that were read together.

    `rows` holds them as the file does, for writing them back: lists of cells under the reader's
    `columns`, or whole lines. They may be left out when labels are read. `labels` is empty when they are
    not, and `records` unless the rows are JSON objects.
    """

    places: Sequence[Place]
    texts: list[str]
    labels: list[Any]
    rows: Sequence[Any]
    records: Sequence[dict[str, Any]] = ()

    def where(self, keep: Sequence[bool]) -> "Batch":
        """The rows for which `keep` is true."""
        return Batch(
            list(compress(self.places, keep)),
            list(compress(self.texts, keep)),
            list(compress(self.labels, keep)),
            list(compress(self.rows, keep)),
            list(compress(self.records, keep)),
        )


class Reader:
    """One format. Making a reader settles the layout; each call of `batches` is one pass."""

    columns: list[str] | None = None  # None when rows are whole lines
    unit = "line"  # what a place's number counts
    text_names: Sequence[str] = ()
    label_name: str | None = None
    used: UsedColumns | None = None

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source = source
        self.options = options
        source.unit = self.unit

    def use(self, layout: Layout) -> None:
        """Note which columns hold the text and the label."""
        require_trained_texts(self.source, layout.names, self.options)
        self.used = layout.used(str(self.options.format))
        self.text_names = [layout.names[index] for index in layout.texts]
        self.label_name = None if layout.label is None else layout.names[layout.label]

    def batches(self) -> Iterator[Batch]:
        """The rows in file order, with labels as the file spells them."""
        raise NotImplementedError

    def texts_of(self, places: Sequence[Place], columns: list[list[Any]]) -> list[str]:
        """One text a row from typed values. Several columns are joined, leaving out nulls."""
        if len(columns) == 1 and set(map(type, columns[0])) <= {str}:
            return columns[0]
        texts = []
        for place, values in zip(places, zip(*columns, strict=True), strict=True):
            present = [value for value in values if value is not None and value == value]
            if not present or any(isinstance(value, list | dict | bytes) for value in present):
                names = " and ".join(map(repr, self.text_names))
                raise self.source.error(
                    place, f"no text in {names}; fix the row, or choose with {option('text_column')}"
                )
            texts.append("\n".join(str(value) for value in present if value != ""))
        return texts
