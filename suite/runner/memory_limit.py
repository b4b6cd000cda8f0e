"""How much memory a run's workers may use, inside a container too."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

WORKERS_SHARE = 0.8
"""The rest is for the workers' own imports, and for what they take between two looks."""


def _cgroup_limits(root: Path) -> Iterator[int]:
    """The limits of this process's control group and of those above it, in version 1 or 2 of Linux's interface."""
    membership = root / "proc/self/cgroup"
    if not membership.exists():
        return
    for line in membership.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            mount, name = root / "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = root / "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        # A container may be told its group's path on the host, while that group is mounted as its root.
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # There is no such file, or it says "max".
                yield int((mount / folder / name).read_text())


def total_bytes(root: Path = Path("/")) -> int:
    """The machine's memory, or the container's limit if that is less."""
    return min([psutil.virtual_memory().total, *_cgroup_limits(root)])


def workers_bytes() -> float:
    """What all the workers together may add."""
    return WORKERS_SHARE * max(total_bytes() - psutil.Process().memory_info().rss, 0)
