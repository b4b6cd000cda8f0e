"""What runs on a Dask worker: the local pool, with one process for each of the worker's threads."""

import pickle
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from distributed import WorkerPlugin, get_worker
from distributed.comm import get_address_host

from suite.runner import provenance, sources
from suite.runner.pool import Pool
from suite.runner.queue import Queue
from suite.runner.workers import Workers, this_interpreter
from suite.worker.trial import Outcome

IDLE_SECONDS = 10
"""A process that gets no work for this long ends, in case the command that sent the work was killed."""
NANNY_VARIABLES = ("MALLOC_TRIM_THRESHOLD_",)
"""Dask's nanny sets this to have freed memory returned at once, which makes short calls up to 3 times as slow."""


@dataclass(frozen=True)
class Expected:
    """What a worker must have, to give the scores that the sender would."""

    versions: dict[str, str]
    own_code: str
    files: dict[str, str]
    """The user's modules: path to hash."""

    def objection(self) -> str:
        here = provenance.versions(self.versions)
        for name, version in self.versions.items():
            if here.get(name) != version:
                return f"it has {name} {here[name]}, not {version}" if name in here else f"{name} is not installed"
        if sources.own_code() != self.own_code:
            return "its copy of clfbench differs from this one"
        for path, content in self.files.items():
            if not Path(path).is_file() or sources.hash_of(Path(path)) != content:
                return f"it does not see the same {path}"
        return ""


class WorkloadPlugin(WorkerPlugin):
    """Carries a workload to every worker once, also to those that join later."""

    def __init__(self, workload: bytes, expected: Expected) -> None:
        self.workload, self.expected = workload, expected

    def setup(self, worker: Any) -> None:
        self.objection = self.expected.objection()
        self.loaded: Any = None
        self.idle: dict[Pool, threading.Timer] = {}
        self.lock, self.open = threading.Lock(), True

    def teardown(self, worker: Any) -> None:
        self.open = False
        for pool in list(self.idle):
            self._retire(pool)
        if self.loaded:
            self.workers.close()

    def measure(self, numbers: list[int], pools: int, cancelled: Callable[[], bool]) -> list[tuple[int, Outcome]]:
        with self.lock:
            if self.loaded is None:
                loaded = self.loaded = pickle.loads(self.workload)
                interpreter = this_interpreter(NANNY_VARIABLES)
                self.workers = Workers(interpreter, loaded.recipes, loaded.threads, loaded.limits.seconds)
            if self.idle:
                pool, timer = self.idle.popitem()
                timer.cancel()
            else:
                pool = Pool(self.loaded, self.workers, 1, self.loaded.memory_bytes(pools))

        def tick() -> None:
            if not self.open or cancelled():
                raise InterruptedError("the run was cancelled")

        trials, finished = dict(self.loaded.trials), []
        try:
            pool.drain(Queue([(n, trials[n]) for n in numbers], lambda *done: finished.append(done)), tick)
        except BaseException:
            pool.close()
            raise
        with self.lock:
            self.idle[pool] = timer = threading.Timer(IDLE_SECONDS, self._retire, [pool])
            timer.daemon = True
            timer.start()
        return finished

    def _retire(self, pool: Pool) -> None:
        with self.lock:
            if self.idle.pop(pool, None):
                pool.close()
            if self.loaded and not self.idle:
                self.workers.close()


def measure(
    plugin_name: str, numbers: list[int], threads_by_host: dict[str, int]
) -> tuple[str, provenance.Machine, list[tuple[int, Outcome]]]:
    """Why this worker is refused, if it is; its machine; and the outcomes. A host's threads share its memory."""
    worker = get_worker()
    plugin: Any = worker.plugins[plugin_name]
    if plugin.objection:
        return f"Worker {worker.address} is refused: {plugin.objection}.", {}, []
    task = worker.state.tasks[worker.get_current_task()]
    pools = threads_by_host.get(get_address_host(worker.address), worker.state.nthreads)
    return "", provenance.machine(), plugin.measure(numbers, pools, lambda: task.state == "cancelled")
