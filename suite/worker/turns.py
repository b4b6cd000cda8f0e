"""One process of a pair that measures or profiles a case's costs. It waits for its turn before each step."""

import cProfile
import dis
import gc
import os
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean
from types import CodeType
from typing import NamedTuple

from suite.worker.child import Send, describe
from suite.worker.clock import Call, fit_call, latency, one_row_call, predict_call, timed, timed_with_memory, warm_up
from suite.worker.memory import added_bytes
from suite.worker.model import model_for
from suite.worker.recipe import Recipe
from suite.worker.split import Split
from suite.worker.trial import Outcome, attempt

TURN = signal.SIGUSR1
OF_FITTING = {"fit_seconds", "memory_bytes"}
LATENCY_TURN_SECONDS = 0.012
"""Latency is measured for long enough to span several of the kernel's slices, so that both sides meet one machine."""
NATIVE_SECONDS = 2e-4
"""A function without a loop cannot spend this long a call in its own lines, so it is waiting for compiled code."""


class Waiting(NamedTuple):
    """Sent by a process that waits for TURN to be signalled to it."""

    pid: int


@dataclass
class Function:
    """What a profile says of one function, for one run of the profiled call."""

    calls: float = 0
    own_seconds: float = 0
    seconds: float = 0
    """With all that it called."""
    callees: dict[str, float] = field(default_factory=dict)
    """The seconds of each, when called from here."""
    native: bool = False


Profile = dict[str, Function]
"""By "module:name", which does not change when lines move. Compiled functions have no module."""


class Turns:
    """One side's part in a pair. `counts` gives the number of calls for each cost, and each cost takes one turn."""

    def __init__(self, recipe: Recipe, split: Split, counts: dict[str, int], core: int | None) -> None:
        self._recipe, self._split, self._counts, self._core = recipe, split, counts, core
        self._model: object = None
        self._costs: dict[str, object] = {}

    def measure(self, send: Send) -> None:
        """Sends the mean of each cost. A count of 0 for a fit's memory means that it is read around the timed fit."""

        def mean(cost: str) -> float:
            if cost == "latency_seconds":
                return self._latency(send)
            values = []
            for _ in range(self._counts[cost]):
                values.append(self._value(cost))
                send(None)
            return fmean(values)

        self._take_part(send, mean)

    def profile(self, send: Send, waiting_counts: bool) -> None:
        """Sends a profile of each cost. It is of CPU time, unless `waiting_counts`."""

        def profile_of(cost: str) -> Profile:
            profiler = cProfile.Profile() if waiting_counts else cProfile.Profile(time.thread_time_ns, 1e-9)
            for _ in range(self._counts[cost]):
                profiler.runcall(_outermost, self._call(cost))
                send(None)
            return _summed(profiler, self._counts[cost])

        self._take_part(send, profile_of)

    def _take_part(self, send: Send, value_of: Callable[[str], object]) -> None:
        """Sends an outcome with a value for each cost, or in its place why there is none."""
        signal.pthread_sigmask(signal.SIG_BLOCK, [TURN])
        if self._core is not None:
            os.sched_setaffinity(0, {self._core})

        def take_turns() -> Outcome:
            _wait_for_turn(send)
            warm_up(self._recipe, self._split, lambda: send(None))
            if OF_FITTING.isdisjoint(self._counts):  # Otherwise measuring the fit leaves the model to predict with.
                send(None)
                self._call("fit_seconds")()
            for cost in sorted(filter(self._counts.get, self._counts), key=lambda cost: cost not in OF_FITTING):
                _wait_for_turn(send)
                try:
                    self._costs[cost] = value_of(cost)
                except Exception as error:
                    if cost in OF_FITTING:
                        raise
                    self._costs[cost] = describe(error)  # A model that cannot predict one row has its other costs.
            return Outcome(values=self._costs)

        send(attempt(take_turns))

    def _call(self, cost: str) -> Call:
        if cost in OF_FITTING:
            self._model = model_for(self._recipe, self._split, {})
            return fit_call(self._model, self._split)
        return (one_row_call if cost == "latency_seconds" else predict_call)(self._model, self._split)

    def _value(self, cost: str) -> float:
        call = self._call(cost)
        if cost.endswith("_bytes"):
            return added_bytes(call)
        if cost == "fit_seconds" and self._counts.get("memory_bytes") == 0:
            done, self._costs["memory_bytes"] = timed_with_memory(call)
            return done.seconds
        gc.collect()
        return timed(call).seconds

    def _latency(self, send: Send) -> float:
        one_row_call(self._model, self._split)()  # The turn before was another's, and left the caches cold.
        values: list[float] = []
        end = time.thread_time() + LATENCY_TURN_SECONDS
        while len(values) < 2 or (time.thread_time() < end and sum(values) < LATENCY_TURN_SECONDS):
            send(None)
            values.append(latency(self._model, self._split))
        return fmean(values)


def _wait_for_turn(send: Send) -> None:
    send(Waiting(os.getpid()))
    signal.sigwait([TURN])
    send(None)


def _outermost(call: Call) -> None:
    """Gives the profile one function that nothing in it calls, even where `fit` is called again inside."""
    call()


def _summed(profiler: cProfile.Profile, count: int) -> Profile:
    modules = {vars(one).get("__file__"): name for name, one in list(sys.modules.items()) if type(one) is type(sys)}

    def name_of(code: CodeType | str) -> str:
        return code if isinstance(code, str) else f"{modules.get(code.co_filename, '')}:{code.co_qualname}"

    found: Profile = {}
    for entry in profiler.getstats():
        function = found.setdefault(name_of(entry.code), Function())
        function.calls += entry.callcount / count
        function.own_seconds += entry.inlinetime / count
        function.seconds += entry.totaltime / count
        for callee in entry.calls or []:
            name = name_of(callee.code)
            function.callees[name] = function.callees.get(name, 0) + callee.totaltime / count
        # The profiler does not see Cython's functions or NumPy's operators, and gives their time to the caller.
        slow = entry.inlinetime / entry.callcount > NATIVE_SECONDS
        function.native = isinstance(entry.code, str) or (slow and not _has_loop(entry.code))
    return found


def _has_loop(code: CodeType) -> bool:
    return any("BACKWARD" in instruction.opname for instruction in dis.get_instructions(code))
