"""Check the numbers that a caller's own function returns."""

import numpy as np
from numpy.typing import ArrayLike

from linear_core.runtime.arrays import Floats


def finite_floats(returned: ArrayLike, source: str, first_row: int = 0) -> Floats:
    """`returned` as float32. Its rows belong to the texts from `first_row` on."""
    try:
        values = np.asarray(returned)
    except ValueError as error:
        raise ValueError(f"{source} must give the same number of values for every text: {error}") from error
    if values.dtype.kind not in "fiub":
        raise TypeError(f"{source} must give numbers, not {returned!r:.80}")
    with np.errstate(over="ignore"):
        floats = np.atleast_1d(values.astype(np.float32, copy=False))
    if not np.isfinite(floats).all():
        position = tuple(np.argwhere(~np.isfinite(floats))[0])
        raise ValueError(
            f"{source} gave {np.atleast_1d(values)[position]} for row {first_row + position[0]:,}: "
            "every value must be finite and fit in float32"
        )
    return floats
