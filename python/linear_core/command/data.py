"""The files that a command reads: a model, and data of whichever kind suits it."""

import dataclasses
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

from linear_core.command.memo import recalled
from linear_core.errors import warn
from linear_core.estimator.loading import load
from linear_core.evaluation.answers import is_tagger, matrix_model
from linear_core.readers.batch import Batch, Reader
from linear_core.readers.conll import ConllReader, column_names
from linear_core.readers.formats import with_format
from linear_core.readers.options import TAGGED_FORMATS, ReadOptions, UsedColumns
from linear_core.readers.source import Place, Source
from linear_core.readers.svmlight import matrix_blocks, read_matrix
from linear_core.readers.texts import TextFile
from linear_core.validation.places import Namer, with_place_renamed

Kind = Literal["texts", "matrix", "sentences"]
_WANTED = {"texts": "texts", "matrix": "svmlight rows", "sentences": "CoNLL, CoNLL-U or character spans"}


@dataclass(frozen=True)
class Dataset:
    """`token_places` has the line of each token of a CoNLL file."""

    kind: Kind
    source: Source
    places: Sequence[Place]
    inputs: Any
    labels: list[Any]
    token_places: list[list[int]] | None = None
    columns: UsedColumns | None = None

    def place(self, row: int, token: int | None = None) -> Place:
        return self.places[row] if token is None or not self.token_places else self.token_places[row][token]

    def naming_lines(self) -> AbstractContextManager[None]:
        if self.kind != "sentences":
            return nullcontext()
        return naming_lines(lambda row, token: self.source.where(self.place(row, token)))

    def text(self, row: int, token: int | None = None) -> str:
        """The row as people read it. A `token` is bracketed among its neighbours."""
        if self.kind != "sentences":
            return str(self.inputs[row]) if self.kind == "texts" else ""
        words = [item if isinstance(item, str) else item[0] for item in self.inputs[row]]
        if token is not None:
            words = [*words[max(token - 5, 0) : token], f"[{words[token]}]", *words[token + 1 : token + 6]]
        return " ".join(words)


@contextmanager
def naming_lines(where: Namer) -> Iterator[None]:
    """Make errors and warnings name the file's line, and not a sentence's number."""
    show = warnings.showwarning
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *rest: show(with_place_renamed(message, where), *rest)
            yield
    except ValueError as error:
        raise ValueError(with_place_renamed(error, where)) from None


def load_model(args: Namespace) -> Any:
    model = load(args.model_file)
    if not hasattr(model, "predict"):
        raise ValueError(f"{args.model_file} holds a {type(model).__name__}; give a classifier or a tagger")
    return model


def kind_of(model: Any) -> Kind:
    if is_tagger(model):
        return "sentences"
    return "matrix" if matrix_model(model) is model else "texts"


def open_data(
    args: Namespace, path: str, kind: Kind | None = None, model: Any = None, *, labelled: bool
) -> tuple[Source, ReadOptions]:
    """The file and how to read it: as the `model` was trained, or for any model of that `kind`."""
    names = [field.name for field in dataclasses.fields(ReadOptions)]
    options = ReadOptions(labelled=labelled, **{name: getattr(args, name) for name in names if name in args})
    trained = None
    if model is not None:
        kind, (trained, separator) = kind_of(model), recalled(model)
        options = dataclasses.replace(options, label_separator=options.label_separator or separator)
    if trained and not trained.is_conll:
        options = dataclasses.replace(options, trained=trained)
    if kind == "matrix" and options.format is None:
        options = dataclasses.replace(options, format="svmlight")
    source = Source(path, options.encoding, prompt=not labelled)
    is_second_file = args.command == "train" and path != args.data
    tagged = None if kind is None else kind == "sentences"
    options = with_format(source, options, tagged=tagged, shares_options=is_second_file)
    if options.format in ("conll", "conllu"):
        options = dataclasses.replace(options, trained=trained if trained and trained.is_conll else None)
    found = _kind_in(options)
    # A tagger also tags raw texts, and a classifier ignores the spans beside a text.
    is_usable = not labelled and (found == "texts" or options.format == "spans") and kind != "matrix"
    if kind not in (None, found) and not is_usable:
        raise source.error(
            None, f"this is {options.format} data, and the model needs {_WANTED[kind or found]}; see --format"
        )
    return source, options


