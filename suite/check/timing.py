"""Measuring a case in two live processes, one for each side, that take turns.

A shared machine's speed changes within a tenth of a second, so whole calls in turn still meet different machines. Where
it can, the pair is pinned to one core and started together. The kernel then alternates them every few milliseconds.
"""

import contextlib
import os
import random
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import Any

from suite.check.sampling import PairRequest, PairResult
from suite.check.verdicts import COSTS
from suite.results.schema import Case
from suite.runner.on_side import SideRunner
from suite.runner.process import Lost
from suite.runner.sweep import limits
from suite.runner.wire import plain
from suite.runner.workers import IMPORT_SECONDS
from suite.worker import child, turns
from suite.worker.turns import Turns, Waiting

TURN_SECONDS = 0.03
"""A quick call is repeated to fill a turn of about this long, so that a turn spans several of the kernel's slices."""
MOST_CALLS = 4
LONG_FIT_SECONDS = 0.02
"""Reading the peak memory around a fit this long does not change its time, and saves a fit."""
MOST_LANES = 2
SLACK = 3
"""Sharing a core stretches a fit, and scoring has already held it to the study's own time limit."""

Answer = dict[str, Any] | str
"""What a process measured, or why it failed."""


def together[T, R](work: Callable[[T], R], items: Iterable[T], runners: Iterable[SideRunner]) -> list[R]:
    """Works on each item in a thread of its own. An error or an interrupt stops the others."""
    with ThreadPoolExecutor() as pool:
        try:
            return list(pool.map(work, items))
        except BaseException:
            for runner in runners:
                runner.stopping.set()
            raise


@dataclass(frozen=True)
class Lane:
    """An interpreter of each side, and the core that their forks share. A restart begins a new generation of them."""

    generation: int
    number: int
    core: int | None


class Timer:
    """Measures cases on the base and the head at once, on one or more lanes."""

    def __init__(self, base: SideRunner, head: SideRunner, lanes: int = MOST_LANES) -> None:
        self._runners = base, head
        self._last_lane: dict[Case, int] = {}
        self._taking = threading.Lock()
        pinned = hasattr(os, "sched_getaffinity") and base.plan.study.threads == 1
        cores: list[int | None] = [*sorted(os.sched_getaffinity(0))] if pinned else [None]
        chosen = random.sample(cores, min(len(cores), lanes))
        self._lanes = [Lane(0, number, core) for number, core in enumerate(chosen)]

    def costs_of(self, case: Case) -> list[str]:
        """The costs that can be measured: none if a side has not run the case, and no fit's for a saved model."""
        if not all(case in runner.measured for runner in self._runners):
            return []
        saved = any(runner.measured[case].trial.recipe.saved for runner in self._runners)
        return [cost for cost in COSTS if not (saved and cost in turns.OF_FITTING)]

    def _seconds_of(self, case: Case, cost: str) -> float:
        """About how long a call takes on the quicker side."""
        return max(min(runner.measured[case].row[cost] for runner in self._runners), 1e-6)

    def restart(self) -> None:
        """Replaces the interpreters that the measuring processes are forked from."""
        for runner in self._runners:
            runner.close()
        self._lanes = [replace(lane, generation=lane.generation + 1) for lane in self._lanes]

    def measure(self, requests: list[PairRequest]) -> list[PairResult]:
        by_case = {request.case: request for request in requests}

        def measure(case: Case, lane: Lane) -> PairResult:
            request, start = by_case[case], monotonic()
            counts = self._counts(case, request.costs)
            base, head = self.pair(Turns.measure, case, lane, counts, head_first=request.head_first)
            return PairResult(base, head, monotonic() - start, lane.generation)

        return self.on_lanes(measure, list(by_case))

    def _counts(self, case: Case, costs: list[str]) -> dict[str, int]:
        """How many calls measure each cost."""
        counts = dict.fromkeys(costs, 1)
        for cost in counts.keys() & {"fit_seconds", "predict_seconds"}:
            counts[cost] = min(max(round(TURN_SECONDS / self._seconds_of(case, cost)), 1), MOST_CALLS)
        if counts.keys() >= turns.OF_FITTING and self._seconds_of(case, "fit_seconds") >= LONG_FIT_SECONDS:
            counts["memory_bytes"] = 0  # It is then read around the timed fit.
        return counts

    def on_lanes[R](self, work: Callable[[Case, Lane], R], cases: list[Case]) -> list[R]:
        """Does something for each case, on all the lanes at once."""
        results: dict[Case, R] = {}
        # One core would hide what an estimator gains or loses by using more, so such a case has the machine to itself.
        alone = [case for case in cases if any(one.measured[case].row["threads"] is None for one in self._runners)]
        waiting = [case for case in cases if case not in alone]

        def take(lane: Lane) -> Case | None:
            """A case that another lane had last, if there is one, so that each is seen by more than one."""
            with self._taking:
                case = min(waiting, key=lambda case: self._last_lane.get(case) == lane.number, default=None)
                if case:
                    waiting.remove(case)
                    self._last_lane[case] = lane.number
                return case

        def drain(lane: Lane) -> None:
            while case := take(lane):
                results[case] = work(case, lane)

        def start(runner: SideRunner) -> None:
            with contextlib.suppress(Lost):  # Each pair will say why.
                for case in cases:
                    runner.forker(case, self._lanes[0].generation, 0)

        together(start, self._runners, self._runners)
        self._lanes.reverse()
        together(drain, self._lanes, self._runners)
        for case in alone:
            results[case] = work(case, replace(self._lanes[0], core=None))
        return [results[case] for case in cases]

    def pair(
        self,
        task: Callable[..., None],
        case: Case,
        lane: Lane,
        counts: dict[str, int],
        *arguments: object,
        head_first: bool = False,
    ) -> list[Answer]:
        """Runs a method of Turns in one new process of each side. Gives the base's answer and the head's."""
        streams = [_begin(runner, lane, task, case, counts, arguments) for runner in self._runners]
        at_once = lane.core is not None
        if head_first:
            head, base = _take_turns(streams[::-1], at_once)
        else:
            base, head = _take_turns(streams, at_once)
        return [base, head]


