"""Dense columns from the caller's own encoder, at the scale of the tf-idf columns beside them."""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linear_core.base.options import flag, real_number, whole_number
from linear_core.estimator.base import State, require_fitted
from linear_core.features.base import Featurizer, Matrix, as_matrix
from linear_core.features.moments import Moments
from linear_core.features.returned import finite_floats
from linear_core.runtime import memory
from linear_core.runtime.arrays import Floats, stored_array
from linear_core.validation.texts import as_strings

_LARGEST = float(np.finfo(np.float32).max)
_ENOUGH_ROWS = 100  # after so many, an update no longer moves the centre and the scales
_BLOCK_ROWS = 1024  # rows held as float64 at a time


class _Deviations(NamedTuple):
    """Each column's mean and sum of squared deviations over `rows` rows."""

    rows: int
    mean: NDArray[np.float64]
    squares: NDArray[np.float64]

    def including(self, vectors: Floats) -> "_Deviations":
        rows, mean, squares = self
        for start in range(0, len(vectors), _BLOCK_ROWS):
            block = vectors[start : start + _BLOCK_ROWS].astype(np.float64)
            shift, share = block.mean(axis=0) - mean, len(block) / (rows + len(block))
            # The pairwise update of Chan, Golub and LeVeque, which does not cancel as sums of x² do.
            squares = squares + len(block) * block.var(axis=0) + rows * share * shift**2
            rows, mean = rows + len(block), mean + share * shift
        return _Deviations(rows, mean, squares)

    def factors(self) -> NDArray[np.float64]:
        """They give every column that varies the same variance, and rows a mean squared length of 1."""
        deviation = np.sqrt(self.squares / self.rows)
        # Networks have dead outputs, whose rounding noise must not be magnified into a feature.
        varies = deviation > 1e-9 * deviation.max()
        return np.where(varies, 1, 0) / np.where(varies, deviation * np.sqrt(varies.sum()), 1)


class EncoderVectorizer(Featurizer):
    """The vectors of `encoder`, a function from a list of texts to a 2-D array with a row for each.

    With `standardize`, each column is centred and scaled on the training texts so that a row's mean squared
    length is 1, as a tf-idf row's is. All values are then multiplied by `weight`. The encoder is given at
    most `batch_size` texts a call. Columns are named `name[0]`, `name[1]`, ...
    """

    def __init__(
        self,
        encoder: Callable[[list[str]], ArrayLike],
        *,
        weight: float = 1.0,
        standardize: bool = True,
        batch_size: int = 1024,
        name: str = "encoder",
    ) -> None:
        self.encoder = encoder
        self.weight = weight
        self.standardize = standardize
        self.batch_size = batch_size
        self.name = name

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        fitted = copy(self)  # scaling can still fail
        matrix = fitted._scaled(fitted._learn(as_strings(X), None))
        vars(self).update(vars(fitted))
        return matrix

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        self._learn(as_strings(X), self._deviations if self.__sklearn_is_fitted__() else None)
        return self

    def transform(self, X: Any) -> Matrix:
        require_fitted(self)
        return self._scaled(self._encode(as_strings(X), self.n_features_out_))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        require_fitted(self)
        return np.array([f"{self.name}[{column}]" for column in range(self.n_features_out_)], object)

    def moments(self) -> Moments:
        rows, mean, squares = self._deviations
        means = (mean - self._centre) * self._factors
        mean_squares = means**2 + squares / rows * self._factors**2
        return Moments(rows, *(each.clip(-1e30, 1e30).astype(np.float32) for each in (means, mean_squares)))

    def updated(self, X: Any, pruned: bool) -> Self:
        return self if self._deviations.rows >= _ENOUGH_ROWS else super().updated(X, pruned)

    def _learn(self, texts: list[str], known: _Deviations | None) -> Floats:
        if known is None:
            weight = real_number("weight", self.weight, most=1e6, above=True)
            standardize = flag("standardize", self.standardize)
            if not texts:
                raise ValueError("X is empty: give at least one text")
            vectors = self._encode(texts, None)
            known = _Deviations(0, np.zeros(vectors.shape[1]), np.zeros(vectors.shape[1]))
        else:
            weight, standardize = self._weight, self._standardize
            vectors = self._encode(texts, self.n_features_out_)
        self._adopt(known.including(vectors), weight, standardize)
        return vectors

    def _adopt(self, deviations: _Deviations, weight: float, standardize: bool) -> None:
        self._deviations, self._weight, self._standardize = deviations, weight, standardize
        self._centre = deviations.mean if standardize else 0.0
        self._factors = weight * deviations.factors() if standardize else weight
        self.n_features_out_ = len(deviations.mean)

    def _encode(self, texts: list[str], width: int | None) -> Floats:
        if not callable(self.encoder):
            raise TypeError(f"encoder must be a function such as model.encode, not {self.encoder!r:.60}")
        step = whole_number("batch_size", self.batch_size, 1)
        vectors = np.empty((0, width or 0), np.float32)
        for start in range(0, len(texts), step):
            batch = texts[start : start + step]
            count = len(batch)
            block = finite_floats(self.encoder(batch), "encoder", start)
            width = width or (block.shape[1] if block.ndim == 2 else None)
            if not width or block.shape != (count, width):
                raise ValueError(
                    f"encoder returned shape {block.shape} for the {count:,} texts from row {start:,} on: "
                    f"it must return ({count}, {width or 'dimensions'})"
                )
            if start == 0:
                memory.require(8 * len(texts) * width, "the encoded texts", "give fewer texts at a time")
                vectors = np.empty((len(texts), width), np.float32)
            vectors[start : start + count] = block
        return vectors

    def _scaled(self, vectors: Floats) -> Matrix:
        rows, width = vectors.shape
        for start in range(0, rows, _BLOCK_ROWS):
            block = vectors[start : start + _BLOCK_ROWS]
            block[:] = finite_floats((block - self._centre) * self._factors, "scaling the vectors", start)
        columns = np.tile(np.arange(width, dtype=np.int32), rows)
        return as_matrix(vectors.ravel(), columns, np.arange(rows + 1, dtype=np.int64) * width, width)

    def _state(self) -> State:
        rows, mean, squares = self._deviations
        return {
            "rows": rows,
            "mean": mean,
            "squares": squares,
            "weight": self._weight,
            "standardize": self._standardize,
        }

    def _restore(self, state: State) -> None:
        mean = stored_array("mean", state["mean"], np.float64, (None,), (-_LARGEST, _LARGEST))
        squares = stored_array("squares", state["squares"], np.float64, mean.shape, (0, 1e300))
        deviations = _Deviations(whole_number("rows", state["rows"], 1), mean, squares)
        weight = real_number("weight", state["weight"], above=True)
        self._adopt(deviations, weight, flag("standardize", state["standardize"]))
