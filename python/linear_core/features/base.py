"""What every featurizer offers."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from linear_core.arrays import Floats, Ids, Offsets
from linear_core.estimator import Estimator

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

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False, string=True),
        )


def as_matrix(values: Floats, columns: Ids, offsets: Offsets, width: int) -> "Matrix":
    """A SciPy matrix over these arrays, which are not copied."""
    from scipy.sparse import csr_matrix

    indptr = offsets.astype(np.int32) if len(columns) < 2**31 else offsets
    return csr_matrix((values, columns, indptr), shape=(len(offsets) - 1, width))
