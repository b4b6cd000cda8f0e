"""What a worker process does. Like all that it imports, it runs where only scikit-learn is installed."""

import contextlib
import gc
import pickle
import traceback
from collections.abc import Callable
from time import monotonic
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from suite.algorithms.recipe import Recipe, build
from suite.measure.case import Outcome, Settings, Skipped, measure
from suite.measure.split import Split
from suite.runner.audit import Audit
from suite.runner.child import TICK, describe

TrialInputs = tuple[Recipe, Callable[[], Split], Settings]
Send = Callable[[Any], None]

_jobs: list[dict[int, TrialInputs]] = []
"""A stack, whose top is this process's work. A forked worker finds it already there."""
_audit = Audit()
"""It hears nothing in a forked worker, which runs none of the user's code."""


def load(jobs: dict[int, TrialInputs]) -> None:
    _jobs.append(jobs)


def unload() -> None:
    _jobs.pop()


def preload(recipe: Recipe) -> Any:
    """Does an estimator's imports by making one. None if that fails, as its own rows then will, with the reason."""
    with contextlib.suppress(Exception, SystemExit):
        return joblib.load(recipe.saved) if recipe.saved else build(recipe, 0)
    return None


def set_up(pickled_jobs: bytes, threads: int) -> None:
    """In a fresh interpreter: does the imports before any limit applies."""
    _audit.start()  # before unpickling, which imports the user's modules
    jobs = pickle.loads(pickled_jobs)
    load(jobs)
    _audit.settle(None)
    for recipe in {recipe for recipe, _, _ in jobs.values()}:
        preload(recipe)
        _audit.settle(recipe)
    threadpool_limits(threads)
    gc.freeze()
    gc.enable()


def attempt(action: Callable[[], Outcome]) -> Outcome:
    """Whatever an estimator raises is a result."""
    try:
        outcome = action()
    except Skipped as reason:
        return Outcome({"status": "skipped", "reason": str(reason)})
    except (Exception, SystemExit) as error:  # noqa: BLE001
        return Outcome({"status": "failed", "reason": describe(error), "traceback": traceback.format_exc()})
    outcome.values["status"] = "ok"
    return outcome


def measure_one(
    send: Send, recipe: Recipe, split: Split | Callable[[], Split], settings: Settings
) -> tuple[Outcome, float]:
    """A trial's outcome and its seconds. Between its steps it sends None, as a sign of life."""
    heard = start = monotonic()

    def sign_of_life() -> None:
        nonlocal heard
        if monotonic() - heard > TICK:
            send(None)
            heard = monotonic()

    outcome = attempt(lambda: measure(recipe, split() if callable(split) else split, settings, sign_of_life))
    return outcome, monotonic() - start


def measure_all(send: Send, numbers: list[int]) -> None:
    for number in numbers:
        outcome, seconds = measure_one(send, *_jobs[-1][number])
        outcome.values["opened"] = _audit.settle(_jobs[-1][number][0])
        send((outcome, seconds))
