"""Why a case got worse: the functions that a time went into, and the parameters behind a score."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from suite.check import profiles
from suite.check.timing import Lane, Timer
from suite.check.verdicts import COSTS, REGRESSIONS, Verdict
from suite.results.schema import Case
from suite.runner.on_side import SideRunner
from suite.worker.turns import Turns

PROFILE_SECONDS = 0.03
"""A quick call is repeated for about this long."""
MOST_CALLS = 50
MOST_PARAMETERS = 6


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
        found = profiles.culprits(base[one.measure], head[one.measure])
        added = profiles.added_seconds(base[one.measure], head[one.measure])
        expected = (one.head or 0) - (one.base or 0)
        if with_waiting or max(added, sum(each.seconds for each in found)) >= expected / 3:
            why = profiles.in_words(found, added) or "no one function accounts for the added time"
            done.append(replace(one, why=why, culprits=frozenset(each.name for each in found)))
        else:
            missed.append(one)
    if missed:
        done += _profiled(missed, timer, replace(lane, core=None), with_waiting=True)
    return done
