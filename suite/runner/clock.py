"""The clock that times a call for a comparison, whatever else the machine is doing."""

import contextlib
import gc
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def others_seconds() -> float:
    """CPU time of other threads and of ended child processes."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() - time.thread_time() + children.ru_utime + children.ru_stime


def _queued() -> float:
    """Seconds that this thread has spent waiting for a core, where the system tells."""
    with contextlib.suppress(OSError):
        return int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
    return 0


def _blocks() -> int:
    """How often this process has slept or waited. It stays 0 on a system that does not count."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def seconds_alone(call: Callable[[], Any]) -> float:
    """How long the call would take with the machine to itself.

    That is its CPU time if it never slept or waited. Otherwise it is the wall time less the time queued for a core,
    which counts sleeps, threads and child processes.
    """
    gc.collect()
    queued, blocks = _queued(), _blocks()
    wall, cpu = time.perf_counter(), time.thread_time()
    call()
    cpu, wall = time.thread_time() - cpu, time.perf_counter() - wall
    if blocks > 0 and _blocks() == blocks:
        return cpu
    return max(cpu, wall - (_queued() - queued))
