"""JSON objects, one a line or all in one array."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

from linear_core.readers.batch import Batch, Reader
from linear_core.readers.columns import choose_columns
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import Place, Source

Records = tuple[Sequence[Place], list[dict[str, Any]], list[str]]  # places, objects, and their JSON

_decode = json.JSONDecoder(strict=False).raw_decode
_SAMPLE_RECORDS = 100
_OPENING = re.compile(r"\s*+\[?[,\s]*+(?=\{)")
_CLOSING = re.compile(r"[ \t]*+(?:[\r\n,\]{]|\Z)")
_BETWEEN = re.compile(r"[,\s]*+(?=\{)")


def record_blocks(source: Source) -> Iterator[Records]:
    """One pass over the objects of a JSON Lines file, or of a JSON array."""
    if source.head.lstrip().startswith("["):
        yield _array(source)
        return
    for numbers, lines in source.numbered_lines():
        with suppress(ValueError, RecursionError):
            records, ends = zip(*map(_decode, lines), strict=True)
            if ends == tuple(map(len, lines)) and set(map(type, records)) == {dict}:
                yield numbers, list(records), lines
                continue
        stripped = (line.strip().lstrip("\ufeff") for line in lines)
        kept = {number: line for number, line in zip(numbers, stripped, strict=True) if line}
        if kept:
            yield list(kept), [_record(source, *item) for item in kept.items()], list(kept.values())


def first_records(source: Source) -> list[dict[str, Any]]:
    """The objects with which the file starts, or none if it does not start with one."""
    text = source.head
    records: list[dict[str, Any]] = []
    start = _OPENING.match(text)
    with suppress(ValueError, RecursionError):
        while start and len(records) < _SAMPLE_RECORDS:
            record, end = _decode(text, start.end())
            if not _CLOSING.match(text, end):
                break
            records.append(record)
            start = _BETWEEN.match(text, end)
    return records


def _parse(source: Source, line: int | None, text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        line = line or error.lineno
    except (ValueError, RecursionError):
        problem = "too deeply nested, or a number is too long"
    raise source.error(line, f"not JSON ({problem}); write one object a line, or one array of objects")


def _record(source: Source, line: int, text: str) -> dict[str, Any]:
    return _as_object(source, line, _parse(source, line, text))


def _as_object(source: Source, place: Place, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise source.error(place, 'not a JSON object; write it as {"text": ..., "label": ...}')
    return value


def _array(source: Source) -> Records:
    values = _parse(source, None, "".join(source.blocks()))
    places = [f"item {number}" for number in range(1, len(values) + 1)]
    records = [_as_object(source, *item) for item in zip(places, values, strict=True)]
    return places, records, [json.dumps(record, ensure_ascii=False) for record in records]


class RecordReader(Reader):
    """The keys of the first objects are the columns. Rows are kept as JSON text."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        blocks = record_blocks(source)
        first = next(blocks, None)
        self._first_pass: Iterator[Records] | None = chain([first] if first else [], blocks)
        if first and first[1]:
            self.settle(list(dict.fromkeys(chain.from_iterable(first[1][:_SAMPLE_RECORDS]))))

    def settle(self, keys: list[str]) -> None:
        """Choose the keys of the text and the label."""
        self.use(choose_columns(self.source, keys, self.options))

    def batches(self) -> Iterator[Batch]:
        blocks, self._first_pass = self._first_pass or record_blocks(self.source), None
        for places, records, lines in blocks:
            texts = self.texts_of(places, [_values(records, name) for name in self.text_names])
            labels = [] if self.label_name is None else _values(records, self.label_name)
            yield Batch(places, texts, labels, lines, records)


def _values(records: list[dict[str, Any]], key: str) -> list[Any]:
    try:
        return list(map(itemgetter(key), records))
    except KeyError:
        return [record.get(key) for record in records]
