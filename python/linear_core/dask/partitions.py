"""Blocks that stay in the memory of a cluster's workers."""

import functools
import operator
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from linear_core.dask.libraries import cloudpickle, dask, distributed
from linear_core.datasets.blocks import Blocks, Item, Result
from linear_core.solvers.lbfgs import solve_lbfgs
from linear_core.solvers.problem import Problem
from linear_core.solvers.settings import Learned, SolverSettings

_FAN_IN = 8


def shared(client: Any, value: object) -> Any:
    """A future that each worker fetches once. Unlike scattered data, it survives the death of any worker."""
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
        return client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)


@dataclass(frozen=True)
class Partitions(Blocks[Item]):
    """Every future comes from a task without side effects, so the scheduler can redo what a worker loses."""

    client: Any
    futures: list[Any]

    def mapped(self, function: Callable[[Item], Result]) -> "Partitions[Result]":
        call = shared(self.client, function)
        return Partitions(self.client, [self._submit(operator.call, call, part) for part in self.futures])

    def gathered(self) -> list[Item]:
        return list(self.client.gather(self.futures))

    def total(self, summarise: Callable[[Iterable[Item]], tuple[Any, ...]]) -> tuple[Any, ...]:
        """Each worker adds up its own partitions, so that traffic grows with workers and not partitions."""
        distributed.wait(self.futures)
        homes, groups = self.client.who_has(self.futures), defaultdict(list)
        for future in self.futures:
            groups[min(homes.get(future.key, ()), default=None)].append(future)
        call, threads, sums = shared(self.client, summarise), self.client.nthreads(), []
        for worker, futures in groups.items():
            near = {"workers": [worker], "allow_other_workers": True} if worker else {}
            count = min(threads.get(worker, 1), len(futures))
            own = [self._submit(operator.call, call, futures[first::count], **near) for first in range(count)]
            sums.append(own[0] if count == 1 else self._submit(_added, own, **near))
        total: tuple[Any, ...] = Partitions[Any](self.client, sums).merged(_added).result()
        return total

    def merged(self, merge: Callable[[list[Item]], Item]) -> Any:
        """The future of all items merged in their order, by a tree of tasks."""
        futures = self.futures
        while len(futures) > 1:
            starts = range(0, len(futures), _FAN_IN)
            futures = [self._submit(merge, futures[start : start + _FAN_IN]) for start in starts]
        return futures[0]

    def folded(self, step: Callable[[Result, Item], Result], start: Result) -> Result:
        state = shared(self.client, start)
        for part in self.futures:
            state = self._submit(step, state, part)
        result: Result = state.result()
        return result

    def solve(self: "Partitions[Problem]", settings: SolverSettings) -> Learned:
        return solve_lbfgs(self.total, settings)

    def _submit(self, *task: Any, **placement: Any) -> Any:
        return self.client.submit(*task, pure=False, **placement)


def _added(parts: list[tuple[Any, ...]]) -> tuple[Any, ...]:
    return tuple(functools.reduce(operator.add, field) for field in zip(*parts, strict=True))
