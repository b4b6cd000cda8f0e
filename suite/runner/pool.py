"""Draining a queue of trials with one side's workers."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from multiprocessing.connection import wait
from weakref import WeakValueDictionary

from threadpoolctl import threadpool_limits

from suite.datasets.dataset import Cut, Dataset
from suite.datasets.splits import SplitCache
from suite.results.schema import was_killed
from suite.runner import provenance, sources
from suite.runner.process import Limits, Lost, Process, past_memory_limit, workers_bytes
from suite.runner.queue import Batch, Queue, Record
from suite.runner.workers import Workers, this_interpreter
from suite.study.trial import Trial
from suite.worker import work
from suite.worker.child import TICK
from suite.worker.recipe import Recipe
from suite.worker.split import Split
from suite.worker.trial import Outcome
from suite.worker.work import Job, Task

MOST_IDLE = 8
"""Workers that wait for their algorithm's next trials, and so need not warm up again."""

preparing = threading.Lock()
"""Held while a split is prepared, since two sides, or a Dask worker's threads, share the datasets."""
_workloads: WeakValueDictionary[int, Workload] = WeakValueDictionary()
"""By `id`, where a fork of this process finds its own copy."""


@dataclass(frozen=True, eq=False)
class Workload:
    """Trials to measure, with their data and limits."""

    datasets: dict[str, Dataset]
    trials: Batch
    limits: Limits
    threads: int
    feed: Callable[[], Batch] | None = None
    """In a race: gives those of the trials that are to run next. The others may never be needed."""

    @cached_property
    def recipes(self) -> set[Recipe]:
        return {trial.recipe for _, trial in self.trials}

    @cached_property
    def splits(self) -> SplitCache:
        return SplitCache(self.datasets)

    def memory_bytes(self, pools: int = 1) -> float:
        """What one pool's workers may add together, on a machine with this many pools. A study may allow more."""
        return max(workers_bytes() / pools, self.limits.memory_bytes or 0)


def _inherited_split(workload: int, dataset: str, cut: Cut) -> Split:
    return _workloads[workload].splits.get(dataset, cut)


@dataclass(eq=False)
class _Worker:
    process: Process
    algorithm: tuple[str, str] | None
    """The part and name of the user's algorithm that it serves. None if it serves the built-in ones."""
    tasks: dict[Task, int]
    batch: Batch = field(default_factory=list)
    """What it has been given and has not finished."""
    ready: bool = False
    """Whether it has imported what its tasks need."""


