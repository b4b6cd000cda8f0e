"""Importing what a study names, from the study's folder first."""

import pkgutil
import sys
from functools import cache
from importlib.machinery import PathFinder
from typing import Any


def imported(name: str, folder: str) -> Any:
    """The folder stays first on the path, for what the module imports later."""
    if folder and sys.path[:1] != [folder]:
        sys.path.insert(0, folder)
    return _resolved(name, folder)


@cache
def _resolved(name: str, folder: str) -> Any:
    module = name.partition(":")[0]
    if module.endswith(".py") or "/" in module:
        raise ImportError("name a module, not a file: models:MyClassifier for models.py")
    top = module.partition(".")[0]
    local = PathFinder.find_spec(top, [folder]) if folder and top in sys.modules and top != "suite" else None
    if local and local.origin and local.origin != getattr(sys.modules[top], "__file__", None):
        if top in sys.stdlib_module_names:
            raise ImportError(f"{top} is also a module of Python's own. Rename {local.origin}.")
        for loaded in [each for each in sys.modules if each.partition(".")[0] == top]:  # another study's
            del sys.modules[loaded]
    return pkgutil.resolve_name(name)
