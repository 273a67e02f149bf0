"""How large each column of a featurizer was on the rows that it has seen."""

import numpy as np

from linear_core.base.options import whole_number
from linear_core.base.records import record
from linear_core.estimator.base import State
from linear_core.runtime.arrays import Floats, Ids, stored_array

_LARGEST = 1e30


@record
class Moments:
    """Each column's mean and mean square over `n_rows` rows."""

    n_rows: int
    means: Floats
    mean_squares: Floats

    @classmethod
    def zeros(cls, width: int) -> "Moments":
        return cls(0, np.zeros(width, np.float32), np.zeros(width, np.float32))

    def widened(self, width: int) -> "Moments":
        added = (0, width - len(self.means))
        return Moments(self.n_rows, np.pad(self.means, added), np.pad(self.mean_squares, added))

    def including(self, data: Floats, indices: Ids, shape: tuple[int, int]) -> "Moments":
        """With the entries of a further sparse matrix, which may be wider."""
        earlier, n_rows = self.widened(shape[1]), self.n_rows + shape[0]

        def merged(known: Floats, power: int) -> Floats:
            sums = np.bincount(indices, data.astype(np.float64) ** power, shape[1])
            means = (known.astype(np.float64) * self.n_rows + sums) / max(n_rows, 1)
            return np.asarray(means.clip(-_LARGEST, _LARGEST), np.float32)

        return Moments(n_rows, merged(earlier.means, 1), merged(earlier.mean_squares, 2))

    def state(self) -> State:
        return {"rows": self.n_rows, "means": self.means, "mean_squares": self.mean_squares}

    @classmethod
    def restored(cls, state: State | None, width: int) -> "Moments":
        """A file of format 1 has none."""
        if state is None:
            return cls.zeros(width)
        return cls(
            whole_number("rows", state["rows"], 0, 2**62),
            stored_array("means", state["means"], np.float32, (width,)),
            stored_array("mean_squares", state["mean_squares"], np.float32, (width,), (0, 2 * _LARGEST)),
        )
