"""The interface of a fitted classifier's weights, however they are stored: scores = X · W + intercept."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from linear_core.runtime.arrays import Floats, Ids
from linear_core.validation.matrices import Rows

if TYPE_CHECKING:
    from linear_core.solvers.dense_weights import DenseWeights


class Weights(ABC):
    """W is [n_features, n_outputs]. Models and threads share weights, so no method changes them."""

    n_outputs: int

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @property
    @abstractmethod
    def intercept(self) -> Floats: ...

    @abstractmethod
    def scores(self, rows: Rows, n_jobs: int | None = 1) -> Floats:
        """[rows, n_outputs], all finite. The rows may be unchecked."""

    @abstractmethod
    def rows(self, features: Ids | slice) -> Floats:
        """W[features]: a copy for an array of ids, and perhaps a view for a slice."""

    @abstractmethod
    def column(self, output: int) -> Floats:
        """W[:, output]"""

    @abstractmethod
    def means(self) -> Floats:
        """Each feature's mean weight."""

    @abstractmethod
    def variances(self, centred: bool) -> Floats:
        """Each feature's mean squared weight, measured from its mean if `centred`."""

    @abstractmethod
    def shifted(self, offsets: NDArray[Any]) -> Self:
        """The same W, with `offsets` added to the intercept."""

    @abstractmethod
    def dense(self) -> "DenseWeights":
        """As trainers take them."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What a model file holds."""
