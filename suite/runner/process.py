"""A child process that can be stopped at any moment, with all that it started, and never outlives its parent."""

import contextlib
import gc
import os
import pickle
import signal
import socket
import subprocess
import sys
import time
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from pathlib import Path, PurePosixPath
from typing import Any

import cloudpickle
import psutil
from threadpoolctl import threadpool_limits

from suite.worker import child
from suite.worker.child import TICK, Request
from suite.worker.trial import Status

CHILDREN_SECONDS = 0.5
"""Finding a child's children means reading every process's entry, so it is done only this often."""
SETTLING_SECONDS = 0.5
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
"""The last is what `n_jobs=-1` and LightGBM take for the number of cores."""

_open: weakref.WeakSet[Process] = weakref.WeakSet()


@dataclass(frozen=True)
class Limits:
    seconds: float | None = None
    """The longest that a call may go without sending a message."""
    memory_bytes: float | None = None
    """The most resident memory that the child and its children may add. Unset, most of what there is.

    It is read at each TICK, so a briefer spike can go unnoticed.
    """


NO_LIMITS = Limits()


class Lost(Exception):
    """A call gave no result: it raised, broke a limit, or its process died."""

    def __init__(self, reason: str, status: Status = "failed", exit_code: int | None = None) -> None:
        super().__init__(reason)
        self.reason, self.status, self.exit_code = reason, status, exit_code


def ended(code: int | None) -> Lost:
    if code is None:
        return Lost("its process has ended")
    if code < 0:
        return Lost(f"its process crashed: {signal.strsignal(-code)} (signal {-int(code)})", exit_code=int(code))
    return Lost(f"it ended its process with exit code {code}", exit_code=int(code))


def past_memory_limit(limit: float) -> Lost:
    return Lost(f"stopped at the memory limit of {limit / 1e6:,.0f} MB")


def _limit_threads(threads: int) -> None:
    """In a fork, OpenBLAS starts its threads anew when a limit is first set. They must not spin beside a timed call."""
    threadpool_limits(threads)
    others = [psutil.Process(each.id) for each in psutil.Process().threads() if each.id != os.getpid()]
    deadline = time.monotonic() + SETTLING_SECONDS
    while time.monotonic() < deadline and any(each.status() == psutil.STATUS_RUNNING for each in others):
        time.sleep(0.005)


