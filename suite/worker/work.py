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

from suite.worker.audit import Audit
from suite.worker.child import TICK, describe
from suite.worker.recipe import Recipe, build
from suite.worker.split import Split
from suite.worker.trial import Outcome, Settings, Skipped, measure

TrialInputs = tuple[Recipe, Callable[[], Split], Settings]
Send = Callable[[Any], None]

_loaded: list[dict[int, TrialInputs]] = []
"""This process's trials, by number, where a forked worker finds them. Runs may nest, and the last is current."""
_audit = Audit()
"""It is not started in a forked worker, which runs none of the user's code."""


def load(inputs: dict[int, TrialInputs]) -> None:
    _loaded.append(inputs)


def unload() -> None:
    _loaded.pop()


def preload(recipe: Recipe) -> Any:
    """Does an estimator's imports by making one. None if that fails, as its own rows then will, with the reason."""
    with contextlib.suppress(Exception, SystemExit):
        return joblib.load(recipe.saved) if recipe.saved else build(recipe, 0)
    return None


def set_up(pickled_inputs: bytes, threads: int) -> None:
    """In a fresh interpreter: does the imports before any limit applies."""
    _audit.start()  # before unpickling, which imports the user's modules
    inputs = pickle.loads(pickled_inputs)
    load(inputs)
    _audit.settle(None)
    for recipe in {recipe for recipe, _, _ in inputs.values()}:
        preload(recipe)
        _audit.settle(recipe)
    threadpool_limits(threads)
    gc.freeze()
    gc.enable()


def attempt(action: Callable[[], Outcome]) -> Outcome:
    """The action's outcome with its status. An exception becomes a failed outcome."""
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
    last_sent = start = monotonic()

    def sign_of_life() -> None:
        nonlocal last_sent
        if monotonic() - last_sent > TICK:
            send(None)
            last_sent = monotonic()

    outcome = attempt(lambda: measure(recipe, split() if callable(split) else split, settings, sign_of_life))
    return outcome, monotonic() - start


def measure_all(send: Send, numbers: list[int]) -> None:
    for number in numbers:
        recipe, split, settings = _loaded[-1][number]
        outcome, seconds = measure_one(send, recipe, split, settings)
        outcome.values["opened"] = _audit.settle(recipe)
        send((outcome, seconds))
