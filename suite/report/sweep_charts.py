"""Charts of scores and times as the dimension, the size or a parameter changes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from suite.analysis.answers import Analysis
from suite.analysis.cases import BASELINE, COSTS, HEADLINE, Part
from suite.analysis.forecast import forecast_measures
from suite.analysis.grids import AXES, other_axis
from suite.analysis.summary import CaseSummary, grouped, has
from suite.report import marks
from suite.report.document import Chart, Panel, Spec
from suite.report.marks import Axis, Record
from suite.report.style import Key, algorithm_key, numbered_key, run_key
from suite.report.wording import amount, counted, heading, label, setting, settings, with_range
from suite.results.schema import CALL_TIMES

LOG_FROM = 20
"""The ratio of a parameter's largest value to its smallest from which its axis is logarithmic."""
ROW_KINDS = ["test rows", "training rows"]


def drawn(cases: Iterable[CaseSummary]) -> list[CaseSummary]:
    """Not the baseline, unless it is alone: it lies so far from the rest that it would squeeze them together."""
    done = [case for case in cases if len(case.done)]
    return [case for case in done if case.algorithm != BASELINE] or done


def key_of(part: Part) -> Key:
    key = run_key(part.run)
    return {name: key[name] for name in dict.fromkeys(case.algorithm for case in drawn(part.cases))}


def size_axis(axis: str, sizes: Iterable[int]) -> Axis:
    return Axis(heading(axis), "log", sorted(set(sizes)))


def size_text(axis: str, size: int) -> str:
    return counted(size, "dimension" if axis == "n_features" else "training row")


def bayes_level(part: Part, dataset: str, column: str) -> list[Spec]:
    limit = part.bayes_limit(dataset, column)
    return [] if limit is None else marks.level(limit, "Bayes limit")


def measured(case: CaseSummary, column: str, x: Any, where: str) -> list[Record]:
    """A case as a point on a line. A mean that lacks a split is left out, so that like is joined to like."""
    estimate = case[column]
    if not case.drawable(column) or (column.endswith("_seconds") and estimate.low <= 0):
        return []
    value, low, high = (number / 1e6 for number in estimate) if column in COSTS and "bytes" in column else estimate
    tip = f"{case.algorithm}, {where}: {label(column)} {with_range(column, estimate)}"
    if case.raced:
        tip += f", stopped by the race after {counted(len(case.done), 'split')}"
    return [
        {"name": case.algorithm, "algorithm": case.algorithm, "x": x, "y": value, "low": low, "high": high, "tip": tip}
    ]


def shown_measures(part: Part, metric: str) -> list[str]:
    names = [metric, *HEADLINE, "balanced_accuracy", "average_precision", "mcc", *part.run.facts.metrics]
    names += [*CALL_TIMES, "latency_seconds", "memory_bytes"]
    return [name for name in dict.fromkeys(names) if has(part.cases, name)]


def explorer(analysis: Analysis, is_main: bool) -> Chart:
    """Every measure against either axis, with the other held at any of its values."""
    part, panels, key = analysis.part, [], key_of(analysis.part)
    for dataset, axis in product(part.grids, AXES):
        metric = analysis.metrics[dataset]
        in_files = {name: f"times against {label(axis)}" for name in CALL_TIMES}
        scores = list(dict.fromkeys([metric, *HEADLINE]))[: 3 if is_main and axis == "n_features" else 1]
        in_files |= {name: f"scores against {label(axis)}" for name in scores}
        for place, (held, lines) in enumerate(part.lines(dataset, axis).items()):
            cases = drawn(case for line in lines.values() for case in line)
            x = size_axis(axis, (getattr(case, axis) for case in cases))
            held_text = size_text(other_axis(axis), held)
            for column in shown_measures(part, metric):
                records = _along(cases, axis, column)
                if records:
                    behind = bayes_level(part, dataset, column)
                    spec = marks.lines([dataset, held_text], records, x, marks.axis_of(column), key, behind)
                    choices = {"Measure": heading(column), "Against": label(axis), "At": held_text}
                    panels.append(Panel(spec, dataset, choices, file="" if place else in_files.get(column, "")))
    note = (
        "Scores are means over the splits, with 95% intervals. Costs are medians, with the range from the least to the "
        "most. A value is not drawn if one of its splits failed."
    )
    return Chart("Scores and costs over dimensions and sizes", note, panels)


def _along(cases: Sequence[CaseSummary], axis: str, column: str) -> list[Record]:
    records = []
    for case in cases:
        records += measured(case, column, getattr(case, axis), size_text(axis, getattr(case, axis)))
    return records


def _of_kind(records: list[Record], kind: str) -> list[Record]:
    return [record | {"kind": kind} for record in records]


def _on_training_rows(records: list[Record]) -> list[Record]:
    """Without a band, which would hide the test rows'."""
    return [record | {"kind": ROW_KINDS[1], "low": None, "high": None} for record in records]


