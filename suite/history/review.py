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

from suite.analysis.series import COMMITS, Series, series_of
from suite.check.sampling import least_cost
from suite.check.scores import compare_rows, judge_score
from suite.check.verdicts import STATUS, Verdict
from suite.history import trends
from suite.results.schema import CALL_TIMES, CASE, MAIN, Case, MetricFacts, Row, Run
from suite.study.spec import Tolerances
from suite.worker.metrics import METRICS, column_of

TRACKED_COSTS = [*CALL_TIMES, "search_seconds", "memory_bytes"]
COST_OF_UNIT = {"seconds": "fit_seconds", "bytes": "memory_bytes"}
"""A user's own benchmark with one of these units is a cost, and gets the tolerance of this column."""


type Benchmarked = Case | tuple[str, str]
"""A case, or a user's own benchmark with its parameters."""

_CHANGES = {"worse", "better", "broken", "fixed", "missing"}

type CompareRows = Callable[[list[Row], list[Row]], list[Verdict]]
type RowsByStep = dict[str, dict[Case, Row]]

type ValuesByStep = dict[tuple[Benchmarked, str], pd.Series]
"""For each subject and measure, a series that is indexed by step."""


@dataclass(frozen=True)
class Change:
    subject: Benchmarked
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


def mark_undone(changes: list[Change], undoes: Callable[[Change, Change], bool]) -> list[Change]:
    """Where a step returns to the level before an earlier one, marks both and all between them as "undone"."""
    marked = list(changes)
    standing: dict[tuple[Benchmarked, str], list[int]] = defaultdict(list)
    for place, change in enumerate(changes):
        if change.shape != "step":
            continue
        places = standing[change.subject, change.measure]
        places.append(place)
        for position, earlier in enumerate(places[:-1]):
            if undoes(changes[earlier], change):
                for undone in places[position:]:
                    marked[undone] = replace(changes[undone], shape="undone")
                del places[position:]
                break
    return marked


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
    ranking = column_of(run.facts.study.get("metric") or "accuracy")
    custom = run.facts.metrics
    others = run.rows.iloc[:0] if run.others is None else run.others
    reviews = []
    for series in series_of(run.rows, by_machine=False):
        changes = score_changes(series, tolerances, ranking, custom)
        reviews.append(Review(series, "scores", changes, [*METRICS, *custom]))
    for series in series_of(others, by_machine=False):
        reviews.append(Review(series, "values", value_changes(series, tolerances)))
    timed = series_of(run.rows) + series_of(others)
    for series in timed:
        reviews.append(Review(series, "costs", cost_changes(series, tolerances, len(timed))))
    return reviews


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


def cost_changes(series: Series, tolerances: Tolerances, n_histories: int) -> list[Change]:
    """The risk of a false finding is shared among all costs of all the report's `n_histories`."""
    logs = {}
    for (subject, measure), values in _costs(series).items():
        _, floor = _limits(subject, measure, tolerances)
        logs[subject, measure] = np.log(values.clip(lower=least_cost(floor)))
    usual_noise = _usual_noise(logs)
    names = list(series.steps)
    up_to_tag = names[: names.index(series.tagged[1]) + 1] if series.tagged else names[:1]
    found = []
    for (subject, measure), values in logs.items():
        tolerance, floor = _limits(subject, measure, tolerances)
        noise = usual_noise.get(_unit(measure), math.nan)
        at_tag = max(len(values.index.intersection(up_to_tag)) - 1, 0)
        for shift in trends.shifts(values.to_numpy(), noise, math.log1p(tolerance), len(logs) * n_histories, at_tag):
            old, new = math.exp(shift.old), math.exp(shift.new)
            if abs(new - old) > floor:
                before, after = values.index[shift.before], values.index[shift.after]
                kind = "worse" if new > old else "better"
                found.append(Change(subject, measure, kind, shift.shape, before, after, old, new))

    def undoes(first: Change, later: Change) -> bool:
        tolerance, _ = _limits(first.subject, first.measure, tolerances)
        return abs(math.log((later.new or 1) / (first.old or 1))) <= math.log1p(tolerance)

    return mark_undone(found, undoes)


def _limits(subject: Benchmarked, measure: str, tolerances: Tolerances) -> tuple[float, float]:
    """The tolerance as a fraction, and the floor under which no change counts."""
    return tolerances.for_costs(subject.algorithm if isinstance(subject, Case) else "")[measure]


def _unit(measure: str) -> str:
    return "bytes" if measure.endswith("_bytes") else "seconds"


def _usual_noise(logs: ValuesByStep) -> dict[str, float]:
    """By unit, the median noise of the costs that have enough measurements to show theirs."""
    noises = defaultdict(list)
    for (_, measure), values in logs.items():
        noise = trends.noise_of(values.to_numpy())
        if math.isfinite(noise):
            noises[_unit(measure)].append(noise)
    return {unit: float(np.median(each)) for unit, each in noises.items()}


def _costs(series: Series) -> ValuesByStep:
    """Those that were measured at two or more steps."""
    found: dict[tuple[Benchmarked, str], dict[str, float]] = defaultdict(dict)
    for step, rows in series.steps.items():
        for row in rows.to_dict("records"):
            if "benchmark" not in row:
                for measure in TRACKED_COSTS:
                    found[Case.of(row), measure][step] = row[measure]
            elif row["unit"] in COST_OF_UNIT:
                found[(row["benchmark"], row["params"]), COST_OF_UNIT[row["unit"]]][step] = row["value"]
    costs = {key: pd.Series(values, dtype=float).dropna() for key, values in found.items()}
    return {key: values for key, values in costs.items() if len(values) > 1}
