import numpy as np
from numpy.typing import NDArray

from linear_core._core.documents import Documents
from linear_core.runtime.arrays import Ids, Offsets

N_BINS: int

def hash_texts(
    batch: Documents,
    start: int,
    stop: int,
    exact: NDArray[np.uint64],
    wording: NDArray[np.uint64],
    minhash: NDArray[np.uint16],
) -> None: ...
def hash_rows(
    bits: NDArray[np.uint32],
    indices: Ids,
    indptr: Offsets | None,
    start: int,
    stop: int,
    exact: NDArray[np.uint64],
) -> None: ...
def find_first_equal(keys: NDArray[np.uint64], ranks: NDArray[np.uint64] | None, firsts: Ids) -> None: ...
def join_similar(minhash: NDArray[np.uint16], candidates: Ids, groups: Ids) -> None: ...