def learning(part: Part) -> Chart:
    panels, key = [], key_of(part)
    for dataset in part.grids:
        lines = part.main_lines(dataset, "n_samples")
        for name in (name for name in lines if name in key and has(lines[name], "train_score")):
            records = _of_kind(_along(lines[name], "n_samples", part.metric), ROW_KINDS[0])
            records += _on_training_rows(_along(lines[name], "n_samples", "train_score"))
            x, y = size_axis("n_samples", (record["x"] for record in records)), marks.axis_of(part.metric)
            title = [name, f"{dataset}, {size_text('n_features', lines[name][-1].n_features)}"]
            spec = marks.lines(title, records, x, y, key, bayes_level(part, dataset, part.metric), ROW_KINDS)
            panels.append(Panel(marks.sized(spec, 190, 130), dataset, algorithm=name, file="learning"))
    note = "A wide gap between the training rows and the test rows is a sign of overfitting."
    return Chart("Learning curves", note, panels, columns=min(len(key), 4), folded=len(part.grids) > 1)


def forecast(analysis: Analysis) -> Chart:
    """What was measured, and on from there to ten times the rows."""
    part, panels, key = analysis.part, [], key_of(analysis.part)
    kinds = ["measured", "forecast"]
    by_panel = grouped(
        analysis.forecasts.to_dict("records"), lambda row: (row["dataset"], row["n_features"], row["measure"])
    )
    for dataset in part.grids:
        metric = analysis.metrics[dataset]
        for place, (dimension, lines) in enumerate(part.lines(dataset, "n_samples").items()):
            for column in forecast_measures(metric):
                records = []
                for name, rows in grouped(
                    by_panel.get((dataset, dimension, column), []), lambda row: row["algorithm"]
                ).items():
                    known = _along(lines[name], "n_samples", column)
                    records += _of_kind(known, kinds[0]) + _of_kind([known[-1], *map(_foreseen, rows)], kinds[1])
                if records:
                    at = size_text("n_features", dimension)
                    x, y = size_axis("n_samples", (record["x"] for record in records)), marks.axis_of(column)
                    spec = marks.lines([dataset, at], records, x, y, key, bayes_level(part, dataset, column), kinds)
                    file = "forecast" if not place and column in (metric, *CALL_TIMES) else ""
                    panels.append(Panel(spec, dataset, {"Measure": heading(column), "At": at}, file=file))
    note = "Dashed lines are forecasts, not measurements. Their ranges hold the truth eight or nine times in ten."
    return Chart("Would more rows help, and what would they cost?", note, panels)


def _foreseen(row: Mapping[Any, Any]) -> Record:
    name, column = row["algorithm"], row["measure"]
    values = f"{amount(column, row['value'])} ({amount(column, row['low'])} to {amount(column, row['high'])})"
    tip = f"{name}, {size_text('n_samples', row['n_samples'])}: a forecast {label(column)} of {values}"
    place = {"x": row["n_samples"], "y": row["value"], "low": row["low"], "high": row["high"]}
    return {"name": name, "algorithm": name, "tip": tip} | place


def _parameter_axis(name: str, values: list[Any]) -> Axis:
    """Values that are not all numbers are evenly spaced."""
    if not all(type(value) in (int, float) for value in values):
        return Axis(name, "names", list(dict.fromkeys(map(setting, values))))
    if min(values) > 0 and max(values) >= LOG_FROM * min(values):
        return Axis(name, "log", sorted(set(values)) if len(set(values)) <= 12 else None)
    return Axis(name, "count" if all(type(value) is int for value in values) else "linear")


def validation(part: Part) -> list[Chart]:
    """For each algorithm and varied parameter: its score, fit time and predict time on each dataset."""
    varied = {case: json.loads(case.varied) for case in part.cases if case.varied and len(case.done)}
    sweeps = grouped(varied, lambda case: (case.algorithm, next(iter(varied[case]))))
    return [_validation_curves(part, *names, {case: varied[case] for case in cases}) for names, cases in sweeps.items()]


def _validation_curves(
    part: Part, algorithm: str, parameter: str, varied: Mapping[CaseSummary, dict[str, Any]]
) -> Chart:
    x = _parameter_axis(parameter, [values[parameter] for values in varied.values()])
    names = {case: settings(dict(list(values.items())[1:])) or algorithm for case, values in varied.items()}
    key = algorithm_key([algorithm]) if algorithm in names.values() else numbered_key(names.values())

    def points(cases: list[CaseSummary], column: str) -> list[Record]:
        records = []
        for case in cases:
            value = varied[case][parameter]
            found = measured(case, column, setting(value) if x.scale == "names" else value, settings(varied[case]))
            records += [record | {"name": names[case], "kind": ROW_KINDS[0]} for record in found]
        return records

    title, panels = f"{algorithm} against {parameter}", []
    for (dataset, rows, width), cases in grouped(varied, lambda c: (c.dataset, c.n_samples, c.n_features)).items():
        for column in (part.metric, *CALL_TIMES):
            records, kinds = points(cases, column), []
            if column == part.metric and has(cases, "train_score"):
                records, kinds = records + _on_training_rows(points(cases, "train_score")), ROW_KINDS
            if records:
                heads, behind = [dataset, f"{rows:,} rows × {width}"], bayes_level(part, dataset, column)
                spec = marks.lines(heads, records, x, marks.axis_of(column), key, behind, kinds)
                panels.append(Panel(spec, dataset, file=title))
    note = "Scores are means with 95% intervals; times are medians, from the fastest split to the slowest."
    return Chart(title, note, panels)
