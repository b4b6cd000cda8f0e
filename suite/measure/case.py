"""The one definition of a measurement. asv, pytest-benchmark, `run` and `check` each bring only a clock."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from suite.algorithms.recipe import Recipe
from suite.measure.answers import answers, class_numbers, scores_on
from suite.measure.extras import EXTRAS, Fitted
from suite.measure.model import model_for, seed_globals
from suite.measure.split import Split
from suite.metrics import METRICS, Metric

MOST_WARNINGS = 5


class Skipped(Exception):
    """The case cannot be fitted, through no fault of the estimator."""


@dataclass(frozen=True)
class Settings:
    metric: str | Metric = "balanced_accuracy"
    extras: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    values: dict[str, Any]
    """Columns of results."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)


def _no_beat() -> None:
    pass


def _require_fittable(recipe: Recipe, split: Split) -> None:
    if len(split.known) < 2:
        raise Skipped("the training rows hold a single class")
    if objection := recipe.builtin and recipe.builtin.objection:
        model = model_for(recipe, split, {})
        inner = [split.y_fit[train] for train, _ in split.tuning.folds] if recipe.grid and split.tuning else []
        for labels in (split.y_fit, *inner):
            if reason := objection(model, np.unique(labels, return_counts=True)[1], split.X_train.shape[1]):
                raise Skipped(reason)


def _chosen(
    recipe: Recipe, split: Split, settings: Settings, beat: Callable[[], None]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters that the recipe's search chooses, and the columns that record it. Both are empty without one."""
    _require_fittable(recipe, split)
    if not recipe.grid:
        return {}, {}

    from suite.measure.tuning import candidates, tune

    (place, score), seconds = _timed(partial(tune, recipe, split, settings.metric, beat))
    best = candidates(recipe, split.seed)[place]
    # The place finds a choice again even where it is an object, which JSON only describes.
    choice = {"best_params": json.dumps(best, default=repr), "best_place": place}
    return best, choice | {"cv_score": score, "search_seconds": seconds}


def ready(recipe: Recipe, split: Split, settings: Settings) -> Any:
    """The unfitted model, with the parameters that its search chose. Raises Skipped."""
    best, _ = _chosen(recipe, split, settings, _no_beat)
    return model_for(recipe, split, best)


def fit_call(model: Any, split: Split) -> Callable[[], Any]:
    """Exactly one `fit`, on copies, since an estimator may write to its input."""
    seed_globals(split.seed)
    return partial(model.fit, split.X_train.copy(), split.y_fit.copy())


def predict_call(model: Any, split: Split) -> Callable[[], Any]:
    return partial(model.predict, split.X_test.copy())


def scored(model: Any, split: Split, predicted: Any) -> Outcome:
    """Every metric on the test rows, given what `predict_call` returned."""
    predicted = class_numbers(predicted, len(split.y_test), split)
    said = answers(model, split.X_test, split.y_test, predicted, split, ask=True)
    arrays = {"labels": split.y_test, "predicted": predicted}
    if said.scores is not None:
        arrays["probabilities" if said.probabilities else "decisions"] = said.scores
    values = {name: float(metric.compute(said)) for name, metric in METRICS.items()}
    return Outcome(values | {"n_test": len(predicted)}, arrays)


def _timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = perf_counter()
    result = call()
    return result, perf_counter() - start


def measure(recipe: Recipe, split: Split, settings: Settings, beat: Callable[[], None] = _no_beat) -> Outcome:
    """Fits, predicts and scores. `beat` is called between steps, so that a time limit can apply to each.

    Raises Skipped, or whatever the estimator raises.
    """
    with warnings.catch_warnings(record=True, action="default") as caught:
        best, found = _chosen(recipe, split, settings, beat)
        make = partial(model_for, recipe, split, best)
        model = make()
        beat()
        if not recipe.saved:
            _, found["fit_seconds"] = _timed(fit_call(model, split))
        beat()
        predicted, found["predict_seconds"] = _timed(predict_call(model, split))
        beat()
        outcome = scored(model, split, predicted)
        fitted = Fitted(model, split, settings.metric, make, partial(fit_call, split=split), beat)
        if split.y_dev is not None:
            beat()
            found |= scores_on("dev", model, split, settings.metric)
        for extra in settings.extras:
            beat()
            found |= EXTRAS[extra](fitted)
    if recipe.saved:
        found.pop("memory_bytes", None)  # of a fit, and there is none
    heard = (f"{each.category.__name__}: {' '.join(str(each.message).split())}" for each in caught)
    found["warnings"] = "\n".join(list(dict.fromkeys(heard))[:MOST_WARNINGS])
    for name, value in found.items():
        (outcome.arrays if isinstance(value, np.ndarray) else outcome.values)[name] = value
    return outcome
