"""Whether this process's children do any work. Their memory and CPU time are not in its own figures."""

import contextlib
import os
import resource
import sys
from collections import defaultdict
from pathlib import Path


def children_usage() -> object:
    """A value that changes whenever a child process, or one of its own, starts, computes or takes memory.

    Idle children, such as the pool that joblib keeps between calls, leave it as it is.
    Running children are seen on Linux only.
    """
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = _running_usage() if sys.platform == "linux" and _has_children() else {}
    return ended.ru_utime, ended.ru_stime, ended.ru_minflt, running


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return False
    return True


def _running_usage() -> dict[int, list[bytes]]:
    """Each descendant's page faults and CPU ticks, by process id."""
    by_parent = defaultdict(list)
    for pid in filter(str.isdecimal, os.listdir("/proc")):  # noqa: PTH208
        with contextlib.suppress(OSError, IndexError):  # It has ended meanwhile.
            fields = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()
            by_parent[int(fields[1])].append((int(pid), fields[7:15]))
    usage = {}
    parents = [os.getpid()]
    while parents:
        for child, counters in by_parent.pop(parents.pop(), []):
            usage[child] = counters
            parents.append(child)
    return usage
