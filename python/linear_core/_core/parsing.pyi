from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

class LineError(ValueError): ...

def split_lines(block: str, keep_ends: bool = False, limit: int = -1) -> list[str]: ...
def fasttext_rows(text: str) -> tuple[list[str], list[str | list[str] | None]]: ...
def svmlight_rows(
    text: str, first: int, indices: NDArray[np.int32], values: NDArray[np.float32]
) -> tuple[list[int], list[str], list[int]]: ...
def conll_cells(line: str, at_tabs: bool) -> list[str]: ...
def is_conllu_number(cell: str) -> bool: ...
def conll_sentences(
    text: str,
    first: int,
    width: int,
    at_tabs: bool,
    universal: bool,
    columns: tuple[int, ...],
    is_skipped: Callable[[str, bool], bool],
) -> tuple[list[list[int]], list[list[Any]], list[list[str]]]: ...
def conll_with_tags(
    text: str, first: int, numbers: Iterable[int], tags: Iterable[str], column: int, separator: str
) -> str: ...
