"""Refuse a job that cannot fit, before the operating system kills the process for trying."""

import contextlib
import math
import os
import sys

# Below this, asking the system costs more than the allocation risks.
_ALWAYS_FITS = 64 << 20
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available() -> float:
    """Bytes that this process can still take, under the machine's, its container's and its own limit."""
    if sys.platform == "win32":
        return math.inf  # Windows does not overcommit: an allocation that cannot fit fails by itself
    page = os.sysconf("SC_PAGE_SIZE")
    room = [page * os.sysconf("SC_PHYS_PAGES")]
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(OSError):
            mapped, resident = (page * int(n) for n in _read("/proc/self/statm").split()[:2])
            room[0] -= resident
            address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
            if address_space != resource.RLIM_INFINITY:
                room.append(address_space - mapped)
            for path in _CONTAINER_LIMITS:
                with contextlib.suppress(OSError, ValueError):
                    room.append(int(_read(path)) - resident)
    return max(min(room), 0)


def require(size: float, what: str, remedy: str) -> None:
    """Raise MemoryError unless `size` more bytes fit. The message is "<what> needs ...: <remedy>"."""
    if size > _ALWAYS_FITS and size > (room := available()):
        raise MemoryError(f"{what} needs {size / 1e9:,.1f} GB and {room / 1e9:,.1f} GB are free: {remedy}")


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