def _begin(
    runner: SideRunner,
    lane: Lane,
    task: Callable[..., None],
    case: Case,
    counts: dict[str, int],
    arguments: tuple[object, ...],
) -> Iterator[Answer | Waiting]:
    """Starts the task at once. Yields whenever its process waits for a turn, and at last its answer."""
    trial, study = runner.measured[case].trial, runner.plan.study
    try:
        process = runner.forker(case, lane.generation, lane.number)
    except Lost as lost:
        return iter([lost.reason])
    # Where the user's code cannot be forked, each process imports it for itself.
    allowed = replace(limits(study), seconds=SLACK * study.timeout + IMPORT_SECONDS)
    call = plain((partial(task, Turns(trial.recipe, runner.split(trial), counts, lane.core)), *arguments))
    process.start(child.call_in_fork, call, limits=allowed, streams=True)

    def messages() -> Iterator[Answer | Waiting]:
        answer: Answer = "it ended its process"
        try:
            while True:
                done, message = process.wait(runner.stop_if_asked)
                if done:
                    break
                if isinstance(message, Waiting):
                    yield message
                    # Its sign of life on waking restarts the time limit, which must not count the wait.
                    process.connection.poll(IMPORT_SECONDS)
                elif message:
                    answer = message.values if message.status == "ok" else message.reason
        except Lost as lost:
            answer = lost.reason
        yield answer

    return messages()


def _take_turns(streams: list[Iterator[Answer | Waiting]], at_once: bool) -> list[Answer]:
    """Lets each process have a turn whenever all that are left are waiting for one."""
    states = [next(stream) for stream in streams]
    while waiting := {index: state.pid for index, state in enumerate(states) if isinstance(state, Waiting)}:
        groups = [list(waiting)] if at_once else [[index] for index in waiting]
        for group in groups:
            for index in group:
                with contextlib.suppress(ProcessLookupError):  # Its stream will say how it ended.
                    os.kill(waiting[index], turns.TURN)
            for index in group:
                states[index] = next(streams[index])
    return [state for state in states if not isinstance(state, Waiting)]
