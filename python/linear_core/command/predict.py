"""`linear-core predict`: stream rows through a model, a block at a time."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from typing import Any, TypeVar

from linear_core.command.data import class_named, classes_of, kind_of, load_model, open_data, unlabelled_rows
from linear_core.command.fields import FieldSpeller
from linear_core.command.output import check_rows_output, open_output
from linear_core.command.writers import Fields, JsonWriter, LineWriter, TableWriter, Writer, to_json
from linear_core.escaping import printable
from linear_core.evaluation.answers import Answers, answer
from linear_core.readers.batch import Batch, Reader
from linear_core.readers.conll import UPOS_TAGS, ConllReader, Sentences
from linear_core.readers.delimited import DelimitedReader
from linear_core.readers.formats import format_by_name
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import Source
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
    source, options = open_data(args, args.data, model=model, labelled=False)
    if options.format in ("conll", "conllu"):
        pieces = _tagged_sentences(args, model, source, options)
    else:
        pieces = _answered_rows(args, model, kept, source, options)
    with open_output(args.output) as write:
        for piece in pieces:
            write(piece)


def _in_parallel(
    args: Namespace, work: Callable[[_Item], _Result], items: Iterable[_Item]
) -> Iterator[_Result]:
    """Threads read ahead, which would keep someone who types waiting for the answer."""
    return map_in_order(work, items, 1 if args.data == "-" and sys.stdin.isatty() else args.jobs)


def _answered_rows(
    args: Namespace, model: Any, kept: list[Any], source: Source, options: ReadOptions
) -> Iterator[str]:
    reader, blocks = unlabelled_rows(model, source, options)
    writer = _writer(args, options, reader)
    if isinstance(writer, TableWriter) and source.has_byte_order_mark:
        yield "\ufeff"  # by which a spreadsheet knows UTF-8
    if kind_of(model) == "sentences":
        work = partial(_with_spans, model)
    else:
        separator = options.label_separator or "|"
        speller = FieldSpeller(
            classes_of(model), as_json=writer.takes_json, top=args.top, separator=separator
        )
        work = partial(_with_labels, args, model, kept, speller)
    is_empty = True
    for batch, fields in _in_parallel(args, work, blocks):
        is_empty = False
        yield writer.format(batch, fields)
    if is_empty and reader and reader.columns:
        yield writer.format(Batch([], [], [], []), work((Batch([], [], [], []), []))[1])


def _with_labels(
    args: Namespace, model: Any, kept: list[Any], speller: FieldSpeller, block: tuple[Batch, Any]
) -> tuple[Batch, Fields]:
    batch, inputs = block
    if args.threshold is not None and not hasattr(model, "predict_proba"):
        raise ValueError("--threshold needs probabilities; train the model again with --calibrate")
    answers = answer(model, inputs, None if kept else args.threshold)
    if kept:
        keep = _to_keep(answers, kept, args.threshold)
        batch = batch.where(keep)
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


def _with_spans(tagger: Any, block: tuple[Batch, Any]) -> tuple[Batch, Fields]:
    """Character spans, or a span for each token where tags mark none."""
    batch, texts = block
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


def _tagged_sentences(args: Namespace, tagger: Any, source: Source, options: ReadOptions) -> Iterator[str]:
    reader = ConllReader(source, options, tagger.n_columns_)
    asked = "jsonl" if args.json else format_by_name(args.output)
    if asked not in (None, "jsonl", "conll", options.format) and not (asked == "tsv" and reader.at_tabs):
        raise ValueError(
            f"{args.output}: these tags are not written as {asked}; name it .{options.format} or .jsonl"
        )
    as_json = asked == "jsonl"
    has_column = args.tag_column or (options.trained and options.trained.format == "conllu")
    if options.format == "conllu" and not (as_json or has_column or UPOS_TAGS.issuperset(tagger.classes_)):
        raise ValueError("this model's tags are not UPOS; say where they go, such as --tag-column xpos")
    spelled = {tag: printable(str(tag)) for tag in tagger.classes_}

    def tagged(batch: Sentences) -> str:
        found = tagger.predict(batch.tokens)
        if not as_json:
            return reader.with_tags(batch, map(spelled.__getitem__, chain.from_iterable(found)))
        return "".join(
            to_json({"line": lines[0], "tokens": tokens, "tags": tags}) + "\n"
            for lines, tokens, tags in zip(batch.lines, batch.tokens, found, strict=True)
        )

    return _in_parallel(args, tagged, reader.batches())


def _writer(args: Namespace, options: ReadOptions, reader: Reader | None) -> Writer:
    """The output has the format that its name or --json asks for, and else the input's."""
    asked = "jsonl" if args.json else format_by_name(args.output)
    columns = reader.columns if reader else None
    if asked not in (None, "csv", "tsv", "jsonl") and not (asked == options.format == "svmlight"):
        raise ValueError(f"{args.output}: predict does not write {asked}; name it .csv, .tsv or .jsonl")
    if asked == "jsonl" or (asked is None and options.format in ("jsonl", "spans")):
        return JsonWriter(columns)
    if asked not in ("csv", "tsv") and columns is None:
        return LineWriter(columns)
    delimiter, quoted, header = "\t" if asked == "tsv" else ",", True, True
    if isinstance(reader, DelimitedReader):
        header = reader.layout.header is not None
        if asked is None or (asked == "tsv") == (reader.delimiter == "\t"):
            delimiter, quoted = reader.delimiter, reader.dialect.quoted
    return TableWriter(columns, delimiter, quoted=quoted, header=header, escape=not args.no_escape)
