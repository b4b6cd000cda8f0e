"""What a worker process does."""

import gc
from collections.abc import Callable
from time import monotonic
from typing import Any

from threadpoolctl import threadpool_limits

from suite.algorithms.recipe import Recipe, build
from suite.data.sample import Cut, Dataset
from suite.data.splits import Prepared
from suite.measure.case import Outcome, Settings, Skipped, measure
from suite.runner.child import describe
from suite.runner.process import TICK

Job = tuple[str, Cut, Recipe, Settings]

_jobs: list[tuple[Prepared, dict[int, Job]]] = []
"""A stack, whose top is this process's work. A forked worker finds it already there."""


def load(datasets: dict[str, Dataset], jobs: dict[int, Job]) -> None:
    _jobs.append((Prepared(datasets), jobs))


def unload() -> None:
    _jobs.pop()


def set_up(datasets: dict[str, Dataset], jobs: dict[int, Job], threads: int) -> None:
    """In a fresh interpreter: does the imports before any limit applies."""
    load(datasets, jobs)
    for recipe in {recipe for _, _, recipe, _ in jobs.values()}:
        try:
            build(recipe, 0)
        except Exception:  # noqa: BLE001  (its own rows will fail with the reason)
            continue
    threadpool_limits(threads)
    gc.freeze()


def measure_all(send: Callable[[Any], None], numbers: list[int]) -> None:
    """Sends each job's outcome and seconds as it finishes, and None as a sign of life between its steps."""
    prepared, jobs = _jobs[-1]
    heard = monotonic()

    def beat() -> None:
        nonlocal heard
        if monotonic() - heard > TICK:
            send(None)
            heard = monotonic()

    for number in numbers:
        heard = start = monotonic()
        dataset, cut, recipe, settings = jobs[number]
        try:
            outcome = measure(recipe, prepared.get(dataset, cut), settings, beat)
            outcome.values["status"] = "ok"
        except Skipped as reason:
            outcome = Outcome({"status": "skipped", "reason": str(reason)})
        except (Exception, SystemExit) as error:  # noqa: BLE001
            outcome = Outcome({"status": "failed", "reason": describe(error)})
        send((outcome, monotonic() - start))
