"""Long jobs on threads. A job calls `advance` between its slices, and that is where it can be abandoned."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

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
        return list(pool.map(lambda item: job(item, checkpoint), items))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
