"""Opening what a command reads: a model, and a file in the way that suits the model."""

import dataclasses
from argparse import Namespace
from collections.abc import Sequence
from typing import Any, Literal

from linear_core.command.memo import recalled
from linear_core.estimator.loading import load
from linear_core.evaluation.answers import is_tagger, matrix_model
from linear_core.readers.conll import ConllReader, column_names
from linear_core.readers.examples import ExampleReader
from linear_core.readers.formats import with_format
from linear_core.readers.opening import open_examples
from linear_core.readers.options import CONLL_FORMATS, Annotation, ReadOptions
from linear_core.readers.source import Source
from linear_core.readers.svmlight import SvmlightReader

Kind = Literal["texts", "matrix", "sentences"]
FileReader = ExampleReader | ConllReader | SvmlightReader

_ANNOTATIONS: dict[Kind | None, tuple[Annotation, ...]] = {
    None: ("spans", "tags", "labels"),
    "texts": ("labels",),
    "matrix": ("labels",),
    "sentences": ("spans", "tags"),
}
_NEEDS = {
    "texts": "texts with labels",
    "matrix": "svmlight rows",
    "sentences": "CoNLL, tokens with tags, or character spans",
}


def load_model(args: Namespace) -> Any:
    model = load(args.model_file)
    if not hasattr(model, "predict"):
        raise ValueError(f"{args.model_file} holds a {type(model).__name__}; give a classifier or a tagger")
    return model


def kind_of(model: Any) -> Kind:
    if is_tagger(model):
        return "sentences"
    return "matrix" if matrix_model(model) is model else "texts"


def kind_in(reader: FileReader) -> Kind:
    if isinstance(reader, SvmlightReader):
        return "matrix"
    return "texts" if reader.annotation == "labels" else "sentences"


def open_file(
    args: Namespace, path: str, kind: Kind | None = None, model: Any = None, *, labelled: bool
) -> FileReader:
    """The file's reader: as the `model` was trained, or for any model of that `kind`."""
    kind = kind if model is None else kind_of(model)
    trained, remembered = (None, {}) if model is None else recalled(model)
    names = [field.name for field in dataclasses.fields(ReadOptions)]
    given = remembered | {name: value for name in names if (value := getattr(args, name, None)) is not None}
    if kind == "matrix":
        given.setdefault("format", "svmlight")
    if kind == "texts" and model is not None and matrix_model(model).multilabel_:
        given["multilabel"] = True
    options = ReadOptions(labelled=labelled, annotations=_ANNOTATIONS[kind], unwraps_lists=True, **given)
    if trained and not trained.is_conll:
        order: tuple[Annotation, ...] = (
            ("tags", "spans") if trained.format == "tokens" else options.annotations
        )
        options = dataclasses.replace(options, trained=trained, annotations=order)
    source = Source(path, options.encoding, prompt=not labelled)
    options = with_format(source, options, shares_options=args.command == "train" and path != args.data)

    reader: FileReader
    if options.format in CONLL_FORMATS:
        options = dataclasses.replace(options, trained=trained if trained and trained.is_conll else None)
        keeps_all = getattr(args, "templates", None) is not None  # which name the columns by position
        reader = ConllReader(source, options, getattr(model, "n_columns_", None), keeps_all=keeps_all)
    elif options.format == "svmlight":
        has_matrix_model = kind == "matrix" and model is not None
        # Weights that were fitted on a file that counts from 1 have nothing in column 0.
        may_be_shifted = has_matrix_model and not model.notes and bool(model.coef_[:, 0].any())
        reader = SvmlightReader(
            source, options, model.n_features_in_ if has_matrix_model else None, may_be_shifted
        )
    else:
        reader = open_examples(source, options)
    found = kind_in(reader)
    if kind not in (None, found) and (labelled or (kind, found) != ("sentences", "texts")):
        holds = f"{options.format} data with {reader.annotation}" if labelled else f"{options.format} data"
        raise source.error(
            None, f"this is {holds}, and the model needs {_NEEDS[kind or found]}; see --format"
        )
    if isinstance(reader, ExampleReader) and reader.annotation != "tags":
        require_raw_text(model)
    return reader


def require_raw_text(model: Any) -> None:
    if (columns := getattr(model, "n_columns_", None) or 1) > 1:
        raise ValueError(
            f"this tagger reads {columns} columns a token, so give it a CoNLL file (--format conll); "
            "for raw text, train one with the words' column as --token-columns"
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
