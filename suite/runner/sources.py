"""Digests of what is known about code before it runs: clfbench's own, a recipe, and the installed packages."""

import hashlib
import io
import json
import pickle
import re
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import packages_distributions
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

from suite.worker import audit
from suite.worker.audit import digest, hash_of
from suite.worker.errors import InputError
from suite.worker.metrics import Metric
from suite.worker.recipe import Recipe, named_modules
from suite.worker.scorers import Scorer
from suite.worker.work import Code

OURS = {"suite", "sklearn", "numpy", "scipy", "pandas"}
"""Packages whose versions or code every row's key covers anyway, as it does Python's own."""

_CLASS_ID = re.compile(rb"\x8c [0-9a-f]{32}\x94N")  # cloudpickle tags each class of __main__ with a random id


@cache
def own_code() -> str:
    package = Path(__file__).parents[1]
    return digest(sorted((str(path.relative_to(package)), hash_of(path)) for path in package.rglob("*.py")))


def foreign_modules(recipe: Recipe) -> set[str]:
    """The modules, beyond ours, that the recipe names or that its objects come from."""
    found = set()

    class Finder(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, type | FunctionType):
                found.add(obj.__module__ or "__main__")
            return super().reducer_override(obj)

    try:
        Finder(io.BytesIO()).dump(recipe)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"{recipe.estimator!r} cannot be sent to a worker process: {error}") from None
    found |= named_modules(recipe)
    return {name for name in found if not _is_ours(name, recipe.folder)}


def is_users(recipe: Recipe) -> bool:
    """Whether it runs code other than Python's and that of the packages in OURS."""
    return code_of(recipe) is not None


def code_of(recipe: Recipe) -> Code | None:
    """None for a recipe that runs only Python's code and that of the packages in OURS."""
    modules = foreign_modules(recipe)
    return Code(frozenset(modules), recipe.folder, recipe.saved) if modules or recipe.saved else None


def recipe_of(metric: str | Metric) -> Recipe | None:
    """A metric's function as a recipe, for finding the modules that it needs. None for clfbench's own."""
    if isinstance(metric, Metric) and isinstance(scorer := metric.compute, Scorer):
        return Recipe(scorer.spec.function, scorer.spec.params, folder=scorer.folder)
    return None


def recipe_digest(recipe: Recipe) -> str:
    """Changes when the estimator or its parameters do. The user's modules are observed instead: see staleness.py."""
    if recipe.saved:
        return digest(hash_of(recipe.saved), _installed_packages())
    modules = foreign_modules(recipe)
    stream = cloudpickle.dumps((recipe.estimator, recipe.params, recipe.grid, recipe.budget))
    pickled = hashlib.sha256(_CLASS_ID.sub(b"", stream)).hexdigest()
    if modules:
        return digest(pickled, _installed_packages())
    try:  # unlike a pickle, JSON does not depend on which equal strings are one object
        return json.dumps([recipe.estimator, recipe.params, recipe.grid, recipe.budget])
    except TypeError:
        return pickled


def _installed_packages() -> list[tuple[str, str]]:
    """A RECORD lists the hashes of a package's files, so it tells apart two builds of one version."""
    named = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
    packages = []
    for folder in {sysconfig.get_path("purelib"), *named}:
        packages += [(each.name, hash_of(each / "RECORD")) for each in Path(folder).glob("*.dist-info")]
    return sorted(packages)


def local_files(recipe: Recipe) -> list[Path]:
    """The user's modules that the recipe names. Code in `__main__` needs no file: it travels with the recipe."""
    files = (getattr(sys.modules.get(name), "__file__", None) for name in foreign_modules(recipe) - {"__main__"})
    return [Path(file) for file in files if file and audit.is_users(file)]


def libraries(recipes: Iterable[Recipe]) -> list[str]:
    """The installed distributions, beyond ours, that these recipes name."""
    return distributions(name for recipe in recipes for name in foreign_modules(recipe))


def distributions(modules: Iterable[str]) -> list[str]:
    """The distributions that installed these modules, beyond ours."""
    names = {name.partition(".")[0] for name in modules} - OURS - sys.stdlib_module_names - {"__main__"}
    owners = packages_distributions() if names else {}
    return sorted({owner for name in names for owner in owners.get(name, [])})


def _is_ours(name: str, folder: str) -> bool:
    top = name.partition(".")[0]
    return top in OURS or (top in sys.stdlib_module_names and not PathFinder.find_spec(top, [folder]))
