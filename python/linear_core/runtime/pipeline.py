"""Slices of work that pass through stages, on threads that give the same result as one.

This is for work that `map_in_order` cannot spread, because most of it must be done in order. Learning a
vocabulary on two threads is 1.7 times as fast as on one in a pipeline, and 1.2 times with an ordered map.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from linear_core.runtime.threads import POLL_SECONDS, checkpoint, map_in_order

Stage = Callable[[Any, int], object]

_BUFFERS = 8  # the most slices that one thread may have started and not seen finished
_BACKLOG = 2  # slices that are enough to keep the pinned stages busy


class Pipeline:
    """`stages[k](buffer, slice)` runs once for each slice, whose buffer holds it between stages.

    Any number of slices may be in the first stage. Each later stage takes them one at a time and in order.
    The `n_pinned` stages after the first each stay on a thread of their own, so that the table which such a
    stage writes stays in one processor's cache.
    """

    def __init__(
        self, n_slices: int, new_buffer: Callable[[], object], stages: Sequence[Stage], n_pinned: int = 0
    ) -> None:
        self._n_slices, self._new_buffer = n_slices, new_buffer
        self._stages, self._n_pinned = stages, n_pinned
        self._changed = threading.Condition()
        self._failed = False
        self._next = [0] * len(stages)  # each stage's next slice
        # By (stage, slice): the buffer, and the list of free buffers that it goes back to.
        self._ready: dict[tuple[int, int], tuple[object, list[object]]] = {}

    def run(self, threads: int, finished: Callable[[int], object]) -> None:
        """Call `finished(slice)` after each slice's last stage. There must be at least `n_pinned` threads."""

        def work(thread: int) -> None:
            try:
                self._work(thread, finished)
            except BaseException:
                self._failed = True  # or the other threads would wait for this one's slice for ever
                raise

        list(map_in_order(work, range(threads), threads))

    def _work(self, thread: int, finished: Callable[[int], object]) -> None:
        last = len(self._stages) - 1
        own: list[object] = [None] * _BUFFERS
        while self._next[last] < self._n_slices and not self._failed:
            checkpoint()
            with self._changed:
                task = self._take(thread, own)
                if task is None and self._next[last] < self._n_slices:
                    self._changed.wait(POLL_SECONDS)
            if task is None:
                continue
            stage, number, buffer, free = task
            buffer = self._new_buffer() if buffer is None else buffer
            self._stages[stage](buffer, number)
            with self._changed:
                self._next[stage] += stage > 0
                if stage < last:
                    self._ready[stage + 1, number] = buffer, free
                else:
                    free.append(buffer)
                self._changed.notify_all()
            if stage == last:
                finished(number)

    def _take(self, thread: int, own: list[object]) -> tuple[int, int, object, list[object]] | None:
        """The thread's most urgent task: its pinned stage, then the later stages, then a new slice.

        Thread 0 starts a slice sooner if the pinned stages are about to run out of work.
        """
        stages = [*range(self._n_pinned + 1, len(self._stages)), 0]
        if thread < self._n_pinned:
            running_low = thread == 0 and self._next[0] - self._next[self._n_pinned] < _BACKLOG
            stages = [thread + 1, *[0] * running_low, *stages]
        for stage in stages:
            number = self._next[stage]
            if (stage, number) in self._ready:
                return stage, number, *self._ready.pop((stage, number))
            if stage == 0 and own and number < self._n_slices:
                self._next[0] += 1
                return 0, number, own.pop(), own
        return None
