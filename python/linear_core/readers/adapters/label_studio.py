"""Label Studio's exports: https://labelstud.io/guide/task_format and /guide/export"""

from typing import Any

from linear_core.readers.adapters.base import Adapter, chosen
from linear_core.readers.cells import parsed
from linear_core.readers.containers.base import Container, Object
from linear_core.readers.options import Annotation
from linear_core.readers.source import Location

_NOT_ANNOTATED = "tasks without an annotation"


class LabelStudio(Adapter):
    """The full JSON. The keys of a task's `data` become columns, and so does each control's `from_name`."""

    tool = "Label Studio"

    @staticmethod
    def recognises(container: Container) -> bool:
        if container.cell_names or "data" not in container.names:
            return False
        has_annotations = {"annotations", "completions", "predictions"}.intersection(container.names)
        is_task = isinstance(container.first.objects[0].get("data"), dict)
        return is_task and (bool(has_annotations) or not container.options.labelled)

    def prepare(self) -> None:
        self._controls: dict[str, Annotation] = {}
        for location, task in zip(self.inner.first.locations, self.inner.first.objects, strict=True):
            with self.expecting_tool(location):
                for annotation in _annotations(task):
                    self._columns(annotation)
        if self.options.labelled and not self._controls:
            raise self.source.error(None, "no task has choices or labelled spans; annotate some first")
        self.choose(self._controls)

    def convert(self, location: Location, record: Object) -> list[Object]:
        data = record["data"] | {"data": record["data"]}
        if len(record["data"]) == 1:  # whatever its name, as for an imported .txt file
            data = {"text": next(iter(record["data"].values()))} | data
        if not self.options.labelled:
            return [record | data]
        annotations = _annotations(record)
        if not annotations:
            cancelled = record.get("annotations") or record.get("cancelled_annotations")
            self.source.skip(location, "cancelled tasks" if cancelled else _NOT_ANNOTATED)
        best = [annotation for annotation in annotations if annotation.get("ground_truth")] or annotations
        distinct = {repr(columns): columns for columns in map(self._columns, best)}
        if len(distinct) > 1:
            self.source.warn(None, "some tasks have annotations that differ; each is read as a row")
        return [data | columns for columns in distinct.values()]

    def _columns(self, annotation: Object) -> Object:
        found: dict[str, list[Any]] = {}
        for result in annotation["result"]:
            value, name = result.get("value", {}), str(result.get("from_name"))
            if "start" in value and "labels" in value:
                kind: Annotation = "spans"
                items: list[Any] | None = [
                    {key: value.get(key) for key in ("start", "end", "labels", "text")}
                ]
            elif (items := _labels(value)) is not None:
                kind = "labels"
            else:
                continue
            self._controls[name] = kind
            found.setdefault(name, []).extend(items or ())
        return {
            name: chosen(found.get(name, []))
            if kind == "labels"
            else sorted(found.get(name, []), key=lambda span: span["start"])
            for name, kind in self._controls.items()
        }


def _labels(value: Object) -> list[Any] | None:
    """Those of a control for the whole text."""
    if "start" in value or not value.keys() & {"choices", "taxonomy", "rating"}:
        return None
    paths = ["/".join(path) for path in value.get("taxonomy", ())]
    return [value["rating"]] if "rating" in value else list(value.get("choices", paths))


def _annotations(task: Object) -> list[Object]:
    """Before version 1.0 they were called completions. A model's `predictions` are not among them."""
    annotations = task.get("annotations") or task.get("completions") or []
    return [item for item in annotations if not (item.get("was_cancelled") or item.get("skipped"))]


class LabelStudioTable(Adapter):
    """JSON-MIN, CSV and TSV, which have a row for each annotation, and one for each task that has none."""

    tool = "Label Studio"

    @staticmethod
    def recognises(container: Container) -> bool:
        return container.options.labelled and {"annotation_id", "annotator"}.issubset(container.names)

    def convert(self, location: Location, record: Object) -> list[Object]:
        if record.get("annotation_id") not in (None, ""):
            return [{name: _flattened(cell) for name, cell in record.items()}]
        self.source.skip(location, _NOT_ANNOTATED)
        return []


def _flattened(cell: Any) -> Any:
    match parsed(cell):
        case [dict(value)] if (labels := _labels(value)) is not None:
            return chosen(labels)
    return cell
