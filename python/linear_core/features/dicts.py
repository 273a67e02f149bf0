"""Named features, given as dicts, to columns."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from linear_core._core import feature_dicts, tables
from linear_core.estimator.base import State, require_fitted
from linear_core.features.base import Featurizer, Matrix, as_matrix
from linear_core.features.moments import Moments
from linear_core.runtime.arrays import Floats, Ids, Offsets

_SLICE = 4096  # items a call, between which Ctrl-C gets its turn


class DictVectorizer(Featurizer):
    """One column for each feature name seen in training, in alphabetical order.

    `{"length": 3}` gives the column `length` the value 3, and `{"city": "Oslo"}` gives `city=Oslo` a 1. A
    list gives a 1 to each of its strings. `function` first makes a dict of each item, such as a text.
    """

    def __init__(self, function: Callable[[Any], Mapping[str, Any]] | None = None) -> None:
        self.function = function

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        names = tables.Strings()
        values, columns, offsets = self._learn_names(X, names)
        if len(offsets) == 1:
            raise ValueError("X is empty: give at least one item")
        matrix = _summed(values, columns, offsets, len(names))
        self._adopt(names, Moments.zeros(0).including(matrix.data, matrix.indices, matrix.shape))
        return matrix

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        names = self._names.copy()  # other threads may be reading the table without the GIL
        values, columns, offsets = self._learn_names(X, names)
        self._adopt(names, self._moments.including(values, columns, (len(offsets) - 1, len(names))))
        return self

    def transform(self, X: Any) -> Matrix:
        require_fitted(self)
        names = self._names
        return _summed(*self._encode(X, names, grow=False), len(names))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        require_fitted(self)
        return np.array(self._names.names(), object)

    def moments(self) -> Moments:
        return self._moments

    def _adopt(self, names: "tables.Strings", moments: Moments) -> None:
        self._names, self._moments, self.n_features_out_ = names, moments, len(names)

    def _learn_names(self, X: Any, names: "tables.Strings") -> tuple[Floats, Ids, Offsets]:
        """The rows, once their new names have been added to `names` in alphabetical order."""
        seen = tables.Strings()
        values, ids, offsets = self._encode(X, seen, grow=True)
        names.add(sorted(arrived := seen.names()))
        return values, names.find(arrived)[ids], offsets

    def _encode(self, X: Any, names: "tables.Strings", grow: bool) -> tuple[Floats, Ids, Offsets]:
        if isinstance(X, str | bytes | Mapping | Set) or hasattr(X, "columns") or not isinstance(X, Iterable):
            raise TypeError(f"X is one {type(X).__name__}: give a list with an item for each row")
        if self.function is not None and not callable(self.function):
            raise TypeError(f"function must be a function from an item to a dict, not {self.function!r:.60}")
        items = iter(X) if self.function is None else map(self.function, X)
        parts: list[tuple[Floats, Ids, Offsets]] = []
        done = 0
        while (batch := list(itertools.islice(items, _SLICE))) or not parts:
            starts, features, amounts = feature_dicts.encode_rows(names, batch, done, grow)
            parts.append(
                (np.ones(len(features), np.float32) if amounts is None else amounts, features, starts)
            )
            done += len(batch)
        if len(parts) == 1:
            return parts[0]
        values, ids, runs = zip(*parts, strict=True)
        offsets = np.concatenate([[0], *map(np.diff, runs)]).cumsum()
        return np.concatenate(values), np.concatenate(ids), offsets

    def _state(self) -> State:
        return {"names": self._names.to_arrays(), "moments": self._moments.state()}

    def _restore(self, state: State) -> None:
        names = tables.Strings.from_arrays(*state["names"])
        self._adopt(names, Moments.restored(state.get("moments"), len(names)))


def _summed(values: Floats, columns: Ids, offsets: Offsets, width: int) -> Matrix:
    """A name that an item has twice, as in `{"word": ["a", "a"]}`, gets the sum."""
    matrix = as_matrix(values, columns, offsets, width)
    matrix.sum_duplicates()
    if not matrix.data.all():
        matrix.eliminate_zeros()
    return matrix
