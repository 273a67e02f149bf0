import numpy as np
from numpy.typing import NDArray

from linear_core._core.tables import Pairs, Strings
from linear_core.runtime.arrays import Ids, Offsets

MAX_PHRASE_TOKENS: int

class Matcher:
    def __init__(
        self,
        words: Strings,
        edges: Pairs,
        starts: Offsets,
        outputs: NDArray[np.void],
        width: int,
        word_column: int,
        negator_column: int,
        window: int,
        lowercase: bool,
        strip_accents: bool,
    ) -> None: ...
    def count(self, texts: tuple[str, ...]) -> tuple[NDArray[np.float64], Ids, Offsets]: ...
