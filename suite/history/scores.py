"""Steps and drift of scores along a history. Scores are seeded, so one measurement of each is enough."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import pairwise

import pandas as pd

from suite.analysis.history import COMMITS, Series
from suite.check.rows import compare_rows, judge_score
from suite.check.verdicts import STATUS, Verdict
from suite.history.changes import COST_OF_UNIT, Benchmarked, Change, mark_undone
from suite.results.schema import CASE, MAIN, Case, MetricFacts
from suite.results.shards import Row
from suite.study.tolerances import Tolerances
from suite.worker.metrics import METRICS

_CHANGES = {"worse", "better", "broken", "fixed", "missing"}

CompareRows = Callable[[list[Row], list[Row]], list[Verdict]]
RowsByStep = dict[str, dict[Case, Row]]


def score_changes(
    series: Series, tolerances: Tolerances, ranking: str, custom: Mapping[str, MetricFacts]
) -> list[Change]:
    """The study's `ranking` metric and its `custom` ones are judged beside the usual scores."""
    compare = partial(compare_rows, tolerances=tolerances, metrics={MAIN: ranking}, custom=custom)
    steps = _as_last_known(series, [*METRICS, *custom])
    changes = []
    for before, after in pairwise(steps):
        for one in _compared(steps[before], steps[after], compare):
            if one.kind in _CHANGES:
                measured = steps[before][one.case]["measured"][one.measure]
                changes.append(Change(one.case, one.measure, one.kind, "step", measured, after, one.base, one.head))

    def undoes(first: Change, later: Change) -> bool:
        case = first.subject
        assert isinstance(case, Case), "only cases have scores"
        verdicts = _compared({case: steps[first.before][case]}, steps[later.after], compare)
        return not any(one.measure == first.measure and one.kind in _CHANGES for one in verdicts)

    if series.over == COMMITS:  # Over versions every step counts, since a user may have any of them.
        changes = mark_undone(changes, undoes)
    first = next(iter(steps))
    drifts = _drifts(steps, first, changes, compare)
    if series.tagged and series.tagged[1] != first:
        drifts += _drifts(steps, series.tagged[1], changes, compare)
    return changes + drifts


def _as_last_known(series: Series, scores: list[str]) -> RowsByStep:
    """What asv did not run at a step keeps its earlier value. A row's `measured` names the step of each value."""
    known: dict[Case, Row] = {}
    steps = {}
    for step, rows in series.steps.items():
        for record in rows[[*CASE, "split", "status", "reason", "unmeasured", *scores]].to_dict("records"):
            if record["status"] == "skipped":
                continue
            row = {str(name): value for name, value in record.items()}
            row["measured"] = dict.fromkeys([STATUS, *scores], step)
            earlier = known.get(Case.of(row), {})
            for name in row["unmeasured"].split():
                if name in earlier:
                    row[name] = earlier[name]
                    row["measured"][name] = earlier["measured"][name]
            known[Case.of(row)] = row
        steps[step] = dict(known)
    return steps


def _compared(base: dict[Case, Row], head: dict[Case, Row], compare: CompareRows) -> list[Verdict]:
    """Verdicts on the cases that both have. One that broke or was fixed gets one verdict, not one for each score."""
    shared = [case for case in base if case in head]
    verdicts = compare([base[case] for case in shared], [head[case] for case in shared])
    whole = {one.case: Verdict(one.case, STATUS, one.kind) for one in verdicts if one.kind in ("broken", "fixed")}
    return [*whole.values(), *(one for one in verdicts if one.case not in whole)]


def _drifts(steps: RowsByStep, start: str, changes: list[Change], compare: CompareRows) -> list[Change]:
    """What has moved past the tolerance since `start`, beyond what the single steps in `changes` account for."""
    names = list(steps)
    names = names[names.index(start) :]
    newest = names[-1]
    stepped: dict[tuple[Benchmarked, str], float] = defaultdict(float)
    for change in changes:
        if change.before in names and change.old is not None and change.new is not None:
            stepped[change.subject, change.measure] += change.new - change.old
    first_step = {}  # A case may be newer than the start.
    for name in reversed(names):
        first_step.update({case: name for case, row in steps[name].items() if row["status"] == "ok"})
    first_rows = {case: steps[name][case] for case, name in first_step.items()}
    found = []
    for one in _compared(first_rows, steps[newest], compare):
        if one.base is None or one.head is None or one.kind == "same":
            continue
        without_steps = one.head - stepped[one.key]
        rest = judge_score(one.case, one.measure, one.base, without_steps, one.tolerance or 0, one.higher_is_better)
        if rest.kind == one.kind:
            found.append(
                Change(one.case, one.measure, one.kind, "drift", first_step[one.case], newest, one.base, one.head)
            )
    return found


def value_changes(series: Series, tolerances: Tolerances) -> list[Change]:
    """A user's own benchmarks, from their first step to their newest. Which way is better is not known."""
    rows = pd.concat(series.steps, names=["step"]).reset_index("step")
    found = []
    for (name, params), same in rows.groupby(["benchmark", "params"], sort=False):
        worked = same[same["status"] == "ok"]
        if worked.empty:
            continue
        subject = str(name), str(params)
        first, newest = worked.iloc[0], same.iloc[-1]
        if newest["status"] != "ok":
            found.append(Change(subject, STATUS, "broken", "step", worked["step"].iloc[-1], newest["step"], None, None))
        elif first["unit"] not in COST_OF_UNIT and abs(newest["value"] - first["value"]) > tolerances.tolerance:
            values = first["value"], newest["value"]
            found.append(Change(subject, "value", "changed", "drift", first["step"], newest["step"], *values))
    return found
