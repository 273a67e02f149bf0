from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from linear_core.runtime.arrays import Floats, Offsets
from linear_core.taggers.corpus import Corpus

class Method(IntEnum):
    CRF = 0
    MEMM = 1
    PERCEPTRON = 2

class Learner:
    clock: float
    def __init__(
        self,
        method: Method,
        corpus: Corpus,
        weights: Floats,
        curvature: Floats | None,
        lag: Floats | None,
        mask: Floats,
        n_features: int,
        learns_transitions: bool,
        costs: Floats,
        dropout: NDArray[np.uint8],
    ) -> None: ...
    def learn(self, pieces: Offsets, rate: float, seed: int) -> None: ...
