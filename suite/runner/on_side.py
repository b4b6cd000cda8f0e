"""Running a plan on a side. The data is prepared here, so that every side gets the same bytes."""

import contextlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from suite.results.schema import Case, Run
from suite.runner import sources
from suite.runner.local import Launcher, Local, Pool, Workload
from suite.runner.process import NO_LIMITS, Limits, Lost, Process
from suite.runner.queue import Batch, Queue
from suite.runner.sweep import limits, sweep_on
from suite.sides.side import Side
from suite.sides.verify import Packages, installed, versions_of
from suite.study.plan import Plan
from suite.study.trial import Trial
from suite.worker import side_work
from suite.worker.errors import InputError
from suite.worker.recipe import Recipe
from suite.worker.split import Split
from suite.worker.trial import Outcome
from suite.worker.wire import plain

IMPORT_SECONDS = 120
"""Imports get at least this long, whatever the limit on a fit."""
BATCH_SECONDS = 1
"""Quick trials share a process, up to about this much work."""

SIDES = 2
"""How many sides run at once, and so share the memory."""

_preparing = threading.Lock()


class Stopped(Exception):
    """The check is ending, because of an error or an interrupt in another thread."""


@dataclass(frozen=True)
class Measured:
    """What a case's first split showed about how to time it."""

    trial: Trial
    """With what any search chose, so that timing does not search again."""
    values: dict[str, Any]


