"""Which row of a table is its header, and which columns hold the text and the label."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from linear_core.readers.options import Column, ReadOptions, UsedColumns, option
from linear_core.readers.source import Source

# A name of an earlier group wins. Two names of one group leave the choice to the user.
_TEXT_NAMES = (
    {"text"},
    {"texts", "message", "sentence", "review", "content", "body", "tweet", "comment", "document"}
    | {"utterance", "question", "query", "description", "sms"},
)
_LABEL_NAMES = (
    {"label"},
    {"labels"},
    {"class", "category", "categories", "target", "sentiment", "intent", "topic", "topics"} | {"tag", "tags"},
)
_KNOWN_NAMES = set().union(*_TEXT_NAMES, *_LABEL_NAMES)
_TITLE_ROWS = 30  # how far down a header is looked for
_LISTED_COLUMNS = 30

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    """`header` is the index of the header among the rows, if there is one."""

    header: int | None
    names: list[str]
    texts: list[int]
    label: int | None

    def used(self, format: str) -> UsedColumns | None:
        """The text and label columns, in a form by which another file's can be found."""
        if self.label is None:
            return None
        own = _own_names(self.names)
        *texts, label = (own[index] or index + 1 for index in [*self.texts, self.label])
        return UsedColumns(format, len(self.names), tuple(texts), label)


def plain_name(name: str) -> str:
    """A column's name without what varies between exports: case, width, spaces and quotes."""
    return unicodedata.normalize("NFKC", name).strip('\ufeff" \t\r\n').casefold()


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with "column 3" in place of an empty or a repeated one."""
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    return [
        name if name and first[name] == index else f"column {index + 1}" for index, name in enumerate(names)
    ]


def choose_columns(source: Source, names: list[str], options: ReadOptions) -> Layout:
    """The layout of records that name their fields, such as JSON objects."""
    layout = _match(names, options, header=None)
    if layout is None:
        raise _unknown_columns(source, names, options)
    return layout


def find_header(rows: Rows, options: ReadOptions) -> Layout | None:
    """The first row that names the wanted columns."""
    if options.header is False:
        return None
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        layout = _match(list(row), options, header=index)
        if layout is not None and _is_header(layout, rows, options):
            return layout
    return None


def find_layout(source: Source, rows: Rows, options: ReadOptions) -> Layout:
    """The layout of a table, from its first rows that are not empty."""
    if layout := find_header(rows, options) or _without_header(rows, options):
        return layout
    width = usual_width(rows)[0]
    first = next(row for row in rows if len(row) >= width)
    if options.header is None and _match(list(first), options, header=None):
        raise source.error(
            None,
            f"cannot tell whether {_listed(first)} is a header; say --header or --no-header "
            "(in Python: header=)",
        )
    raise _unknown_columns(source, first, options)


def usual_width(rows: Rows) -> tuple[int, float]:
    """The commonest number of cells, and the share of rows that have it."""
    if not rows:
        return 0, 0.0
    width, count = Counter(map(len, rows)).most_common(1)[0]
    return width, count / len(rows)


def _match(names: list[str], options: ReadOptions, header: int | None) -> Layout | None:
    texts = _find_texts(names, options)
    label = _find_label(names, options) if options.labelled else None
    if not texts or (options.labelled and label is None) or label in texts:
        return None
    return Layout(header, names, texts, label)


def _find_texts(names: Sequence[str], options: ReadOptions) -> list[int]:
    trained = None if options.text_columns else options.trained
    if trained and (same := _find_trained(names, trained, trained.inputs)):
        return same
    wanted: Sequence[Column | None] = options.text_columns or [None]
    found = [index for column in wanted if (index := _find(names, column, _TEXT_NAMES)) is not None]
    return found if len(found) == len(wanted) else []


def _find_label(names: Sequence[str], options: ReadOptions) -> int | None:
    trained = options.trained if options.label_column is None else None
    if trained and (same := _find_trained(names, trained, [trained.label])):
        return same[0]
    return _find(names, options.label_column, _LABEL_NAMES)


def _own_names(names: Sequence[str]) -> list[str | None]:
    """Each column's name, if it has one that no other has."""
    counts = Counter(names)
    return [
        name if name.strip() and counts[name] == 1 and name != f"column {number}" else None
        for number, name in enumerate(names, 1)
    ]


def _find_trained(names: Sequence[str], trained: UsedColumns, columns: Sequence[Column]) -> list[int]:
    """All of the training file's `columns`, or none. A number holds only in a table of the same shape."""
    found = []
    for column in columns:
        if isinstance(column, int):
            index = column - 1 if len(names) == trained.width and not _own_names(names)[column - 1] else None
        else:
            index = _find(names, column, ()) if plain_name(column) in map(plain_name, names) else None
        if index is None:
            return []
        found.append(index)
    return found


