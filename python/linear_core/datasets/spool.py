"""Blocks kept in a temporary file, and trained on by stochastic gradient descent."""

import array
import itertools
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Generic, Self

import numpy as np

from linear_core._core import sgd
from linear_core.base.options import seed_of
from linear_core.datasets.blocks import Blocks, Item, Result
from linear_core.limits import MAX_COST
from linear_core.models.base import Learned
from linear_core.models.regularised import Regularised
from linear_core.runtime.progress import progress_bar
from linear_core.solvers.problem import Problem
from linear_core.solvers.sgd import Stream, bias_rate_for, has_starved_column, run_rows, shrink
from linear_core.solvers.weights import Weights


class Spool(Generic[Item]):
    """A list on disk. The file has no name, so nothing else can open it and even a kill leaves nothing."""

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()
        self._starts = array.array("q", [0])
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> Item:
        self._file.seek(self._starts[number])
        item: Item = pickle.load(self._file)
        return item

    def append(self, item: Item) -> None:
        try:
            self._file.seek(self._starts[-1])
            pickle.dump(item, self._file, protocol=5)
            self._file.flush()
        except OSError as error:
            raise OSError(
                error.errno,
                f"cannot keep the stream in {tempfile.gettempdir()} ({error.strerror}): "
                "set TMPDIR to a folder with more room",
            ) from error
        self._starts.append(self._file.tell())


@dataclass(frozen=True)
class SpooledBlocks(Blocks[Item]):
    """`read(number)` gives a block. Each block must be a fair sample of the whole, for SGD's sake."""

    read: Callable[[int], Item]
    count: int
    passes: int

    def __iter__(self) -> Iterator[Item]:
        return map(self.read, range(self.count))

    def mapped(self, function: Callable[[Item], Result]) -> "SpooledBlocks[Result]":
        return SpooledBlocks(lambda number: function(self.read(number)), self.count, self.passes)

    def gathered(self) -> list[Item]:
        return list(self)

    def total(self, summarise: Callable[[Iterable[Item]], tuple[Any, ...]]) -> tuple[Any, ...]:
        return summarise(self)

    def folded(self, step: Callable[[Result, Item], Result], start: Result) -> Result:
        for item in self:
            start = step(start, item)
        return start

    def solve(self: "SpooledBlocks[Problem]", model: Regularised) -> Learned:
        """The steps of `solver="sgd"` with `tol=None`: the rate falls to 0 at the end of the last pass."""
        sums = Stream()
        for problem in self:
            part = Stream.after(problem)
            sums = Stream(sums.rows + part.rows, sums.stiffness + part.stiffness)
        count, l1_ratio = max(sums.rows, 1), problem.l1_ratio
        form = Weights.zeros(problem.rows.n_columns, problem.targets.n_outputs)
        first = sums.first_rate(problem.loss)
        bias_rate, random = (
            bias_rate_for(problem.rows, count),
            np.random.default_rng(seed_of(model.random_state)),
        )
        scale, travelled = 1.0, 0.0

        def rate(visits: float) -> float:
            done = visits / self.count
            return float((1 - done / self.passes) / (1 / first + done / 2))

        numbers = itertools.chain.from_iterable(random.permutation(self.count) for _ in range(self.passes))
        with progress_bar(model.progress, "training", self.passes * self.count, "blocks") as advance:
            for visit, number in enumerate(numbers):
                problem = self.read(number)
                stepper = sgd.Stepper(problem, form, (1 - l1_ratio) / count, bias_rate, True)
                stepper.scale = scale
                order = random.permutation(problem.rows.n_rows).astype(np.int32)
                run_rows(stepper, order, rate(visit), rate(visit + 1))
                distance = rate(visit + 0.5) / self.count
                if l1_ratio:
                    stepper.settle()
                    shrink(form, l1_ratio * distance)
                scale, travelled = stepper.scale, travelled + distance
                advance(1)
        stepper.settle()
        # The last block stands for all of them.
        costs = np.minimum(problem.targets.costs * self.count, MAX_COST / problem.targets.boosts.max())
        whole = replace(problem, targets=replace(problem.targets, costs=costs))
        shortfall = (
            f"{type(model).__name__} did not converge: some columns are too small beside others to be "
            "learned from a stream. Scale the columns alike, or raise passes"
        )
        starved = has_starved_column(whole, travelled)
        return Learned(form, vars(sums), {"n_iter_": self.passes}, shortfall if starved else None)
