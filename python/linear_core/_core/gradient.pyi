from linear_core.arrays import Floats, Ids
from linear_core.matrices import Rows

def accumulate(
    rows: Rows,
    classes: Ids,
    start: int,
    stop: int,
    loss: int,
    weights: Floats,
    gradient: Floats,
) -> float | None: ...
