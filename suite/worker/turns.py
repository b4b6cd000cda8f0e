"""One process of a pair that measures a case's costs. It waits for its turn before each step."""

import os
import signal
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from suite.worker import trial as case
from suite.worker.child import describe
from suite.worker.clock import seconds_alone
from suite.worker.memory import added_bytes
from suite.worker.recipe import Recipe
from suite.worker.split import Split
from suite.worker.trial import Outcome, Settings
from suite.worker.work import Send, attempt

TURN = signal.SIGUSR1
LATENCY_ROWS = 2
"""Latency is first gauged on this many rows, one at a time, and is profiled on as many."""
LATENCY_SECONDS = 0.012
"""It is then measured on enough rows to span several of the kernel's slices, so that both sides meet one machine."""
MOST_LATENCY_ROWS = 300

FEWEST_TO_WARM_UP = 10
"""A warm-up fits at least this many training rows of each class."""
OF_FITTING = {"fit_seconds", "memory_bytes"}

Call = Callable[[], Any]


class Calls:
    """Makes the calls that each cost is about, ready to be timed."""

    def __init__(self, recipe: Recipe, split: Split, settings: Settings) -> None:
        self._fresh, self._split = partial(case.ready, recipe, split, settings), split
        self._model = None

    def fit(self) -> Call:
        self._model = self._fresh()
        return case.fit_call(self._model, self._split)

    def predict(self) -> Call:
        return case.predict_call(self._model, self._split)

    def predict_singly(self, count: int = LATENCY_ROWS) -> Call:
        model: Any = self._model
        places = (place % len(self._split.y_test) for place in range(count))
        rows = [self._split.X_test[place : place + 1].copy() for place in places]
        return lambda: [model.predict(row) for row in rows]

    def warm_up(self, send: Send, costs: list[str]) -> None:
        """Takes a turn to make the calls once, since the first pays for what a library sets up lazily.

        A few training rows load the same code as all of them, unless the estimator needs more.
        """
        wait_for_turn(send)
        try:
            self._model = self._fresh()
            case.fit_call(self._model, _with_few_rows(self._split))()
            self.predict()()
        except Exception:  # noqa: BLE001
            self.fit()()
            self.predict()()
        if OF_FITTING.isdisjoint(costs):  # Otherwise measuring the fit leaves the model to predict with.
            send(None)
            self.fit()()

    def of(self, cost: str) -> Call:
        if cost in OF_FITTING:
            return self.fit()
        return self.predict_singly() if cost == "latency_seconds" else self.predict()


def _with_few_rows(split: Split) -> Split:
    of_classes = (np.flatnonzero(split.y_train == number) for number in split.known)
    rows = np.sort(np.concatenate([each[: max(len(each) // 10, FEWEST_TO_WARM_UP)] for each in of_classes]))
    return replace(split, X_train=getattr(split.X_train, "iloc", split.X_train)[rows], y_train=split.y_train[rows])


def wait_for_turn(send: Send) -> None:
    """Sends this process's id, to which the turn is then signalled."""
    send(os.getpid())
    signal.sigwait([TURN])
    send(None)


def take_part(send: Send, core: int | None, action: Callable[[], dict[str, Any]]) -> None:
    """Runs an action that takes turns, on one core if given one, and sends its outcome."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [TURN])
    if core is not None:
        os.sched_setaffinity(0, {core})
    time.sleep(1e-5)  # If the count of blocks is still 0 after this, the system keeps none.
    send(attempt(lambda: Outcome(action())))


def measure_costs(
    send: Send, recipe: Recipe, split: Split, settings: Settings, core: int | None, counts: dict[str, int]
) -> None:
    """The mean of each cost over its number of calls, or why it failed. Each cost is one turn, after a warm-up.

    A count of 0 for a fit's memory means that it is read around the timed fit.
    """
    calls = Calls(recipe, split, settings)
    costs: dict[str, float | str] = {}

    def seconds_with_memory(call: Call) -> float:
        seconds = []
        costs["memory_bytes"] = added_bytes(lambda: seconds.append(seconds_alone(call)))
        return seconds[0] if seconds else seconds_alone(call)

    def latency() -> float:
        gauged = seconds_alone(calls.predict_singly()) / LATENCY_ROWS
        rows = min(max(round(LATENCY_SECONDS / max(gauged, 1e-9)), LATENCY_ROWS), MOST_LATENCY_ROWS)
        send(None)
        return seconds_alone(calls.predict_singly(rows)) / rows

    def mean_of(cost: str, count: int) -> float:
        if cost == "latency_seconds":
            return latency()
        meter: Callable[[Call], float] = added_bytes if cost.endswith("_bytes") else seconds_alone
        if cost == "fit_seconds" and counts.get("memory_bytes") == 0:
            meter = seconds_with_memory
        values = []
        for _ in range(count):
            values.append(meter(calls.of(cost)))
            send(None)
        return sum(values) / count

    def measure() -> dict[str, float | str]:
        calls.warm_up(send, list(counts))
        for cost in sorted(filter(counts.get, counts), key=lambda cost: cost not in OF_FITTING):
            wait_for_turn(send)
            try:
                costs[cost] = mean_of(cost, counts[cost])
            except Exception as error:
                if cost in OF_FITTING:
                    raise
                costs[cost] = describe(error)  # A model that cannot predict one row still has its other costs.
        return costs

    take_part(send, core, measure)
