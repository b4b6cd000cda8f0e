"""Draining a queue on a Dask cluster."""

import contextlib
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

import cloudpickle

from suite.datasets.stored import for_other_machines
from suite.runner import provenance, sources
from suite.runner.pool import Local, Workload
from suite.runner.queue import Batch, Queue, Record
from suite.worker.child import TICK
from suite.worker.errors import InputError
from suite.worker.recipe import Recipe
from suite.worker.trial import Outcome

try:
    from distributed import Client, KilledWorker
    from distributed.comm import get_address_host

    from suite.runner import remote
except ImportError:
    raise InputError("A scheduler needs Dask: install clfbench's `dask` extra, or the package `distributed`.") from None

BATCH_SECONDS = 0.5
CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 60


class Cluster:
    """The executor that sends batches of trials to Dask workers."""

    def __init__(self, client: Client) -> None:
        self._client = client
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            found = client.run(provenance.machine)
        except TimeoutError:
            raise InputError(f"No worker joined the scheduler in {FIRST_WORKER_SECONDS} s.") from None
        except ImportError as error:
            raise InputError(f"A worker cannot import clfbench: {error}") from None
        self.machines = {machine["id"]: machine for machine in found.values()}
        self._count_threads()

    def versions(self, recipes: set[Recipe]) -> dict[str, str]:
        return Local(1).versions(recipes)

    def _count_threads(self) -> None:
        self._threads_by_host = Counter[str]()
        for address, threads in self._client.nthreads().items():
            self._threads_by_host[get_address_host(address)] += threads
        self.workers = max(self._threads_by_host.total(), 1)

    def run(self, workload: Workload, record: Record, tick: Callable[[], None]) -> None:
        recipes = workload.recipes
        files = {str(path): sources.hash_of(path) for each in recipes for path in sources.local_files(each)}
        expected = remote.Expected(self.versions(recipes), sources.own_code(), files)
        for address, objection in self._client.run(expected.objection).items():
            if objection:
                raise InputError(f"Worker {address} is refused: {objection}.")
        sent = replace(workload, datasets=for_other_machines(workload.datasets), feed=None)
        name = f"clfbench-{uuid.uuid4().hex}"
        self._client.register_plugin(remote.WorkloadPlugin(cloudpickle.dumps(sent), expected), name=name)
        try:
            self._drain(name, Queue(workload.trials, record, BATCH_SECONDS, workload.feed), tick)
        finally:
            if self._client.status == "running" and self._client.scheduler_comm.comm is not None:
                self._client.unregister_worker_plugin(name)

    def _drain(self, plugin: str, queue: Queue, tick: Callable[[], None]) -> None:
        sent: dict[Any, tuple[Batch, float]] = {}
        arrived: SimpleQueue[Any] = SimpleQueue()
        while True:
            while len(sent) < self.workers and (batch := queue.take()):
                numbers = [number for number, _ in batch]
                future = self._client.submit(remote.measure, plugin, numbers, dict(self._threads_by_host), pure=False)
                future.add_done_callback(arrived.put)
                sent[future] = batch, monotonic()
            if not sent:
                return
            with contextlib.suppress(Empty):
                future = arrived.get(timeout=TICK)
                batch, since = sent.pop(future)
                trials, seconds_each = dict(batch), (monotonic() - since) / len(batch)
                for number, outcome in self._outcomes(future, batch):
                    queue.finish(number, trials[number], replace(outcome, seconds=seconds_each))
                self._count_threads()
            tick()

    def _outcomes(self, future: Any, batch: Batch) -> list[tuple[int, Outcome]]:
        if future.cancelled():
            raise InputError("The connection to the scheduler was lost. Run the command again to resume.")
        try:
            refusal, machine, finished = future.result()
        except KilledWorker:
            reason = "every Dask worker that took it died"
            return [(number, Outcome("failed", reason)) for number, _ in batch]
        if refusal:
            raise InputError(refusal)
        self.machines[machine["id"]] = machine
        return finished


@contextlib.contextmanager
def connect(scheduler: str | Client) -> Iterator[Cluster]:
    if isinstance(scheduler, Client):
        yield Cluster(scheduler)
        return
    try:
        with warnings.catch_warnings(action="ignore"):  # Dask's own note of other versions; we refuse them instead
            client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield Cluster(client)
