"""What every featurizer offers."""

import functools
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from linear_core.estimator.base import Estimator
from linear_core.runtime.arrays import Floats, Ids
from linear_core.validation.matrices import CheckedRows, checked_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    Matrix = csr_matrix[np.float32]


class Featurizer(Estimator):
    """Turns items into the rows of a float32 CSR matrix with `n_features_out_` named columns."""

    n_features_out_: int

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the columns from these items."""
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> "Matrix":
        """`fit`, then `transform`, reading the items once."""
        raise NotImplementedError

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from more items. Columns keep their places, and new ones are added at the end."""
        raise NotImplementedError

    def transform(self, X: Any) -> "Matrix":
        """One row for each item."""
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The name of each column."""
        raise NotImplementedError

    def _names_of(self, columns: NDArray[np.integer[Any]]) -> list[str]:
        return list(self.get_feature_names_out()[columns])

    def _fit_rows(self, X: Any, n_jobs: int | None) -> CheckedRows:
        """`fit_transform` for our own models."""
        return checked_rows(self.fit_transform(X), n_jobs)

    def _grown(self, X: Any, y: Any) -> Self:
        """A copy after `partial_fit`, which only ever replaces attributes and so leaves this one as it is."""
        return copy(self).partial_fit(X, y)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False, string=True),
        )


def as_matrix(values: Floats, columns: Ids, offsets: NDArray[np.integer[Any]], width: int) -> "Matrix":
    """A SciPy matrix over these arrays, which are neither copied nor checked."""
    if len(columns) >= 2**31:
        return type(_template())((values, columns, offsets), shape=(len(offsets) - 1, width))
    # SciPy's constructor takes longer than featurizing a sentence.
    matrix: Matrix = object.__new__(type(_template()))
    arrays = {"data": values, "indices": columns, "indptr": offsets.astype(np.int32)}
    vars(matrix).update(vars(_template()), _shape=(len(offsets) - 1, width), **arrays)
    return matrix


def side_by_side_matrices(matrices: list["Matrix"]) -> "Matrix":
    from scipy.sparse import hstack

    joined: Matrix = matrices[0] if len(matrices) == 1 else hstack(matrices, "csr")
    return joined


@functools.cache
def _template() -> "Matrix":
    from scipy.sparse import csr_matrix

    # Unsorted, in case SciPy notes that as it builds a matrix.
    return csr_matrix((np.ones(2, np.float32), np.array([1, 0]), np.array([0, 2])), shape=(1, 2))
