"""What `train` notes in a model about its data, so that later commands read the same columns."""

from argparse import Namespace
from dataclasses import astuple
from typing import Any

from linear_core.readers.options import UsedColumns


def remember(model: Any, columns: UsedColumns | None, args: Namespace) -> None:
    model.notes = {"columns": columns and astuple(columns), "label_separator": args.label_separator}


def recalled(model: Any) -> tuple[UsedColumns | None, str | None]:
    """The columns and the label separator. A model that was saved from Python has neither."""
    notes = model.notes or {}
    columns, separator = notes.get("columns"), notes.get("label_separator")
    try:
        if not isinstance(separator, str | None):
            raise TypeError
        return None if columns is None else UsedColumns(*columns), separator
    except (TypeError, ValueError):
        raise ValueError("the model's note of its training columns is damaged; train it again") from None
