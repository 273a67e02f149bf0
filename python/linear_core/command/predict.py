"""`linear-core predict`: stream rows through a model, a block at a time."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from typing import Any, TypeVar

from linear_core.command.fields import FieldSpeller
from linear_core.command.inputs import class_named, classes_of, kind_of, load_model, open_file
from linear_core.command.output import check_rows_output, open_output
from linear_core.command.terminal import to_json
from linear_core.command.writers import Fields, JsonWriter, LineWriter, TableWriter, Writer
from linear_core.escaping import printable
from linear_core.evaluation.answers import Answers, answer
from linear_core.readers.conll import UPOS_TAGS, ConllReader, Sentences
from linear_core.readers.containers.delimited import Delimited
from linear_core.readers.examples import ExampleReader, Examples
from linear_core.readers.formats import format_by_name
from linear_core.readers.svmlight import SvmlightReader
from linear_core.readers.tokens import TokenRows
from linear_core.runtime.threads import map_in_order

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def run(args: Namespace) -> None:
    check_rows_output(args.output, args.data, args.model_file)
    if " " in args.data and not os.path.splitext(args.data)[1][1:] and not os.path.exists(args.data):
        raise ValueError(f"{args.data}: no such file; give a text on standard input, or to 'explain'")
    model = load_model(args).set_params(n_jobs=1)
    kind = kind_of(model)
    if kind == "sentences" and (args.top or args.keep or args.threshold is not None):
        raise ValueError("--top, --keep and --threshold are for classifiers; leave them out for a tagger")
    if args.rows_only and not args.keep:
        raise ValueError("--rows-only would only copy the input; add --keep LABEL")
    kept = [class_named(name, classes_of(model), "--keep") for name in args.keep or ()]
    reader = open_file(args, args.data, model=model, labelled=False)
    if isinstance(reader, ConllReader):
        pieces = _tagged_sentences(args, model, reader)
    else:
        pieces = _answered_rows(args, model, kept, reader)
    with open_output(args.output) as write:
        for piece in pieces:
            write(piece)


def _in_parallel(
    args: Namespace, work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """Threads read ahead, which would keep someone who types waiting for the answer."""
    return map_in_order(work, items, 1 if args.data == "-" and sys.stdin.isatty() else args.jobs)


def _answered_rows(
    args: Namespace, model: Any, kept: list[Any], reader: ExampleReader | SvmlightReader
) -> Iterator[str]:
    writer = _writer(args, reader)
    if args.bom and not isinstance(writer, TableWriter):
        raise ValueError("--bom is for CSV and TSV; name the output .csv or .tsv")
    if isinstance(writer, TableWriter) and (
        reader.source.has_byte_order_mark if args.bom is None else args.bom
    ):
        yield "\ufeff"  # by which a spreadsheet knows UTF-8
    if reader.annotation == "tags":
        work = partial(_with_tags, model, isinstance(reader, TokenRows), writer.takes_json)
    elif kind_of(model) == "sentences":
        work = partial(_with_spans, model)
    else:
        separator = reader.options.label_separator or "|"
        speller = FieldSpeller(
            classes_of(model), as_json=writer.takes_json, top=args.top, separator=separator
        )
        work = partial(_with_labels, args, model, kept, speller)
    is_empty = True
    for batch, fields in _in_parallel(args, work, reader.batches()):
        is_empty = False
        yield writer.format(batch, fields)
    if is_empty and writer.columns:
        yield writer.format(*work(Examples([], [], [])))


def _with_labels(
    args: Namespace, model: Any, kept: list[Any], speller: FieldSpeller, batch: Examples
) -> tuple[Examples, Fields]:
    if args.threshold is not None and not hasattr(model, "predict_proba"):
        raise ValueError("--threshold needs probabilities; train the model again with --calibrate")
    answers = answer(model, batch.inputs, None if kept else args.threshold)
    if kept:
        keep = _to_keep(answers, kept, args.threshold)
        batch = replace(batch, inputs=()).where(keep)
        answers = replace(answers, labels=list(compress(answers.labels, keep)), values=answers.values[keep])
    return batch, {} if args.rows_only else speller.fields(answers)


def _to_keep(answers: Answers, kept: list[Any], threshold: float | None) -> list[bool]:
    if threshold is not None:
        columns = list(map(answers.classes.index, kept))
        keep: list[bool] = (answers.values[:, columns].max(axis=1) >= threshold).tolist()
        return keep
    if answers.multilabel:
        return [any(label in kept for label in labels) for labels in answers.labels]
    return [label in kept for label in answers.labels]


def _with_tags(tagger: Any, is_token_a_row: bool, as_json: bool, batch: Examples) -> tuple[Examples, Fields]:
    found = tagger.predict(batch.inputs)
    if not is_token_a_row:
        return batch, {"tags": list(map(to_json, found))}
    return batch, {"tag": list(map(to_json if as_json else printable, chain.from_iterable(found)))}


def _with_spans(tagger: Any, batch: Examples) -> tuple[Examples, Fields]:
    """Character spans, or a span for each token where tags mark none."""
    texts = batch.inputs
    found = tagger.predict_text_spans(texts) if tagger.scheme_ else map(tagger.tag_text, texts)
    rows = [
        [_span(span, text[span.start : span.end]) for span in spans]
        for text, spans in zip(texts, found, strict=True)
    ]
    return batch, {"spans": list(map(to_json, rows))}


def _span(span: Any, text: str) -> dict[str, Any]:
    return {
        "start": span.start,
        "end": span.end,
        "label": span.label,
        "probability": round(span.confidence, 4),
        "text": text,
    }


def _tagged_sentences(args: Namespace, tagger: Any, reader: ConllReader) -> Iterator[str]:
    options = reader.options
    asked = "jsonl" if args.json else format_by_name(args.output)
    if asked not in (
        None,
        "jsonl",
        "conll",
        options.format,
        format_by_name(args.data) if reader.writes_in_place else None,
    ) and not (asked == "tsv" and reader.at_tabs):
        raise ValueError(
            f"{args.output}: these tags are not written as {asked}; name it .{options.format} or .jsonl"
        )
    as_json = asked == "jsonl"
    has_column = args.tag_column or (options.trained and options.trained.format == "conllu")
    if options.format == "conllu" and not (as_json or has_column or UPOS_TAGS.issuperset(tagger.classes_)):
        raise ValueError("this model's tags are not UPOS; say where they go, such as --tag-column xpos")
    spelled = {tag: printable(str(tag)) for tag in tagger.classes_}

    def tagged(batch: Sentences) -> str:
        found = tagger.predict(batch.inputs)
        if not as_json:
            return reader.with_tags(batch, map(spelled.__getitem__, chain.from_iterable(found)))
        return "".join(
            to_json({"line": lines[0], "tokens": tokens, "tags": tags}) + "\n"
            for lines, tokens, tags in zip(batch.lines, batch.inputs, found, strict=True)
        )

    return _in_parallel(args, tagged, reader.batches())


def _writer(args: Namespace, reader: ExampleReader | SvmlightReader) -> Writer:
    """The output has the format that its name or --json asks for, and else the input's."""
    asked = "jsonl" if args.json else format_by_name(args.output)
    options, container = reader.options, reader.container if isinstance(reader, ExampleReader) else None
    columns = container.cell_names if container else None
    if asked not in (None, "csv", "tsv", "jsonl") and not (asked == options.format == "svmlight"):
        raise ValueError(f"{args.output}: predict does not write {asked}; name it .csv, .tsv or .jsonl")
    if asked == "jsonl" or (asked is None and options.format in ("jsonl", "spans")):
        return JsonWriter(columns)
    if asked not in ("csv", "tsv") and columns is None:
        return LineWriter(columns)
    delimiter, quoted, header = "\t" if asked == "tsv" else ",", True, True
    if isinstance(container, Delimited):
        header = container.layout.header is not None
        if asked is None or (asked == "tsv") == (container.delimiter == "\t"):
            delimiter, quoted = container.delimiter, container.dialect.quoted
    return TableWriter(columns, delimiter, quoted=quoted, header=header, escape=not args.no_escape)
