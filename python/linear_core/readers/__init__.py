"""Read texts, tagged sentences and sparse matrices from files. docs/files.md describes the formats."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from linear_core.readers.checks import doubt_classes
from linear_core.readers.conll import ConllReader
from linear_core.readers.examples import ExampleReader
from linear_core.readers.formats import with_format
from linear_core.readers.opening import open_examples
from linear_core.readers.options import CONLL_FORMATS, Annotation, ReadOptions, option
from linear_core.readers.source import DataWarning, Source
from linear_core.readers.svmlight import SvmlightReader
from linear_core.readers.texts import TextFile

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

__all__ = ["DataWarning", "TextFile", "open_texts", "read_conll", "read_spans", "read_svmlight", "read_texts"]

_Path = str | os.PathLike[str]


def open_texts(path: _Path, **options: Any) -> TextFile:
    """A file to loop over in (texts, labels) batches, in constant memory and as often as needed.

    It takes the options of `read_texts`.
    """
    labelled = options.get("labelled", True)
    reader = _open(path, options, ("spans", "tags", "labels") if labelled else ("labels",))
    if not isinstance(reader, TextFile):
        raise _other_data(reader, "texts with labels", "read_conll")
    return reader


def read_texts(path: _Path, **options: Any) -> tuple[list[str], list[Any]]:
    """The texts and labels of a table, JSON or fastText file, or of a folder of class folders.

    The usual options are `format`, `encoding`, `text_column` (several are joined), `label_column`,
    `label_separator` and `skip_unlabelled`; docs/files.md lists all. A column is a name, a dotted path, or a
    number from 1. With `labelled=False` no labels are looked for, and their list is empty. In a file with
    character spans, a text's label is its list of (start, end, label).
    """
    return _read(open_texts(path, **options))


def read_spans(path: _Path, **options: Any) -> tuple[list[str], list[list[tuple[int, int, str]]]]:
    """The texts of a file or brat folder, and each one's (start, end, label) spans, for `fit_texts`.

    `text[start:end]` is the span, however the file counts. The options are those of `read_texts`.
    """
    reader = _open(path, options, ("spans",))
    if reader.annotation != "spans" and (reader.options.labelled or reader.annotation == "tags"):
        raise _other_data(reader, "spans", "read_texts or read_conll")
    return _read(reader)


def read_conll(path: _Path, **options: Any) -> tuple[list[list[Any]], list[list[str]]]:
    """The sentences and tags of CoNLL columns, CoNLL-U, records with lists of both, or a table of tokens.

    In CoNLL the tag is the last column, and a token is a string or the tuple of the columns before the tag.
    In CoNLL-U they are UPOS and FORM. `tag_column` and `token_columns` choose others, by name or by number
    from 1. docs/files.md lists the other options.
    """
    reader = _open(path, options, ("tags",))
    if reader.annotation != "tags" and (
        reader.layout.names or reader.options.format in ("lines", "fasttext")
    ):
        raise _other_data(reader, "tokens", "read_texts or read_spans")
    return _read(reader)


def read_svmlight(
    path: _Path, *, n_features: int | None = None, one_based: bool = False
) -> tuple["csr_matrix", list[Any]]:
    """The float32 matrix and the labels of an SVMlight file. Index i is column i, or if `one_based` i - 1.

    `n_features` gives a test file the width of its training file.
    """
    options = ReadOptions(one_based=one_based)
    examples = SvmlightReader(Source(path, options.encoding), options, n_features).read()
    return examples.inputs, examples.labels


def _open(path: _Path, given: dict[str, Any], annotations: tuple[Annotation, ...]) -> Any:
    options = replace(ReadOptions(**given), annotations=annotations)
    source = Source(path, options.encoding)
    options = with_format(source, options)
    if options.format == "svmlight":
        raise source.error(
            None, f"this is svmlight data; name another format with {option('format')}, or use read_svmlight"
        )
    return (ConllReader if options.format in CONLL_FORMATS else open_examples)(source, options)


def _other_data(reader: ExampleReader | ConllReader, wanted: str, functions: str) -> ValueError:
    return reader.source.error(
        None,
        f"found no {wanted} in this {reader.options.format} data; name its columns or its format, or read "
        f"it with {functions}",
    )


def _read(reader: ExampleReader | ConllReader) -> tuple[list[Any], list[Any]]:
    examples = reader.read()
    if examples.labels and (
        doubt := reader.doubt(examples) or doubt_classes(examples.inputs, examples.labels)
    ):
        reader.source.warn(None, doubt)
    return examples.inputs, examples.labels