def require_trained_texts(source: Source, names: Sequence[str], options: ReadOptions) -> None:
    """Refuse a file whose text could be another than the model learned from."""
    trained = options.trained
    if not trained or options.text_columns or _find_trained(names, trained, trained.inputs):
        return
    first, *others = trained.inputs
    has_names = any(_own_names(names))
    if others or (has_names and isinstance(first, str) and plain_name(first) not in _KNOWN_NAMES):
        raise source.error(
            None,
            f"the model was trained on the text of column {' and '.join(map(repr, trained.inputs))}, and "
            f"this file has {_listed(names)}; say which to read with {option('text_column')}",
        )


def _find(names: Sequence[str], wanted: Column | None, usual: Sequence[set[str]]) -> int | None:
    if isinstance(wanted, str) and names.count(wanted) == 1:
        return names.index(wanted)
    if not isinstance(wanted, int):
        plain = list(map(plain_name, names))
        for group in usual if wanted is None else [{plain_name(wanted)}]:
            if found := [index for index, name in enumerate(plain) if name in group]:
                return found[0] if len(found) == 1 else None
    number = str(wanted)
    return int(number) - 1 if number.isdecimal() and 1 <= int(number) <= len(names) else None


def _is_header(layout: Layout, rows: Rows, options: ReadOptions) -> bool:
    """Rule out a title, and a data row that matches by number or by a label such as "question"."""
    names = layout.names
    below = list(filter(names.__ne__, rows[(layout.header or 0) + 1 :]))
    if len(names) == 1 and any(plain_name(names[0]) in map(plain_name, row) for row in below[:3]):
        return False
    if options.header:
        return True
    trained = [*options.trained.inputs, options.trained.label] if options.trained else []
    named = [*options.text_columns, options.label_column, *(c for c in trained if isinstance(c, str))]
    asked = {plain_name(str(column)) for column in named}
    used = layout.texts if layout.label is None else [*layout.texts, layout.label]
    if all(plain_name(names[index]) in (asked | {"text", "label"}) - {"1", "0"} for index in used):
        return True
    if layout.header and not all(plain_name(names[i]) in asked | _KNOWN_NAMES for i in used):
        return False
    return any(
        plain_name(name) in _KNOWN_NAMES or (name in asked and not name.isdecimal())
        for index, name in enumerate(names)
        if not any(row[index : index + 1] == [name] for row in below)
    )


def _without_header(rows: Rows, options: ReadOptions) -> Layout | None:
    """Columns given by number, or the evident pair of a text and a label that repeats."""
    width = max(usual_width(rows)[0], 1)
    numbers = [f"column {number}" for number in range(1, width + 1)]
    columns = [[row[index].strip() for row in rows if index < len(row)] for index in range(width)]
    texts = _find_texts(numbers, options)
    label = _find_label(numbers, options)
    guessed = not texts
    if (options.text_columns and not texts) or (options.label_column is not None and label is None):
        return None
    filled = [index for index, column in enumerate(columns) if any(column)]
    if len(filled) == 2 and not texts and label is None:
        label = min(filled, key=lambda index: (len(set(columns[index])), len("".join(columns[index]))))
        if not (options.header is False or _repeats(columns[label])):
            return None
    if len(filled) == 2 or (len(filled) == 1 and options.header is False):
        others = [index for index in filled if index != label and index not in texts]
        texts = texts or others[:1]
        label = next((index for index in others if index not in texts), label)
    if not texts or label in texts or (options.labelled and label is None) or options.header:
        return None
    if options.header is None and label is not None:
        first, *rest = columns[label]
        if first not in rest and (guessed or _repeats(rest)):
            return None  # the first row may well be a header
    return Layout(None, numbers, texts, label if options.labelled else None)


def _repeats(values: Sequence[str]) -> bool:
    return 2 * len(set(values)) <= len(values)


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:_LISTED_COLUMNS])
    return shown + (", ..." if len(names) > _LISTED_COLUMNS else "")


def _unknown_columns(source: Source, names: Sequence[str], options: ReadOptions) -> ValueError:
    require_trained_texts(source, names, options)
    missing = {}
    if not _find_texts(names, options):
        asked = [repr(c) for c in options.text_columns if _find(names, c, ()) is None]
        missing["text_column"] = f"column {', '.join(asked)}" if asked else "text column"
    if options.labelled and _find_label(names, options) is None:
        given = options.label_column
        missing["label_column"] = "label column" if given is None else f"column {given!r}"
    missing = missing or {"text_column": "text column", "label_column": "separate label column"}
    return source.error(
        None,
        f"found no single {' and no '.join(missing.values())} among {_listed(names)}; "
        f"give a name or a number with {option(*missing)}",
    )
