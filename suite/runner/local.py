"""Draining a queue with worker processes on this machine."""

import os
import selectors
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from suite.data.sample import Dataset
from suite.measure.case import Outcome
from suite.runner import provenance, work
from suite.runner.process import NO_LIMITS, TICK, Limits, Lost, Process
from suite.runner.queue import Batch, Queue
from suite.runner.sources import foreign_modules


@dataclass(frozen=True)
class Workload:
    datasets: dict[str, Dataset]
    trials: Batch
    limits: Limits
    threads: int

    @property
    def jobs(self) -> dict[int, work.Job]:
        return {number: (each.dataset, each.cut, each.recipe, each.settings) for number, each in self.trials}

    @property
    def can_fork(self) -> bool:
        """Forking saves a second of imports, but other libraries' threads, and OpenMP's, may not survive it."""
        recipes = {trial.recipe for _, trial in self.trials}
        return sys.platform == "linux" and self.threads == 1 and not any(map(foreign_modules, recipes))


@dataclass(eq=False)
class _Worker:
    process: Process
    ready: bool
    busy: bool
    batch: Batch = field(default_factory=list)
    """What it has been given and has not finished."""


class Pool:
    """Workers for one workload, started when needed and replaced when lost."""

    def __init__(self, workload: Workload, size: int, fork: bool) -> None:
        self._workload, self._size, self._fork = workload, size, fork
        self._workers: list[_Worker] = []
        self._selector = selectors.PollSelector()

    def __enter__(self) -> Self:
        if self._fork:
            work.load(self._workload.datasets, self._workload.jobs)
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._fork:
            work.unload()

    def close(self) -> None:
        for worker in list(self._workers):
            self._dismiss(worker)

    def drain(self, queue: Queue, tick: Callable[[], None]) -> None:
        while True:
            for worker in self._workers:
                if not worker.busy:
                    self._assign(worker, queue.take())
            if len(self._workers) < self._size and (batch := queue.take()):
                self._hire(batch)
                continue
            if not any(worker.busy for worker in self._workers):
                return
            heard = [key.data for key, _ in self._selector.select(TICK)]
            for worker in list(self._workers):
                try:
                    if worker in heard:
                        self._listen(worker, queue)
                    elif worker.busy:
                        worker.process.enforce()
                except Lost as lost:
                    self._blame(worker, lost, queue)
            tick()

    def _hire(self, batch: Batch) -> None:
        workload = self._workload
        if self._fork:
            worker = _Worker(Process(), ready=True, busy=False)
            self._assign(worker, batch)
        else:
            path = os.pathsep.join(each or os.getcwd() for each in sys.path)  # noqa: PTH109
            worker = _Worker(Process(sys.executable, {"PYTHONPATH": path}, workload.threads), False, True, batch)
            worker.process.start(work.set_up, workload.datasets, workload.jobs, workload.threads, limits=NO_LIMITS)
        self._workers.append(worker)
        self._selector.register(worker.process.connection.fileno(), selectors.EVENT_READ, worker)

    def _assign(self, worker: _Worker, batch: Batch) -> None:
        worker.batch, worker.busy = batch, bool(batch)
        if batch:
            numbers = [number for number, _ in batch]
            worker.process.start(work.measure_all, numbers, limits=self._workload.limits, streams=True)

    def _listen(self, worker: _Worker, queue: Queue) -> None:
        done, item = worker.process.receive()
        if done:
            worker.ready = True
            self._assign(worker, worker.batch or queue.take())
        elif item:
            self._finish(worker, queue, *item)

    def _blame(self, worker: _Worker, lost: Lost, queue: Queue) -> None:
        """The trial that the worker was on fails; the rest of its batch waits for another."""
        self._dismiss(worker)
        queue.put_back(worker.batch[1:])
        if worker.batch:
            reason = lost.reason if worker.ready else f"its worker could not start: {lost.reason}"
            self._finish(worker, queue, Outcome({"status": lost.status, "reason": reason}), float("inf"))

    def _finish(self, worker: _Worker, queue: Queue, outcome: Outcome, seconds: float) -> None:
        outcome.values["machine"] = provenance.machine()["id"]
        queue.finish(*worker.batch.pop(0), outcome, seconds)

    def _dismiss(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        self._selector.unregister(next(key.fd for key in self._selector.get_map().values() if key.data is worker))
        worker.process.close()


@dataclass(frozen=True)
class Local:
    workers: int

    @property
    def machines(self) -> dict[str, dict[str, object]]:
        here = provenance.machine()
        return {here["id"]: here}

    def run(self, workload: Workload, record: Callable[[int, Outcome], None], tick: Callable[[], None]) -> None:
        with Pool(workload, self.workers, workload.can_fork) as pool:
            pool.drain(Queue(workload.trials, record), tick)
