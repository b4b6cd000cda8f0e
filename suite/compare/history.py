"""What changed along a history, by the study's tolerances: lasting steps, drift, and suspects."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import msgspec
import numpy as np
import pandas as pd

from suite.analysis import history
from suite.analysis.history import COMMITS, Series
from suite.compare import trends
from suite.compare.rows import compare_rows, judge_score
from suite.compare.verdicts import STATUS, Verdict
from suite.metrics import METRICS, column_of
from suite.results.schema import CALL_TIMES, CASE, MAIN, Case, MetricFacts, Run
from suite.results.shards import Row
from suite.study.tolerances import Tolerances

TRACKED_COSTS = [*CALL_TIMES, "search_seconds", "memory_bytes"]
COST_OF_UNIT = {"seconds": "fit_seconds", "bytes": "memory_bytes"}
"""Whose tolerance a user's own benchmark gets."""
_CHANGES = {"worse", "better", "broken", "fixed", "missing"}

CompareRows = Callable[[list[Row], list[Row]], list[Verdict]]


@dataclass(frozen=True)
class Change:
    subject: Case | tuple[str, str]
    """A case, or a user's own benchmark with its parameters."""
    measure: str
    kind: str
    """As in a check: worse, better, broken, fixed or missing."""
    shape: str
    """ "step", "drift", "undone" for a step that did not last, or "suspect" for a cost that was seen only once."""
    before: str
    after: str
    old: float | None
    new: float | None

    @property
    def name(self) -> str:
        return self.subject.algorithm if isinstance(self.subject, Case) else self.subject[0]

    @property
    def is_cost(self) -> bool:
        return self.measure in TRACKED_COSTS

    @property
    def size(self) -> float:
        """For ordering changes of one sort."""
        if self.old is None or self.new is None:
            return math.inf
        return abs(math.log(self.new / self.old) if self.is_cost else self.new - self.old)


@dataclass(frozen=True, eq=False)
class Review:
    """A series, and what changed along it."""

    series: Series
    about: str
    """ "scores", "costs", or "values" for those of a user's own `track_` benchmarks."""
    changes: list[Change]
    metrics: Sequence[str] = ()
    """Those that were looked at, in a review of scores."""


def review(run: Run) -> list[Review]:
    """Scores across machines, then each machine's costs. It is empty for a run that is no history."""
    tolerances = msgspec.convert(run.facts.study.get("check", {}), Tolerances)
    scored = history.series(run.rows, by_machine=False)
    ranking = column_of(run.facts.study.get("metric") or "accuracy")
    own = run.facts.metrics
    found = [Review(one, "scores", score_changes(one, tolerances, ranking, own), [*METRICS, *own]) for one in scored]
    others = run.rows.iloc[:0] if run.others is None else run.others
    found += [Review(one, "values", value_changes(one, tolerances)) for one in history.series(others, by_machine=False)]
    timed = history.series(run.rows) + history.series(others)
    return found + [Review(one, "costs", cost_changes(one, tolerances, len(timed))) for one in timed]


def score_changes(
    series: Series, tolerances: Tolerances, ranking: str = "accuracy", further: Mapping[str, MetricFacts] | None = None
) -> list[Change]:
    """Scores are seeded, so that one measurement of each is enough.

    The study's `ranking` metric and the `further` ones, which are not built in, are judged beside the usual scores.
    """
    compare = partial(compare_rows, tolerances=tolerances, metrics={MAIN: ranking}, further=further)
    steps = dict(zip(series.steps, _as_last_known(series, [*METRICS, *(further or {})]), strict=True))
    names, found = list(steps), []
    for before, after in pairwise(names):
        for one in _compared(steps[before], steps[after], compare):
            if one.kind in _CHANGES:
                measured = steps[before][one.case]["measured"][one.measure]
                found.append(Change(one.case, one.measure, one.kind, "step", measured, after, one.base, one.head))

    def is_back(change: Change, step: str) -> bool:
        assert isinstance(change.subject, Case), "only cases have scores"
        then = _compared({change.subject: steps[change.before][change.subject]}, steps[step], compare)
        return not any(one.measure == change.measure and one.kind in _CHANGES for one in then)

    if series.over == COMMITS:  # Over versions every step counts, since a user may have any of them.
        found = _marking_undone(found, lambda first, later: is_back(first, later.after))
    starts = dict.fromkeys([names[0], *(series.tagged or ())[1:]])
    return found + [drift for start in starts for drift in _score_drift(steps, start, found, compare)]


def _marking_undone(changes: list[Change], undoes: Callable[[Change, Change], bool]) -> list[Change]:
    """Steps after which a later one returned to the level before them did not last, and nor did that later one."""
    marked = list(changes)
    places: dict[tuple[object, str], list[int]] = defaultdict(list)
    for place, change in enumerate(changes):
        if change.shape == "step":
            lasting = places[change.subject, change.measure]
            lasting.append(place)
            first = next((at for at, earlier in enumerate(lasting[:-1]) if undoes(changes[earlier], change)), None)
            if first is not None:
                for undone in lasting[first:]:
                    marked[undone] = replace(changes[undone], shape="undone")
                del lasting[first:]
    return marked


def _as_last_known(series: Series, scores: list[str]) -> list[dict[Case, Row]]:
    """Each step's rows. What asv did not run at a step keeps its value, and `measured` says where that is from."""
    known: dict[Case, Row] = {}
    steps = []
    for step, rows in series.steps.items():
        known = dict(known)
        for row in rows[[*CASE, "split", "status", "reason", "unmeasured", *scores]].to_dict("records"):
            if row["status"] != "skipped":
                earlier = known.get(Case.of(row), {})
                kept = {name: earlier[name] for name in row["unmeasured"].split() if name in earlier}
                known[Case.of(row)] = {str(name): value for name, value in row.items()} | kept
                known[Case.of(row)]["measured"] = {
                    name: earlier["measured"][name] if name in kept else step for name in (STATUS, *scores)
                }
        steps.append(known)
    return steps


