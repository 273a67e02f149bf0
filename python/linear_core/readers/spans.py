"""JSON Lines with a text and its labelled character spans, as annotation tools export them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from linear_core.readers.batch import Batch
from linear_core.readers.columns import choose_columns
from linear_core.readers.records import RecordReader
from linear_core.readers.source import Place

_SPAN_KEYS = ("spans", "entities", "label", "labels")


def has_spans(records: Sequence[dict[str, Any]], key: object = None) -> bool:
    """Whether some record has a list of spans, under `key` or a usual key."""
    values = (record.get(str(name)) for record in records for name in ([key] if key else _SPAN_KEYS))
    return any(isinstance(value, list) and value and _as_span(value[0]) for value in values)


def _as_span(item: Any) -> tuple[int, int, str] | None:
    if isinstance(item, dict):
        start, end = (item.get(name, item.get(f"{name}_offset")) for name in ("start", "end"))
        item = [start, end, item.get("label", item.get("labels", item.get("type")))]
    match item:
        case [int(start), int(end), str(label) | [str(label)]] if label.strip():
            return start, end, label.strip()
    return None


class SpanReader(RecordReader):
    """A row's label is its list of (start, end, label)."""

    def settle(self, keys: list[str]) -> None:
        usual = [self.options.trained.label, *_SPAN_KEYS] if self.options.trained else _SPAN_KEYS
        column = self.options.label_column or next((key for key in usual if key in keys), None)
        self.use(choose_columns(self.source, keys, replace(self.options, label_column=column)))

    def batches(self) -> Iterator[Batch]:
        for batch in super().batches():
            batch.labels = list(map(self._spans, batch.places, batch.texts, batch.labels))
            yield batch

    def _spans(self, place: Place, text: str, items: Any) -> list[tuple[int, int, str]]:
        spans = []
        for item in items if isinstance(items, list) else [] if items is None else [items]:
            span = _as_span(item)
            if span is None or not 0 <= span[0] < span[1] <= len(text):
                raise self.source.error(
                    place,
                    f"{item!r:.80} is no span of this text of {len(text)} characters; write "
                    "[start, end, label] or an object with those keys, counting characters from 0",
                )
            spans.append(span)
        return spans
