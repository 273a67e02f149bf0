import numpy as np
from numpy.typing import NDArray

from linear_core._core.tables import Pairs, Strings

FIRST_PAIR: int

def add_pairs(
    target: Pairs, pairs: NDArray[np.int32], chosen: NDArray[np.int32], word_terms: NDArray[np.int32]
) -> NDArray[np.int32]: ...
def mark_parts(pairs: NDArray[np.int32], needed: NDArray[np.uint8], first_pair: int) -> None: ...
def fingerprints(words: Strings, pairs: NDArray[np.int32], chars: Strings) -> NDArray[np.uint64]: ...
def number_terms(
    columns: NDArray[np.int32],
    counts: NDArray[np.int32],
    least: int,
    first: int,
    frequencies: NDArray[np.int64],
) -> int: ...
def inverse_frequencies(frequencies: NDArray[np.int64], n_documents: float) -> NDArray[np.float32]: ...
def names(words: Strings, pairs: Pairs, chars: Strings, indices: NDArray[np.intp]) -> list[str]: ...
