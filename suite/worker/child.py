"""The loop of a child process. It needs the standard library only, so any environment can run it as a script."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from pathlib import Path

LONGEST_REASON = 500
TICK = 0.05
"""Seconds between looks at a busy child."""


def describe(error: BaseException) -> str:
    """An exception as one line of printable text."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    return "".join(each if each.isprintable() else "?" for each in text[:LONGEST_REASON]).removesuffix(":")


def describe_exit(code: int) -> str:
    if code < 0:
        return f"its process crashed: {signal.strsignal(-code)} (signal {-int(code)})"
    return f"it ended its process with exit code {code}"


def serve(connection: Connection) -> None:
    """Makes each call that arrives. A streaming call gets, as its first argument, a function to send items with."""
    while True:
        try:
            request = connection.recv_bytes()
        except EOFError:
            return
        try:
            function, arguments, streams = pickle.loads(request)
            first = [lambda item: connection.send(("item", item))] if streams else []
            connection.send(("done", function(*first, *arguments)))
        except BaseException as error:  # noqa: BLE001
            connection.send(("error", str(error) if type(error) is ChildProcessError else describe(error)))


if __name__ == "__main__":
    gc.disable()  # Imports make many objects and little garbage. Setting a worker up turns it on again.
    serve(Connection(int(sys.argv[1])))


def _threads() -> set[str]:
    return {task.name for task in Path("/proc/self/task").iterdir()}


def leaves_forking_safe(action: Callable[[], object]) -> bool:
    """Does something, and says whether it is known to have left no new thread running. Only Linux tells."""
    if not Path("/proc/self/task").is_dir():
        action()
        return False
    before = _threads()
    action()
    return _threads() <= before


def in_fork(action: Callable[[], object]) -> int:
    """Does something in a new process, and gives its exit code: 0 if the action returned, or 1 if it raised."""
    gc.freeze()
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    code = 1
    try:
        action()
        code = 0
    finally:
        for worker in multiprocessing.active_children():
            if worker.pid:  # joblib's workers have no `kill`
                os.kill(worker.pid, signal.SIGKILL)
        os._exit(code)


def is_safe_before_forking(action: Callable[[], object]) -> bool:
    """Tries something in a fork, where it can do no harm, and says whether this process could do it and still fork."""

    def probe() -> None:
        if not leaves_forking_safe(action):
            raise ChildProcessError

    return in_fork(probe) == 0


def serve_in_twin(group: int) -> None:
    """Starts a copy of this child process, which serves the connection whose handle arrives next.

    The twin is a grandchild in a process group of its own, so that stopping either leaves the other running.
    """
    ours = Connection(os.dup(int(sys.argv[1])))
    with ours, Connection(recv_handle(ours)) as theirs:

        def start_twin() -> None:
            if not os.fork():
                os.setpgid(0, group)
                ours.close()
                os.close(int(sys.argv[1]))
                theirs.send(os.getpid())
                serve(theirs)

        in_fork(start_twin)
