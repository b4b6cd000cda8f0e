"""One trial: a case is tuned, fitted, timed and scored on one split."""

import json
import math
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal
from weakref import WeakKeyDictionary

import numpy as np

from suite.worker.answers import answers, class_numbers
from suite.worker.audit import Opened
from suite.worker.child import describe
from suite.worker.clock import Call, SignOfLife, do_nothing, fit_call, predict_call, timed, timed_with_memory, warm_up
from suite.worker.extras import EXTRAS, Fitted, dev
from suite.worker.memory import added_bytes, refill_heap
from suite.worker.metrics import METRICS, Metric
from suite.worker.model import model_for
from suite.worker.recipe import Params, Recipe
from suite.worker.split import Split
from suite.worker.tuning import candidates, tune

MOST_WARNINGS = 5
LONG_SECONDS = 0.01
SECONDS_PER_BYTE = 0.02 / 1e6
"""A long call also lasts this long for each byte that it adds, about 50 times what the page faults take."""
MOST_KEPT_BYTES = 64 * 2**20
"""glibc keeps about this much freed memory at most, so a call pays for any more whether or not the heap was emptied."""
GROWTH = 8
"""After a short call, one on up to this many times the data is expected to be short too."""

Status = Literal["ok", "skipped", "failed", "timeout"]


class Skipped(Exception):
    """The case cannot be fitted, through no fault of the estimator."""


@dataclass(frozen=True)
class Settings:
    metric: str | Metric = "balanced_accuracy"
    extras: tuple[str, ...] = ()


@dataclass
class Outcome:
    """What a trial came to."""

    status: Status = "ok"
    reason: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    """Further columns of its row."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Predictions, and the extras that are not single numbers."""
    seconds: float = math.inf
    """How long its worker was busy with it."""
    imported: dict[str, str] = field(default_factory=dict)
    """The file of each module that its worker has loaded since the last outcome."""
    opened: Opened | None = None
    """What its worker has read, where that is watched."""


def attempt(action: Callable[[], Outcome]) -> Outcome:
    """The action's outcome, or one that says why it has none."""
    try:
        return action()
    except Skipped as reason:
        return Outcome("skipped", str(reason))
    except (Exception, SystemExit) as error:  # noqa: BLE001
        return Outcome("failed", describe(error), {"traceback": traceback.format_exc()})


def measure(recipe: Recipe, split: Split, settings: Settings, sign_of_life: SignOfLife = do_nothing) -> Outcome:
    """Warms up, tunes, fits, predicts and scores. Raises Skipped, or whatever the estimator raises."""
    with warnings.catch_warnings(record=True, action="default") as caught:
        require_fittable(recipe, split)
        prefitted = warm_up(recipe, split, sign_of_life)
        chosen, search_columns = _search(recipe, split, settings, sign_of_life)
        outcome = _fit_and_test(recipe, chosen, split, settings, sign_of_life)
    outcome.values |= search_columns | {"warnings": _first_warnings(caught)}
    if prefitted:
        outcome.values["caveat"] = "prefitted"
    return outcome


def ready(recipe: Recipe, split: Split, settings: Settings, sign_of_life: SignOfLife = do_nothing) -> Any:
    """The unfitted model, with the parameters that its search chose. Raises Skipped."""
    require_fittable(recipe, split)
    chosen, _ = _search(recipe, split, settings, sign_of_life)
    return model_for(recipe, split, chosen)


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
    recipe: Recipe, split: Split, settings: Settings, sign_of_life: SignOfLife
) -> tuple[Params, dict[str, object]]:
    """The parameters that the recipe's search chooses, and the columns that record it. Both are empty without one."""
    if not recipe.grid:
        return {}, {}
    search = timed(partial(tune, recipe, split, settings.metric, sign_of_life))
    place, score = search.result
    best = candidates(recipe, split.seed)[place]
    # The place finds a choice again even where it is an object, which JSON only describes.
    choice = {"best_params": json.dumps(best, default=repr), "best_place": place}
    return best, choice | {"cv_score": score, "search_seconds": search.seconds}


@dataclass
class _Expectation:
    """Which of an algorithm's fits, or predictions, are likely to be short. A wrong guess costs one more call."""

    short_up_to: int = 0
    """A call on at most this many cells of data is expected to be short."""
    bytes_per_cell: float = 0


