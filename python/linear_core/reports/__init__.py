"""A model's report as one HTML page, and its plots as matplotlib figures."""

from collections.abc import Sequence
from typing import Any

from linear_core.evaluation.answers import is_tagger
from linear_core.reports.classifier import classifier_sections
from linear_core.reports.markup import page
from linear_core.reports.plots import plot_calibration, plot_confusion_matrix, plot_precision_recall
from linear_core.reports.tagger import tagger_sections

__all__ = ["html_report", "plot_calibration", "plot_confusion_matrix", "plot_precision_recall"]


def html_report(
    model: Any, X: Any, y: Any, *, title: str | None = None, places: Sequence[str] | None = None
) -> str:
    """A self-contained page on how a fitted classifier or tagger does on labelled data.

    The page quotes the texts that the model got wrong. `places` says where each row is, such as "line 7".
    """
    sections = (tagger_sections if is_tagger(model) else classifier_sections)(model, X, y, places)
    return page(title or type(model).__name__, sections)
