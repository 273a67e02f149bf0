from linear_core.runtime.arrays import Floats, Ids, Offsets
from linear_core.validation.labels import Doubles

class LogOdds:
    def __init__(
        self,
        counts: tuple[Offsets, Ids, Doubles],
        factors: Doubles,
        alpha: float,
        trials: Doubles | None,
        unseen: Doubles,
        log_absent: Doubles,
        width: int,
    ) -> None: ...
    def write_ratios(self, first: int, ratios: Floats) -> None: ...
    def write_centred(self, first: int, weights: Floats) -> None: ...
