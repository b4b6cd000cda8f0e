"""Score every trial on one live side, with that side's own definitions of the algorithms."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from suite.algorithms.recipe import Recipe
from suite.check.findings import Case
from suite.check.interpreter import Interpreter, Result
from suite.check.redirect import UNBUILT
from suite.check.scores import Scores
from suite.check.wire import plain
from suite.errors import InputError
from suite.measure.case import Outcome
from suite.runner.local import Local, Workload
from suite.runner.process import Lost
from suite.runner.queue import Queue
from suite.runner.sweep import sweep_on
from suite.study.plan import sweeps
from suite.study.trial import Trial, as_json

BATCH_SECONDS = 1
"""Quick trials share a process, up to about this much work."""


@dataclass(frozen=True)
class Tried:
    """What scoring showed about how to time a case."""

    trial: Trial
    """Its first split, with what any search chose, so that timing does not search again."""
    seconds: dict[str, float]
    parallel: bool
    """Whether it used other threads or processes."""


class Scorer:
    """One of the runner's executors, so that a side's rows follow the same rules as any run's."""

    workers = 1

    def __init__(self, interpreter: Interpreter, may_lack: bool) -> None:
        """With `may_lack`, an algorithm that the side's commit neither defines nor holds is left out, not failed."""
        self.interpreter, self._setup, self._may_lack = interpreter, interpreter.setup, may_lack
        self.machines = Local(self.workers).machines
        self.tried: dict[Case, Tried] = {}
        self._unbuildable: dict[tuple[str, str], Lost] = {}

    def score(self) -> Scores:
        plan = self._setup.plan
        examples = {(trial.part, trial.algorithm): trial for trial in plan.trials}
        ways = {key: self._define(trial) for key, trial in examples.items()}
        self._setup.files |= self.interpreter.ask("imported")
        self._unbuildable = {key: way for key, way in ways.items() if isinstance(way, Lost)}
        planned = ((trial, ways[trial.part, trial.algorithm]) for trial in plan.trials)
        trials = [way(trial) if callable(way) else trial for trial, way in planned if way]
        return Scores.of(sweep_on(replace(plan, trials=trials), None, self, None))

    def _define(self, trial: Trial) -> Callable[[Trial], Trial] | Lost | None:
        """How this side runs the trial's algorithm; or why it cannot; or None if the algorithm is not there yet."""
        side, ask, found = self._setup.side, self.interpreter.ask, None
        try:
            found = side.study_file and ask("definition", str(side.study_file), trial.part, trial.algorithm)
            recipe = replace(Recipe(**found[0]) if found else trial.recipe, folder=str(side.folder))
            self._setup.modules[trial.algorithm] = ask("preload", plain(recipe))
        except Lost as lost:
            if UNBUILT in lost.reason:
                raise InputError(f"{lost.reason} Install that commit in an environment, and use python:PATH.") from None
            absent = lost.reason.startswith(("ModuleNotFoundError", "AttributeError"))
            return None if self._may_lack and side.redirect and absent and not found else lost
        self._setup.preloaded.append(plain(recipe))
        view = found[1] if found else trial.cut.view
        if view == "raw" != trial.cut.view:
            return Lost("skipped", "its definition takes the raw table, and the working tree's does not")
        inner_splits = sweeps(self._setup.plan.study)[trial.part].inner_splits if recipe.grid else 0
        recipes: dict[str, Recipe] = {}

        def defined(one: Trial) -> Trial:
            varied = {name: one.recipe.params[name] for name in json.loads(one.varied or "{}")}
            own = recipes.setdefault(one.varied, replace(recipe, params=recipe.params | varied))
            cut = replace(one.cut, view=view, inner_splits=inner_splits)
            return replace(one, recipe=own, params=as_json(own.params), cut=cut)

        return defined

    def run(self, workload: Workload, record: Callable[[int, Outcome], None], tick: Callable[[], None]) -> None:
        runnable = []
        for number, trial in workload.trials:
            if lost := self._unbuildable.get((trial.part, trial.algorithm)):
                record(number, Outcome({"status": lost.status, "reason": lost.reason}))
            else:
                runnable.append((number, trial))
        queue = Queue(runnable, record, BATCH_SECONDS)
        while batch := queue.take():
            jobs = [(trial.recipe, self._setup.split(trial), trial.settings) for _, trial in batch]
            results, start = self.interpreter.fork("scores", jobs, workload.limits), monotonic()
            for result in results:
                assert isinstance(result, dict), "only timing takes turns"
                number, trial = batch.pop(0)
                queue.finish(number, trial, self._outcome(trial, result), monotonic() - start)
                start = monotonic()
            queue.put_back(batch)

    def _outcome(self, trial: Trial, values: Result) -> Outcome:
        if values["status"] != "ok":
            return Outcome(values)
        parallel = values.pop("parallel")
        if trial.split == 0:
            params = trial.recipe.params | json.loads(values.get("best_params", "{}"))
            recipe, cut = replace(trial.recipe, params=params, grid=[]), replace(trial.cut, inner_splits=0)
            self.tried[Case.of(trial.row())] = Tried(replace(trial, recipe=recipe, cut=cut), {}, parallel)
        if tried := self.tried.get(Case.of(trial.row())):
            for cost in ("fit_seconds", "predict_seconds"):
                tried.seconds[cost] = min(values[cost], tried.seconds.get(cost, float("inf")))
        predicted = np.array(values.pop("predicted"))
        return Outcome(values, {"labels": self._setup.split(trial).y_test, "predicted": predicted})