class Pool:
    """Up to `size` busy workers, started when needed and replaced when lost. They share `memory_bytes`."""

    def __init__(self, workload: Workload, workers: Workers, size: int, memory_bytes: float) -> None:
        self._workload, self._workers, self._memory_bytes = workload, workers, memory_bytes
        self._size = self._full_size = size
        self._memory_read_at = 0.0
        self._busy: list[_Worker] = []
        self._idle: list[_Worker] = []
        self._killed: set[int] = set()
        _workloads[id(workload)] = workload

    def close(self) -> None:
        for worker in [*self._busy, *self._idle]:
            self._remove(worker)

    def drain(self, queue: Queue, tick: Callable[[], None]) -> None:
        while True:
            while len(self._busy) < self._size and (batch := queue.take()):
                self._assign(batch, queue)
            if not self._busy:
                return
            with_message = wait([worker.process.connection for worker in self._busy], TICK)
            for worker in list(self._busy):
                try:
                    if worker.process.connection in with_message:
                        self._receive(worker, queue)
                    else:
                        worker.process.enforce()
                except Lost as lost:
                    self._remove(worker)
                    self._fail(worker.batch, lost, queue, worker.ready)
            self._share_memory(queue)
            tick()

    def _algorithm_of(self, trial: Trial) -> tuple[str, str] | None:
        return (trial.part, trial.algorithm) if self._workers.code_of(trial.recipe) else None

    def _assign(self, batch: Batch, queue: Queue) -> None:
        algorithm = self._algorithm_of(batch[0][1])
        if worker := next((each for each in self._idle if each.algorithm == algorithm and each.process.alive), None):
            self._idle.remove(worker)
            self._busy.append(worker)
            worker.batch = batch
            self._send_batch(worker)
            return
        while len(self._idle) > MOST_IDLE:
            self._remove(self._idle[0])
        try:
            process = self._workers.start(batch[0][1].recipe)
        except Lost as lost:
            self._fail(batch, lost, queue, ready=False)
            return
        own = (trial for _, trial in self._workload.trials if self._algorithm_of(trial) == algorithm)
        tasks = list(dict.fromkeys(Task(trial.recipe, trial.settings) for trial in own))
        self._busy.append(_Worker(process, algorithm, {task: place for place, task in enumerate(tasks)}, batch))
        process.start(work.hold, tasks, self._workers.threads, limits=self._workers.import_limits)

    def _send_batch(self, worker: _Worker) -> None:
        """A fork of this process has the datasets, and prepares its own splits. Any other worker is sent them."""
        jobs = []
        for _, trial in worker.batch:
            split: Split | Callable[[], Split] = partial(_inherited_split, id(self._workload), trial.dataset, trial.cut)
            if self._workers.interpreter:
                with preparing:
                    split = self._workload.splits.get(trial.dataset, trial.cut)
            jobs.append(Job(worker.tasks[Task(trial.recipe, trial.settings)], split))
        worker.process.start(work.measure_all, jobs, limits=self._workload.limits, streams=True)

    def _receive(self, worker: _Worker, queue: Queue) -> None:
        done, outcome = worker.process.receive()
        if done and not worker.ready:
            worker.ready = True
            self._send_batch(worker)
        elif done:
            self._busy.remove(worker)
            self._idle.append(worker)
        elif outcome:
            self._finish(worker.batch.pop(0), outcome, queue)

    def _share_memory(self, queue: Queue) -> None:
        """Stops a worker if together they use too much: an idle one, or else the largest.

        Its trial fails only if it had all the memory. Otherwise it waits, and the pool goes on with one worker fewer.
        """
        if time.monotonic() - self._memory_read_at < TICK:
            return
        self._memory_read_at = time.monotonic()
        added = {worker: worker.process.added_bytes() for worker in [*self._busy, *self._idle]}
        if sum(added.values()) <= self._memory_bytes:
            return
        largest = max(self._idle or self._busy, key=added.__getitem__)
        self._remove(largest)
        if added[largest] > self._memory_bytes:
            self._fail(largest.batch, past_memory_limit(self._memory_bytes), queue, largest.ready)
        elif largest.batch:
            queue.put_back(largest.batch)
            self._size = len(self._busy)

    def _fail(self, batch: Batch, lost: Lost, queue: Queue, ready: bool) -> None:
        """The trial that a worker was on fails, and the rest of its batch waits for another.

        A process that was killed from outside says nothing about the code, so its trial gets a second try.
        """
        self._size = self._full_size  # This may be the trial that the pool shrank for.
        if not batch:
            return
        if was_killed(lost.exit_code) and batch[0][0] not in self._killed:
            self._killed.add(batch[0][0])
            queue.put_back(batch)
            return
        queue.put_back(batch[1:])
        reason = lost.reason if ready else f"its worker could not start: {lost.reason}"
        self._finish(batch[0], Outcome(lost.status, reason, {"exit_code": lost.exit_code}), queue)

    def _finish(self, numbered: tuple[int, Trial], outcome: Outcome, queue: Queue) -> None:
        outcome.values["machine"] = provenance.machine()["id"]
        queue.finish(*numbered, outcome)

    def _remove(self, worker: _Worker) -> None:
        (self._busy if worker in self._busy else self._idle).remove(worker)
        worker.process.close()


@dataclass(frozen=True)
class Local:
    """The executor that uses this environment, on this machine."""

    workers: int

    @property
    def machines(self) -> dict[str, provenance.Machine]:
        here = provenance.machine()
        return {here["id"]: here}

    def versions(self, recipes: set[Recipe]) -> dict[str, str]:
        return provenance.versions(sources.libraries(recipes))

    def run(self, workload: Workload, record: Record, tick: Callable[[], None]) -> None:
        interpreter = None if _can_fork(workload) else this_interpreter()
        workers = Workers(interpreter, workload.recipes, workload.threads, workload.limits.seconds)
        pool = Pool(workload, workers, self.workers, workload.memory_bytes())
        with contextlib.closing(workers), contextlib.closing(pool), threadpool_limits(workload.threads):
            pool.drain(Queue(workload.trials, record, feed=workload.feed), tick)


def _can_fork(workload: Workload) -> bool:
    """Forking saves a second of imports, but the threads of the user's code, and OpenMP's, may not survive it."""
    metrics = {sources.recipe_of(trial.settings.metric) for _, trial in workload.trials if trial.recipe.grid}
    runs_users_code = any(sources.code_of(recipe) for recipe in workload.recipes | metrics if recipe)
    return sys.platform == "linux" and workload.threads == 1 and not runs_users_code
