"""What a model trains on. Each model, calibration and the default recipe are written once, against this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from linear_core.base.records import record
from linear_core.datasets.blocks import Block, Blocks
from linear_core.runtime.arrays import Floats
from linear_core.solvers.dense_weights import DenseWeights
from linear_core.solvers.problem import Problem, Stopping
from linear_core.solvers.settings import SolverSettings
from linear_core.validation.labels import ClassWeight, Doubles, Labels
from linear_core.validation.matrices import CheckedRows


@record
class Split:
    """A dataset in which the held-out rows weigh 0, and the `labels` and `weights` of those to be scored."""

    training: "Dataset"
    labels: Labels
    weights: Doubles


@record
class Dataset(ABC):
    """`labels` and `weights` are those of all rows in memory. Elsewhere they have one row for each class."""

    rough_tolerance: ClassVar[float] = Stopping.tol  # the `tol` past which hardly any answer changes

    blocks: Blocks[Block]
    labels: Labels
    weights: Doubles
    n_rows: int
    n_features: int

    @abstractmethod
    def splits(self, n_folds: int, enough: float, class_weight: ClassWeight) -> list[Split]:
        """Up to `n_folds` splits that keep copies together. They stop once `enough` rows are held out."""

    @abstractmethod
    def usual_copies(self) -> float:
        """How many times a typical row occurs: 3 if the data were given three times."""

    def usual_weight(self) -> float:
        return 1.0

    def class_weight(self, given: ClassWeight) -> ClassWeight:
        """The same weights, stated so that each block can apply them by itself."""
        return given

    def has_rows_to_spare(self) -> bool:
        """Whether the held-out rows are too few to be worth training again."""
        return False

    def mapped(self, change: Callable[[Block], Block]) -> Self:
        return replace(self, blocks=self.blocks.mapped(change))

    def with_rows(self, change: Callable[[CheckedRows], CheckedRows]) -> Self:
        return self.mapped(partial(_with_rows, change))

    def held_out_scores(self, weights: DenseWeights, n_jobs: int | None = 1) -> Floats:
        """Of a split's training data, in the order of the split's labels."""
        return np.concatenate(self.blocks.mapped(partial(_scores, weights, n_jobs)).gathered())

    def held_out_path(
        self, problems: Sequence[Callable[[Block], Problem]], settings: SolverSettings
    ) -> Iterator[Floats]:
        """The held-out scores under each problem's solution, which may be rough. Their C must rise."""
        for problem_of in problems:
            yield self.held_out_scores(
                self.blocks.mapped(problem_of).solve(settings).weights, settings.n_jobs
            )


def scored_rows(labels: Labels, splits: Sequence[Split]) -> tuple[Labels, Doubles]:
    """The labels and weights of all splits, one after another."""
    none: Any = np.zeros(0, np.intp)
    all_labels = Labels.joined([labels.take(none), *(split.labels for split in splits)])
    return all_labels, np.concatenate([np.zeros(0), *(split.weights for split in splits)])


def _with_rows(change: Callable[[CheckedRows], CheckedRows], block: Block) -> Block:
    return replace(block, rows=change(block.rows))


def _scores(weights: DenseWeights, n_jobs: int | None, block: Block) -> Floats:
    return weights.scores(block.rows, n_jobs, block.scored)
