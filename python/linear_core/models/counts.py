"""Sums of rows by class, from which Naive Bayes and NBSVM take their estimates."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linear_core._core import class_counts, naive_bayes
from linear_core.base.records import record
from linear_core.datasets.base import Dataset
from linear_core.datasets.blocks import Block
from linear_core.estimator.base import State
from linear_core.runtime import memory
from linear_core.runtime.arrays import Aligned, Floats, Ids, Offsets, stored_array
from linear_core.runtime.threads import checkpoint
from linear_core.solvers.dense_weights import FEWER_FEATURES
from linear_core.solvers.settings import Learned
from linear_core.validation.labels import Doubles, Labels
from linear_core.validation.matrices import SLICE_WORK

TRACE = 1e-30  # stands in for a count of 0 under alpha=0, so that every weight is finite
_CELLS_PER_ENTRY = 16  # at 8 bytes an entry, a joined block is an eighth the size of the weights
_BLOCK_CELLS = 1 << 15


@record
class ClassCounts(Aligned):
    """A CSR matrix [class, feature], and `rows[class]`. With several labels a row, a last class has all rows.

    With many classes nearly all counts are 0, and a dense table would take twice the room of the weights.
    """

    indptr: Offsets
    indices: Ids
    data: Doubles
    rows: Doubles
    n_features: int

    @classmethod
    def empty(cls, n_classes: int, n_features: int) -> "ClassCounts":
        indptr = np.zeros(n_classes + 1, np.int64)
        return cls(indptr, np.zeros(0, np.int32), np.zeros(0), np.zeros(n_classes), n_features)

    @classmethod
    def of(cls, data: Dataset, before: Learned | None = None) -> "ClassCounts":
        """The counts of the rows, each times its weight, added to those of the model so far."""
        start = None if before is None else cls.kept_in(before.state, data.n_features)
        counts: ClassCounts = data.blocks.total(partial(_count, start))[0]
        return counts

    @classmethod
    def kept_in(cls, state: State, n_features: int) -> "ClassCounts":
        if not state:
            raise ValueError("this model was made from weights alone and has no counts: fit it on data first")
        arrays = state["count_starts"], state["count_features"], state["count_values"]
        return cls(*arrays, state["class_counts"], n_features)

    @classmethod
    def restored(cls, state: State, n_classes: int, n_features: int) -> "ClassCounts":
        kept, bounds = cls.kept_in(state, n_features), (0, 1e200)
        features = stored_array("count_features", kept.indices, np.int32, (None,), (0, n_features - 1))
        indptr = stored_array("count_starts", kept.indptr, np.int64, (n_classes + 1,), (0, len(features)))
        if indptr[0] != 0 or indptr[-1] != len(features) or (np.diff(indptr) < 0).any():
            raise ValueError("count_starts does not divide the counts among the classes")
        if not np.isin(np.flatnonzero(features[1:] <= features[:-1]) + 1, indptr).all():
            raise ValueError("count_features does not ascend within each class")
        values = stored_array("count_values", kept.data, np.float64, features.shape, bounds)
        rows = stored_array("class_counts", kept.rows, np.float64, (n_classes,), bounds)
        return cls(indptr, features, values, rows, n_features)

    def including(self, block: Block) -> "ClassCounts":
        """With a block of the same classes and columns counted in."""
        rows, labels, n_classes = block.rows, block.labels, len(self.rows)
        if (n_classes, self.n_features) != (len(labels.classes) + labels.multilabel, rows.n_columns):
            raise ValueError("the block has other classes or columns than the counts")
        costs, everyone = labels.class_targets(block.weights).costs, np.arange(rows.n_rows, dtype=np.int32)
        classes, members = labels.ids, everyone
        if labels.multilabel:
            classes = np.append(classes, np.full(rows.n_rows, n_classes - 1, np.int32))
            members = np.append(np.repeat(everyone, np.diff(labels.indptr)), everyone)
        lengths = np.full(rows.n_rows, rows.n_columns) if rows.indptr is None else np.diff(rows.indptr)
        most = np.diff(self.indptr) + np.bincount(classes, lengths[members], n_classes)
        room = int(np.minimum(most, self.n_features).sum()) + 1
        what = f"counting {self.n_features:,} features in {n_classes:,} classes"
        memory.require(12 * room + 8 * self.n_features, what, FEWER_FEATURES)
        class_rows = self.rows + np.bincount(classes, costs[members], n_classes)
        # One large array gets huge pages sooner than two would, which saves a fifth of a Naive Bayes fit.
        space = np.empty(3 * room, np.int32)
        arrays = np.zeros_like(self.indptr), space[2 * room :], space[: 2 * room].view(np.float64)
        bounds = np.append(0, np.bincount(classes, minlength=n_classes).cumsum())
        members, old = members[classes.argsort(kind="stable")], (self.indptr, self.indices, self.data)
        counter = class_counts.ClassCounter(rows.arrays, costs, members, bounds, old, arrays)
        while counter.advance(SLICE_WORK):
            checkpoint()
        # The room that is left over was never touched, so it takes no memory.
        indptr, indices, data = arrays
        return ClassCounts(indptr, indices[: indptr[-1]], data[: indptr[-1]], class_rows, self.n_features)

    def __add__(self, other: "ClassCounts") -> "ClassCounts":
        both = self.to_scipy() + other.to_scipy()
        arrays = both.indptr.astype(np.int64), both.indices.astype(np.int32), both.data
        return ClassCounts(*arrays, self.rows + other.rows, self.n_features)

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self.data, self.indices, self.indptr), (len(self.rows), self.n_features))

    def state(self) -> State:
        return {
            "count_starts": self.indptr,
            "count_features": self.indices,
            "count_values": self.data,
            "class_counts": self.rows,
        }

    def with_classes(self, positions: NDArray[np.intp], labels: Labels) -> "ClassCounts":
        """For more classes, among which class k is now `positions[k]`. Their order stays."""
        grown = ClassCounts.empty(len(labels.classes) + labels.multilabel, self.n_features)
        positions = np.append(positions, len(labels.classes)) if labels.multilabel else positions
        grown.indptr[positions + 1], grown.rows[positions] = np.diff(self.indptr), self.rows
        return ClassCounts(grown.indptr.cumsum(), self.indices, self.data, grown.rows, self.n_features)

    def sums(self) -> Doubles:
        """Each class's total count."""
        return np.array([self.data[start:stop].sum() for start, stop in pairwise(self.indptr.tolist())])

    def against_rest(self, multilabel: bool) -> Callable[[int], "ClassCounts"]:
        """A function from an output to the counts of two classes: all the others, and its own."""
        n_classes, n_features = len(self.rows), self.n_features
        if n_classes == 2 and not multilabel:
            return lambda _: self
        total, everything = np.zeros(n_features), np.arange(n_features, dtype=np.int32)
        summed = range(n_classes - 1 if multilabel else 0, n_classes)
        for features, values in map(self.of_class, summed):
            total[features] += values
        total_rows = self.rows[summed.start :].sum()

        def pair(k: int) -> ClassCounts:
            features, values = self.of_class(k)
            both = np.concatenate([total, values])
            both[features] = np.maximum(total[features] - values, 0)
            rows = np.array([max(total_rows - self.rows[k], 0), self.rows[k]])
            indptr = np.array([0, n_features, len(both)], np.int64)
            return ClassCounts(indptr, np.concatenate([everything, features]), both, rows, n_features)

        return pair

    def write_log_odds(
        self, weights: Floats, output: int, factors: Doubles, alpha: float, trials: Doubles | None = None
    ) -> Doubles:
        """Write Naive Bayes' weights, and return each class's log probability of a row without features.

        The events are Bernoulli `trials`, or else multinomial. Counts are multiplied by their class's factor.
        Two classes fill one `output` with their difference; more fill one each, less the mean of all.
        """
        if trials is None:
            unseen = np.log(alpha) - np.log(factors * self.sums() + self.n_features * alpha)
            blank: Doubles = np.zeros(len(factors))
        else:
            unseen = np.log(alpha) - np.log(trials + alpha)
            blank = -self.n_features * np.log1p(alpha / (trials + alpha))
        width = min(max(_BLOCK_CELLS // len(factors), 64), self.n_features)
        counts = self.indptr, self.indices, self.data
        log_odds = naive_bayes.LogOdds(counts, factors, alpha, trials, unseen, blank, width)
        for first in range(0, self.n_features, width):
            run = weights[first : first + width]
            if len(factors) == 2:
                ratios = np.empty(len(run), np.float32)
                log_odds.write_ratios(first, ratios)
                run[:, output] = np.log(ratios, out=ratios)
            else:
                log_odds.write_centred(first, run)
        return blank

    def of_class(self, k: int) -> tuple[Ids, Doubles]:
        entries = slice(self.indptr[k], self.indptr[k + 1])
        return self.indices[entries], self.data[entries]


def _count(counts: ClassCounts | None, blocks: Iterable[Block]) -> tuple[ClassCounts | None]:
    for block in _enlarged(blocks):
        n_classes = len(block.labels.classes) + block.labels.multilabel
        counts = (counts or ClassCounts.empty(n_classes, block.rows.n_columns)).including(block)
    return (counts,)


def _enlarged(blocks: Iterable[Block]) -> Iterator[Block]:
    """Sparse blocks are joined until they are worth the sweep of classes by features that counting takes."""
    waiting: list[Block] = []
    size = 0
    for block in blocks:
        if block.rows.indptr is None:
            yield block
            continue
        waiting.append(block)
        size += len(block.rows.data) + block.rows.n_rows
        if size * _CELLS_PER_ENTRY >= len(block.labels.classes) * block.rows.n_columns:
            yield Block.joined(waiting)
            waiting, size = [], 0
    if waiting:
        yield Block.joined(waiting)
