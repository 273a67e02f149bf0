"""`linear-core cv`: held-out figures for all rows, and the rows whose labels deserve a second look."""

import statistics
import sys
from argparse import Namespace
from typing import Any

from linear_core.command.data import LabelledData, read_training_data, summary
from linear_core.command.figures import details, headline, held_out_figures
from linear_core.command.models import expected_kind, make_model
from linear_core.command.terminal import shortened, show, show_json, table, tell
from linear_core.evaluation.cross_validation import Suspect, cross_validate
from linear_core.runtime.threads import thread_count

_SHOWN_CONFLICTS = 20


def run(args: Namespace) -> None:
    data = read_training_data(args, expected_kind(args))
    model = make_model(args, data.kind, data.labels)
    threads = thread_count(args.jobs)
    side_by_side = min(threads, args.folds)  # folds share nothing, so they scale better than one fit does
    settings = {"n_jobs": threads // side_by_side, "progress": False}
    model.set_params(**{name: value for name, value in settings.items() if name in model.get_params()})
    shared: dict[str, Any] = {"random_state": args.seed, "progress": sys.stderr.isatty()}
    with data.naming_lines():
        result = cross_validate(model, data.inputs, data.labels, args.folds, n_jobs=side_by_side, **shared)
    tell(summary(data.reader))
    figures = held_out_figures(data, result)
    wanted = args.suspects if args.suspects is not None else 100 if args.json else 20
    suspects = [_suspect(data, suspect) for suspect in result.suspects(wanted)]
    conflicts = [_conflict(data, rows) for rows in result.conflicts]
    if args.json:
        show_json(figures | {"folds": result.fold_accuracies, "suspects": suspects, "conflicts": conflicts})
        return
    folds = result.fold_accuracies
    blocks = [
        f"{headline(figures)} ({len(folds)} folds, spread {statistics.pstdev(folds):.4f})",
        *details(figures),
    ]
    if suspects:
        header = [data.source.unit, "label", "predicted", "doubt", "text"]
        rows = [[s["line"], s["label"], s["predicted"], s["doubt"], shortened(s["text"])] for s in suspects]
        blocks.append("Most likely to be mislabelled:\n" + table([header, *rows], "><<><"))
    if conflicts:
        shown = conflicts[:_SHOWN_CONFLICTS]
        rows = [[_copies(conflict, data), shortened(conflict["text"], 60)] for conflict in shown]
        more = " (--json lists all)" if len(conflicts) > len(shown) else ""
        blocks.append(
            f"Texts whose copies have different labels: {len(conflicts):,}{more}\n" + table(rows, "<<")
        )
    show(*blocks)


def _suspect(data: LabelledData, suspect: Suspect) -> dict[str, Any]:
    return {
        "line": data.location(suspect.row, suspect.token),
        "label": suspect.label,
        "predicted": suspect.predicted,
        "doubt": suspect.doubt,
        "text": data.text(suspect.row, suspect.token),
    }


def _conflict(data: LabelledData, rows: list[int]) -> dict[str, Any]:
    lines, labels = [data.location(row) for row in rows], [data.labels[row] for row in rows]
    return {"lines": lines, "labels": labels, "text": data.text(rows[0])}


def _copies(conflict: dict[str, Any], data: LabelledData) -> str:
    """The first location of each different label."""
    first: dict[str, Any] = {}
    for location, label in zip(conflict["lines"], conflict["labels"], strict=True):
        first.setdefault(" ".join(map(str, label)) if isinstance(label, list) else str(label), location)
    return ", ".join(
        f"{data.source.named(location)}: {shortened(label, 40)}" for label, location in first.items()
    )
