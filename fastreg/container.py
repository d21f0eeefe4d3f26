"""The limits that Linux control groups, and so containers and batch schedulers, put on this process.

Version 2 of control groups has one tree of folders. Version 1 has a tree for each resource, and other file names.
"""

import math
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

_MEMBERSHIP = Path("/proc/self/cgroup")
_ROOT = Path("/sys/fs/cgroup")


@cache
def cpu_quota() -> float:
    """How many CPUs' worth of time the process may use, or infinity."""
    quota = math.inf
    for group in _groups("cpu"):
        match _words(group, "cpu.max") or _words(group, "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [allowed, period] if allowed.isdecimal():
                quota = min(quota, int(allowed) / int(period))
    return quota


def free_memory() -> float:
    """How many more bytes the process may use, or infinity."""
    free = math.inf
    for group in _groups("memory"):
        version_2 = _words(group, "memory.max", "memory.current")
        match version_2 or _words(group, "memory.limit_in_bytes", "memory.usage_in_bytes"):
            case [limit, used] if limit.isdecimal():
                free = min(free, int(limit) - int(used) + _cached_file_bytes(group))
    return max(free, 0)


def _cached_file_bytes(group: Path) -> int:
    """These count as used, but the system frees them on demand."""
    words = _words(group, "memory.stat")
    counts = dict(zip(words[::2], words[1::2], strict=True))
    # In version 1, only the totals include the groups below this one.
    return sum(
        int(counts.get(f"total_{key}", counts.get(key, 0))) for key in ("active_file", "inactive_file")
    )


def _groups(resource: str) -> Iterator[Path]:
    """The folders of the process's group and of those above it, whose limits bind it too."""
    for line in _text(_MEMBERSHIP).splitlines():
        _, resources, path = line.split(":", 2)
        if not resources or resource in resources.split(","):
            tree = _ROOT / resource if resources else _ROOT
            group = PurePosixPath(path.lstrip("/"))
            yield from (tree / each for each in (group, *group.parents))


def _words(group: Path, *files: str) -> list[str]:
    return [word for file in files for word in _text(group / file).split()]


def _text(file: Path) -> str:
    """Empty where the system has no such file."""
    try:
        return file.read_text(errors="surrogateescape")
    except OSError:
        return ""
