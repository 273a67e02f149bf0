from linear_core.arrays import Floats, Ids
from linear_core.matrices import Rows

def accumulate_vector(
    rows: Rows, classes: Ids, start: int, stop: int, loss: int, weights: Floats, gradient: Floats
) -> float | None: ...
def find_slopes(
    rows: Rows, classes: Ids, start: int, stop: int, loss: int, weights: Floats, slopes: Floats
) -> float | None: ...
def add_slopes(rows: Rows, start: int, stop: int, slopes: Floats, width: int, gradient: Floats) -> None: ...
