"""A side's processes. This environment is one more side.

A side's *origin* is an interpreter that has imported scikit-learn and run nothing. A *host* is a copy of the origin
that has also imported some of the user's modules. A *worker* is a copy of either, and only workers fit. The built-in
algorithms share workers, and each of the user's has its own, so that none can change a setting for another.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache

import cloudpickle

from suite.runner import sources
from suite.runner.process import Limits, Lost, Process
from suite.worker import work
from suite.worker.recipe import Recipe
from suite.worker.work import Code

IMPORT_SECONDS = 120
"""Imports get at least this long, whatever the limit on a fit."""


@dataclass(frozen=True)
class Interpreter:
    """How to start a side's Python."""

    python: str
    variables: Mapping[str, str | None]
    """Changes to its environment. None removes a variable."""
    folder: str
    last: list[str] = field(default_factory=list)
    """Searched for modules after its libraries."""
    dumps: Callable[[object], bytes] = cloudpickle.dumps
    audits: bool = False
    """Whether its outcomes say which files were read."""


def this_interpreter(unset: Collection[str] = ()) -> Interpreter:
    here = os.getcwd()  # noqa: PTH109
    path = os.pathsep.join(each or here for each in sys.path)
    return Interpreter(sys.executable, {"PYTHONPATH": path, **dict.fromkeys(unset)}, here, audits=True)


class Workers:
    """Makes the processes that run some recipes. Without an interpreter, the origin is this process.

    A generation has an origin of its own. Those of one generation hash alike, so that sets have one order on two sides.
    """

    def __init__(
        self,
        interpreter: Interpreter | None,
        recipes: Collection[Recipe],
        threads: int,
        timeout: float | None,
        stop: Callable[[], object] = lambda: None,
    ) -> None:
        self.interpreter, self.threads, self._stop = interpreter, threads, stop
        self.import_limits = Limits(max(timeout or 0, IMPORT_SECONDS))
        self.code_of = cache(sources.code_of)
        self._recipes = recipes
        self._hosts: dict[tuple[int, Code | None], Process] = {}
        self._lock = threading.Lock()

    def start(self, recipe: Recipe, generation: int = 0) -> Process:
        """A new process that has imported as much for this recipe as can be copied. Raises Lost."""
        if self.interpreter is None:
            return Process(threads=self.threads)
        with self._lock:
            return Process(self._host(self.code_of(recipe), generation))

    def close(self) -> None:
        """Ends the origins and hosts. Their copies live on until they are closed."""
        with self._lock:
            while self._hosts:
                self._hosts.popitem()[1].close()

    def _host(self, code: Code | None, generation: int) -> Process:
        key = generation, code
        if key not in self._hosts or not self._hosts[key].alive:
            if code:
                self._start_host(code, generation)
            else:
                self._start_origin(generation)
        return self._hosts[key]

    def _start_origin(self, generation: int) -> None:
        interpreter = self.interpreter
        assert interpreter, "this process needs no starting"
        variables = {**interpreter.variables, "PYTHONHASHSEED": str(generation)}
        origin = self._hosts[generation, None] = Process(interpreter.python, variables, self.threads, interpreter.dumps)
        ours = list({repr(each.estimator): each for each in self._recipes if not self.code_of(each)}.values())
        arguments = interpreter.folder, interpreter.last, ours, interpreter.audits
        origin.call(work.start, *arguments, limits=self.import_limits, stop=self._stop)

    def _start_host(self, code: Code, generation: int) -> None:
        """Where the code starts threads or fails, the origin serves, and each of its copies imports for itself."""
        origin = self._host(None, generation)
        host = self._hosts[generation, code] = Process(origin)
        with contextlib.suppress(Lost):
            if host.call(work.import_code, code, limits=self.import_limits, stop=self._stop):
                return
        host.close()
        self._hosts[generation, code] = origin
