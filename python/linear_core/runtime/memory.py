"""Refuse a job that cannot fit, before the operating system kills the process for trying."""

import contextlib
import math
import os
import sys

from linear_core.runtime import cgroups

# Smaller allocations are not checked, since reading the limits would slow small calls.
_ALWAYS_FITS = 64 << 20


def available() -> float:
    """Bytes that this process can still take, under the machine's, its cgroup's and its own limit."""
    if sys.platform == "win32":
        return math.inf  # Windows does not overcommit: an allocation that cannot fit fails by itself
    page = os.sysconf("SC_PAGE_SIZE")
    room = min(page * os.sysconf("SC_PHYS_PAGES"), cgroups.memory_limit())
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError), open("/proc/self/statm", "rb") as file:
            mapped, resident = (page * int(n) for n in file.read().split()[:2])
            room -= resident
            address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
            if address_space != resource.RLIM_INFINITY:
                room = min(room, address_space - mapped)
    return max(room, 0)


def require(size: float, what: str, remedy: str) -> None:
    """Raise MemoryError unless `size` more bytes fit. The message is "<what> needs ...: <remedy>"."""
    if size > _ALWAYS_FITS and size > (room := available()):
        raise MemoryError(f"{what} needs {size / 1e9:,.1f} GB and {room / 1e9:,.1f} GB are free: {remedy}")
