"""The calls that a parent makes in a side's processes. runner/workers.py says which process gets which."""

import contextlib
import gc
import os
import platform
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from time import monotonic
from typing import NamedTuple

import joblib
from threadpoolctl import ThreadpoolController

from suite.worker.audit import Audit
from suite.worker.child import TICK, Send, leaves_forking_safe
from suite.worker.recipe import Recipe, Trouble, build, import_trouble, imported, parameters
from suite.worker.split import Split
from suite.worker.trial import Settings, attempt, measure


class Task(NamedTuple):
    """What is alike on every split of an algorithm's cases."""

    recipe: Recipe
    settings: Settings


class Job(NamedTuple):
    """One trial for a worker."""

    task: int
    """A place among the tasks that the worker holds."""
    split: Split | Callable[[], Split]


class Code(NamedTuple):
    """What a recipe runs beyond scikit-learn and clfbench."""

    modules: frozenset[str]
    folder: str
    saved: str


@dataclass
class Survey:
    """What a side's processes found on importing the estimators."""

    python: str = ""
    path: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)
    """By module."""
    troubles: dict[tuple[str, str], Trouble] = field(default_factory=dict)
    """By part and algorithm, as are the next two."""
    modules: dict[tuple[str, str], str] = field(default_factory=dict)
    parameters: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)

    def __or__(self, other: "Survey") -> "Survey":
        tables = ("files", "troubles", "modules", "parameters")
        return replace(other, **{name: getattr(self, name) | getattr(other, name) for name in tables})


_tasks: list[Task] = []
_reported_modules: set[str] = set()
_audit = Audit()


def start(folder: str, last: list[str], recipes: list[Recipe], audits: bool) -> None:
    """In a fresh interpreter: imports what these recipes need, none of which runs the user's code.

    `last` is searched for modules after the libraries. `audits` has each outcome say which files were read.
    """
    os.chdir(folder)
    sys.path += last
    for recipe in recipes:
        preload(recipe)
    if audits:
        _audit.start()


def import_code(code: Code) -> bool:
    """Imports the user's code, and runs none of it. Says whether this process can still be forked."""

    def import_all() -> None:
        # The rows will say what is wrong.
        with contextlib.suppress(Exception, SystemExit):
            for module in sorted(code.modules):
                imported(f"{module}:", code.folder)
            if code.saved:
                joblib.load(code.saved)

    return leaves_forking_safe(import_all)


def preload(recipe: Recipe) -> object:
    """Does an estimator's imports by making one. None if that fails, as its own rows then will, with the reason."""
    with contextlib.suppress(Exception, SystemExit):
        return joblib.load(recipe.saved) if recipe.saved else build(recipe, 0)
    return None


def survey(recipes: dict[tuple[str, str], Recipe]) -> Survey:
    found = Survey(platform.python_version(), sys.path)
    for name, recipe in recipes.items():
        if recipe.saved:
            preload(recipe)
        elif trouble := import_trouble(recipe):
            found.troubles[name] = trouble
        elif (model := preload(recipe)) is not None:
            named = isinstance(recipe.estimator, str) and ":" in recipe.estimator
            found.modules[name] = recipe.estimator.partition(":")[0] if named else type(model).__module__
            found.parameters[name] = {key: _shown(value) for key, value in parameters(recipe).items()}
    found.files = _newly_imported()
    return found


def _shown(value: object) -> str:
    """A nested estimator is shown by its class, since its parameters are listed too."""
    return type(value).__name__ if hasattr(value, "get_params") else re.sub(r" at 0x\w+", "", repr(value))


def _newly_imported() -> dict[str, str]:
    """The file of each module that has been loaded since the last call."""
    if len(sys.modules) == len(_reported_modules):
        return {}
    modules = {name: one for name, one in list(sys.modules.items()) if name not in _reported_modules}
    _reported_modules.update(modules)
    files = {name: vars(one).get("__file__") for name, one in modules.items() if isinstance(one, type(sys))}
    return {name: file for name, file in files.items() if isinstance(file, str)}


def hold(tasks: list[Task], threads: int) -> None:
    """Makes this process a worker for these tasks. Their imports are done here, before any limit on a fit applies."""
    _tasks[:] = tasks
    _reported_modules.update(sys.modules)
    for task in tasks:
        preload(task.recipe)
    limit_threads(threads)
    gc.freeze()


def limit_threads(threads: int) -> None:
    """Leaves alone a library that has this limit, since setting it in a fork starts threads that spin for a while."""
    for library in _thread_pools(len(sys.modules)).lib_controllers:
        if library.num_threads != threads:
            library.set_num_threads(threads)


@cache
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done again only when the number of modules has changed."""
    return ThreadpoolController()


def measure_all(send: Send, jobs: list[Job]) -> None:
    """Sends each job's outcome."""
    for job in jobs:
        _measure_one(send, job)


def _measure_one(send: Send, job: Job) -> None:
    """Between a trial's steps it sends None, as a sign of life."""
    last_sent = began = monotonic()

    def sign_of_life() -> None:
        nonlocal last_sent
        if monotonic() - last_sent > TICK:
            send(None)
            last_sent = monotonic()

    (recipe, settings), split = _tasks[job.task], job.split
    outcome = attempt(lambda: measure(recipe, split() if callable(split) else split, settings, sign_of_life))
    outcome.seconds, outcome.imported, outcome.opened = monotonic() - began, _newly_imported(), _audit.settle()
    send(outcome)
