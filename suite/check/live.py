"""A side at work: one warm interpreter, from which every measurement forks a process of its own."""

import json
import signal
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from suite.algorithms.recipe import Recipe
from suite.check import sides
from suite.check.environments import installed
from suite.check.findings import Case
from suite.check.proof import require_proof, unused
from suite.check.redirect import UNBUILT
from suite.check.scores import Scores
from suite.check.wire import Named, plain
from suite.errors import InputError
from suite.measure.case import Outcome
from suite.runner.local import Local, Workload
from suite.runner.process import TICK, Limits, Lost, Process
from suite.runner.queue import Queue
from suite.runner.sweep import _sweep, limits
from suite.study.plan import Plan, sweeps
from suite.study.trial import Trial, as_json

START_SECONDS = 120
"""Imports get at least this long, whatever the limit on a fit."""

_preparing = threading.Lock()


class Stopped(Exception):
    """The side was closed while another thread was using it."""


class Interpreter:
    """It has the runner's interface of an executor, so a side is scored by the same rules as any run."""

    workers = 1

    def __init__(self, side: sides.Live, plan: Plan) -> None:
        self.side, self._plan, self._limits = side, plan, limits(plan.study)
        self._variables, self._generation = sides.variables(side), 0
        self._process: Process | None = None
        self._stopped = False
        self._preloaded: list[bytes] = []
        self._timed: dict[Case, Trial] = {}
        self._unbuildable: dict[tuple[str, str], Lost] = {}
        self._files: dict[str, str] = {}
        self._origins: dict[str, str] = {}
        self.machines = Local(1).machines

    def stop(self) -> None:
        """Makes any thread that is using this side raise Stopped."""
        self._stopped = True

    def close(self) -> None:
        if self._process:
            self._process.close()

    def restart(self) -> None:
        self.close()
        self._generation += 1
        self._running()

    def _running(self) -> Process:
        if not (self._process and self._process.alive):
            # Both sides hash alike, so that the order of a set changes neither predictions nor times.
            variables = self._variables | {"PYTHONHASHSEED": str(self._generation)}
            try:
                self._process = Process(self.side.python, variables, self._plan.study.threads)
                self.versions, self._path = self._ask("set_up", str(self.side.cwd))
                for recipe in self._preloaded:
                    self._ask("preload", recipe)
            except (Lost, OSError) as error:
                need = "It needs Python 3.11 or later with scikit-learn"
                if self.side.suite != sides.SUITE:
                    need = "It needs a commit of clfbench that has the check"
                raise InputError(f"The side {self.side.label} could not start: {error}. {need}.") from None
        return self._process

    def _ask(self, function: str, *arguments: Any, items: list[Any] | None = None) -> Any:
        """With `items`, the call is a measurement: the study's limits apply, and what it streams is added there."""
        process, streams = self._running(), items is not None
        allowed = self._limits if streams else Limits(max(self._limits.seconds or 0, START_SECONDS))
        process.start(Named(f"clfbench_agent:{function}"), *arguments, limits=allowed, streams=streams)
        while not self._stopped:
            if not process.connection.poll(TICK):
                process.enforce()
                continue
            done, content = process.receive()
            if done:
                return content
            if content and items is not None:
                items.append(content)
        raise Stopped

    def _measure(self, task: str, trial: Trial, *arguments: Any) -> dict[str, Any]:
        with _preparing:
            split = self._plan.split(trial)
        items: list[Any] = []
        try:
            code = self._ask("forked", task, plain((trial.recipe, split, trial.settings, *arguments)), items=items)
        except Lost as lost:
            return {"status": lost.status, "reason": lost.reason}
        if not items:
            crash = code < 0 and f"its process crashed: {signal.strsignal(-code)} (signal {-code})"
            return {"status": "failed", "reason": crash or f"it ended its process with exit code {code}"}
        result, files = items[0]
        self._files |= files
        return result | ({"labels": split.y_test} if "predicted" in result else {})

    def _define(self, trial: Trial, may_be_new: bool) -> Callable[[Trial], Trial] | Lost | None:
        """How this side runs the algorithm of a trial; or why it cannot; or None if the algorithm is not there yet."""
        file, found = self.side.study_file, None
        try:
            found = file and self._ask("definition", str(file), trial.part, trial.algorithm)
            recipe = Recipe(**found[0]) if found else trial.recipe
            recipe = replace(recipe, folder=str(self.side.folder))
            self._origins[trial.algorithm] = self._ask("preload", plain(recipe))
        except Lost as lost:
            if UNBUILT in lost.reason:
                raise InputError(
                    f"{lost.reason}. Install that commit in an environment, and use python:PATH."
                ) from None
            absent = lost.reason.startswith(("ModuleNotFoundError", "AttributeError"))
            return None if may_be_new and absent and self.side.redirect and not found else lost
        self._preloaded.append(plain(recipe))
        view = found[1] if found else trial.cut.view
        if view == "raw" != trial.cut.view:
            return Lost("skipped", "its definition takes the raw table, and the working tree's does not")
        inner = sweeps(self._plan.study)[trial.part].inner_splits if recipe.grid else 0
        recipes: dict[str, Recipe] = {}

        def defined(one: Trial) -> Trial:
            varied = {name: one.recipe.params[name] for name in json.loads(one.varied or "{}")}
            own = recipes.setdefault(one.varied, replace(recipe, params=recipe.params | varied))
            return replace(
                one, recipe=own, params=as_json(own.params), cut=replace(one.cut, view=view, inner_splits=inner)
            )

        return defined

    def score(self, is_base: bool) -> Scores:
        firsts = {(trial.part, trial.algorithm): trial for trial in reversed(self._plan.trials)}
        ways = {key: self._define(trial, is_base) for key, trial in reversed(firsts.items())}
        self._unbuildable = {key: way for key, way in ways.items() if isinstance(way, Lost)}
        planned = ((trial, ways[trial.part, trial.algorithm]) for trial in self._plan.trials)
        trials = [way(trial) if callable(way) else trial for trial, way in planned if way]
        return Scores.of(_sweep(replace(self._plan, trials=trials), None, self, None))

    def run(self, workload: Workload, record: Callable[[int, Outcome], None], tick: Callable[[], None]) -> None:
        queue = Queue(workload.trials, record, batch_seconds=0)
        while batch := queue.take():
            for number, trial in batch:
                lost = self._unbuildable.get((trial.part, trial.algorithm))
                values = {"status": lost.status, "reason": lost.reason} if lost else self._measure("scores", trial)
                arrays = {name: np.asarray(values.pop(name)) for name in ("labels", "predicted") if name in values}
                if values["status"] == "ok" and trial.split == 0:
                    self._timed[Case.of(trial.row())] = _tuned(trial, values.get("best_params", "{}"))
                queue.finish(number, trial, Outcome(values, arrays), float("inf"))

    @property
    def timeable(self) -> set[Case]:
        return set(self._timed)

    def costs(self, case: Case, wanted: list[str]) -> dict[str, float] | str:
        result = self._measure("costs", self._timed[case], wanted)
        return result if result.pop("status") == "ok" else result["reason"]

    def prove(self) -> tuple[dict[str, str], dict[str, str], list[str]]:
        """The side's libraries, where its own estimators came from, and what was asked for in vain."""
        files, distributions = self._ask("imported") | self._files, installed(self._path)
        require_proof(self.side, files, distributions)
        sources = {}
        for algorithm, module in self._origins.items():
            file = Path(files.get(module, "")).resolve()
            if self.side.root and file.is_relative_to(self.side.root) and "site-packages" not in file.parts:
                sources[algorithm] = file.relative_to(self.side.root).as_posix()
        versions = {name: one.version for name, one in distributions.items()} | self.versions
        return versions, sources, unused(self.side, files, distributions)


def _tuned(trial: Trial, best_params: str) -> Trial:
    """The trial with its search's choice, so that timing does not repeat the search."""
    recipe = replace(trial.recipe, params=trial.recipe.params | json.loads(best_params), grid=[])
    return replace(trial, recipe=recipe, cut=replace(trial.cut, inner_splits=0))
