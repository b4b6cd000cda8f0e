"""Draining a queue with worker processes on this machine."""

import os
import selectors
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import cloudpickle

from suite.datasets.dataset import Dataset
from suite.datasets.splits import Prepared
from suite.runner import provenance, scoring, sources
from suite.runner.memory_limit import workers_bytes
from suite.runner.process import NO_LIMITS, Limits, Lost, Process, past_memory_limit
from suite.runner.queue import Batch, Queue
from suite.worker import work
from suite.worker.child import TICK
from suite.worker.recipe import Recipe
from suite.worker.trial import Outcome


@dataclass(frozen=True)
class Workload:
    """Trials to measure, with their data and limits."""

    datasets: dict[str, Dataset]
    trials: Batch
    limits: Limits
    threads: int
    feed: Callable[[], Batch] | None = None
    """In a race: gives those of the trials that are to run next. The others may never be needed."""

    @property
    def inputs(self) -> dict[int, work.TrialInputs]:
        prepared = Prepared(self.datasets)
        return {
            number: (trial.recipe, partial(prepared.get, trial.dataset, trial.cut), trial.settings)
            for number, trial in self.trials
        }

    def memory_bytes(self, pools: int = 1) -> float:
        """What one pool's workers may add together, on a machine with this many pools. A study may allow more."""
        return max(workers_bytes() / pools, self.limits.memory_bytes or 0)

    @property
    def can_fork(self) -> bool:
        """Forking saves a second of imports, but other libraries' threads, and OpenMP's, may not survive it."""
        recipes = {trial.recipe for _, trial in self.trials}
        for metric in {trial.settings.metric for _, trial in self.trials}:
            if code := scoring.code_of(metric):
                recipes.add(code)
        runs_users_code = any(sources.is_users(recipe) for recipe in recipes)
        return sys.platform == "linux" and self.threads == 1 and not runs_users_code


@dataclass(frozen=True)
class Launcher:
    """How a pool gets its processes, and hands them work."""

    start: Callable[[], Process]
    """Gives a process that is setting itself up, and will send one message when it has."""
    assign: Callable[[Process, Batch], None]
    release: Callable[[Process], object] = Process.close
    """Takes back an idle process."""


def spawning(workload: Workload, unset: tuple[str, ...] = ()) -> Launcher:
    """Fresh interpreters of this environment, without the variables in `unset`. Each prepares the splits it needs."""

    def start() -> Process:
        path = os.pathsep.join(each or os.getcwd() for each in sys.path)  # noqa: PTH109
        process = Process(sys.executable, {"PYTHONPATH": path, **dict.fromkeys(unset)}, workload.threads)
        process.start(work.set_up, cloudpickle.dumps(workload.inputs), workload.threads, limits=NO_LIMITS)
        return process

    return Launcher(start, partial(_assign, workload))


def forking(workload: Workload) -> Launcher:
    """Forks of this process, which must have loaded the workload's inputs."""

    def start() -> Process:
        process = Process()
        process.start(os.getpid, limits=NO_LIMITS)  # There is nothing to set up.
        return process

    return Launcher(start, partial(_assign, workload))


def _assign(workload: Workload, process: Process, batch: Batch) -> None:
    process.start(work.measure_all, [number for number, _ in batch], limits=workload.limits, streams=True)


@dataclass(eq=False)
class _Worker:
    process: Process
    batch: Batch = field(default_factory=list)
    """What it has been given and has not finished."""
    ready: bool = False
    """Whether it has set itself up."""
    busy: bool = True


