"""`linear-core train`: fit on all the data, save, and say how well that does on unseen rows."""

import time
import warnings
from argparse import Namespace
from typing import Any

from linear_core.command.data import Dataset, classes_of, read_dataset
from linear_core.command.figures import Figures, headline, held_out_figures, measure
from linear_core.command.output import check_output
from linear_core.command.recipes import expected_kind, make_model
from linear_core.command.terminal import show, show_json, tell
from linear_core.cross_validation import cross_validate
from linear_core.errors import warn

_FOLDS = 5
_ENOUGH_HELD_OUT = 1000  # rows or tokens, which put an accuracy within about two points


def run(args: Namespace) -> None:
    if args.output == "-":
        raise ValueError("a model cannot go to standard output; give -o a file name")
    check_output(args.output, args.data, args.test, args.templates)
    data = read_dataset(args, args.data, expected_kind(args))
    model = make_model(args, data.kind, data.labels)
    started = time.perf_counter()
    model.fit(data.inputs, data.labels)
    seconds = time.perf_counter() - started
    model.save(args.output)
    rows, classes = len(data.labels), classes_of(model)
    unit = "sentences" if data.kind == "sentences" else "rows"
    tell(f"trained on {rows:,} {unit} with {len(classes):,} labels in {seconds:.1f} s; saved {args.output}")

    figures = None
    if args.test:
        figures = measure(model, read_dataset(args, args.test, model=model))
    elif not args.no_score:
        figures = _held_out(model, data, args)
    if args.json:
        show_json(
            {"model": args.output, "rows": rows, "classes": classes, "seconds": seconds, "held_out": figures}
        )
    elif figures:
        show(f"held-out {headline(figures)}")


def _held_out(model: Any, data: Dataset, args: Namespace) -> Figures | None:
    """From one fold of large data, and from as many as small data needs."""
    items = sum(map(len, data.labels)) if data.kind == "sentences" else len(data.labels)
    fits = -(-_ENOUGH_HELD_OUT * _FOLDS // items)
    try:
        with warnings.catch_warnings(action="ignore"):  # the fit on all rows has given them
            result = cross_validate(
                model, data.inputs, data.labels, _FOLDS, max_fits=fits, random_state=args.seed
            )
    except ValueError as error:
        warn(f"there is no held-out score: {error}")
        return None
    return held_out_figures(data, result)
