"""What a side's interpreter does: import the estimators once, and then run each task in a process of its own.

In clfbench's own repository the rest of `suite` is another commit's, so this uses only what format 1's release has.
"""

import contextlib
import gc
import importlib
import multiprocessing
import os
import pickle
import platform
import re
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field

from suite.worker import work
from suite.worker.child import describe_exit, in_fork, leaves_forking_safe
from suite.worker.clock import others_seconds
from suite.worker.recipe import Recipe, build, imported, parameters
from suite.worker.split import Split
from suite.worker.trial import Settings

HOUSEKEEPING_SECONDS = 2e-4
"""Idle threads of a library may take this much CPU time during a trial."""


@dataclass(frozen=True)
class Trouble:
    """Why an estimator could not be imported."""

    traceback: str
    absent: str = ""
    """The module or name that is not there, if that is the only trouble."""


@dataclass
class Survey:
    """What a side's first interpreter found on importing the estimators."""

    python: str
    path: list[str]
    files: dict[str, str] = field(default_factory=dict)
    """By module."""
    can_fork: bool = False
    troubles: dict[int, Trouble] = field(default_factory=dict)
    """By a recipe's place in the list, as are the next two."""
    modules: dict[int, str] = field(default_factory=dict)
    parameters: dict[int, dict[str, str]] = field(default_factory=dict)


def _imported(known: frozenset[str] = frozenset()) -> dict[str, str]:
    """The file of each loaded module."""
    modules = {name: one for name, one in list(sys.modules.items()) if name not in known}
    files = {name: vars(one).get("__file__") for name, one in modules.items() if isinstance(one, type(sys))}
    return {name: file for name, file in files.items() if isinstance(file, str)}


def _absent(error: BaseException, estimator: object) -> str:
    """The part of an estimator's own name that does not exist. Anything that its module fails to find is not that."""
    name = str(estimator).replace(":", ".") + "."
    match error:
        case ModuleNotFoundError(name=missing) if name.startswith(f"{missing}."):
            return str(missing)
        case AttributeError(name=missing, obj=owner) if name.startswith(f"{getattr(owner, '__name__', '')}.{missing}."):
            return f"{owner.__name__}.{missing}"  # type: ignore[attr-defined]
    return ""


def import_trouble(recipe: Recipe) -> Trouble | None:
    """Imports an estimator and builds it. One that only refuses its arguments is left to fail in its own rows."""
    named = isinstance(recipe.estimator, str) and not recipe.builtin
    try:
        if named:
            imported(recipe.estimator, recipe.folder)
    except BaseException as error:  # noqa: BLE001
        return Trouble(_foreign_traceback(error), _absent(error, recipe.estimator))
    try:
        build(recipe, 0)
    except ImportError as error:
        return Trouble(_foreign_traceback(error))
    except (Exception, SystemExit):  # noqa: BLE001
        return None
    return None


def _foreign_traceback(error: BaseException) -> str:
    """Without the frames of clfbench and of Python's import system, which come first."""
    summary = traceback.TracebackException.from_exception(error)
    machinery = re.compile(r"/suite/worker/|importlib|pkgutil\.py")
    summary.stack[:] = [frame for frame in summary.stack if not machinery.search(frame.filename)]
    return "".join(summary.format()).strip()


def set_up(folder: str, last: list[str], modules: list[str], recipes: bytes) -> Survey:
    """Imports some modules that are known to be safe to fork, and then the recipes' estimators."""
    os.chdir(folder)
    sys.path += last
    for module in modules:
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    survey = Survey(platform.python_version(), sys.path)

    def import_all() -> None:
        for place, recipe in pickle.loads(recipes).items():
            if recipe.saved:
                work.preload(recipe)
            elif trouble := import_trouble(recipe):
                survey.troubles[place] = trouble
            elif (model := work.preload(recipe)) is not None:
                named = isinstance(recipe.estimator, str) and ":" in recipe.estimator
                survey.modules[place] = recipe.estimator.partition(":")[0] if named else type(model).__module__
                survey.parameters[place] = {name: _shown(value) for name, value in parameters(recipe).items()}

    survey.can_fork = leaves_forking_safe(import_all)
    survey.files = _imported()
    gc.freeze()
    gc.enable()
    return survey


def _shown(value: object) -> str:
    """A nested estimator is shown by its class, since its parameters are listed too."""
    return type(value).__name__ if hasattr(value, "get_params") else re.sub(r" at 0x\w+", "", repr(value))


def perform(send: work.Send, task: Callable[..., None], arguments: bytes, forked: bool) -> None:
    """Runs a task, whose arguments only the process that runs it unpickles."""

    def run() -> None:
        task(send, *pickle.loads(arguments))

    if not forked:
        run()
    elif code := in_fork(run):
        raise ChildProcessError(describe_exit(code))


def measure_all(send: work.Send, *trials: tuple[Recipe, Split, Settings]) -> None:
    """Each outcome also says what its trial imported, and whether it used other threads or processes."""
    for recipe, split, settings in trials:
        known, before = frozenset(sys.modules), others_seconds()
        outcome, seconds = work.measure_one(send, recipe, split, settings)
        others_worked = others_seconds() - before > HOUSEKEEPING_SECONDS
        outcome.values["parallel"] = others_worked or bool(multiprocessing.active_children())
        outcome.values["imported"] = _imported(known) if len(sys.modules) != len(known) else {}
        send((outcome, seconds))
