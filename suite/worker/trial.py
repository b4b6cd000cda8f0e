"""The one definition of a measurement. asv, pytest-benchmark, `run` and `check` each bring only a clock."""

import contextlib
import json
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from suite.worker.answers import answers, class_numbers
from suite.worker.clock import Call, Expectation, Meter, timed
from suite.worker.extras import EXTRAS, Fitted, dev
from suite.worker.metrics import METRICS, Metric
from suite.worker.model import model_for, seed_globals
from suite.worker.recipe import Recipe
from suite.worker.split import Split

MOST_WARNINGS = 5
WARM_UP_ROWS = 20
"""A warm-up fits this many rows of each class."""


class Skipped(Exception):
    """The case cannot be fitted, through no fault of the estimator."""


@dataclass(frozen=True)
class Settings:
    metric: str | Metric = "balanced_accuracy"
    extras: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    """What a trial measured."""

    values: dict[str, Any]
    """Columns of results."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Predictions, and the extras that are not single numbers."""


_expectations: WeakKeyDictionary[Recipe, tuple[Expectation, Expectation]] = WeakKeyDictionary()
"""For each recipe whose memory this process has measured: what to expect of its next fit and prediction."""


def _do_nothing() -> None:
    pass


def require_fittable(recipe: Recipe, split: Split) -> None:
    if len(split.known) < 2:
        raise Skipped("the training rows hold a single class")
    if recipe.builtin is None or recipe.builtin.objection is None:
        return
    model = model_for(recipe, split, {})
    training_labels = [split.y_fit]
    if recipe.grid and split.tuning:
        training_labels += [split.y_fit[train] for train, _ in split.tuning.folds]
    for labels in training_labels:
        _, class_sizes = np.unique(labels, return_counts=True)
        if reason := recipe.builtin.objection(model, class_sizes, split.X_train.shape[1]):
            raise Skipped(reason)


def _search(
    recipe: Recipe, split: Split, settings: Settings, sign_of_life: Callable[[], None]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters that the recipe's search chooses, and the columns that record it. Both are empty without one."""
    require_fittable(recipe, split)
    if not recipe.grid:
        return {}, {}

    from suite.worker.tuning import candidates, tune

    search = timed(partial(tune, recipe, split, settings.metric, sign_of_life))
    place, score = search.result
    best = candidates(recipe, split.seed)[place]
    # The place finds a choice again even where it is an object, which JSON only describes.
    choice = {"best_params": json.dumps(best, default=repr), "best_place": place}
    return best, choice | {"cv_score": score, "search_seconds": search.seconds}


def ready(recipe: Recipe, split: Split, settings: Settings, sign_of_life: Callable[[], None] = _do_nothing) -> Any:
    """The unfitted model, with the parameters that its search chose. Raises Skipped."""
    best, _ = _search(recipe, split, settings, sign_of_life)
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
    said = answers(model, split.X_test, split.y_test, predicted, split, with_scores=True)
    arrays = {"labels": split.y_test, "predicted": predicted}
    if said.scores is not None:
        arrays["probabilities" if said.probabilities else "decisions"] = said.scores
    if split.sources is not None and len(used := np.unique(split.sources)) < split.n_columns:
        arrays["columns"] = used
    values = {name: float(metric.compute(said)) for name, metric in METRICS.items()}
    return Outcome(values | {"n_test": len(predicted)}, arrays)


def _next_fit(new_model: Callable[[], Any], split: Split, sign_of_life: Callable[[], None]) -> Call:
    """A call that fits a new model and returns it, which not every estimator's `fit` does."""
    model = new_model()
    sign_of_life()
    fit = fit_call(model, split)

    def fitted_model() -> Any:
        fit()
        return model

    return fitted_model


def _next_prediction(model: Any, split: Split, sign_of_life: Callable[[], None]) -> Call:
    sign_of_life()
    return predict_call(model, split)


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
        chosen, search_columns = _search(recipe, split, settings, sign_of_life)
        outcome = _fit_and_test(recipe, chosen, split, settings, sign_of_life)
    outcome.values.update(search_columns)
    outcome.values["warnings"] = _first_warnings(caught)
    return outcome


def _fit_and_test(
    recipe: Recipe, chosen: dict[str, Any], split: Split, settings: Settings, sign_of_life: Callable[[], None]
) -> Outcome:
    """The scores, extras and costs of the recipe with these parameters. A saved model is not fitted."""
    new_model = partial(model_for, recipe, split, chosen)
    reads_memory = "memory" in settings.extras
    expected_fit = expected_prediction = None
    if reads_memory:
        if recipe not in _expectations:
            sign_of_life()
            _warm_up(recipe, new_model(), split)
            _expectations[recipe] = Expectation(), Expectation()
        expected_fit, expected_prediction = _expectations[recipe]

    fitting = Meter(partial(_next_fit, new_model, split, sign_of_life), math.prod(split.X_train.shape), expected_fit)
    model = new_model() if recipe.saved else fitting.call()
    fitting.time_again_if_biased()

    next_prediction = partial(_next_prediction, model, split, sign_of_life)
    predicting = Meter(next_prediction, math.prod(split.X_test.shape), expected_prediction)
    predicted = predicting.call()
    sign_of_life()
    outcome = scored(model, split, predicted)
    _add_extras(outcome, Fitted(model, split, settings.metric, new_model, sign_of_life), settings.extras)
    # Predictions are repeated last: one that draws random numbers would otherwise make scores depend on times.
    predicting.time_again_if_biased()

    if not recipe.saved:
        outcome.values["fit_seconds"] = fitting.seconds
        if reads_memory:
            outcome.values["memory_bytes"] = fitting.memory()
    outcome.values["predict_seconds"] = predicting.seconds
    if reads_memory:
        outcome.values["predict_memory_bytes"] = predicting.memory()
    outcome.values["threads"] = None if fitting.parallel or predicting.parallel else 1
    return outcome


def _add_extras(outcome: Outcome, fitted: Fitted, extras: tuple[str, ...]) -> None:
    """Adds the scores on the dev rows, if there are any, and each extra but `memory`."""
    steps = [EXTRAS[name] for name in extras if name != "memory"]
    if fitted.split.y_dev is not None:
        steps.insert(0, dev)
    for step in steps:
        fitted.sign_of_life()
        for name, value in step(fitted).items():
            if isinstance(value, np.ndarray):
                outcome.arrays[name] = value
            else:
                outcome.values[name] = value


def _first_warnings(caught: list[warnings.WarningMessage]) -> str:
    """The first few distinct warnings, one on each line."""
    lines = [f"{each.category.__name__}: {' '.join(str(each.message).split())}" for each in caught]
    distinct = list(dict.fromkeys(lines))
    return "\n".join(distinct[:MOST_WARNINGS])
