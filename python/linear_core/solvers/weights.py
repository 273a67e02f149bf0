"""What every fitted classifier folds into: scores = X · W + bias."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core._core import matrix as loops
from linear_core.base.records import record
from linear_core.runtime import memory
from linear_core.runtime.arrays import Aligned, Floats, Ids, aligned_zeros, stored_array, stride_for
from linear_core.runtime.threads import Advance, map_in_order
from linear_core.validation.matrices import Rows, checked_rows

FEWER_FEATURES = "use fewer features (min_df, max_features or hash_bits) or fewer classes"
_PART = 1 << 16
_SLOW_TO_CLAIM = 64 << 20


def _claimed_zeros(shape: tuple[int, int], what: str) -> Floats:
    """Zeros that are known to fit. Large ones take their pages now, so that no later slice stalls on them."""
    memory.require(4 * shape[0] * shape[1], what, FEWER_FEATURES)
    zeros = aligned_zeros(shape, np.float32)
    if zeros.nbytes > _SLOW_TO_CLAIM:
        for pages in np.array_split(zeros.reshape(-1)[:: 4096 // zeros.itemsize], zeros.nbytes >> 24):
            pages[:] = 0
    return zeros


@record
class Weights(Aligned):
    """`weights` is [features, stride] and `bias` is [stride]; past `n_outputs` both are zero padding."""

    coef: Floats
    bias: Floats
    n_outputs: int
    _room: Floats | None = None  # starts with `weights`, and goes on in zeros

    @classmethod
    def zeros(cls, n_features: int, n_outputs: int) -> "Weights":
        stride = stride_for(n_outputs)
        what = f"a model of {n_features:,} features and {n_outputs:,} outputs"
        return cls(_claimed_zeros((n_features, stride), what), np.zeros(stride, np.float32), n_outputs)

    @classmethod
    def of(cls, weights: NDArray[Any], bias: NDArray[Any]) -> "Weights":
        """A padded copy of weights[feature, output] and bias[output]."""
        form = cls.zeros(*weights.shape)
        form.coef[:, : form.n_outputs] = weights
        form.bias[: form.n_outputs] = bias
        return form

    @classmethod
    def restored(
        cls, weights: object, bias: object, n_outputs: int, n_features: int | None = None
    ) -> "Weights":
        """From untrusted arrays, which are not copied."""
        stride = stride_for(n_outputs)
        return cls(
            stored_array("weights", weights, np.float32, (n_features, stride)),
            stored_array("bias", bias, np.float32, (stride,)),
            n_outputs,
        )

    def restored_twin(self, weights: object, bias: object) -> "Weights":
        """Another form of this shape, from untrusted arrays."""
        return self.restored(weights, bias, self.n_outputs, self.n_features)

    @property
    def n_features(self) -> int:
        return len(self.coef)

    def scores(self, rows: Rows, n_jobs: int | None = 1, chosen: NDArray[Any] | None = None) -> Floats:
        """float32 [rows, n_outputs], for all rows or for the `chosen` row numbers."""
        if rows.n_columns != self.n_features:
            raise ValueError(f"X has {rows.n_columns:,} columns, and the weights {self.n_features:,}")
        runs = rows.slices(len(self.bias))
        if chosen is not None:
            chosen = np.arange(rows.n_rows, dtype=np.int32)[chosen]
            edges = np.linspace(0, len(chosen), len(runs) * len(chosen) // max(rows.n_rows, 1) + 2, dtype=int)
            runs = list(itertools.pairwise(edges.tolist()))
        shape = (rows.n_rows if chosen is None else len(chosen), self.n_outputs)
        memory.require(4 * shape[0] * shape[1], "the table of scores", "give fewer rows at a time")
        scores = np.empty(shape, np.float32)

        def score(run: tuple[int, int]) -> bool:
            return loops.score(rows, chosen, *run, self.coef, self.bias, scores)

        if not all(map_in_order(score, runs, n_jobs)):
            checked_rows(rows)
            raise ValueError("the scores of X overflow float32: scale its values down")
        return scores

    def rows(self, features: Ids) -> Floats:
        """A copy of these features' weights, as [features, n_outputs]."""
        return self.coef[features, : self.n_outputs]

    def variances(self, rivals: bool) -> Floats:
        """Each feature's mean squared weight. What `rivals` share changes no answer, and is left out."""
        squares: Floats = np.einsum("jk,jk->j", self.coef, self.coef) / self.n_outputs
        return (
            np.maximum(squares - np.square(self.coef.sum(axis=1) / self.n_outputs), 0) if rivals else squares
        )

    def copied(self, n_features: int | None = None) -> "Weights":
        """Weights that may be trained in place. Any further features have weight 0."""
        twin = Weights.zeros(n_features or self.n_features, self.n_outputs)
        twin.coef[: self.n_features], twin.bias[:] = self.coef, self.bias
        return twin

    def shifted(self, offsets: NDArray[Any]) -> "Weights":
        """The same weights, with `offsets` added to the bias."""
        bias = self.bias.copy()
        bias[: self.n_outputs] += offsets
        return Weights(self.coef, bias, self.n_outputs, self._room)

    def copy_lanes(self, lanes: slice, panel: "Weights", threads: int, advance: Advance) -> None:
        """Take these outputs from a narrower form."""
        row = np.dtype((np.void, panel.bias.nbytes))  # NumPy is slow to copy many short rows of floats

        def copy(start: int) -> None:
            features = slice(start, start + _PART)
            self.coef[features, lanes].view(row)[:] = panel.coef[features].view(row)
            advance(0)

        list(map_in_order(copy, range(0, self.n_features, _PART), threads))
        self.bias[lanes] = panel.bias

    def parts(self) -> Iterator[Floats]:
        """Flat views that cover the weights and the bias, each small enough for the cache."""
        flat = self.coef.reshape(-1)
        yield from (flat[start : start + _PART] for start in range(0, len(flat), _PART))
        yield self.bias

    def widened(self, n_features: int) -> "Weights":
        """With weight 0 for more features. Room is kept to spare, so that growing takes linear time."""
        if n_features < self.n_features:
            raise ValueError(f"a model of {self.n_features:,} features cannot narrow to {n_features:,}")
        if n_features == self.n_features:
            return self
        room = self._room
        if room is None or len(room) < n_features:
            room = Weights.zeros(n_features + n_features // 4, self.n_outputs).coef
            room[: self.n_features] = self.coef
        return Weights(room[:n_features], self.bias, self.n_outputs, room)
