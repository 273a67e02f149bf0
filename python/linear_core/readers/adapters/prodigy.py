"""What Prodigy's `db-out` writes: https://prodi.gy/docs/api-interfaces"""

from linear_core.readers.adapters.base import Adapter, chosen
from linear_core.readers.cells import parsed
from linear_core.readers.containers.base import Container, Object
from linear_core.readers.options import Annotation
from linear_core.readers.source import Location

_ANSWERS = ("accept", "reject", "ignore")
_OFFERED: dict[str, Annotation] = {"accept": "labels", "label": "labels", "spans": "spans"}


class Prodigy(Adapter):
    """Only accepted rows are true. But if all rows ask about one label, the rejected are the other class."""

    tool = "Prodigy"

    @staticmethod
    def recognises(container: Container) -> bool:
        options = container.options
        if not options.labelled or "answer" not in container.names or "answer" in options.label_columns:
            return False
        if options.trained and "answer" in options.trained.labels and not options.label_columns:
            return False
        answers = list(filter(None, container.sample(container.names.index("answer"))))
        return bool(answers) and all(answer in _ANSWERS for answer in answers)

    def prepare(self) -> None:
        records = self.inner.objects(self.inner.first)
        views = {str(record.get("_view_id")) for record in records}
        filled = [key for key in _OFFERED if any(parsed(record.get(key)) for record in records)]
        if len(filled) > 1 and views == {"classification"}:
            filled = ["label"]  # the spans only show what a pattern matched
        self.choose({key: _OFFERED[key] for key in filled})
        if "ner" in views:
            self.source.warn(
                None, "rows of the binary ner interface mark one span each; others count as none"
            )
        self._only_label = self._find_only_label() if self.options.label_columns == ["label"] else None

    def _find_only_label(self) -> str | None:
        blocks = self.inner.blocks() if self.source.rereadable else [self.inner.first]
        column = self.inner.names.index("label") if "label" in self.inner.names else 0
        values = (label for block in blocks for label in block.column(column))
        first = next(values, None)
        return first if isinstance(first, str) and all(label == first for label in values) else None

    def convert(self, location: Location, record: Object) -> list[Object]:
        answer = record.get("answer") or "accept"
        if self._only_label and record.get("label") != self._only_label:
            raise self.source.error(
                location, "a second label comes too late in a pipe; save it to a file first"
            )
        if answer == "reject" and self._only_label:
            return [record | {"label": f"not {self._only_label}"}]
        if answer != "accept":
            self.source.skip(location, "rejected rows" if answer == "reject" else "ignored rows")
            return []
        options = parsed(record.get("accept"))
        return [record | {"accept": chosen(options)} if isinstance(options, list) else record]
