"""Why a case got worse: the functions that a time went into, and the parameters behind a score."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from suite.check.timing import Lane, Timer
from suite.check.verdicts import COSTS, REGRESSIONS, Verdict
from suite.results.schema import Case
from suite.runner.on_side import SideRunner
from suite.worker.turns import Function, Profile, Turns

PROFILE_SECONDS = 0.03
"""A quick call is repeated for about this long."""
MOST_CALLS = 50
MOST_PARAMETERS = 6
SMALLEST_SHARE = 0.15
"""A function that gained less than this share of the largest gain is not named."""
SMALLEST_GROWTH = 0.15
"""A function whose time grew by less than this fraction may only have met noise."""
MOSTLY = 0.6
MOST_NAMED = 3
MOST_CALLERS = 4

_ABSENT = Function()


def explained(
    verdicts: list[Verdict], base: SideRunner, head: SideRunner, timer: Timer, notify: Callable[[str], None]
) -> list[Verdict]:
    """The verdicts, with `why` filled in for regressions."""
    slower: dict[Case, list[Verdict]] = defaultdict(list)
    found = {}
    for verdict in verdicts:
        if verdict.kind == "worse" and verdict.measure.endswith("_seconds"):
            slower[verdict.case].append(verdict)
        elif verdict.kind in REGRESSIONS and verdict.measure not in COSTS:
            found[verdict.key] = replace(verdict, why=changed_parameters(verdict.case, base, head))
    if slower:
        notify(f"Profiling {len(slower)} slower {'case' if len(slower) == 1 else 'cases'}")
        for profiled in timer.on_lanes(lambda case, lane: _profiled(slower[case], timer, lane), list(slower)):
            found |= {verdict.key: verdict for verdict in profiled}
    return [found.get(verdict.key, verdict) for verdict in verdicts]


def changed_parameters(case: Case, base: SideRunner, head: SideRunner) -> str:
    """The parameters whose values differ once the estimator is built, whether by its defaults or by the study."""
    old = base.found.parameters.get((case.part, case.algorithm))
    new = head.found.parameters.get((case.part, case.algorithm))
    if old is None or new is None:
        return ""
    names = [name for name in old | new if old.get(name) != new.get(name)]
    names.sort(key=lambda name: name not in old or name not in new)  # Those that both sides have come first.
    said = [f"{name}: {old.get(name, 'absent')} → {new.get(name, 'absent')}" for name in names[:MOST_PARAMETERS]]
    if len(names) > MOST_PARAMETERS:
        said.append(f"{len(names) - MOST_PARAMETERS} more")
    return f"parameters differ: {'; '.join(said)}" if said else ""


def _profiled(verdicts: list[Verdict], timer: Timer, lane: Lane, with_waiting: bool = False) -> list[Verdict]:
    """One case's verdicts, with the functions that got slower.

    The first profile is of CPU time on one core, which both sides meet alike. Where that misses the change, the time
    went in waiting, and a second profile counts that too.
    """
    counts = {}
    for one in verdicts:
        calls = round(PROFILE_SECONDS / (one.head or PROFILE_SECONDS))
        counts[one.measure] = min(max(calls, 1), MOST_CALLS)
    base, head = timer.pair(Turns.profile, verdicts[0].case, lane, counts, with_waiting)
    if isinstance(base, str) or isinstance(head, str):
        return [replace(one, why="it failed under the profiler") for one in verdicts]
    done, missed = [], []
    for one in verdicts:
        found = culprits(base[one.measure], head[one.measure])
        added = added_seconds(base[one.measure], head[one.measure])
        expected = (one.head or 0) - (one.base or 0)
        if with_waiting or max(added, sum(each.seconds for each in found)) >= expected / 3:
            why = in_words(found, added) or "no one function accounts for the added time"
            done.append(replace(one, why=why, culprits=frozenset(each.name for each in found)))
        else:
            missed.append(one)
    if missed:
        done += _profiled(missed, timer, replace(lane, core=None), with_waiting=True)
    return done


@dataclass(frozen=True)
class Culprit:
    """A function that accounts for added time."""

    name: str
    seconds: float
    callers: list[str]
    """The outermost first."""
    native: bool


class _Difference:
    """What each function gained, in seconds, from the base's profile to the head's."""

    def __init__(self, base: Profile, head: Profile) -> None:
        self.base, self.head = base, head
        self._gains: dict[str, float] = {}
        self._callers: dict[str, list[str]] = {name: [] for name in head}
        for name, function in head.items():
            for callee in function.callees:
                self._callers[callee].append(name)

    def through(self, caller: str, callee: str) -> float:
        """The time that one function's calls of another have added."""
        added = self.head[caller].callees[callee] - self.base.get(caller, _ABSENT).callees.get(callee, 0)
        return max(min(added, self.gain(callee)), 0)

    def gain(self, name: str) -> float:
        """A new function may be an old one renamed, so it gains only its own time and what its callees gained."""
        if name in self.base:
            return self.head[name].seconds - self.base[name].seconds
        if name not in self._gains:
            self._gains[name] = 0  # for a recursion
            function = self.head[name]
            self._gains[name] = function.own_seconds + sum(self.through(name, callee) for callee in function.callees)
        return self._gains[name]

    def is_new_work(self, name: str) -> bool:
        """Whether it gained by being called more often, or for the first time, rather than by getting slower."""
        before, after = self.base.get(name, _ABSENT), self.head[name]
        of_new_calls = after.seconds * (1 - before.calls / after.calls)
        return of_new_calls > 0 and MOSTLY * of_new_calls <= self.gain(name) <= of_new_calls / MOSTLY

    def callers(self, name: str) -> list[str]:
        """The chain of calls from the outermost function by which most of its gain arrives, the nearest first."""
        chain = [name]
        while found := [one for one in self._callers[chain[-1]] if self._is_reached_without(one, chain)]:
            chain.append(max(found, key=lambda caller: self.through(caller, chain[-1])))
        return chain[1:]

    def _is_reached_without(self, name: str, others: list[str]) -> bool:
        """Whether the outermost function gets to it without passing these. If not, it is only part of a recursion."""
        seen, waiting = set(others), [name]
        while waiting:
            if (current := waiting.pop()) not in seen:
                if not self._callers[current]:
                    return True
                seen.add(current)
                waiting += self._callers[current]
        return False


