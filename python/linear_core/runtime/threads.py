"""Work in slices, on Python threads over kernels that release the GIL.

Slices are sized by work, never by the clock, so results repeat; between them Ctrl-C and progress bars get
their turn. No thread outlives its call, so forking is safe.
"""

import functools
import itertools
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from linear_core.base.options import whole_number
from linear_core.limits import MAX_JOBS
from linear_core.runtime import cgroups

if TYPE_CHECKING:
    from concurrent.futures import Future

SPELL = 0.05  # seconds that a thread waits before it looks for Ctrl-C
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
Advance = Callable[[int], object]


class Abandoned(Exception):
    """Ends a job because another has failed, and reports why."""


def unwatched(done: int) -> None:
    """The `advance` of a job without a progress bar."""


def thread_count(n_jobs: int | None) -> int:
    """`-1` is every processor that the affinity mask and CPU quota allow, `-2` all but one; `None` is 1."""
    count = 1 if n_jobs is None else whole_number("n_jobs", n_jobs, -MAX_JOBS, MAX_JOBS)
    if count == 0:
        raise ValueError("n_jobs must not be 0: use 1 for one thread, or -1 for all processors")
    if count > 0:
        return count
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(math.ceil(min(usable, _cpu_quota())) + 1 + count, 1)


@functools.cache
def _cpu_quota() -> float:
    """Read once, since reading it takes longer than predicting a small batch."""
    return cgroups.cpu_limit()


def cut(offsets: NDArray[np.integer[Any]], budget: float) -> list[tuple[int, int]]:
    """(start, stop) runs of items worth about `budget` each; `offsets` is cumulative work, like `indptr`."""
    count = len(offsets) - 1
    first, last = int(offsets[0]), int(offsets[-1])
    if last - first <= budget:
        return [(0, count)] if count else []
    marks = np.linspace(first, last, int(min((last - first) / budget, count)) + 2)[1:-1]
    edges = {0, count, *np.searchsorted(offsets, marks.astype(offsets.dtype)).tolist()}
    return list(itertools.pairwise(sorted(edges)))


def even_parts(count: int, parts: int) -> list[slice]:
    """At most so many runs of `count` items, none empty."""
    edges = sorted({-(-count * number // parts) for number in range(parts + 1)})
    return list(itertools.starmap(slice, itertools.pairwise(edges)))


def _result_of(future: "Future[_Result]") -> _Result:
    """Wait in short spells: a Ctrl-C that the system hands to another thread does not end a wait."""
    from concurrent.futures import wait

    while not future.done():
        wait([future], SPELL)
    return future.result()


def map_in_order(
    work: Callable[[_Item], _Result], items: Iterable[_Item], n_jobs: int | None = 1
) -> Iterator[_Result]:
    """`map(work, items)` on threads, reading only a little ahead. A single item starts no thread."""
    threads = thread_count(n_jobs)
    remaining = iter(items)
    first = list(itertools.islice(remaining, 2)) if threads > 1 else []
    if len(first) < 2:
        yield from map(work, itertools.chain(first, remaining))
        return

    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    running: deque[Future[_Result]] = deque()
    try:
        for item in itertools.chain(first, remaining):
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield _result_of(running.popleft())
        while running:
            yield _result_of(running.popleft())
    finally:
        pool.shutdown(cancel_futures=True)


def run_all(
    job: Callable[[_Item, Advance], _Result],
    items: Sequence[_Item],
    threads: int,
    advance: Advance = unwatched,
) -> list[_Result]:
    """`job` on each item, on this thread and others. A job calls its `advance` after each slice.

    That is where Ctrl-C, or an error in any job, stops all of them.
    """
    if min(threads, len(items)) <= 1:
        return [job(item, advance) for item in items]

    from concurrent.futures import ThreadPoolExecutor

    results: list[Any] = [None] * len(items)
    waiting, stopped = enumerate(items), False

    def checkpoint(done: int) -> None:
        if stopped:
            raise Abandoned
        advance(done)

    def work() -> None:
        nonlocal stopped
        try:
            for number, item in waiting:
                results[number] = job(item, checkpoint)
        except Abandoned:
            stopped = True
        except BaseException:
            stopped = True
            raise

    with ThreadPoolExecutor(threads - 1) as pool:
        try:
            others = [pool.submit(work) for _ in range(min(threads, len(items)) - 1)]
            work()
            for other in others:
                _result_of(other)
            if stopped:  # and not by an error here, so the caller's own job was abandoned
                raise Abandoned
        finally:
            stopped = True
    return results


def side_by_side(tasks: Sequence[Iterator[int]], advance: Advance = unwatched) -> None:
    """Run each task to its end on a thread of its own. A task yields the work done after each slice."""
    run_all(lambda task, advance: deque(map(advance, task), 0), tasks, len(tasks), advance)
