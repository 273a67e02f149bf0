from linear_core.runtime.arrays import Floats, Ids, Offsets
from linear_core.validation.labels import Doubles
from linear_core.validation.matrices import CheckedRows, Rows

def first_bad_pointer(starts: Offsets, size: int) -> int: ...
def inspect(
    rows: Rows, start: int, stop: int, squared_norms: Floats, distinct: bool
) -> tuple[int, bool, bool]: ...
def compress(
    dense: Floats, start: int, stop: int, values: Floats, features: Ids, starts: Offsets
) -> None: ...
def score(
    rows: Rows, chosen: Ids | None, start: int, stop: int, weights: Floats, bias: Floats, scores: Floats
) -> bool: ...
def add_column_squares(
    rows: CheckedRows, weights: Doubles, start: int, stop: int, squares: Doubles
) -> None: ...
