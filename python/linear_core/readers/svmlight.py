"""The sparse matrices of SVMlight and LIBSVM: `label index:value ...` on each line."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from linear_core.readers.labels import as_label_lists
from linear_core.readers.options import ReadOptions
from linear_core.readers.source import Source

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_ROW = re.compile(
    r"\s*+(?:([^\s:#]++)(?!:))?+(?:\s*+qid:[0-9]++)?+((?:\s*+[0-9]{1,10}+:[-+.0-9eE]++(?![^\s#]))*+)\s*+(?:#.*)?"
)
_LARGEST_INDEX = 2**31 - 2


def looks_like_svmlight(lines: Sequence[str]) -> bool:
    rows = [_ROW.fullmatch(line) for line in lines[:20]]
    return all(rows) and any(row and row[2] for row in rows)


def _label(text: str) -> Any:
    if "," in text:
        return [_label(part) for part in text.split(",") if part]
    with suppress(ValueError):
        number = float(text)
        return int(number) if number.is_integer() else number
    return text or []


def _set_width(matrix: Any, width: int) -> None:
    matrix.resize(matrix.shape[0], width)


def matrix_blocks(
    source: Source, options: ReadOptions, n_features: int | None = None
) -> Iterator[tuple[list[int], "csr_matrix", list[Any], list[str]]]:
    """One pass, as line numbers, matrix, labels and lines.

    Index i is column i, so files that count from 0 and from 1 need no telling apart. Columns from
    `n_features` on are dropped, like words that a model has never seen.
    """
    import numpy as np
    from scipy.sparse import csr_matrix

    def invalid(number: int) -> ValueError:
        return source.error(
            number,
            "not svmlight; write a label, then index:value pairs with finite values and indices below 2^31",
        )

    for all_numbers, all_lines in source.numbered_lines():
        numbers, lines, labels, pairs = [], [], [], []
        for number, line in zip(all_numbers, all_lines, strict=True):
            if (row := _ROW.fullmatch(line)) is None:
                raise invalid(number)
            if row[1] or row[2]:
                try:
                    pairs.append(np.array(row[2].replace(":", " ").split(), dtype=np.float64))
                except ValueError:
                    raise invalid(number) from None
                numbers.append(number)
                lines.append(line)
                labels.append(_label(row[1] or ""))
        if not numbers:
            continue
        indices, values = np.concatenate(pairs).reshape(-1, 2).T
        offsets = np.cumsum([0, *map(len, pairs)]) // 2
        wrong = np.flatnonzero((indices > _LARGEST_INDEX) | (abs(values) > np.finfo(np.float32).max))
        if len(wrong):
            raise invalid(numbers[np.searchsorted(offsets, wrong[0], side="right") - 1])
        shape = len(numbers), int(indices.max(initial=0)) + 1
        matrix = csr_matrix((values.astype(np.float32), indices.astype(np.int32), offsets), shape=shape)
        _set_width(matrix, n_features or shape[1])
        yield numbers, matrix, labels if options.labelled else [], lines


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