class SideRunner:
    """A side's interpreters, and one of the runner's executors. Closing it ends them all."""

    def __init__(self, side: Side, plan: Plan, workers: int) -> None:
        self.side, self.plan, self.workers = side, plan, workers
        self.machines = Local(workers).machines
        self.measured: dict[Case, Measured] = {}
        self.stopping = threading.Event()
        self._examples = list({(trial.part, trial.algorithm): trial for trial in plan.trials}.values())
        self._recipes = {place: one.recipe for place, one in enumerate(self._examples)}
        self._processes: list[Process] = []
        self._idle: list[Process] = []
        self._forkers: dict[tuple[int, int], Process] = {}

    def survey(self) -> None:
        """Starts the first interpreter, and sees what it imports."""
        process = self._launch(0, [], self._recipes)
        self.found: side_work.Survey = self._set_up(process)
        self._recipes = {place: one for place, one in self._recipes.items() if place not in self.found.troubles}
        self._idle.append(process)

    def by_algorithm(self, found: dict[int, Any]) -> dict[tuple[str, str], Any]:
        """One of the survey's tables, by part and algorithm."""
        return {(self._examples[place].part, self._examples[place].algorithm): each for place, each in found.items()}

    @cached_property
    def packages(self) -> Packages:
        return installed(map(Path, self.found.path))

    def has_imported(self, package: str) -> bool:
        return package in self.packages and bool(self.packages[package].loaded_modules(self.found.files))

    def rows(self, wanted: Callable[[Trial], bool] = lambda trial: True) -> Run:
        """Runs the wanted trials of the algorithms that the side could import, and the searches that they wait for."""
        lacking, trials = self.by_algorithm(self.found.troubles), self.plan.trials
        numbers = {n for n, one in enumerate(trials) if wanted(one) and (one.part, one.algorithm) not in lacking}
        numbers |= {self.plan.searches[number] for number in numbers & self.plan.searches.keys()}
        run = sweep_on(replace(self.plan, trials=[trials[number] for number in sorted(numbers)]), None, self, None)
        self.side.require_honest(self.found.files)
        return run

    def close(self) -> None:
        for process in self._processes:
            process.close()

    def stop_if_asked(self) -> None:
        if self.stopping.is_set():
            raise Stopped

    def split(self, trial: Trial) -> Split:
        with _preparing:
            return self.plan.split(trial)

    def forker(self, generation: int, lane: int) -> Process:
        """An interpreter that can be forked, for one lane of timing.

        Those of one generation hash alike on both sides, so that sets have one order in both.
        """
        known = self._forkers.get((generation, lane))
        if known and known.alive:
            return known
        if self.found.can_fork and generation == 0 and (idle := self._take_idle()):
            process = idle
        elif self.found.can_fork:
            process = self._launch(generation, [], self._recipes)
            self._set_up(process)
        else:
            # Where the user's code cannot be forked, each of the interpreter's forks imports it for itself.
            ours = [name for name in self.found.files if name.partition(".")[0] in sources.OURS]
            process = self._launch(generation, ours, {})
            self._set_up(process)
        self._forkers[generation, lane] = process
        return process

    def start_forkers(self, generation: int, lanes: int) -> None:
        """The further lanes get twins of the first one's interpreter, which spares each its imports."""
        first = self.forker(generation, 0)
        for lane in range(1, lanes):
            if (generation, lane) not in self._forkers:
                with contextlib.suppress(Lost):  # The lane then starts an interpreter of its own.
                    self._forkers[generation, lane] = Process(first)
                    self._processes.append(self._forkers[generation, lane])

    def close_forkers(self) -> None:
        while self._forkers:
            self._forkers.popitem()[1].close()

    def _take_idle(self) -> Process | None:
        self._idle = [process for process in self._idle if process.alive]
        return self._idle.pop() if self._idle else None

    def _launch(self, hash_seed: int, modules: list[str], recipes: dict[int, Recipe]) -> Process:
        side, study = self.side, self.plan.study
        variables = {"PYTHONPATH": os.pathsep.join(map(str, side.first)), "PYTHONHASHSEED": str(hash_seed)}
        if side.project or side.needs.lines:
            variables["PYTHONDONTWRITEBYTECODE"] = ""  # Newly installed libraries are compiled once, on first use.
        cwd = side.own(Path.cwd())
        try:
            process = Process(side.libraries.python, variables, study.threads)
        except OSError as error:
            raise InputError(f"The side {side.label} could not start: {error}.") from None
        self._processes.append(process)
        arguments = str(cwd if cwd.is_dir() else side.own(side.spec.tree or cwd)), list(map(str, side.last))
        patience = Limits(max(study.timeout, IMPORT_SECONDS))
        process.start(side_work.set_up, *arguments, modules, plain(recipes), limits=patience)
        return process

    def _set_up(self, process: Process) -> side_work.Survey:
        try:
            return process.wait(self.stop_if_asked)[1]
        except Lost as lost:
            raise InputError(
                f"The side {self.side.label} could not import scikit-learn and the study's estimators: {lost.reason}."
            ) from None

    def versions(self, recipes: object = None) -> dict[str, str]:
        return {"python": self.found.python, **versions_of(self.packages)}

    def run(self, workload: Workload, record: Callable[[int, Outcome], None], tick: Callable[[], None]) -> None:
        trials = dict(workload.trials)

        def note(number: int, outcome: Outcome) -> None:
            self.found.files |= outcome.values.pop("imported", {})
            if outcome.values["status"] == "ok" and trials[number].split == 0:
                self.measured[trials[number].case] = Measured(trials[number].settled(outcome.values), outcome.values)
            record(number, outcome)

        launcher = Launcher(start=self._worker, assign=self._assign, release=self._release)
        pool = Pool(launcher, self.workers, workload.memory_bytes(SIDES))
        try:
            pool.drain(Queue(workload.trials, note, BATCH_SECONDS), self.stop_if_asked)
        finally:
            pool.close()

    def _worker(self) -> Process:
        """An interpreter for a pool: an idle one, or else a new one."""
        if self.found.can_fork and (0, 0) in self._forkers:
            self._idle.append(self._forkers.pop((0, 0)))
        process = self._take_idle()
        if process is None:
            return self._launch(0, [], self._recipes)
        process.start(os.getpid, limits=NO_LIMITS)  # It is set up already.
        return process

    def _assign(self, process: Process, batch: Batch) -> None:
        trials = plain([(trial.recipe, self.split(trial), trial.settings) for _, trial in batch])
        task = side_work.perform, side_work.measure_all, trials, self.found.can_fork
        process.start(*task, limits=limits(self.plan.study), streams=True)

    def _release(self, process: Process) -> None:
        self._idle.append(process)