def read_dataset(args: Namespace, path: str, kind: Kind | None = None, model: Any = None) -> Dataset:
    """All of a labelled file. With a `model`, columns and labels are made to match it."""
    source, options = open_data(args, path, kind, model, labelled=True)
    found = _kind_in(options)
    if options.format in ("conll", "conllu"):
        reader = ConllReader(source, options, getattr(model, "n_columns_", None))
        lines, tokens, tags = reader.read()
        if not tokens:
            raise source.error(None, "no sentences; check that this is the right file")
        data = Dataset(found, source, [row[0] for row in lines], tokens, tags, lines, reader.used)
    elif found == "matrix":
        data = Dataset(found, source, *read_matrix(source, options, model and model.n_features_in_))
    else:
        file = TextFile(source, options)
        each_place, texts, labels = file.read()
        places = list(each_place)
        if found == "sentences":
            require_raw_text(model)
            texts, labels = _tagged(source, places, texts, labels)
        data = Dataset(found, source, places, texts, labels, columns=file.reader.used)
    if model is not None:
        return dataclasses.replace(data, labels=_as_the_models(data, model))
    if found != "sentences" and not isinstance(data.labels[0], list):
        rows, distinct = len(data.labels), len(set(data.labels))
        if distinct > max(0.9 * rows, 20):
            warn(
                f"{source.name}: {rows:,} rows have {distinct:,} different labels; "
                "if those are ids or measurements, choose classes with --label-column"
            )
    return data


def unlabelled_rows(
    model: Any, source: Source, options: ReadOptions
) -> tuple[Reader | None, Iterator[tuple[Batch, Any]]]:
    """The reader, unless the file is a matrix, and each block's rows with their input for the model."""
    if options.format == "svmlight":
        blocks = matrix_blocks(source, options, model.n_features_in_)
        return None, ((Batch(numbers, lines, [], lines), matrix) for numbers, matrix, _, lines in blocks)
    require_raw_text(model)
    file = TextFile(source, options)
    return file.reader, ((batch, batch.texts) for batch in file.batches())


def require_raw_text(model: Any) -> None:
    if (columns := getattr(model, "n_columns_", None) or 1) > 1:
        raise ValueError(
            f"this tagger reads {columns} columns a token, so give it a CoNLL file (--format conll); "
            "for raw text, train one with --token-columns 1"
        )
    trained = recalled(model)[0] if model else None
    if trained and trained.is_conll and not trained.reads_words:
        raise ValueError(
            f"this tagger reads the column {column_names(trained)[0][0]}, not words, so give it a CoNLL "
            "file; for raw text, train one with the words' column as --token-columns"
        )


def classes_of(model: Any) -> list[Any]:
    return list(model.classes_) if is_tagger(model) else model.classes_.tolist()


def class_named(name: str, classes: Sequence[Any], option: str) -> Any:
    """The class that the user typed."""
    by_name = {str(label): label for label in classes}
    if name not in by_name:
        listed = ", ".join(list(by_name)[:30]) + (", ..." if len(by_name) > 30 else "")
        raise ValueError(f"{option}: there is no label {name!r}; choose from {listed}")
    return by_name[name]


def _kind_in(options: ReadOptions) -> Kind:
    if options.format in TAGGED_FORMATS:
        return "sentences"
    return "matrix" if options.format == "svmlight" else "texts"


def _tagged(
    source: Source, places: Sequence[Place], texts: list[str], spans: list[Any]
) -> tuple[list[Any], list[Any]]:
    """Character spans as tokens and BIO tags. Messages name the file's line, not the text's number."""
    from linear_core.taggers.raw_text import span_tags, tokenized

    tokens = tokenized(texts)
    with naming_lines(lambda row, _: source.where(places[row])):
        return tokens.sentences, span_tags(tokens, spans)


def _as_the_models(data: Dataset, model: Any) -> list[Any]:
    """A CSV file's "1" is the 1 of a model that was trained on JSON, and the other way round."""
    known = {str(label): label for label in classes_of(model)}
    has_lists = isinstance(data.labels[0], list)
    rows = data.labels if has_lists else [[label] for label in data.labels]
    spellings = set(chain.from_iterable(rows))
    names = set(map(str, spellings))
    is_multilabel = data.kind != "sentences" and matrix_model(model).multilabel_
    if data.kind != "sentences" and not is_multilabel and any(len(row) != 1 for row in rows):
        raise data.source.error(None, "rows have several labels, and the model gives one; train it again")
    unknown = sorted(names - known.keys())
    if unknown:
        problem = (
            f"the model has never seen {len(unknown)} of these {len(names)} labels, such as {unknown[0]!r}"
        )
        if len(unknown) == len(names):
            raise data.source.error(None, f"{problem}; check --label-column or --tag-column")
        hint = "; if a cell holds several, give --label-separator" if is_multilabel and not has_lists else ""
        warn(f"{data.source.name}: {problem}. They count as mistakes{hint}")
    renamed = {label: known.get(str(label), str(label)) for label in spellings}.__getitem__
    rows = [list(map(renamed, row)) for row in rows]
    return rows if is_multilabel or data.kind == "sentences" else [row[0] for row in rows]
