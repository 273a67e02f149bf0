from linear_core.models.counts import ClassCounts
from linear_core.runtime.arrays import Floats, Ids, Offsets
from linear_core.validation.labels import Doubles
from linear_core.validation.matrices import CheckedRows

class Counter:
    def __init__(
        self,
        rows: CheckedRows,
        costs: Doubles,
        members: Ids,
        bounds: Offsets,
        earlier: ClassCounts,
        counts: ClassCounts,
    ) -> None: ...
    def advance(self, work: int) -> bool: ...

class Folder:
    def __init__(
        self,
        counts: ClassCounts,
        factors: Doubles,
        alpha: float,
        trials: Doubles | None,
        unseen: Doubles,
        complements: Doubles,
        width: int,
    ) -> None: ...
    def write_ratios(self, first: int, ratios: Floats) -> None: ...
    def write_centred(self, first: int, weights: Floats) -> None: ...
