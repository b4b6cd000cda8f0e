"""The peak resident memory that a call adds, and whether child processes did some of its work."""

import contextlib
import ctypes
import gc
import math
import mmap
import os
import re
import resource
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

SMALLEST_BLOCK = 16 * 2**10
_STATUS = Path("/proc/self/status")
_CLEAR_REFS = Path("/proc/self/clear_refs")


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _peak() -> int:
    return 1024 * int(re.findall(rb"VmHWM:\s*(\d+)", _STATUS.read_bytes())[0])


def _reset_peak() -> bool:
    """Returns freed memory to the system, or a call would reuse it and seem to need none. Says whether it could."""
    gc.collect()
    try:
        _libc().malloc_trim(0)
        _CLEAR_REFS.write_bytes(b"5")
    except (AttributeError, OSError):
        return False
    return True


def added_bytes(call: Callable[[], object]) -> float:
    """Calls a function, and gives the bytes that it added to the process's peak resident memory.

    Memory that compiled code takes counts too, as does memory that is freed before the call returns.

    Parameters
    ----------
    call : callable
        A function without arguments, such as ``lambda: model.fit(X, y)``. Its result is discarded.

    Returns
    -------
    float
        The peak during the call less the resident memory before it, in bytes, and never below 0.
        NaN if child processes did some of the work, since their peak cannot be read.
        NaN, without making the call, where a process's peak cannot be reset: everywhere but on Linux with glibc.

    Notes
    -----
    Freed memory is first returned to the system, which slows a short call. Time such a call separately.
    """
    children = children_usage()
    if not _reset_peak():
        return math.nan
    before = _peak()
    call()
    added = max(_peak() - before, 0)
    return added if children_usage() == children else math.nan


def refill_heap(size: int) -> None:
    """Has the heap take back pages for this many bytes, so that a call that needs them pays for no page faults.

    A block's size decides where the heap puts it, so the bytes are taken in ever smaller blocks.
    """
    count = 1
    while size // count >= SMALLEST_BLOCK:
        blocks = [np.empty(size // count, dtype=np.uint8) for _ in range(count)]
        while blocks:
            blocks.pop()[:: mmap.PAGESIZE] = 0
        count *= 2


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
