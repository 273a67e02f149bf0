"""Labels as files spell them, made into classes."""

import ast
import itertools
import re
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from linear_core.readers.batch import Batch
from linear_core.readers.options import ReadOptions, option
from linear_core.readers.source import Place, Source

_NAMED_LOOKALIKES = 5
_ENDING = re.compile(r"[.。]$|(?<=[0-9])\.0$")
# How pandas writes a list or an array of labels into one cell.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\"""")
_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern}),?\s*+)*+\]")


class _Memo(dict[Any, str]):
    """Asks `find` once for each key. A key without an answer stays missing."""

    def __init__(self, find: Callable[[Any], str | None]) -> None:
        self._find = find

    def __missing__(self, key: Any) -> str:
        if not (found := self._find(key)):
            raise KeyError(key)
        self[key] = found
        return found


class LabelCleaner:
    """Spaces around a label and its Unicode composition never matter. Other near misses get a warning."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.only_names = True  # each row so far had one plain string
        self._source = source
        self._options = options
        self._cleaned: dict[str, str] = {}
        self._plain = _Memo(self._plain_name)
        self._skipped: list[Place] = []

    def clean(self, batch: Batch) -> Batch:
        """The batch with clean labels, and without the rows that are skipped for having none."""
        with suppress(KeyError, TypeError):
            batch.labels = list(map(self._plain.__getitem__, batch.labels))
            return batch
        self.only_names = False
        if set(map(type, batch.labels)) <= {int, bool}:
            return batch
        batch.labels = labels = list(map(self._label, batch.places, batch.labels))
        if "" not in labels:
            return batch
        if not self._options.skip_unlabelled:
            raise self._source.error(
                batch.places[labels.index("")],
                f"no label; add one, or leave such rows out with {option('skip_unlabelled')}",
            )
        self._skipped += [place for place, label in zip(batch.places, labels, strict=True) if label == ""]
        return batch.where([label != "" for label in labels])

    def report(self) -> None:
        """Warn about what the whole pass showed."""
        if self._skipped:
            self._source.warn(self._skipped[0], f"rows without a label are skipped: {len(self._skipped):,}")
        names = dict.fromkeys(filter(None, self._cleaned.values()))
        self._report_joined(names)
        self._report_lookalikes(names)

    def _report_joined(self, names: Collection[str]) -> None:
        separators = set("|;,").intersection("".join(names))
        for name, separator in itertools.product(names, sorted(separators)):
            if separator in name and all(part.strip() in names for part in name.split(separator)):
                remedy = f"if it is several, give {separator!r} to {option('label_separator')}"
                self._source.warn(None, f"{name!r} counts as one label; {remedy}")
                return

    def _report_lookalikes(self, names: Collection[str]) -> None:
        groups: dict[str, list[str]] = {}
        for name in names:
            key = unicodedata.normalize("NFKC", name).casefold()
            key = _ENDING.sub("", key) if "." in key or "。" in key else key
            groups.setdefault(key, []).append(name)
        alike = [" and ".join(map(repr, group)) for group in groups.values() if len(group) > 1]
        if alike:
            more = "; ..." if len(alike) > _NAMED_LOOKALIKES else ""
            self._source.warn(
                None,
                f"these labels look alike but count as different: {'; '.join(alike[:_NAMED_LOOKALIKES])}"
                f"{more}. If they mean the same, spell them the same",
            )

    def _name(self, label: str) -> str:
        if label not in self._cleaned:
            self._cleaned[label] = unicodedata.normalize("NFC", label.strip())
        return self._cleaned[label]

    def _plain_name(self, value: Any) -> str | None:
        """The name in a cell that can only be one label."""
        is_plain = type(value) is str and self._options.label_separator is None and not _LIST.fullmatch(value)
        return self._name(value) if is_plain else None

    def _label(self, place: Place, value: Any) -> Any:
        """One label, a list of them, or "" for none."""
        separator = self._options.label_separator
        if isinstance(value, str) and _LIST.fullmatch(value):
            with suppress(SyntaxError, ValueError):
                value = list(map(ast.literal_eval, _ITEM.findall(value)))
        if separator is not None and isinstance(value, str):
            value = value.split(separator)
        if not isinstance(value, list):
            return self._single(place, value)
        labels = dict.fromkeys(self._single(place, item) for item in value)
        return [label for label in labels if label != ""]

    def _single(self, place: Place, value: Any) -> Any:
        if isinstance(value, str):
            return self._name(value)
        if value is None or value != value:
            return ""
        if isinstance(value, float) and value.is_integer():
            return int(value)  # pandas writes whole numbers so when the column has a gap
        if isinstance(value, int | float):
            return value
        raise self._source.error(
            place,
            f"a label must be a string, a number or a list of them, not {type(value).__name__}; "
            f"fix the row, or choose with {option('label_column')}",
        )


def as_label_lists(labels: list[Any], always: bool = False) -> list[Any]:
    """If any row has a list of labels, every row has."""
    if not always and list not in set(map(type, labels)):
        return labels
    return [label if isinstance(label, list) else [label] for label in labels]
