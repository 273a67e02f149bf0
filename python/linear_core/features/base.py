"""What every featurizer offers."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from linear_core.base.records import record
from linear_core.estimator.base import Estimator
from linear_core.features.moments import Moments
from linear_core.runtime.arrays import Floats, Ids
from linear_core.validation.matrices import CheckedRows, checked_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from linear_core._core import documents, vectorize
    from linear_core.features.text_settings import TextSettings
    from linear_core.features.vocabulary import Vocabulary

Matrix: TypeAlias = "csr_matrix[np.float32]"
_Folded = TypeVar("_Folded")
Highlight = tuple[int, int, float]  # a span of the text, and its share of a score


@record
class Trace:
    """One item's row, with the name of each entry."""

    values: Floats
    columns: Ids
    names: list[str]
    highlights: Callable[[NDArray[np.float64]], list[Highlight]] = lambda shares: []


class Compiled(NamedTuple):
    """What scores texts without a matrix: how to read them, and how to find their columns."""

    read: Callable[[Any], "documents.Documents"]
    analyzer: "vectorize.Analyzer"


class TextBlocks(Protocol):
    """Items on disk or on a cluster, which are read a block at a time."""

    def folded(self, step: Callable[[_Folded, Sequence[Any]], _Folded], start: _Folded) -> _Folded: ...

    def vocabulary(self, settings: "TextSettings") -> "Vocabulary": ...


class Featurizer(Estimator):
    """Turns items into the rows of a float32 CSR matrix with `n_features_out_` named columns.

    To write one, give the five methods of the first group, and `Estimator`'s `_state` and `_restore`.
    Fitting must replace attributes and never change their objects, which a copy may share.
    """

    # Whether values may be of any size, as hand-made ones are. Such columns are scaled, and never rounded.
    is_hand_made: ClassVar[bool] = True

    n_features_out_: int

    # What every featurizer must give.

    def fit_transform(self, X: Any, y: Any = None) -> Matrix:
        """`fit`, then `transform`, reading the items once."""
        raise NotImplementedError

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from more items. Columns keep their numbers, and new ones are added at the end."""
        raise NotImplementedError

    def transform(self, X: Any) -> Matrix:
        """One row for each item."""
        raise NotImplementedError

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The name of each column."""
        raise NotImplementedError

    def moments(self) -> Moments:
        """How large each column was in training, by which `TextClassifier` scales it."""
        raise NotImplementedError

    # What follows from those. Override one where there is a faster or fuller way.

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the columns from these items."""
        self.fit_transform(X, y)
        return self

    def fit_rows(self, X: Any, n_jobs: int | None) -> CheckedRows:
        """`fit_transform`, in the form that our own models take."""
        return checked_rows(self.fit_transform(X), n_jobs)

    def fit_blocks(self, blocks: TextBlocks) -> Self:
        """A fitted copy, from items that are never all in memory."""
        return blocks.folded(type(self).grown, self)

    def grown(self, X: Any) -> Self:
        """A copy after `partial_fit`."""
        return copy(self).partial_fit(X)

    def updated(self, X: Any, pruned: bool) -> Self:
        """`grown`, for a model that keeps its weights. If it was `pruned`, a new column may not be rare."""
        return self.grown(X)

    def leaves(self) -> list[tuple["Featurizer", Ids]]:
        """The featurizers in this one that are not unions, each with its columns in the whole."""
        return [(self, np.arange(self.n_features_out_, dtype=np.int32))]

    def names_of(self, columns: NDArray[np.integer[Any]]) -> list[str]:
        return list(self.get_feature_names_out()[columns])

    def trace(self, item: Any) -> Trace:
        row = self.transform([item])
        return Trace(row.data, row.indices, self.names_of(row.indices))

    # What only some featurizers can do.

    def with_norm_floor(self) -> Self:
        """A copy whose rows, if they are normalised, stay short where little of an item is known."""
        return self

    def compiled(self, presence: bool) -> Compiled | None:
        """A way from a text to its scores without a matrix, if any. `presence` asks for 1 where X > 0."""
        return None

    def can_prune(self) -> bool:
        return False

    def pruned(self, kept: NDArray[np.intp]) -> tuple[Self, float]:
        """If `can_prune`: a copy with only these columns, and the factor by which their values rise."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False, string=True),
        )


def as_matrix(values: Floats, columns: Ids, offsets: NDArray[np.integer[Any]], width: int) -> Matrix:
    """A SciPy matrix over these arrays, which are not copied."""
    from scipy.sparse import csr_matrix  # slow to import

    offsets = offsets.astype(np.int32) if len(columns) < 2**31 else offsets
    return csr_matrix((values, columns, offsets), shape=(len(offsets) - 1, width))


def side_by_side_matrices(matrices: list[Matrix]) -> Matrix:
    from scipy.sparse import hstack

    joined: Matrix = matrices[0] if len(matrices) == 1 else hstack(matrices, "csr")
    return joined
