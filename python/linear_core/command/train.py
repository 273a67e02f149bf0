"""`linear-core train`: fit on all the data, save, and say how well that does on unseen rows."""

import os
import time
import warnings
from argparse import Namespace
from collections.abc import Iterator
from itertools import chain
from typing import Any

from linear_core.command.data import Dataset, classes_of, open_data, read_dataset
from linear_core.command.figures import Figures, headline, held_out_figures, measure
from linear_core.command.memo import remember
from linear_core.command.output import check_model_output
from linear_core.command.recipes import expected_kind, make_model
from linear_core.command.terminal import show, show_json, tell
from linear_core.errors import warn
from linear_core.evaluation.answers import is_tagger
from linear_core.evaluation.cross_validation import cross_validate
from linear_core.readers.options import TAGGED_FORMATS
from linear_core.readers.texts import TextFile

_FOLDS = 5
_ENOUGH_HELD_OUT = 1000  # rows or tokens, which put an accuracy within about two points


def run(args: Namespace) -> None:
    check_model_output(args.output, args.data, args.test, args.templates)
    if args.passes and not args.stream:
        raise ValueError("--passes goes with --stream; otherwise see --max-epochs")
    if args.test and args.test != "-":
        os.stat(args.test)  # a slip in the name should not wait for the training
    data = None if args.stream else read_dataset(args, args.data, expected_kind(args))
    started = time.perf_counter()
    if data:
        model, rows = make_model(args, data.kind, data.labels), len(data.labels)
        with data.naming_lines():
            remember(model.fit(data.inputs, data.labels), data.columns, args)
    else:
        model, rows = _fit_stream(args)
    seconds = time.perf_counter() - started
    model.save(args.output)
    classes = classes_of(model)
    unit = "sentences" if is_tagger(model) else "rows"
    tell(f"trained on {rows:,} {unit} with {len(classes):,} labels in {seconds:.1f} s; saved {args.output}")

    figures = None
    if args.test:
        figures = measure(model, read_dataset(args, args.test, model=model))
    elif data and not args.no_score:
        figures = _held_out(model, data, args)
    elif not args.no_score:
        tell("with --stream, give --test FILE for a held-out score")
    if args.json:
        show_json(
            {"model": args.output, "rows": rows, "classes": classes, "seconds": seconds, "held_out": figures}
        )
    elif figures:
        show(f"held-out {headline(figures)}")


def _fit_stream(args: Namespace) -> tuple[Any, int]:
    """The classifier, and how many rows it saw."""
    source, options = open_data(args, args.data, expected_kind(args), labelled=True)
    if options.format in ("svmlight", *TAGGED_FORMATS):
        raise source.error(None, f"--stream is for labelled texts; leave it out for {options.format} data")
    file = TextFile(source, options)
    batches = iter(file)
    if (first := next(batches, None)) is None:
        raise source.error(None, "no rows; check that this is the right file")
    sizes = []

    def counted() -> Iterator[tuple[list[str], list[Any]]]:
        for texts, labels in chain([first], batches):
            sizes.append(len(texts))
            yield texts, labels

    model = make_model(args, "texts", first[1]).fit_stream(counted(), passes=args.passes)
    remember(model, file.reader.used, args)
    return model, sum(sizes)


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
