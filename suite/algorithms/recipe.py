"""From a description of an estimator to a fresh, seeded one."""

import pkgutil
import sys
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from suite.algorithms.catalogue import ALGORITHMS, Algorithm


@dataclass(frozen=True, eq=False)
class Recipe:
    estimator: Any
    """A built-in's name, "module:name" of a class or factory, or such an object or an estimator itself."""
    params: dict[str, Any] = field(default_factory=dict)
    grid: list[dict[str, list[Any]]] = field(default_factory=list)
    budget: int | None = None
    folder: str = ""
    """Where the estimator's module can be imported from."""

    @property
    def builtin(self) -> Algorithm | None:
        return ALGORITHMS.get(self.estimator) if isinstance(self.estimator, str) else None


def build(recipe: Recipe, seed: int) -> Any:
    """An unfitted estimator in which every `random_state` left unset is `seed`."""
    model = _make(recipe)
    if unset := _unseeded(recipe):
        model.set_params(**dict.fromkeys(unset, seed))
    return model


def as_argument(value: Any, folder: str) -> Any:
    """A study's value as an estimator takes it.

    TOML has neither None nor numbers as keys, so "None" stands for the one and digits for the other.
    """
    if isinstance(value, dict) and "estimator" in value:
        return _make(Recipe(value["estimator"], value.get("params", {}), folder=folder))
    if isinstance(value, dict) and all(isinstance(key, str) and key.isdecimal() for key in value):
        return {int(key): each for key, each in value.items()}
    return None if isinstance(value, str) and value == "None" else value


@cache
def _imported(name: str, folder: str) -> Any:
    if folder and folder not in sys.path:
        sys.path.insert(0, folder)
    return pkgutil.resolve_name(name)


def _make(recipe: Recipe) -> Any:
    maker, given = recipe.estimator, recipe.params
    if recipe.builtin:
        maker, given = _imported(recipe.builtin.estimator, ""), recipe.builtin.params | given
    elif isinstance(maker, str):
        maker = _imported(maker, recipe.folder)
    later = {name: as_argument(value, recipe.folder) for name, value in given.items()}
    if isinstance(maker, type) or not hasattr(maker, "fit"):
        model = maker(**{name: later.pop(name) for name in given if "__" not in name})
    else:
        from sklearn.base import clone

        model = clone(maker, safe=False)
    if later:
        model.set_params(**later)
    return model


@lru_cache(maxsize=1024)
def _unseeded(recipe: Recipe) -> list[str]:
    model = _make(recipe)
    params = model.get_params() if hasattr(model, "get_params") else {}
    return [name for name, value in params.items() if name.split("__")[-1] == "random_state" and value is None]
