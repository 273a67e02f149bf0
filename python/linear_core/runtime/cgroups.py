"""The limits that Linux's control groups, of version 1 or 2, put on this process. See cgroups(7)."""

import math
import os
import re
from collections.abc import Iterator


def memory_limit(root: str = "") -> float:
    """Bytes, or infinity. `root` is the folder that stands for `/`."""
    limits = [
        _numbers(folder, "memory.max") or _numbers(folder, "memory.limit_in_bytes")
        for folder in _groups(root, "memory")
    ]
    return min((limit[0] for limit in limits if limit), default=math.inf)


def cpu_limit(root: str = "") -> float:
    """How many processors' worth of time the process may use, or infinity."""
    quotas = [
        _numbers(folder, "cpu.max")
        or _numbers(folder, "cpu.cfs_quota_us") + _numbers(folder, "cpu.cfs_period_us")
        for folder in _groups(root, "cpu")
    ]
    return min((q[0] / q[1] for q in quotas if len(q) == 2 and q[1]), default=math.inf)


def _groups(root: str, controller: str) -> Iterator[str]:
    """The folder of this process's group and of each visible group above it, since all their limits apply."""
    groups = {}  # by the type of the file system
    for line in _lines(f"{root}/proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = path
    for line in _lines(f"{root}/proc/self/mountinfo"):
        fields = line.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        if kind not in groups or (kind == "cgroup" and controller not in options):
            continue
        # A container mounts only its own part of the hierarchy.
        mounted, mount_point = map(_unescaped, fields[3:5])
        steps = os.path.relpath(groups[kind], mounted).split("/")
        for depth in range(1 if steps[0] in (".", "..") else len(steps) + 1):
            yield os.path.join(root + mount_point, *steps[:depth])


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), path)


def _numbers(folder: str, name: str) -> list[int]:
    """Empty if the file is missing or sets no limit, which it writes as `max` or -1."""
    words = " ".join(_lines(os.path.join(folder, name))).split()
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []


def _lines(path: str) -> list[str]:
    try:
        with open(path, "rb") as file:
            return [os.fsdecode(line.rstrip(b"\n")) for line in file]
    except OSError:
        return []
