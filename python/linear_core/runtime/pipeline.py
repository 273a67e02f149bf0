"""Slices of work that pass through stages, on threads that give the same result as one."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from linear_core.runtime.threads import SPELL

Stage = Callable[[Any, int, int], object]

_CARRIERS = 8  # the most that one thread has under way
_BACKLOG = 2  # slices that keep the pinned stages busy


class Pipeline:
    """`stages[k](carrier, slice, thread)` runs once for each slice. A carrier holds a slice between stages.

    Any number of slices may be in the first stage. Each later one takes them one at a time and in order.
    The `n_pinned` after the first each stay on one thread: a table that processors write in turn is slow.
    """

    def __init__(
        self, n_slices: int, new_carrier: Callable[[], object], stages: Sequence[Stage], n_pinned: int = 0
    ) -> None:
        self._n_slices, self._new_carrier = n_slices, new_carrier
        self._stages, self._n_pinned = stages, n_pinned
        self._changed = threading.Condition()
        self._due = [0] * len(stages)  # each stage's next slice
        # By (stage, slice): the carrier, and the list that it goes back to.
        self._waiting: dict[tuple[int, int], tuple[object, list[object]]] = {}

    def work(self, thread: int) -> Iterator[int | None]:
        """One thread's share. Each pinned stage needs its own. Often yields a finished slice, or None."""
        last = len(self._stages) - 1
        own: list[object] = [None] * _CARRIERS
        while self._due[last] < self._n_slices:
            with self._changed:
                task = self._take(thread, own)
                if task is None and self._due[last] < self._n_slices:
                    self._changed.wait(SPELL)
            if task is None:
                yield None
                continue
            stage, number, carrier, free = task
            carrier = self._new_carrier() if carrier is None else carrier
            self._stages[stage](carrier, number, thread)
            with self._changed:
                self._due[stage] += stage > 0
                if stage < last:
                    self._waiting[stage + 1, number] = carrier, free
                else:
                    free.append(carrier)
                self._changed.notify_all()
            yield number if stage == last else None

    def _take(self, thread: int, own: list[object]) -> tuple[int, int, object, list[object]] | None:
        stages = [*range(self._n_pinned + 1, len(self._stages)), 0]
        if thread < self._n_pinned:
            feeds = thread == 0 and self._due[0] - self._due[self._n_pinned] < _BACKLOG
            stages = [thread + 1, *[0] * feeds, *stages]
        for stage in stages:
            number = self._due[stage]
            if (stage, number) in self._waiting:
                return stage, number, *self._waiting.pop((stage, number))
            if stage == 0 and own and number < self._n_slices:
                self._due[0] += 1
                return 0, number, own.pop(), own
        return None