class Pool:
    """Workers for one workload, started when needed and replaced when lost. They share `memory_bytes`."""

    def __init__(self, launcher: Launcher, size: int, memory_bytes: float) -> None:
        self._launcher, self._size, self._memory_bytes = launcher, size, memory_bytes
        self._full_size = size
        self._memory_read_at = 0.0
        self._workers: list[_Worker] = []
        self._selector = selectors.PollSelector()

    def close(self) -> None:
        for worker in list(self._workers):
            self._remove(worker)

    def drain(self, queue: Queue, tick: Callable[[], None]) -> None:
        while True:
            for worker in self._workers:
                if not worker.busy:
                    self._assign(worker, queue.take())
            if len(self._workers) < self._size and (batch := queue.take()):
                self._add(batch)
                continue
            if not any(worker.busy for worker in self._workers):
                return
            with_message = [key.data for key, _ in self._selector.select(TICK)]
            for worker in list(self._workers):
                try:
                    if worker in with_message:
                        self._receive(worker, queue)
                    elif worker.busy:
                        worker.process.enforce()
                except Lost as lost:
                    self._fail(worker, lost, queue)
            self._share_memory(queue)
            tick()

    def _share_memory(self, queue: Queue) -> None:
        """Stops the largest worker if together they use too much. Its trial fails only if it had all the memory.

        Otherwise the trial waits for another worker, and the pool goes on with one fewer.
        """
        if time.monotonic() - self._memory_read_at < TICK:
            return
        self._memory_read_at = time.monotonic()
        added = {worker: worker.process.added_bytes() for worker in self._workers}
        if sum(added.values()) <= self._memory_bytes:
            return
        largest = max(added, key=added.__getitem__)
        if added[largest] > self._memory_bytes:
            self._fail(largest, past_memory_limit(self._memory_bytes), queue)
        else:
            self._remove(largest)
            queue.put_back(largest.batch)
            self._size = len(self._workers)

    def _add(self, batch: Batch) -> None:
        worker = _Worker(self._launcher.start(), batch)
        self._workers.append(worker)
        self._selector.register(worker.process.connection.fileno(), selectors.EVENT_READ, worker)

    def _assign(self, worker: _Worker, batch: Batch) -> None:
        worker.batch, worker.busy = batch, bool(batch)
        if batch:
            self._launcher.assign(worker.process, batch)

    def _receive(self, worker: _Worker, queue: Queue) -> None:
        done, item = worker.process.receive()
        if done:
            worker.ready = True
            self._assign(worker, worker.batch or queue.take())
        elif item:
            self._finish(worker, queue, *item)

    def _fail(self, worker: _Worker, lost: Lost, queue: Queue) -> None:
        """The trial that the worker was on fails; the rest of its batch waits for another."""
        self._remove(worker)
        self._size = self._full_size  # This may be the trial that the pool shrank for.
        queue.put_back(worker.batch[1:])
        if worker.batch:
            reason = lost.reason if worker.ready else f"its worker could not start: {lost.reason}"
            self._finish(worker, queue, Outcome({"status": lost.status, "reason": reason}), float("inf"))

    def _finish(self, worker: _Worker, queue: Queue, outcome: Outcome, seconds: float) -> None:
        outcome.values["machine"] = provenance.machine()["id"]
        queue.finish(*worker.batch.pop(0), outcome, seconds)

    def _remove(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        self._selector.unregister(next(key.fd for key in self._selector.get_map().values() if key.data is worker))
        if worker.busy or not worker.process.alive:
            worker.process.close()
        else:
            self._launcher.release(worker.process)


@dataclass(frozen=True)
class Local:
    """The executor that uses processes on this machine."""

    workers: int

    @property
    def machines(self) -> dict[str, dict[str, object]]:
        here = provenance.machine()
        return {here["id"]: here}

    def versions(self, recipes: set[Recipe]) -> dict[str, str]:
        return provenance.versions(sources.libraries(recipes))

    def run(self, workload: Workload, record: Callable[[int, Outcome], None], tick: Callable[[], None]) -> None:
        forks = workload.can_fork
        pool = Pool(forking(workload) if forks else spawning(workload), self.workers, workload.memory_bytes())
        work.load(workload.inputs if forks else {})
        try:
            pool.drain(Queue(workload.trials, record, feed=workload.feed), tick)
        finally:
            pool.close()
            work.unload()
