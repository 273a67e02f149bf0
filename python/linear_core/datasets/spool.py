"""Blocks kept in a temporary file, and trained on by stochastic gradient descent."""

import array
import contextlib
import pickle
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, Self

from linear_core.datasets.blocks import Blocks, Item, Result
from linear_core.runtime.progress import progress_bar
from linear_core.solvers.problem import Problem
from linear_core.solvers.settings import Learned, SolverSettings
from linear_core.solvers.sgd import solve_sgd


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
    files: contextlib.ExitStack

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, number: int) -> Item:
        return self.read(number)

    def __iter__(self) -> Iterator[Item]:
        return map(self.read, range(self.count))

    def mapped(self, function: Callable[[Item], Result]) -> "SpooledBlocks[Result]":
        return SpooledBlocks(lambda number: function(self.read(number)), self.count, self.passes, self.files)

    def gathered(self) -> list[Item]:
        return list(self)

    def stored(self, progress: bool) -> "SpooledBlocks[Item]":
        spool: Spool[Item] = self.files.enter_context(Spool())
        with progress_bar(progress, "features", self.count, "blocks") as advance:
            for item in self:
                spool.append(item)
                advance(1)
        return replace(self, read=spool.__getitem__)

    def solve(self: "SpooledBlocks[Problem]", settings: SolverSettings) -> Learned:
        learned = solve_sgd(
            self, self.passes, replace(settings, tol=None), "to be learned from a stream", "raise passes"
        )
        return replace(learned, report={"n_iter_": self.passes})
