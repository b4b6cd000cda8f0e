"""Steps, drift and suspects among one machine's times and memory along a history."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

from suite.analysis.history import Series
from suite.check.intervals import least_cost
from suite.history import trends
from suite.history.changes import COST_OF_UNIT, TRACKED_COSTS, Benchmarked, Change, mark_undone
from suite.results.schema import Case
from suite.study.tolerances import Tolerances

ValuesByStep = dict[tuple[Benchmarked, str], pd.Series]
"""For each subject and measure, a series that is indexed by step."""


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
