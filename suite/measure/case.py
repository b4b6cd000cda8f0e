"""The one definition of a measurement. asv, pytest-benchmark, `run` and `check` each bring only a clock."""

import contextlib
import json
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from suite.algorithms.recipe import Recipe
from suite.measure.answers import answers, class_numbers, scores_on
from suite.measure.costs import Call, Expectation, Meter, timed
from suite.measure.extras import EXTRAS, Fitted
from suite.measure.model import model_for, seed_globals
from suite.measure.split import Split
from suite.metrics import METRICS, Metric

MOST_WARNINGS = 5
WARM_UP_ROWS = 20
"""Of each class."""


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


class _Expectations(NamedTuple):
    fit: Expectation
    predict: Expectation


_expectations: WeakKeyDictionary[Recipe, _Expectations] = WeakKeyDictionary()
"""For the recipes whose memory this process has measured."""


def _do_nothing() -> None:
    pass


def require_fittable(recipe: Recipe, split: Split) -> None:
    if len(split.known) < 2:
        raise Skipped("the training rows hold a single class")
    if objection := recipe.builtin and recipe.builtin.objection:
        model = model_for(recipe, split, {})
        inner = [split.y_fit[train] for train, _ in split.tuning.folds] if recipe.grid and split.tuning else []
        for labels in (split.y_fit, *inner):
            if reason := objection(model, np.unique(labels, return_counts=True)[1], split.X_train.shape[1]):
                raise Skipped(reason)


def _chosen(
    recipe: Recipe, split: Split, settings: Settings, sign_of_life: Callable[[], None]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters that the recipe's search chooses, and the columns that record it. Both are empty without one."""
    require_fittable(recipe, split)
    if not recipe.grid:
        return {}, {}

    from suite.measure.tuning import candidates, tune

    search = timed(partial(tune, recipe, split, settings.metric, sign_of_life))
    place, score = search.result
    best = candidates(recipe, split.seed)[place]
    # The place finds a choice again even where it is an object, which JSON only describes.
    choice = {"best_params": json.dumps(best, default=repr), "best_place": place}
    return best, choice | {"cv_score": score, "search_seconds": search.seconds}


def ready(recipe: Recipe, split: Split, settings: Settings) -> Any:
    """The unfitted model, with the parameters that its search chose. Raises Skipped."""
    best, _ = _chosen(recipe, split, settings, _do_nothing)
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
    if split.sources is not None and len(used := np.unique(split.sources)) < split.n_columns:
        arrays["columns"] = used
    values = {name: float(metric.compute(said)) for name, metric in METRICS.items()}
    return Outcome(values | {"n_test": len(predicted)}, arrays)


def _fit_and_keep(model: Any, fit: Call) -> Any:
    """Not every estimator's `fit` returns the estimator."""
    fit()
    return model


def _warm_up(recipe: Recipe, model: Any, split: Split) -> None:
    """Fits and predicts a few rows, so that what a library loads on first use counts in no call's memory."""
    rows = np.concatenate([np.flatnonzero(split.y_train == number)[:WARM_UP_ROWS] for number in split.known])
    features = getattr(split.X_train, "iloc", split.X_train)[rows]
    few = replace(split, X_train=features, y_train=split.y_train[rows], X_test=features)
    # An estimator may need more rows. Any other error will come again, from the call that counts.
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
        if not recipe.saved:
            fit_call(model, few)()
        predict_call(model, few)()


def measure(
    recipe: Recipe, split: Split, settings: Settings, sign_of_life: Callable[[], None] = _do_nothing
) -> Outcome:
    """Fits, predicts and scores. `sign_of_life` is called between steps, so a time limit can apply to each.

    Raises Skipped, or whatever the estimator raises.
    """
    with warnings.catch_warnings(record=True, action="default") as caught:
        best, found = _chosen(recipe, split, settings, sign_of_life)
        make = partial(model_for, recipe, split, best)
        expected = None
        if "memory" in settings.extras:
            if recipe not in _expectations:
                sign_of_life()
                _warm_up(recipe, make(), split)
            expected = _expectations.setdefault(recipe, _Expectations(Expectation(), Expectation()))

        def next_fit() -> Call:
            fresh = make()
            sign_of_life()
            return partial(_fit_and_keep, fresh, fit_call(fresh, split))

        def next_prediction() -> Call:
            sign_of_life()
            return predict_call(model, split)

        fitting = Meter(next_fit, math.prod(split.X_train.shape), expected and expected.fit)
        predicting = Meter(next_prediction, math.prod(split.X_test.shape), expected and expected.predict)
        model = make() if recipe.saved else fitting.call()
        fitting.time_again_if_biased()
        predicted = predicting.call()
        sign_of_life()
        outcome = scored(model, split, predicted)
        fitted = Fitted(model, split, settings.metric, make, sign_of_life)
        if split.y_dev is not None:
            sign_of_life()
            found |= scores_on("dev", model, split, settings.metric)
        for extra in settings.extras:
            if extra != "memory":
                sign_of_life()
                found |= EXTRAS[extra](fitted)
        # Predictions are repeated last: one that draws random numbers would otherwise make scores depend on times.
        predicting.time_again_if_biased()
        if not recipe.saved:
            found["fit_seconds"] = fitting.seconds
            if expected:
                found["memory_bytes"] = fitting.memory()
        found["predict_seconds"] = predicting.seconds
        if expected:
            found["predict_memory_bytes"] = predicting.memory()
    found["threads"] = None if fitting.parallel or predicting.parallel else 1
    heard = (f"{each.category.__name__}: {' '.join(str(each.message).split())}" for each in caught)
    found["warnings"] = "\n".join(list(dict.fromkeys(heard))[:MOST_WARNINGS])
    for name, value in found.items():
        (outcome.arrays if isinstance(value, np.ndarray) else outcome.values)[name] = value
    return outcome
