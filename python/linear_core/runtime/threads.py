"""Work in slices, on Python threads over kernels that release the GIL.

Slices are sized by work and never by the clock, so results repeat. Between slices, Ctrl-C is handled and
progress bars move. No thread outlives its call, so forking is safe.
"""

import functools
import itertools
import math
import os
import threading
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

POLL_SECONDS = 0.05  # the longest that a waiting thread goes without checking for Ctrl-C
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# A job calls this after each slice, with the work done. It is a `checkpoint`, and may move a progress bar.
Advance = Callable[[int], object]

_worker = threading.local()


class _Cancelled(Exception):
    """Ends a job whose result nobody will take."""


def checkpoint() -> None:
    """End the job that this thread runs for `map_in_order`, if it has been cancelled."""
    if (cancelled := getattr(_worker, "cancelled", None)) and cancelled.is_set():
        raise _Cancelled


def unwatched(done: int) -> None:
    """The `advance` of a job without a progress bar."""
    checkpoint()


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
    """(start, stop) slices of about `budget` work each. `offsets` is the cumulative work, like `indptr`."""
    count = len(offsets) - 1
    first, last = int(offsets[0]), int(offsets[-1])
    if last - first <= budget:
        return [(0, count)] if count else []
    marks = np.linspace(first, last, int(min((last - first) / budget, count)) + 2)[1:-1]
    edges = {0, count, *np.searchsorted(offsets, marks.astype(offsets.dtype)).tolist()}
    return list(itertools.pairwise(sorted(edges)))


def even_parts(count: int, parts: int) -> list[slice]:
    """`count` items in at most `parts` runs of nearly equal length, none empty."""
    edges = sorted({-(-count * number // parts) for number in range(parts + 1)})
    return list(itertools.starmap(slice, itertools.pairwise(edges)))


def map_in_order(
    work: Callable[[_Item], _Result], items: Iterable[_Item], n_jobs: int | None = 1
) -> Iterator[_Result]:
    """`map(work, items)` on threads. Results and errors come in the order of the items.

    A sequence is queued whole, and any other iterable is read only a little ahead. Once the caller stops
    taking results, as after an error or Ctrl-C, each running job ends at its next `checkpoint`.
    """
    threads = thread_count(n_jobs)
    remaining = iter(items)
    first = list(itertools.islice(remaining, 2)) if threads > 1 else []
    if len(first) < 2:
        yield from map(work, itertools.chain(first, remaining))
        return

    from concurrent.futures import ThreadPoolExecutor

    cancelled = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "cancelled", cancelled))
    queued: deque[Future[_Result]] = deque()
    try:
        for item in itertools.chain(first, remaining):
            queued.append(pool.submit(work, item))
            if len(queued) > 2 * threads and not isinstance(items, Sequence):
                yield _result_of(queued.popleft())
        while queued:
            yield _result_of(queued.popleft())
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def _result_of(future: "Future[_Result]") -> _Result:
    """Wait with a timeout, because a Ctrl-C that the system gives to another thread does not end a wait."""
    from concurrent.futures import wait

    while not future.done():
        checkpoint()
        wait([future], POLL_SECONDS)
    return future.result()
