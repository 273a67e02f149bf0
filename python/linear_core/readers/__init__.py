"""Read texts, tagged sentences and sparse matrices from files. docs/files.md describes the formats."""

import os
from typing import TYPE_CHECKING, Any

from linear_core.readers.conll import ConllReader
from linear_core.readers.formats import with_format
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import DataWarning, Source
from linear_core.readers.svmlight import read_matrix
from linear_core.readers.texts import TextFile

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

__all__ = ["DataWarning", "TextFile", "open_texts", "read_conll", "read_svmlight", "read_texts"]


def open_texts(path: str | os.PathLike[str], **options: Any) -> TextFile:
    """A file to loop over in (texts, labels) batches, in constant memory and as often as needed.

    It takes the options of `read_texts`.
    """
    given = ReadOptions(**options)
    source = Source(path, given.encoding)
    return TextFile(source, with_format(source, given))


def read_texts(path: str | os.PathLike[str], **options: Any) -> tuple[list[str], list[Any]]:
    """The texts and labels of a table, JSON Lines or fastText file, or of a folder of class folders.

    The options are `format`, `encoding`, `text_column` (several are joined), `label_column`,
    `label_separator`, `skip_unlabelled`, `delimiter`, `quoted`, `header` and `sheet`. A column is a name,
    or a number from 1. With `labelled=False` no labels are looked for, and their list is empty. In a file
    with character spans, a text's label is its list of (start, end, label).
    """
    return open_texts(path, **options).read()[1:]


def read_conll(path: str | os.PathLike[str], **options: Any) -> tuple[list[list[Any]], list[list[str]]]:
    """The sentences and tags of a file of CoNLL columns or CoNLL-U.

    The tag is the last column, and a token is a string or the tuple of the columns before the tag. In
    CoNLL-U they are UPOS and FORM. `tag_column` and `token_columns` choose others, by number from 1 or by
    CoNLL-U name. The other options are `format`, `encoding`, `header` and `labelled`.
    """
    given = ReadOptions(**options)
    source = Source(path, given.encoding)
    reader = ConllReader(source, with_format(source, given, tagged=True))
    _, sentences, tags = reader.read()
    return sentences, tags if given.labelled else []


def read_svmlight(
    path: str | os.PathLike[str], *, n_features: int | None = None
) -> tuple["csr_matrix", list[Any]]:
    """The float32 matrix and the labels of an SVMlight file. Index i is column i.

    `n_features` gives a test file the width of its training file.
    """
    options = ReadOptions()
    return read_matrix(Source(path, options.encoding), options, n_features)[1:]
