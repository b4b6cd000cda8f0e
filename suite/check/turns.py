"""Measure a case in two live processes, one for each side, that take turns.

A shared machine's speed changes within a tenth of a second, so whole calls in turn still meet different machines. Where
it can, the pair is pinned to one core and started together. The kernel then alternates them every few milliseconds.
"""

import contextlib
import itertools
import os
import random
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from time import monotonic

from suite.check.agent import TURN
from suite.check.findings import Case
from suite.check.interpreter import Crew, Interpreter, Result
from suite.check.sampling import Request, Sample
from suite.check.scoring import Scorer
from suite.runner.sweep import limits

TURN_SECONDS = 0.03
"""A quick call is repeated to fill a turn of about this long, so that a turn spans several of the kernel's slices."""
MOST_CALLS = 4
MOST_LANES = 2
SLACK = 3
"""Sharing a core stretches a fit, and scoring has already held it to the study's own time limit."""


@dataclass(frozen=True)
class _Lane:
    """The base's interpreter and the head's, and the core that their forks share."""

    interpreters: list[Interpreter]
    core: int | None
    number: int


class Timer:
    def __init__(self, crew: Crew, base: Scorer, head: Scorer) -> None:
        self._crew, self._scorers = crew, (base, head)
        self._numbers = itertools.count()
        self._last: dict[Case, int] = {}
        self._taking = threading.Lock()
        self.cases: set[Case] = base.tried.keys() & head.tried.keys()
        study = base.interpreter.setup.plan.study
        self._limits = replace(limits(study), seconds=SLACK * study.timeout)
        cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") and study.threads == 1 else []
        self._lanes = [self._lane(core) for core in random.sample(cores, min(len(cores), MOST_LANES))] or [
            self._lane(None)
        ]
        self._lanes[0] = replace(self._lanes[0], interpreters=[base.interpreter, head.interpreter])

    def _lane(self, core: int | None) -> _Lane:
        number = next(self._numbers)
        return _Lane([self._crew.hire(scorer.interpreter.setup, number) for scorer in self._scorers], core, number)

    def restart(self) -> None:
        for lane in self._lanes:
            for interpreter in lane.interpreters:
                interpreter.close()
        self._lanes = [self._lane(lane.core) for lane in self._lanes]

    def measure(self, requests: list[Request]) -> list[Sample]:
        samples: dict[Case, Sample] = {}
        # One core would hide what an estimator gains or loses by using more, so such a case has the machine to itself.
        alone = {one.case for one in requests if any(scorer.tried[one.case].parallel for scorer in self._scorers)}
        waiting = [one for one in requests if one.case not in alone]

        def take(lane: _Lane) -> Request | None:
            """A case that another lane had last, if there is one, so that each is seen by more than one."""
            with self._taking:
                request = min(waiting, key=lambda one: self._last.get(one.case) == lane.number, default=None)
                if request:
                    waiting.remove(request)
                    self._last[request.case] = lane.number
                return request

        def drain(lane: _Lane) -> None:
            while request := take(lane):
                samples[request.case] = self._sample(request, lane)

        self._crew.together(Interpreter.start, [one for lane in self._lanes for one in lane.interpreters])
        self._lanes.reverse()
        self._crew.together(drain, self._lanes)
        unpinned = replace(self._lanes[0], core=None)
        samples |= {one.case: self._sample(one, unpinned) for one in requests if one.case in alone}
        return [samples[one.case] for one in requests]

    def _calls(self, case: Case, cost: str) -> int:
        seconds = min(scorer.tried[case].seconds.get(cost, TURN_SECONDS) for scorer in self._scorers)
        return min(max(round(TURN_SECONDS / max(seconds, 1e-6)), 1), MOST_CALLS)

    def _sample(self, request: Request, lane: _Lane) -> Sample:
        start, calls = monotonic(), {cost: self._calls(request.case, cost) for cost in request.costs}
        streams = []
        for scorer, interpreter in zip(self._scorers, lane.interpreters, strict=True):
            trial = scorer.tried[request.case].trial
            job = trial.recipe, interpreter.setup.split(trial), trial.settings, calls, lane.core
            streams.append(interpreter.fork("costs", [job], self._limits))
        step = -1 if request.head_first else 1
        results = _take_turns(streams[::step], at_once=lane.core is not None)[::step]
        base, head = (result if result["status"] == "ok" else result["reason"] for result in results)
        return Sample(base, head, monotonic() - start, lane.number)


def _take_turns(streams: list[Iterator[Result | int]], at_once: bool) -> list[Result]:
    """Lets each process have a turn whenever all that are left are waiting for one."""
    states = [next(stream) for stream in streams]
    while waiting := {index: pid for index, pid in enumerate(states) if isinstance(pid, int)}:
        for group in [list(waiting)] if at_once else [[index] for index in waiting]:
            for index in group:
                with contextlib.suppress(ProcessLookupError):  # Its stream will say how it ended.
                    os.kill(waiting[index], TURN)
            for index in group:
                states[index] = next(streams[index])
    for stream in streams:
        deque(stream)  # Its interpreter is free once the process has ended.
    return [state for state in states if isinstance(state, dict)]
