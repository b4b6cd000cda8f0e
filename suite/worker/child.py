"""A child process's side of the protocol: it makes the calls that its parent sends, and can copy itself."""

import gc
import multiprocessing
import os
import pickle
import signal
import socket
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, NamedTuple

LONGEST_REASON = 500
TICK = 0.05
"""Seconds between looks at a busy child."""

Send = Callable[[Any], None]


class Request(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    streams: bool
    """Whether the function takes a `Send` first, with which it sends items before it returns."""


class Reply(NamedTuple):
    kind: Literal["item", "done", "raised", "ended"]
    content: Any
    """In that order: the item, the function's result, its error in words, or the exit code of a fork that died."""


class ForkEnded(Exception):
    """The fork that was making a call has died. The argument is its exit code."""


def describe(error: BaseException) -> str:
    """An exception as one line of printable text."""
    text = " ".join(f"{type(error).__name__}: {error}".split())
    return "".join(each if each.isprintable() else "?" for each in text[:LONGEST_REASON]).removesuffix(":")


def main() -> None:
    """Serves the connection whose handle is the interpreter's argument."""
    gc.disable()  # Imports make many objects and little garbage. Every fork turns it on again.
    serve(Connection(int(sys.argv[1])))


def serve(connection: Connection) -> None:
    while True:
        try:
            pickled = connection.recv_bytes()
        except EOFError:
            return
        try:
            function, arguments, streams = pickle.loads(pickled)
            if function is start_twin:
                arguments = connection, *arguments
            elif streams:
                arguments = lambda item: connection.send(Reply("item", item)), *arguments
            connection.send(Reply("done", function(*arguments)))
        except ForkEnded as ended:
            connection.send(Reply("ended", ended.args[0]))
        except BaseException as error:  # noqa: BLE001
            connection.send(Reply("raised", describe(error)))


def start_twin(connection: Connection, group: int) -> None:
    """Starts a copy of this process, which serves the connection whose handle arrives next.

    The twin is no child of this process and is in a process group of its own, so stopping either leaves the other.
    Its parent only waits, to say how it ended.
    """
    connection.send(Reply("item", None))  # The handle must not arrive while a plain read is under way.
    with socket.socket(fileno=os.dup(connection.fileno())) as channel:
        _, [handle], _, _ = socket.recv_fds(channel, 1, 1)
    theirs = Connection(handle)

    def twin() -> None:
        theirs.send(Reply("item", os.getpid()))
        serve(theirs)

    def start_parent() -> None:
        if not os.fork():
            os.setpgid(0, group)
            connection.close()
            theirs.send(Reply("ended", in_fork(twin)))

    with theirs:
        in_fork(start_parent)


def call_in_fork(send: Send, pickled: bytes) -> None:
    """Makes a streaming call in a new process. Only that unpickles the call, so this one stays as it is."""

    def call() -> None:
        function, *arguments = pickle.loads(pickled)
        function(send, *arguments)

    if code := in_fork(call):
        raise ForkEnded(code)


def in_fork(action: Callable[[], object]) -> int:
    """Does something in a new process, and gives its exit code: 0 if the action returned, or 1 if it raised."""
    gc.freeze()  # or the fork's first collection would copy the whole heap
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    code = 1
    try:
        gc.enable()
        action()
        code = 0
    finally:
        for worker in multiprocessing.active_children():
            if worker.pid:  # joblib's workers have no `kill`
                os.kill(worker.pid, signal.SIGKILL)
        os._exit(code)


def leaves_forking_safe(action: Callable[[], object]) -> bool:
    """Does something, and says whether it is known to have started no thread, which a fork would lack.

    Only Linux tells.
    """
    threads = Path("/proc/self/task")
    before = set(threads.glob("*"))
    action()
    return threads.is_dir() and set(threads.glob("*")) <= before
