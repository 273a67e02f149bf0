"""Long jobs on threads. A job calls `advance` between its slices, and that is where it can be abandoned."""

import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from linear_core.threads import result_of

Advance = Callable[[int], object]
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class _Abandoned(Exception):
    """Ends a job whose result nobody waits for any more."""


def unwatched(slices: int) -> None:
    """The `advance` of a job without a progress bar."""


def run_all(
    job: Callable[[_Item, Advance], _Result], items: Sequence[_Item], threads: int, advance: Advance
) -> list[_Result]:
    """`job` on each item. Ctrl-C or an error stops all of them at their next slice."""
    if threads == 1 or len(items) == 1:
        return [job(item, advance) for item in items]

    from concurrent.futures import ThreadPoolExecutor

    abandoned = threading.Event()

    def checkpoint(slices: int) -> None:
        if abandoned.is_set():
            raise _Abandoned
        advance(slices)

    pool = ThreadPoolExecutor(threads)
    try:
        return list(map(result_of, [pool.submit(job, item, checkpoint) for item in items]))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)


def take_turns(
    jobs: Sequence[Iterator[None]], at_once: int, turn: int, threads: int, advance: Advance
) -> None:
    """Run generators to their ends, `at_once` of them by turns of so many slices, so threads end together."""
    started, waiting = deque(jobs[:at_once]), deque(jobs[at_once:])

    def work(_: int, advance: Advance) -> None:
        while (job := _first(started)) is not None:
            slices = len([advance(1) for _ in itertools.islice(job, turn)])
            following = job if slices == turn else _first(waiting)
            if following is not None:
                started.append(following)

    run_all(work, range(min(threads, len(jobs))), threads, advance)


def _first(queue: deque[_Item]) -> _Item | None:
    try:
        return queue.popleft()
    except IndexError:
        return None