def added_seconds(base: Profile, head: Profile) -> float:
    return sum(each.own_seconds for each in head.values()) - sum(each.own_seconds for each in base.values())


def culprits(base: Profile, head: Profile) -> list[Culprit]:
    """The deepest functions that explain the added time, the largest first."""
    difference = _Difference(base, head)
    gains = {name: difference.gain(name) for name in head}
    grown = {name for name, gain in gains.items() if gain > SMALLEST_GROWTH * base.get(name, _ABSENT).seconds}
    largest = max((gains[name] for name in grown), default=0)
    grown = {name for name in grown if gains[name] >= SMALLEST_SHARE * largest}
    found: dict[str, Culprit] = {}
    for name in sorted(grown, key=lambda name: (-gains[name], name)):
        chain = [name, *difference.callers(name)]
        # In a recursion, a callee that is also a caller is no deeper.
        deeper = head[name].callees.keys() & grown - set(chain)
        if sum(difference.through(name, callee) for callee in deeper) >= MOSTLY * gains[name]:
            continue
        # Whatever new work calls is only its consequence. And a compiled function is known by its caller.
        while len(chain) > 1 and (difference.is_new_work(chain[1]) or ":" not in chain[0]):
            chain.pop(0)
        native = head[name].native and gains[name] >= MOSTLY * gains[chain[0]]
        seconds = gains[chain[0]] if chain[0] in grown else gains[name]
        culprit, *callers = chain
        found.setdefault(culprit, Culprit(culprit, seconds, callers[::-1], native))
    apart = [one for one in found.values() if found.keys().isdisjoint(one.callers)]
    return sorted(apart, key=lambda one: -one.seconds)[:MOST_NAMED]


def in_words(found: list[Culprit], added: float) -> str:
    """Such as "70% of the added time is in _check (mylib.checks), under predict → validate"."""
    whole = max(added, sum(one.seconds for one in found))
    said: list[str] = []
    for one in found:
        module, _, function = one.name.rpartition(":")
        place = f"{function} ({module})" if module else function
        if one.native:
            place = f"native code called by {place}"
        callers = [name.rpartition(":")[2] for name in one.callers if _is_worth_naming(name)]
        if callers:
            place += f", under {' → '.join(callers[-MOST_CALLERS:])}"
        share = f"{one.seconds / whole:.0%}"
        said.append(f"{share} in {place}" if said else f"{share} of the added time is in {place}")
    return "; ".join(said)


def _is_worth_naming(name: str) -> bool:
    """Not a compiled function, a closure such as a decorator's wrapper, or our own clock."""
    return not re.search(r"<|^suite\.worker\.", name)
