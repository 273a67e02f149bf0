import numpy as np
from numpy.typing import NDArray

from linear_core._core.tables import Pairs, Strings

FIRST_PAIR: int

def add_pairs(
    target: Pairs, pairs: NDArray[np.int32], chosen: NDArray[np.int32], word_terms: NDArray[np.int32]
) -> NDArray[np.int32]: ...
def fingerprints(words: Strings, pairs: NDArray[np.int32], grams: Strings) -> NDArray[np.uint64]: ...
