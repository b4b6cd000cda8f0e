"""From a description of an estimator to a fresh, seeded one."""

import pkgutil
import re
import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.machinery import PathFinder
from typing import Any

from sklearn.base import clone

from suite.worker.algorithms.catalogue import ALGORITHMS, Algorithm

Params = dict[str, Any]
"""An estimator's parameters, by name."""


@dataclass(frozen=True, eq=False)
class Recipe:
    estimator: Any
    """A built-in's name, "module:name" of a class or factory, or such an object or an estimator itself."""
    params: Params = field(default_factory=dict)
    grid: list[dict[str, list[Any]]] = field(default_factory=list)
    budget: int | None = None
    folder: str = ""
    """Where the estimator's module can be imported from."""
    saved: str = ""
    """The file of a fitted model, in place of an estimator."""

    @property
    def builtin(self) -> Algorithm | None:
        return ALGORITHMS.get(self.estimator) if isinstance(self.estimator, str) else None


def named_modules(recipe: Recipe) -> set[str]:
    """The modules that the recipe names as text, in nested estimators too."""

    def named(value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            name = value.get("estimator")
            if isinstance(name, str) and name not in ALGORITHMS:
                yield name.partition(":")[0] if ":" in name else name.rpartition(".")[0]
            value = list(value.values())
        if isinstance(value, list):
            for each in value:
                yield from named(each)

    return set(named({"estimator": recipe.estimator, "params": recipe.params, "grid": recipe.grid}))


def build(recipe: Recipe, seed: int) -> Any:
    """An unfitted estimator in which every `random_state` left unset is `seed`."""
    unset = [name for name, value in parameters(recipe).items() if value is None and _is_seed(name)]
    model = _make(recipe)
    if unset:
        model.set_params(**dict.fromkeys(unset, seed))
    return model


def _is_seed(name: str) -> bool:
    return name.rpartition("__")[2] == "random_state"


def as_argument(value: Any, folder: str) -> Any:
    """A study's value as an estimator takes it. TOML has no None, so "None" stands for it."""
    if isinstance(value, dict) and "estimator" in value:
        return _make(Recipe(value["estimator"], value.get("params", {}), folder=folder))
    return None if isinstance(value, str) and value == "None" else value


def _make(recipe: Recipe) -> Any:
    maker, given = recipe.estimator, recipe.params
    if recipe.builtin:
        maker, given = imported(recipe.builtin.estimator, ""), recipe.builtin.adapt(recipe.builtin.params | given)
    elif isinstance(maker, str):
        maker = imported(maker, recipe.folder)
    later = {name: as_argument(value, recipe.folder) for name, value in given.items()}
    model = maker
    if isinstance(maker, type) or not hasattr(maker, "fit"):
        model = maker(**{name: later.pop(name) for name in given if "__" not in name})
    if not isinstance(maker, type):  # a factory, too, may hand out one object again and again
        model = clone(model, safe=False)
    if later:
        model.set_params(**later)
    return model


@lru_cache(maxsize=1024)
def parameters(recipe: Recipe) -> Params:
    """The estimator's parameters before it is seeded, nested ones too."""
    model = _make(recipe)
    return model.get_params() if hasattr(model, "get_params") else {}


def imported(name: str, folder: str) -> Any:
    """What "module:name" means. The folder stays first on the path, for what the module imports later."""
    if folder and sys.path[:1] != [folder]:
        sys.path.insert(0, folder)
    top = name.partition(":")[0].partition(".")[0]
    local = PathFinder.find_spec(top, [folder]) if folder and top in sys.modules and top != "suite" else None
    if local and local.origin and local.origin != getattr(sys.modules[top], "__file__", None):
        if top in sys.stdlib_module_names:
            raise ImportError(f"{top} is also a module of Python's own. Rename {local.origin}.")
        for loaded in [each for each in sys.modules if each.partition(".")[0] == top]:  # another study's
            del sys.modules[loaded]
    return resolved(name)


def resolved(name: str) -> Any:
    module = name.partition(":")[0]
    if module.endswith(".py") or "/" in module:
        raise ImportError("name a module, not a file: models:MyClassifier for models.py")
    return pkgutil.resolve_name(name)


@dataclass(frozen=True)
class Trouble:
    """Why an estimator could not be imported."""

    traceback: str
    absent: str = ""
    """The module or name that is not there, if that is the only trouble."""


def import_trouble(recipe: Recipe) -> Trouble | None:
    """Imports an estimator and builds it. One that only refuses its arguments is left to fail in its own rows."""
    try:
        if isinstance(recipe.estimator, str) and not recipe.builtin:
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


def _absent(error: BaseException, estimator: str) -> str:
    """The part of an estimator's own name that does not exist. Anything that its module fails to find is not that."""
    name = estimator.replace(":", ".") + "."
    match error:
        case ModuleNotFoundError(name=missing) if name.startswith(f"{missing}."):
            return str(missing)
        case AttributeError(name=missing, obj=owner) if name.startswith(f"{getattr(owner, '__name__', '')}.{missing}."):
            return f"{owner.__name__}.{missing}"  # type: ignore[attr-defined]
    return ""


def _foreign_traceback(error: BaseException) -> str:
    """Without the frames of clfbench and of Python's import system, which come first."""
    summary = traceback.TracebackException.from_exception(error)
    machinery = re.compile(r"/suite/worker/|importlib|pkgutil\.py")
    summary.stack[:] = [frame for frame in summary.stack if not machinery.search(frame.filename)]
    return "".join(summary.format()).strip()