class Process:
    """A fork of this process, the interpreter `python`, or a twin of an idle Process. Its output is discarded.

    `env` changes an interpreter's environment, and removes the variables that it sets to None.
    `dumps` pickles the calls; a twin uses its original's. Raises Lost if that has died.
    """

    def __init__(
        self,
        python: str | Process | None = None,
        env: Mapping[str, str | None] | None = None,
        threads: int = 1,
        dumps: Callable[[object], bytes] = cloudpickle.dumps,
    ) -> None:
        # The watchdog leads the child's process group. Its input closes when we die, even by kill -9.
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -9 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.connection, theirs = Pipe()
        _open.add(self)
        variables = dict.fromkeys(THREAD_VARIABLES, str(threads))
        with theirs:
            if isinstance(python, Process):
                self._process = self._twin(python, theirs)
            elif python:
                self._process = self._spawn(python, theirs, {**os.environ, **variables, **(env or {})})
            else:
                self._process = self._fork(theirs, variables, threads)
        self.dumps: Callable[[object], bytes] = python.dumps if isinstance(python, Process) else dumps
        self._is_our_child = not isinstance(python, Process)
        self._closed = False
        self._limits, self._usual_memory_limit = NO_LIMITS, workers_bytes()
        self._last_message_at = self._checked_at = self._children_listed_at = 0.0
        self._children: list[psutil.Process] = []
        self._resting_bytes = 0

    @property
    def alive(self) -> bool:
        return not self._closed and not self._has_ended()

    def _spawn(self, python: str, theirs: Connection, variables: dict[str, str | None]) -> psutil.Process:
        return psutil.Popen(
            [python, "-P", "-c", "from suite.worker.child import main; main()", str(theirs.fileno())],
            env={name: value for name, value in variables.items() if value is not None},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=self._watchdog.pid,
        )

    def _twin(self, original: Process, theirs: Connection) -> psutil.Process:
        try:
            original.call(child.start_twin, self._watchdog.pid)  # which first says that it is ready for the handle
            with socket.socket(fileno=os.dup(original.connection.fileno())) as channel:
                socket.send_fds(channel, [b"."], [theirs.fileno()])
            theirs.close()  # so that a twin that never starts ends the wait for it
            original.wait()
            return psutil.Process(self.connection.recv().content)
        except Lost, EOFError, OSError, psutil.Error:
            self._close_pipes()
            self._watchdog.wait()
            raise Lost("its process ended while it was being copied") from None

    def _fork(self, theirs: Connection, variables: dict[str, str], threads: int) -> psutil.Process:
        with warnings.catch_warnings(action="ignore"):  # about the idle threads of BLAS, which is safe to fork
            pid = os.fork()
        if pid:
            return psutil.Process(pid)
        try:
            os.setpgid(0, self._watchdog.pid)
            for process in list(_open):
                process._close_pipes()
            silence = os.open(os.devnull, os.O_RDWR)
            for standard in range(3):
                os.dup2(silence, standard)
            sys.stdout = sys.stderr = os.fdopen(silence, "w")
            os.environ.update(variables)
            _limit_threads(threads)
            gc.freeze()
            child.serve(theirs)
        finally:
            os._exit(0)

    def start(self, function: Callable[..., Any], *arguments: object, limits: Limits, streams: bool = False) -> None:
        """Begins a call, whose messages `receive` gives."""
        if streams and not self._resting_bytes:
            with contextlib.suppress(psutil.Error):
                self._resting_bytes = self._process.memory_info().rss
        with contextlib.suppress(OSError):  # a child that has died is noticed on receiving
            self.connection.send_bytes(self.dumps(Request(function, arguments, streams)))
        self._limits, self._last_message_at = limits, time.monotonic()

    def call(
        self,
        function: Callable[..., Any],
        *arguments: object,
        limits: Limits = NO_LIMITS,
        stop: Callable[[], object] = lambda: None,
    ) -> Any:
        """Makes a call and gives its result. Raises Lost."""
        self.start(function, *arguments, limits=limits)
        return self.wait(stop)[1]

    def receive(self) -> tuple[bool, Any]:
        """The waiting message: (True, the result) or (False, a streamed item). Raises Lost."""
        try:
            kind, content = self.connection.recv()
        except EOFError, OSError, pickle.UnpicklingError:  # The last if it died in the middle of a message.
            raise self._died() from None
        self._last_message_at = time.monotonic()
        if kind == "raised":
            raise Lost(content)
        if kind == "ended":
            raise ended(content)
        return kind == "done", content

    def wait(self, stop: Callable[[], object] = lambda: None) -> tuple[bool, Any]:
        """The next message, within the limits. `stop` is called now and then, and may raise."""
        if self._closed:
            raise Lost("its process has ended")
        while not self.connection.poll(TICK):
            stop()
            self.enforce()
        return self.receive()

    def enforce(self) -> None:
        """Raises Lost if a silent child has died or broken a limit, which ends it."""
        now = time.monotonic()
        if now - max(self._checked_at, self._last_message_at) < TICK or self.connection.poll():
            return
        self._checked_at = now
        if self._has_ended() and not self.connection.poll(1):  # A twin's parent is about to send its exit code.
            raise self._died()
        seconds = self._limits.seconds
        if seconds and now - self._last_message_at > seconds + TICK:
            self.close()
            raise Lost(f"stopped at the time limit of {seconds:g} s", "timeout")
        memory = self._limits.memory_bytes or self._usual_memory_limit
        if self.added_bytes() > memory:
            self.close()
            raise past_memory_limit(memory)

    def added_bytes(self) -> int:
        """The resident memory that the child and its children have added since its first streaming call."""
        if not self._resting_bytes:
            return 0
        now = time.monotonic()
        if now - self._children_listed_at > CHILDREN_SECONDS:
            self._children, self._children_listed_at = self._family()[1:], now
        total = 0
        with contextlib.suppress(psutil.Error):
            total += self._process.memory_info().rss
        for process in self._children:
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().uss
        return max(total - self._resting_bytes, 0)

    def close(self) -> int | None:
        """Kills the child and its children, and gives its exit code."""
        if self._closed:
            return None
        self._closed = True
        for process in self._family():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._close_pipes()
        self._watchdog.wait()
        return self._process.wait() if self._is_our_child else None

    def _close_pipes(self) -> None:
        _open.discard(self)
        self.connection.close()
        if self._watchdog.stdin:
            self._watchdog.stdin.close()

    def _has_ended(self) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return self._process.status() == psutil.STATUS_ZOMBIE
        return True

    def _died(self) -> Lost:
        with contextlib.suppress(psutil.TimeoutExpired):
            self._process.wait(timeout=1)  # its pipe closes just before it has an exit code
        return ended(self.close())

    def _family(self) -> list[psutil.Process]:
        try:
            return [self._process, *self._process.children(recursive=True)]
        except psutil.Error:
            return []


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
