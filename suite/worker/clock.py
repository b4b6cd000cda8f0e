"""The time and the memory of a fit or a prediction, from one call wherever that gives both without bias.

Reading a call's peak memory first empties the heap, and the call then pays to get its pages back. A long call does not
notice. A short one is made twice: once for its time, and once for its memory.
"""

import contextlib
import gc
import math
import resource
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, process_time, thread_time
from typing import Any

from suite.worker.memory import added_bytes, children_usage, refill_heap

LONG_SECONDS = 0.01
SECONDS_PER_BYTE = 0.02 / 1e6
"""A long call also lasts this long for each byte that it adds, about 50 times what the page faults take."""
MOST_KEPT_BYTES = 64 * 2**20
"""glibc keeps about this much freed memory at most, so a call pays for any more whether or not the heap was emptied."""
GROWTH = 8
"""After a short call, one on up to this many times the data is expected to be short too."""
OTHER_THREADS_SECONDS = 2e-4
OTHER_THREADS_SHARE = 0.05
"""Other threads' CPU time within these two is a library's housekeeping."""

Call = Callable[[], Any]


@dataclass(frozen=True)
class Timed:
    result: Any
    seconds: float
    parallel: bool
    """Whether other threads or processes did some of the work."""


def timed(call: Call) -> Timed:
    children = children_usage()
    others = process_time() - thread_time()
    start = perf_counter()
    result = call()
    seconds = perf_counter() - start
    others = process_time() - thread_time() - others
    threaded = others > OTHER_THREADS_SECONDS + OTHER_THREADS_SHARE * seconds
    return Timed(result, seconds, threaded or children_usage() != children)


def is_long(seconds: float, memory_bytes: float) -> bool:
    """Whether reading the memory around a call leaves its time as it was."""
    refilled = 0 if math.isnan(memory_bytes) else min(memory_bytes, MOST_KEPT_BYTES)
    return seconds >= max(LONG_SECONDS, refilled * SECONDS_PER_BYTE)


@dataclass
class Expectation:
    """Which of an algorithm's fits, or predictions, are likely to be short. A wrong guess costs one more call."""

    short_up_to: int = 0
    """A call on at most this many cells of data is expected to be short."""
    bytes_per_cell: float = 0


class Meter:
    """Measures one fit or prediction. Without an expectation it measures only the time."""

    def __init__(self, prepare: Callable[[], Call], cells: int, expectation: Expectation | None) -> None:
        self._prepare, self._cells, self._expectation = prepare, cells, expectation
        self.seconds = math.nan
        self.parallel = False
        self._memory_bytes: float | None = None
        self._is_biased = False
        """Whether reading the memory may have slowed the timed call."""

    def call(self) -> Any:
        """Makes the call and gives its result. If it is expected to be long, the memory is read around it."""
        call = self._prepare()
        made: list[Timed] = []
        if self._expectation and self._cells > self._expectation.short_up_to:
            self._memory_bytes = added_bytes(lambda: made.append(timed(call)))
        elif self._expectation:
            refill_heap(int(min(self._expectation.bytes_per_cell * self._cells, MOST_KEPT_BYTES)))
        self._is_biased = bool(made) and not is_long(made[0].seconds, self._memory_bytes or 0)
        done = made.pop() if made else timed(call)
        self.seconds, self.parallel = done.seconds, done.parallel
        return done.result

    def time_again_if_biased(self) -> None:
        if self._is_biased:
            self.seconds = timed(self._prepare()).seconds

    def memory(self) -> float:
        """The bytes that the call adds, from a call of their own unless they are known."""
        assert self._expectation, "only a meter with an expectation reads memory"
        if self._memory_bytes is None:
            self._memory_bytes = added_bytes(self._prepare())
        self._expectation.short_up_to = 0 if is_long(self.seconds, self._memory_bytes) else GROWTH * self._cells
        self._expectation.bytes_per_cell = 0 if math.isnan(self._memory_bytes) else self._memory_bytes / self._cells
        return self._memory_bytes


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
