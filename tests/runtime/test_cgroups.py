"""Limits in made-up /proc and /sys folders."""

import math
import os

import pytest

import linear_core as lc
from linear_core.runtime import cgroups, memory, threads
from tests.hardening.processes import linux_only

pytestmark = linux_only
DISK = "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"
UNLIMITED = 9223372036854771712


def v2(mounted="/", at="/sys/fs/cgroup"):
    return f"30 22 0:26 {mounted} {at} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"


def v1(controllers, mounted="/"):
    return f"31 22 0:27 {mounted} /sys/fs/cgroup/{controllers} rw - cgroup cgroup rw,{controllers}"


# (lines of /proc/self/cgroup, mounts, files under /sys/fs/cgroup, memory, processors)
MACHINES = {
    "v2, limited from above": (
        ["0::/jobs/one/step"],
        [v2()],
        {
            "jobs/memory.max": 900,
            "jobs/cpu.max": "150000 100000",
            "jobs/one/memory.max": 2000,
            "jobs/one/cpu.max": "max 100000",
            "jobs/one/step/memory.max": "max",
            "jobs/other/memory.max": 1,
        },
        900,
        1.5,
    ),
    "v2, in a namespace": (["0::/"], [v2()], {"memory.max": 500, "cpu.max": "25000 50000"}, 500, 0.5),
    "v2, no limit": (["0::/a"], [v2()], {"a/memory.max": "max", "a/cpu.max": "max 1000"}, math.inf, math.inf),
    "v2, mounted elsewhere, with odd names": (
        [r"0::/a\x2db/c:d"],
        [v2(r"/a\134x2db", r"/sys/fs/cgroup/my\040groups")],
        {"my groups/c:d/memory.max": 70},
        70,
        math.inf,
    ),
    "v1, nested": (
        ["5:cpuset:/other", "4:memory:/a/b", "3:cpu,cpuacct:/c/d", "0::/"],
        [v1("cpuset"), v1("memory"), v1("cpu,cpuacct"), v2(at="/sys/fs/cgroup/unified")],
        {
            "memory/memory.limit_in_bytes": UNLIMITED,
            "memory/a/memory.limit_in_bytes": 800,
            "memory/a/b/memory.limit_in_bytes": 300,
            "cpu,cpuacct/c/cpu.cfs_quota_us": 300000,
            "cpu,cpuacct/c/cpu.cfs_period_us": 100000,
            "cpu,cpuacct/c/d/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/c/d/cpu.cfs_period_us": 100000,
        },
        300,
        3,
    ),
    "v1, a container that mounts its own group": (
        ["4:memory:/docker/abc"],
        [v1("memory", "/docker/abc")],
        {"memory/memory.limit_in_bytes": 600, "memory/docker/abc/memory.limit_in_bytes": 1},
        600,
        math.inf,
    ),
    "v1, a group outside the mount": (
        ["4:memory:/elsewhere"],
        [v1("memory", "/docker/abc")],
        {"memory/memory.limit_in_bytes": 600},
        600,
        math.inf,
    ),
    "no cgroups": ([], [], {}, math.inf, math.inf),
}


@pytest.mark.parametrize("name", MACHINES)
def test_the_lowest_limit_is_found(name, tmp_path):
    groups, mounts, files, *expected = MACHINES[name]
    content = {f"sys/fs/cgroup/{path}": [value] for path, value in files.items()}
    for path, lines in (
        content | {"proc/self/cgroup": groups, "proc/self/mountinfo": [DISK, *mounts]}
    ).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text("".join(f"{line}\n" for line in lines))
    assert [cgroups.memory_limit(str(tmp_path)), cgroups.cpu_limit(str(tmp_path))] == expected


def test_a_system_without_proc_has_no_limits(tmp_path):
    assert cgroups.memory_limit(str(tmp_path)) == cgroups.cpu_limit(str(tmp_path)) == math.inf


def test_a_job_beyond_the_memory_limit_is_refused(monkeypatch):
    monkeypatch.setattr(cgroups, "memory_limit", lambda: 100e6)
    assert memory.available() < 100e6
    with pytest.raises(MemoryError, match="hash_bits"):
        lc.TextVectorizer(hash_bits=24).fit(["a text"])


@pytest.mark.parametrize(("quota", "expected"), [(0.2, [1, 1, 5]), (2.5, [3, 2, 5]), (math.inf, [8, 7, 5])])
def test_all_processors_are_those_of_the_quota(monkeypatch, request, quota, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    monkeypatch.setattr(cgroups, "cpu_limit", lambda: quota)
    threads._cpu_quota.cache_clear()
    request.addfinalizer(threads._cpu_quota.cache_clear)
    assert [threads.thread_count(n_jobs) for n_jobs in (-1, -2, 5)] == expected
