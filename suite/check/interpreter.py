"""A side's warm interpreter, from which every measurement forks a process of its own."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from suite.check import sides
from suite.check.wire import Named, plain
from suite.errors import InputError
from suite.measure.split import Split
from suite.runner.child import describe_exit
from suite.runner.process import TICK, Limits, Lost, Process
from suite.study.plan import Plan
from suite.study.trial import Trial

IMPORT_SECONDS = 120
"""Imports get at least this long, whatever the limit on a fit."""

T = TypeVar("T")
R = TypeVar("R")
Result = dict[str, Any]

_preparing = threading.Lock()


class Stopped(Exception):
    """The check is ending, because of an error or an interrupt in another thread."""


@dataclass
class Setup:
    """What all the interpreters of one side share: how to start, and what they have been seen to import."""

    side: sides.Live
    plan: Plan
    variables: dict[str, str]
    preloaded: list[bytes] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    path: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """By module."""
    modules: dict[str, str] = field(default_factory=dict)
    """By algorithm, its estimator's module."""

    @classmethod
    def of(cls, side: sides.Live, plan: Plan) -> "Setup":
        return cls(side, plan, sides.variables(side))

    def split(self, trial: Trial) -> Split:
        with _preparing:
            return self.plan.split(trial)


class Interpreter:
    """Started on first use, and again after a time or memory limit has ended it."""

    def __init__(self, setup: Setup, hash_seed: int, stopping: threading.Event) -> None:
        self.setup, self._hash_seed, self._stopping = setup, hash_seed, stopping
        self._process: Process | None = None

    def close(self) -> None:
        if self._process:
            self._process.close()

    def start(self) -> Process:
        if self._process and self._process.alive:
            return self._process
        setup, side = self.setup, self.setup.side
        variables = setup.variables | {"PYTHONHASHSEED": str(self._hash_seed)}
        try:
            self._process = Process(side.python, variables, setup.plan.study.threads)
            setup.versions, setup.path = self.ask("set_up", str(side.cwd))
            for recipe in setup.preloaded:
                self.ask("preload", recipe)
        except (Lost, OSError) as error:
            ours = side.suite == sides.SUITE
            need = "Python 3.11 or later with scikit-learn" if ours else "a commit of clfbench that has the check"
            raise InputError(f"The side {side.label} could not start: {error}. It needs {need}.") from None
        return self._process

    def _receive(self, process: Process) -> tuple[bool, Any]:
        while not self._stopping.is_set():
            if process.connection.poll(TICK):
                return process.receive()
            process.enforce()
        raise Stopped

    def ask(self, function: str, *arguments: Any) -> Any:
        """Calls a function of the agent. Raises Lost."""
        process, limits = self.start(), Limits(max(self.setup.plan.study.timeout, IMPORT_SECONDS))
        process.start(Named(f"clfbench_agent:{function}"), *arguments, limits=limits)
        return self._receive(process)[1]

    def fork(self, task: str, jobs: list[tuple[Any, ...]], limits: Limits) -> Iterator[Result | int]:
        """Begins the jobs in one new process. Yields their results, and its id whenever it waits for a turn.

        A crash or a broken limit is the result of the job that it cut short, and the last.
        """
        process = self.start()
        process.start(Named("clfbench_agent:forked"), task, plain(jobs), limits=limits, streams=True)
        return self._messages(process, len(jobs))

    def _messages(self, process: Process, expected: int) -> Iterator[Result | int]:
        try:
            done, content = self._receive(process)
            while not done:
                if isinstance(content, int):
                    yield content
                    # Its sign of life on waking restarts the time limit, which must not count the wait.
                    process.connection.poll(IMPORT_SECONDS)
                elif content:
                    self.setup.files.update(content[1])
                    expected -= 1
                    yield content[0]
                done, content = self._receive(process)
        except Lost as lost:
            status, reason = lost.status, lost.reason
        else:
            status, reason = "failed", describe_exit(content)
        if expected:
            yield {"status": status, "reason": reason}


class Crew:
    """All the interpreters of a check, so that none outlives it."""

    def __init__(self) -> None:
        self._hired: list[Interpreter] = []
        self._stopping = threading.Event()

    def hire(self, setup: Setup, hash_seed: int = 0) -> Interpreter:
        """Interpreters that are compared hash alike, so that the order of a set changes no prediction and no time."""
        self._hired.append(Interpreter(setup, hash_seed, self._stopping))
        return self._hired[-1]

    def together(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with ThreadPoolExecutor() as pool:
            try:
                return list(pool.map(work, items))
            except BaseException:
                self._stopping.set()
                raise

    def close(self) -> None:
        for interpreter in self._hired:
            interpreter.close()
