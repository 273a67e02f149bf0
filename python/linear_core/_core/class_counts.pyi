from linear_core.runtime.arrays import Ids, Offsets
from linear_core.validation.labels import Doubles
from linear_core.validation.matrices import MatrixArrays

class ClassCounter:
    def __init__(
        self,
        arrays: MatrixArrays,
        costs: Doubles,
        members: Ids,
        bounds: Offsets,
        old: tuple[Offsets, Ids, Doubles],
        new: tuple[Offsets, Ids, Doubles],
    ) -> None: ...
    def advance(self, work: int) -> bool: ...
