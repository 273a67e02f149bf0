from collections.abc import Callable, Iterable
from typing import Any

def split(line: str, at_tabs: bool) -> list[str]: ...
def is_conllu_number(cell: str) -> bool: ...
def parse(
    text: str,
    first: int,
    width: int,
    at_tabs: bool,
    numbered: bool,
    columns: tuple[int, ...],
    is_skipped: Callable[[str, bool], bool],
) -> tuple[list[list[int]], list[list[Any]], list[list[str]]]: ...
def with_tags(
    text: str, first: int, numbers: Iterable[int], tags: Iterable[str], column: int, separator: str
) -> str: ...