def _compared(base: dict[Case, Row], head: dict[Case, Row], compare: CompareRows) -> list[Verdict]:
    """Of the cases that both have. One that broke or was mended gets one verdict, and not one for each score."""
    shared = [case for case in base if case in head]
    verdicts = compare([base[case] for case in shared], [head[case] for case in shared])
    whole = {one.case: Verdict(one.case, STATUS, one.kind) for one in verdicts if one.kind in ("broken", "fixed")}
    return [*whole.values(), *(one for one in verdicts if one.case not in whole)]


def _score_drift(
    steps: dict[str, dict[Case, Row]], start: str, changes: list[Change], compare: CompareRows
) -> list[Change]:
    """What has moved past the tolerance since a step, beyond what the steps that passed it account for."""
    names = list(steps)[list(steps).index(start) :]
    stepped: dict[tuple[object, str], float] = defaultdict(float)
    for change in changes:
        if change.before in names and change.old is not None and change.new is not None:
            stepped[change.subject, change.measure] += change.new - change.old
    # A case's own first step, for one that is newer than the start.
    first = {case: name for name in reversed(names) for case, row in steps[name].items() if row["status"] == "ok"}
    found = []
    for one in _compared({case: steps[name][case] for case, name in first.items()}, steps[names[-1]], compare):
        if one.base is not None and one.head is not None and one.kind != "same":
            unstepped = one.head - stepped[one.key]
            rest = judge_score(one.case, one.measure, one.base, unstepped, one.tolerance or 0, one.higher_is_better)
            if rest.kind == one.kind:
                found.append(
                    Change(one.case, one.measure, one.kind, "drift", first[one.case], names[-1], one.base, one.head)
                )
    return found


def value_changes(series: Series, tolerances: Tolerances) -> list[Change]:
    """A user's own benchmarks, from their first step to their newest. Which way is better is not known."""
    rows = pd.concat(series.steps, names=["step"]).reset_index("step")
    found = []
    for (name, params), same in rows.groupby(["benchmark", "params"], sort=False):
        subject, worked, newest = (str(name), str(params)), same[same["status"] == "ok"], same.iloc[-1]
        if worked.empty:
            continue
        first = worked.iloc[0]
        if newest["status"] != "ok":
            found.append(Change(subject, STATUS, "broken", "step", worked["step"].iloc[-1], newest["step"], None, None))
        elif first["unit"] not in COST_OF_UNIT and abs(newest["value"] - first["value"]) > tolerances.tolerance:
            values = first["value"], newest["value"]
            found.append(Change(subject, "value", "changed", "drift", first["step"], newest["step"], *values))
    return found


def cost_changes(series: Series, tolerances: Tolerances, n_histories: int = 1) -> list[Change]:
    """Of one machine's times and memory. The risk of a false finding is shared with the report's other histories."""
    names, courses = list(series.steps), _courses(series)
    logs = {}
    for (subject, measure), values in courses.items():
        share, floor = _limits(subject, measure, tolerances)
        logs[subject, measure] = np.log(values.clip(lower=max(floor / 100, 1e-9)))
    noises: dict[bool, list[float]] = defaultdict(list)
    for (_, measure), values in logs.items():
        if math.isfinite(noise := trends.noise_of(values.to_numpy())):
            noises[measure.endswith("_bytes")].append(noise)
    tagged = names.index(series.tagged[1]) if series.tagged else 0
    found = []
    for (subject, measure), values in logs.items():
        share, floor = _limits(subject, measure, tolerances)
        usual = float(np.median(noises[measure.endswith("_bytes")] or [math.nan]))
        since = max(sum(names.index(name) <= tagged for name in values.index) - 1, 0)
        for shift in trends.shifts(values.to_numpy(), usual, math.log1p(share), len(logs) * n_histories, since):
            old, new = math.exp(shift.old), math.exp(shift.new)
            if abs(new - old) > floor:
                before, after = values.index[shift.before], values.index[shift.after]
                kind = "worse" if new > old else "better"
                found.append(Change(subject, measure, kind, shift.shape, before, after, old, new))

    def undoes(first: Change, later: Change) -> bool:
        share, _ = _limits(first.subject, first.measure, tolerances)
        return abs(math.log((later.new or 1) / (first.old or 1))) <= math.log1p(share)

    return _marking_undone(found, undoes)


def _limits(subject: Case | tuple[str, str], measure: str, tolerances: Tolerances) -> tuple[float, float]:
    return tolerances.for_costs(subject.algorithm if isinstance(subject, Case) else "")[measure]


def _courses(series: Series) -> dict[tuple[Case | tuple[str, str], str], pd.Series]:
    """Each cost's values by step, where it has two or more."""
    found: dict[tuple[Case | tuple[str, str], str], dict[str, float]] = defaultdict(dict)
    for step, rows in series.steps.items():
        for row in rows.to_dict("records"):
            if "benchmark" not in row:
                for measure in TRACKED_COSTS:
                    found[Case.of(row), measure][step] = row[measure]
            elif row["unit"] in COST_OF_UNIT:
                found[(row["benchmark"], row["params"]), COST_OF_UNIT[row["unit"]]][step] = row["value"]
    courses = {key: pd.Series(values, dtype=float).dropna() for key, values in found.items()}
    return {key: values for key, values in courses.items() if len(values) > 1}
