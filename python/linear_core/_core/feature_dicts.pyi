from typing import Any

from linear_core._core.tables import Strings
from linear_core.runtime.arrays import Floats, Ids, Offsets

_Rows = tuple[Offsets, Ids, Floats | None]

def encode(
    names: Strings, sentences: list[Any], first_number: int, grow: bool, bare_words: bool
) -> tuple[Offsets, _Rows]: ...
def encode_rows(names: Strings, items: list[Any], first_number: int, grow: bool) -> _Rows: ...
def plain_offsets(sentences: list[Any]) -> Offsets | None: ...
