"""The sparse matrices of SVMlight and LIBSVM: `label index:value ...` on each line."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from linear_core._core import parsing
from linear_core.readers.labels import as_label_lists
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import Source, with_line_feeds

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def _parse(text: str, first: int) -> tuple[list[int], list[str], tuple[Any, Any, list[int]]]:
    """Line numbers, labels as text, and the three arrays of a CSR matrix."""
    indices, values = (np.empty(len(text) // 4 + 1, np.int32), np.empty(len(text) // 4 + 1, np.float32))
    numbers, labels, offsets = parsing.svmlight_rows(text, first, indices, values)
    return numbers, labels, (values[: offsets[-1]].copy(), indices[: offsets[-1]].copy(), offsets)


def looks_like_svmlight(lines: Sequence[str]) -> bool:
    with suppress(parsing.LineError):
        return len(_parse("\n".join(lines[:20]) + "\n", 1)[2][0]) > 0
    return False


@functools.lru_cache(1024)
def _single_label(text: str) -> Any:
    with suppress(ValueError):
        number = float(text)
        return int(number) if number.is_integer() else number
    return text


def _label(text: str) -> Any:
    if text and "," not in text:
        return _single_label(text)
    return [_single_label(part) for part in text.split(",") if part]


def _set_width(matrix: Any, width: int) -> None:
    matrix.resize(matrix.shape[0], width)


def matrix_blocks(
    source: Source, options: ReadOptions, n_features: int | None = None
) -> Iterator[tuple[list[int], "csr_matrix", list[Any], list[str]]]:
    """One pass, as line numbers, matrix, and either labels or lines.

    Index i is column i, so files that count from 0 and from 1 need no telling apart. Columns from
    `n_features` on are dropped, like words that a model has never seen.
    """
    from scipy.sparse import csr_matrix

    first = 1
    for block in map(with_line_feeds, source.blocks()):
        try:
            numbers, labels, arrays = _parse(block, first)
        except parsing.LineError as error:
            raise source.error(
                error.args[0],
                "not svmlight; write a label, then index:value pairs with finite values and "
                "indices below 2^31",
            ) from None
        lines = parsing.split_lines(block)
        if numbers:
            matrix = csr_matrix(arrays, shape=(len(numbers), int(arrays[1].max(initial=0)) + 1))
            _set_width(matrix, n_features or matrix.shape[1])
            if options.labelled:
                yield numbers, matrix, list(map(_label, labels)), []
            else:
                yield numbers, matrix, [], [lines[number - first] for number in numbers]
        first += len(lines)


def read_matrix(
    source: Source, options: ReadOptions, n_features: int | None = None
) -> tuple[list[int], "csr_matrix", list[Any]]:
    """The whole file, as line numbers, matrix and labels."""
    from scipy.sparse import csr_matrix, vstack

    numbers, matrices, labels = [], [], []
    for block in matrix_blocks(source, options, n_features):
        numbers += block[0]
        matrices.append(block[1])
        labels += block[2]
    if not matrices:
        raise source.error(None, "no rows; check that this is the right file")
    width = max(matrix.shape[1] for matrix in matrices)
    for matrix in matrices:
        _set_width(matrix, width)
    return numbers, csr_matrix(vstack(matrices)), as_label_lists(labels)
