from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core.arrays import Floats, Ids, Offsets

_Doubles = NDArray[np.float64]

class LatticeError(ValueError): ...

class Transitions:
    def __init__(
        self, table: Floats, start: Floats | None, end: Floats | None, local: bool = False
    ) -> None: ...

class Sequences:
    def __init__(
        self,
        transitions: Transitions,
        emissions: Floats,
        offsets: Offsets,
        steps: Floats | None = None,
        penalties: Floats | None = None,
        first_number: int = 0,
    ) -> None: ...
    def best_tags(self, tags: list[Any]) -> list[list[Any]]: ...
    def best_paths(self) -> tuple[Ids, _Doubles]: ...
    def marginals(self) -> tuple[Floats, _Doubles]: ...
    def n_best(self, number: int, n: int) -> tuple[list[Ids], list[float], float]: ...
    def spans(self, labels: Ids, continues: NDArray[np.uint8]) -> tuple[Ids, Offsets, _Doubles]: ...

def narrow(emissions: _Doubles) -> tuple[Floats, _Doubles]: ...
