"""Running a plan on a side of a check. The data is prepared here, so that every side gets the same bytes."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from suite.datasets.splits import SplitCache
from suite.results.schema import Case, Row, Run
from suite.runner.pool import Local, Pool, Workload, preparing
from suite.runner.process import Lost, Process
from suite.runner.queue import Queue, Record
from suite.runner.sweep import sweep_on
from suite.runner.wire import plain
from suite.runner.workers import Interpreter, Workers
from suite.sides.side import Side
from suite.sides.verify import Packages, installed, versions_of
from suite.study.plan import Plan
from suite.study.trial import Trial
from suite.worker import work
from suite.worker.errors import InputError
from suite.worker.recipe import Recipe
from suite.worker.split import Split
from suite.worker.trial import Outcome
from suite.worker.work import Code

SIDES = 2
"""How many sides run at once, and so share the memory."""


class Stopped(Exception):
    """The check is ending, because of an error or an interrupt in another thread."""


class FirstSplit(NamedTuple):
    """What a case's first split showed about how to time it."""

    trial: Trial
    """With what any search chose, so that timing does not search again."""
    row: Row


class SideRunner:
    """A side's processes, and one of the runner's executors. Closing it ends them all."""

    def __init__(self, side: Side, plan: Plan, workers: int) -> None:
        self.side, self.plan, self.workers = side, plan, workers
        self.machines = Local(workers).machines
        self.measured: dict[Case, FirstSplit] = {}
        self.stopping = threading.Event()
        self.found = work.Survey()
        self._recipes = {(trial.part, trial.algorithm): trial.recipe for trial in plan.trials}
        recipes, study = list(self._recipes.values()), plan.study
        self._workers = Workers(_interpreter(side), recipes, study.threads, study.timeout, self.stop_if_asked)
        self._splits = SplitCache(plan.datasets)
        self._forkers: dict[tuple[int, int, Code | None], Process] = {}

    def survey(self) -> None:
        """Starts the side, and sees what it imports for the estimators."""
        by_code: dict[Code | None, dict[tuple[str, str], Recipe]] = defaultdict(dict)
        for name, recipe in self._recipes.items():
            by_code[self._workers.code_of(recipe)][name] = recipe
        for recipes in by_code.values():
            try:
                with closing(self._workers.start(next(iter(recipes.values())))) as process:
                    self.found |= process.call(work.survey, recipes, limits=self._workers.import_limits)
            except (Lost, OSError) as error:
                cause = "could not import scikit-learn and the study's estimators"
                raise InputError(f"The side {self.side.label} {cause}: {error}.") from None

    @cached_property
    def packages(self) -> Packages:
        return installed(map(Path, self.found.path))

    def has_imported(self, package: str) -> bool:
        return package in self.packages and bool(self.packages[package].loaded_modules(self.found.files))

    def rows(self, wanted: Callable[[Trial], bool] = lambda trial: True) -> Run:
        """Runs the wanted trials of the algorithms that the side could import, and the searches that they wait for."""
        lacking, trials = self.found.troubles, self.plan.trials
        numbers = {n for n, one in enumerate(trials) if wanted(one) and (one.part, one.algorithm) not in lacking}
        numbers |= {self.plan.searches[number] for number in numbers & self.plan.searches.keys()}
        run = sweep_on(replace(self.plan, trials=[trials[number] for number in sorted(numbers)]), None, self, None)
        self.side.require_honest(self.found.files)
        return run

    def close(self) -> None:
        """A later call starts new processes."""
        while self._forkers:
            self._forkers.popitem()[1].close()
        self._workers.close()

    def stop_if_asked(self) -> None:
        if self.stopping.is_set():
            raise Stopped

    def split(self, trial: Trial) -> Split:
        with preparing:
            return self._splits.get(trial.dataset, trial.cut)

    def forker(self, case: Case, generation: int, lane: int) -> Process:
        """The process that one lane of timing forks for each of the case's pairs. Raises Lost."""
        recipe = self.measured[case].trial.recipe
        key = generation, lane, self._workers.code_of(recipe)
        if key not in self._forkers or not self._forkers[key].alive:
            self._forkers[key] = self._workers.start(recipe, generation)
        return self._forkers[key]

    def versions(self, recipes: Iterable[Recipe] = ()) -> dict[str, str]:
        return {"python": self.found.python, **versions_of(self.packages)}

    def run(self, workload: Workload, record: Record, tick: Callable[[], None]) -> None:
        trials = dict(workload.trials)

        def note(number: int, outcome: Outcome) -> None:
            self.found.files |= outcome.imported
            if outcome.status == "ok" and trials[number].split == 0:
                self.measured[trials[number].case] = FirstSplit(trials[number].settled(outcome.values), outcome.values)
            record(number, outcome)

        with closing(Pool(workload, self._workers, self.workers, workload.memory_bytes(SIDES))) as pool:
            pool.drain(Queue(workload.trials, note), self.stop_if_asked)


def _interpreter(side: Side) -> Interpreter:
    variables = {"PYTHONPATH": os.pathsep.join(map(str, side.first))}
    if side.project or side.needs.lines or side.spec.python:
        variables["PYTHONDONTWRITEBYTECODE"] = ""  # Newly installed libraries are compiled once, on first use.
    cwd = side.own(Path.cwd())
    folder = cwd if cwd.is_dir() else side.own(side.spec.tree or cwd)
    return Interpreter(side.libraries.python, variables, str(folder), list(map(str, side.last)), plain)
