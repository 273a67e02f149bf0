"""The rows inside one JSON object: a list under some key, or a data frame as pandas writes it."""

from collections.abc import Iterator
from typing import Any

from linear_core.readers.cells import at_path
from linear_core.readers.columns import TEXT_NAMES, TOKEN_NAMES, find_inputs, listed
from linear_core.readers.containers.base import Object, object_names
from linear_core.readers.options import ReadOptions, option
from linear_core.readers.source import Source

_SEARCHED_DEPTH = 4


def rows_in(document: Object, source: Source, options: ReadOptions) -> list[Any] | None:
    """None if the object is itself a row."""
    lists = dict(_row_lists(document, _SEARCHED_DEPTH))
    if options.records is not None:
        rows = document.get(options.records, at_path(document, options.records.split(".")))
        if isinstance(rows, list):
            return rows
        raise source.error(
            None, f"no list {options.records!r} among {listed(list(lists))}; choose with {option('records')}"
        )
    if (rows := _frame_rows(document, options)) is not None:
        return rows
    if not lists or "text" in document or isinstance(document.get("data"), dict):
        return None
    with_texts = [path for path, rows in lists.items() if _has_input(rows[0], options)]
    # A row's own lists, such as its spans, may have a key "text" too.
    if _has_input(document, options) and all("start" in lists[path][0] for path in with_texts):
        return None
    paths = with_texts or list(lists)
    if len(paths) > 1:
        raise source.error(None, f"found rows in {listed(paths)}; choose one with {option('records')}")
    return lists[paths[0]]


def _row_lists(item: Object, depth: int) -> Iterator[tuple[str, list[Any]]]:
    for key, value in item.items():
        match value:
            case [dict() | [str(), _], *_]:
                yield key, value
            case dict() if depth > 1:
                yield from ((f"{key}.{path}", rows) for path, rows in _row_lists(value, depth - 1))


def _has_input(row: Any, options: ReadOptions) -> bool:
    if not isinstance(row, dict):
        return True  # a pair starts with its text
    names = object_names([row], options)
    return any(find_inputs(names, options, usual) for usual in (TEXT_NAMES, TOKEN_NAMES))


def _frame_rows(document: Object, options: ReadOptions) -> list[Object] | None:
    """`DataFrame.to_json` with the orient "split", "columns" or "index", or a list for each column."""
    match document:
        case {"columns": list(names), "data": [list(), *_] as rows} if all(type(row) is list for row in rows):
            return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    values = list(document.values())
    kinds = set(map(type, values))
    if kinds == {dict} and len({tuple(value) for value in values}) == 1:
        if find_inputs(list(document), options, TEXT_NAMES) or all(map(str.isdecimal, values[0])):
            return [{name: column[row] for name, column in document.items()} for row in values[0]]
        return values if len(values) > 1 and _has_input(values[0], options) else None
    is_even = kinds == {list} and len(set(map(len, values))) == 1
    if is_even and "labels" in options.annotations and find_inputs(list(document), options, TEXT_NAMES):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return None
