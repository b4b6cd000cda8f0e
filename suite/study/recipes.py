"""From [algorithm.NAME] to recipes that are known to build."""

import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn import config_context
from sklearn.base import RegressorMixin

from suite.study.spec import AlgorithmSpec, Study, Sweep
from suite.worker.algorithms.catalogue import ALGORITHMS
from suite.worker.errors import InputError, unknown
from suite.worker.recipe import Recipe, as_argument, build, named_modules


def recipes(name: str, sweep: Sweep, folder: str) -> Iterator[tuple[dict[str, Any], Recipe]]:
    """Each point of the algorithm's validation curve with its recipe; one empty point if nothing is varied."""
    spec = sweep.algorithm.get(name, AlgorithmSpec())
    if spec.saved:
        file = Path(folder, Path(spec.saved).expanduser())
        if not file.is_file():
            raise InputError(f"Algorithm {name!r}: there is no file {file}.")
        yield {}, Recipe(None, folder=folder, saved=str(file))
        return
    estimator = name if spec.estimator is None else spec.estimator
    if spec.estimator is None and name not in ALGORITHMS:
        raise unknown("algorithm", name, dict.fromkeys([*ALGORITHMS, *sweep.algorithm]))
    if isinstance(estimator, str) and estimator not in ALGORITHMS and not set(estimator) & set(":."):
        raise unknown("estimator", estimator, ["module:name", *ALGORITHMS])
    recipe = _with_grid(Recipe(estimator, spec.params, folder=folder), spec, sweep)
    for values in itertools.product(*spec.vary.values()):
        varied = dict(zip(spec.vary, values, strict=True))
        yield varied, replace(recipe, params=recipe.params | varied)


def untuned(sweep: Sweep) -> dict[str, str]:
    """Where `tune` is set, the algorithms that get no search all the same, each with the reason."""
    if not sweep.tune or sweep.params_from:
        return {}
    reasons = {}
    for name in sweep.names:
        spec = sweep.algorithm.get(name, AlgorithmSpec())
        recipe = _with_grid(Recipe(name if spec.estimator is None else spec.estimator, spec.params), spec, sweep)
        if spec.saved:
            reasons[name] = "it is a saved model"
        elif spec.vary:
            reasons[name] = "its parameters are varied"
        elif recipe.grid:
            continue
        elif recipe.builtin is None:
            reasons[name] = f"it has no grid under [algorithm.{name}]"
        elif recipe.builtin.grid:
            reasons[name] = "its params fix all of its default grid"
        else:
            reasons[name] = "it has no default grid"
    return reasons


def _with_grid(recipe: Recipe, spec: AlgorithmSpec, sweep: Sweep) -> Recipe:
    if sweep.tune is False or sweep.params_from or spec.vary:
        return recipe
    budget = spec.budget or sweep.budget
    if spec.grid:
        return replace(recipe, grid=[spec.grid] if isinstance(spec.grid, dict) else spec.grid, budget=budget)
    if sweep.tune and recipe.builtin:
        left_open = {name: values for name, values in recipe.builtin.grid.items() if name not in spec.params}
        return replace(recipe, grid=[left_open] if left_open else [], budget=budget or recipe.builtin.budget)
    return recipe


def require_buildable(study: Study, imports: bool = True) -> None:
    """Builds every estimator, so that a mistake is refused before any data is read.

    Without `imports`, an estimator that the study names by its module is left to the processes that run it.
    """
    for sweep in (study, *study.part.values()):
        for name, spec in sweep.algorithm.items():
            if spec.estimator is None and not spec.saved and name not in ALGORITHMS:
                built_in = ", ".join(ALGORITHMS)
                raise InputError(f"[algorithm.{name}] needs an estimator, or a built-in's name: {built_in}")
        for name in sweep.names:
            spec = sweep.algorithm.get(name, AlgorithmSpec())
            _, recipe = next(recipes(name, sweep, study.folder))
            recipe, grids = replace(recipe, params=spec.params), [*recipe.grid, spec.vary]
            if not recipe.saved and (imports or not named_modules(replace(recipe, grid=grids))):
                with _keeping_settings():
                    _try_out(name, recipe, grids)


@contextmanager
def _keeping_settings() -> Iterator[None]:
    """What one estimator's module sets on import must not reach the others' workers, or the preparing of the data."""
    variables = dict(os.environ)
    try:
        with config_context():
            yield
    finally:
        if dict(os.environ) != variables:
            os.environ.clear()
            os.environ.update(variables)


def _try_out(name: str, recipe: Recipe, grids: list[dict[str, list[Any]]]) -> None:
    """Builds the estimator, and sets each value of the grids, without fitting."""
    try:
        if recipe.builtin:
            _require_parameters(build(Recipe(recipe.estimator), 0), recipe.params)
        model = build(recipe, 0)
        if not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InputError(f"{type(model).__name__} is not a classifier: it needs fit and predict methods.")
        if isinstance(model, RegressorMixin):
            raise InputError(f"{type(model).__name__} is a regressor, not a classifier.")
        _require_valid(model)
        for grid in grids:
            for parameter, values in grid.items():
                _require_parameters(model, [parameter.partition("__")[0]])
                if parameter.partition("__")[0] in grid.keys() - {parameter}:
                    continue  # it belongs to an estimator that the grid itself chooses
                model = build(recipe, 0)
                for value in values:
                    _require_valid(model.set_params(**{parameter: as_argument(value, recipe.folder)}))
    except (Exception, SystemExit) as error:  # noqa: BLE001  (importing and building run the user's code)
        cause = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
        origin = f" ({recipe.estimator})" if isinstance(recipe.estimator, str) and not recipe.builtin else ""
        raise InputError(f"Algorithm {name!r}{origin} cannot be built. {cause}") from None


def _require_parameters(model: Any, names: Any) -> None:
    valid = model.get_params()
    for name in names:
        if name not in valid and name.partition("__")[0] not in valid:
            raise unknown("parameter", name, valid)


def _require_valid(model: Any) -> None:
    """scikit-learn checks values only inside `fit`, with this method."""
    nested = model.get_params().values() if hasattr(model, "get_params") else []
    for each in (model, *nested):
        if type(each).__module__.startswith("sklearn.") and hasattr(each, "_parameter_constraints"):
            each._validate_params()