_expectations: WeakKeyDictionary[Recipe, tuple[_Expectation, _Expectation]] = WeakKeyDictionary()
"""For each recipe whose memory this process has measured: what to expect of its next fit and prediction."""


class _Cost:
    """The time and the memory of one fit or prediction. Without an expectation, only the time.

    Reading a call's peak memory first empties the heap, and the call then pays to get its pages back. A long call does
    not notice. A short one is made twice: once for its time, and once for its memory.
    """

    def __init__(self, next_call: Callable[[], Call], cells: int, expectation: _Expectation | None) -> None:
        self._next_call, self._cells, self._expectation = next_call, cells, expectation
        self.seconds = math.nan
        self.parallel = False
        self._memory_bytes: float | None = None

    def call(self) -> Any:
        """Makes the call and gives its result. If it is expected to be long, the memory is read around it."""
        call = self._next_call()
        if self._expectation and self._cells > self._expectation.short_up_to:
            done, self._memory_bytes = timed_with_memory(call)
        else:
            if self._expectation:
                refill_heap(int(min(self._expectation.bytes_per_cell * self._cells, MOST_KEPT_BYTES)))
            done = timed(call)
        self.seconds, self.parallel = done.seconds, done.parallel
        return done.result

    def time_again_if_biased(self) -> None:
        if self._memory_bytes is not None and not _is_long(self.seconds, self._memory_bytes):
            self.seconds = timed(self._next_call()).seconds

    def memory(self) -> float:
        """The bytes that the call adds, from a call of their own unless they are known."""
        assert self._expectation, "memory is read only where there is an expectation"
        if self._memory_bytes is None:
            self._memory_bytes = added_bytes(self._next_call())
        self._expectation.short_up_to = 0 if _is_long(self.seconds, self._memory_bytes) else GROWTH * self._cells
        self._expectation.bytes_per_cell = 0 if math.isnan(self._memory_bytes) else self._memory_bytes / self._cells
        return self._memory_bytes


def _is_long(seconds: float, memory_bytes: float) -> bool:
    """Whether reading the memory around a call leaves its time as it was."""
    refilled = 0 if math.isnan(memory_bytes) else min(memory_bytes, MOST_KEPT_BYTES)
    return seconds >= max(LONG_SECONDS, refilled * SECONDS_PER_BYTE)


def _fit_and_test(
    recipe: Recipe, chosen: Params, split: Split, settings: Settings, sign_of_life: SignOfLife
) -> Outcome:
    """The scores, extras and costs of the recipe with these parameters. A saved model is not fitted."""
    new_model = partial(model_for, recipe, split, chosen)
    reads_memory = "memory" in settings.extras
    expected_fit = expected_prediction = None
    if reads_memory:
        expected_fit, expected_prediction = _expectations.setdefault(recipe, (_Expectation(), _Expectation()))

    fitting = _Cost(partial(_next_fit, new_model, split, sign_of_life), math.prod(split.X_train.shape), expected_fit)
    model = new_model() if recipe.saved else fitting.call()
    fitting.time_again_if_biased()

    def next_prediction() -> Call:
        sign_of_life()
        return predict_call(model, split)

    predicting = _Cost(next_prediction, math.prod(split.X_test.shape), expected_prediction)
    predicted = predicting.call()
    sign_of_life()
    outcome = _scored(model, split, predicted)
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


def _next_fit(new_model: Call, split: Split, sign_of_life: SignOfLife) -> Call:
    """A call that fits a new model and returns it, which not every estimator's `fit` does."""
    model = new_model()
    sign_of_life()
    fit = fit_call(model, split)

    def fitted_model() -> Any:
        fit()
        return model

    return fitted_model


def _scored(model: Any, split: Split, predicted: Any) -> Outcome:
    """Every metric on the test rows, given what `predict` returned."""
    predicted = class_numbers(predicted, len(split.y_test), split)
    said = answers(model, split.X_test, split.y_test, predicted, split, with_scores=True)
    arrays = {"labels": split.y_test, "predicted": predicted}
    if said.scores is not None:
        arrays["probabilities" if said.probabilities else "decisions"] = said.scores
    if split.sources is not None and len(used := np.unique(split.sources)) < split.n_columns:
        arrays["columns"] = used
    scores = {name: float(metric.compute(said)) for name, metric in METRICS.items()}
    caveat = "contradictory" if said.contradictory else ""
    return Outcome(values=scores | {"n_test": len(predicted), "caveat": caveat}, arrays=arrays)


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
