"""`linear-core compress`: a smaller copy of a model, and what that costs in accuracy."""

import copy
import os
from argparse import Namespace
from typing import Any

from linear_core.command.data import load_model, read_dataset
from linear_core.command.figures import headline, measure
from linear_core.command.output import check_model_output
from linear_core.command.terminal import show, show_json, table


def run(args: Namespace) -> None:
    check_model_output(args.output, args.model_file, args.test)
    model = load_model(args)
    data = read_dataset(args, args.test, model=model) if args.test else None
    small = _smaller(model, args)
    small.save(args.output)
    before, after = (
        {"model": path, "bytes": os.path.getsize(path)} | (measure(version, data) if data else {})
        for path, version in ((args.model_file, model), (args.output, small))
    )
    if args.json:
        show_json({"before": before, "after": after})
    else:
        show(
            table(
                [[x["model"], f"{x['bytes']:,} bytes", headline(x) if data else ""] for x in (before, after)],
                "<><",
            )
        )


def _smaller(model: Any, args: Namespace) -> Any:
    if hasattr(model, "compress"):
        return model.compress(args.size)
    if hasattr(model, "prune") and args.size is None:
        return copy.deepcopy(model).prune()
    raise ValueError(f"a {type(model).__name__} cannot be made smaller; give a text classifier or a tagger")
