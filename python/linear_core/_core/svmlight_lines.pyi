import numpy as np
from numpy.typing import NDArray

def parse(
    text: str, first: int, indices: NDArray[np.int32], data: NDArray[np.float32]
) -> tuple[list[int], list[str], list[int]]: ...
