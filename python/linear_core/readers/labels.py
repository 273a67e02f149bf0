"""Labels as files spell them, made into classes."""

import unicodedata
from typing import Any

from linear_core.readers.batch import Batch
from linear_core.readers.options import ReadOptions, option
from linear_core.readers.source import Place, Source

_NAMED_LOOKALIKES = 5


class LabelCleaner:
    """Spaces around a label and its Unicode composition never matter. Other near misses get a warning."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source = source
        self._options = options
        self._cleaned: dict[str, str] = {}
        self._skipped: list[Place] = []

    def clean(self, batch: Batch) -> Batch:
        """The batch with clean labels, and without the rows that are skipped for having none."""
        if self._options.label_separator is None and set(map(type, batch.labels)) <= {str}:
            names = {label: self._name(label) for label in dict.fromkeys(batch.labels)}
            labels: list[Any] = list(map(names.__getitem__, batch.labels))
        else:
            labels = list(map(self._label, batch.places, batch.labels))
        batch.labels = labels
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
        groups: dict[str, list[str]] = {}
        for name in dict.fromkeys(self._cleaned.values()):
            key = unicodedata.normalize("NFKC", name).casefold().rstrip(".。")
            groups.setdefault(key, []).append(name)
        alike = [" and ".join(map(repr, names)) for key, names in groups.items() if key and len(names) > 1]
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

    def _label(self, place: Place, value: Any) -> Any:
        """One label, a list of them, or "" for none."""
        separator = self._options.label_separator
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


def as_label_lists(labels: list[Any]) -> list[Any]:
    """If any row has a list of labels, every row has."""
    if list not in set(map(type, labels)):
        return labels
    return [label if isinstance(label, list) else [label] for label in labels]
