"""Charts of scores and times as the dimension, the size or a parameter changes: as lines, and as maps of cells."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

from suite.analysis.answers import Analysis
from suite.analysis.cases import BASELINE, COSTS, HEADLINE, Part
from suite.analysis.forecast import forecast_measures
from suite.analysis.intervals import Estimate
from suite.analysis.summary import AXES, CaseSummary, Point, TableRow, by_dataset, grouped, has, other_axis
from suite.report.charts import marks
from suite.report.charts.marks import Axis, Record
from suite.report.charts.style import BAD, GOOD, algorithm_key, drawn, ink_on, key_of, numbered_key, run_key, tint
from suite.report.document import Chart, Panel
from suite.report.wording import (
    amount,
    counted,
    heading,
    label,
    listed,
    marked,
    rows_span,
    rows_text,
    score,
    setting,
    settings,
    size_text,
    with_range,
)
from suite.results.schema import CALL_TIMES

LOG_FROM = 20
"""The ratio of a parameter's largest value to its smallest from which its axis is logarithmic."""
ROW_KINDS = ["test rows", "training rows"]


def _size_axis(axis: str, sizes: Iterable[int]) -> Axis:
    return Axis(heading(axis), "log", sorted(set(sizes)))


def _point(case: CaseSummary, column: str, x: float | str, where: str) -> list[Record]:
    """A case as a point on a line. A mean that lacks a split is left out, so that like is joined to like."""
    estimate = case[column]
    if not case.drawable(column) or (column.endswith("_seconds") and estimate.low <= 0):
        return []
    value, low, high = (number / 1e6 for number in estimate) if column in COSTS and "bytes" in column else estimate
    tip = f"{case.algorithm}, {where}: {label(column)} {with_range(column, estimate)}"
    if case.raced:
        tip += f", stopped by the race after {counted(len(case.done), 'split')}"
    return [marks.flagged(marks.record(case.algorithm, x, value, tip, low=low, high=high), case.is_threaded(column))]


def _shown_measures(part: Part, metric: str) -> list[str]:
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
            x = _size_axis(axis, (getattr(case, axis) for case in cases))
            held_text = size_text(other_axis(axis), held)
            for column in _shown_measures(part, metric):
                records = _along(cases, axis, column)
                if records:
                    behind = marks.bayes_level(part, dataset, column)
                    spec = marks.lines([dataset, held_text], records, x, marks.axis_of(column), key, behind)
                    choices = {"Measure": heading(column), "Against": label(axis), "At": held_text}
                    panels.append(Panel(spec, dataset, choices, file="" if place else in_files.get(column, "")))
    note = (
        "Scores are means over the splits, with 95% intervals. Costs are medians, with the range from the least to the "
        "most. A value is not drawn if one of its splits failed."
    )
    return Chart("Scores and costs over dimensions and sizes", note, panels)


def _along(cases: Sequence[CaseSummary], axis: str, column: str) -> list[Record]:
    return [*_point(case, column, getattr(case, axis), size_text(axis, getattr(case, axis))) for case in cases]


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
            x, y = _size_axis("n_samples", (record["x"] for record in records)), marks.axis_of(part.metric)
            title = [name, f"{dataset}, {size_text('n_features', lines[name][-1].n_features)}"]
            spec = marks.lines(title, records, x, y, key, marks.bayes_level(part, dataset, part.metric), ROW_KINDS)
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
                foreseen = by_panel.get((dataset, dimension, column), [])
                for name, rows in grouped(foreseen, lambda row: row["algorithm"]).items():
                    known = _along(lines[name], "n_samples", column)
                    records += _of_kind(known, kinds[0]) + _of_kind([known[-1], *map(_foreseen, rows)], kinds[1])
                if records:
                    at = size_text("n_features", dimension)
                    x, y = _size_axis("n_samples", (record["x"] for record in records)), marks.axis_of(column)
                    spec = marks.lines(
                        [dataset, at], records, x, y, key, marks.bayes_level(part, dataset, column), kinds
                    )
                    file = "forecast" if not place and column in (metric, *CALL_TIMES) else ""
                    panels.append(Panel(spec, dataset, {"Measure": heading(column), "At": at}, file=file))
    note = "Dashed lines are forecasts, not measurements. Their ranges hold the truth eight or nine times in ten."
    return Chart("Would more rows help, and what would they cost?", note, panels)


def _foreseen(row: TableRow) -> Record:
    name, column = row["algorithm"], row["measure"]
    values = with_range(column, Estimate(row["value"], row["low"], row["high"]))
    tip = f"{name}, {size_text('n_samples', row['n_samples'])}: a forecast {label(column)} of {values}"
    point = marks.record(name, row["n_samples"], row["value"], tip, low=row["low"], high=row["high"])
    return marks.flagged(point, row["threaded"])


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
            found = _point(case, column, setting(value) if x.scale == "names" else value, settings(varied[case]))
            records += [record | {"name": names[case], "kind": ROW_KINDS[0]} for record in found]
        return records

    title, panels = f"{algorithm} against {parameter}", []
    for (dataset, rows, width), cases in grouped(varied, lambda c: (c.dataset, c.n_samples, c.n_features)).items():
        for column in (part.metric, *CALL_TIMES):
            records, kinds = points(cases, column), []
            if column == part.metric and has(cases, "train_score"):
                records, kinds = records + _on_training_rows(points(cases, "train_score")), ROW_KINDS
            if records:
                heads, behind = [dataset, f"{rows:,} rows × {width}"], marks.bayes_level(part, dataset, column)
                spec = marks.lines(heads, records, x, marks.axis_of(column), key, behind, kinds)
                panels.append(Panel(spec, dataset, file=title))
    note = "Scores are means with 95% intervals; times are medians, from the fastest split to the slowest."
    return Chart(title, note, panels)


def _axes(part: Part, dataset: str) -> tuple[Axis, Axis]:
    dimensions, sizes = (sorted(set(values)) for values in zip(*part.grids[dataset], strict=True))
    return Axis(heading("n_features"), "names", dimensions), Axis(heading("n_samples"), "names", sizes[::-1])


def _where(n_features: int, n_samples: int) -> str:
    return f"{size_text('n_features', n_features)}, {size_text('n_samples', n_samples)}"


def winners(analysis: Analysis) -> Chart:
    key, panels = run_key(analysis.part.run), []

    def cell(row: TableRow) -> Record:
        name, tied = row["winner"], row["tied"]
        result = f"{name} has the best {label(row['metric'])}, {score(row['score'])}"
        if row["outcome"] == "clear":
            fill, texts, result = key[name].colour, [name, "wins"], f"{result}, and beats all the others"
        elif row["outcome"] == "tied":
            fill, texts = tint(key[name].colour, 0.22), [name, f"ties {len(tied)}"]
            result += f", but {listed(tied, most=20)} cannot be told apart from it"
        else:
            fill, texts, result = "#f2f2f2", ["none", ""], f"no algorithm is shown to beat {BASELINE}"
        place = {"x": row["n_features"], "y": row["n_samples"], "fill": fill, "ink": ink_on(fill)}
        tip = f"{_where(row['n_features'], row['n_samples'])}: {result}"
        return place | {"text": texts[0], "small_text": texts[1], "tip": tip}

    for dataset, rows in by_dataset(analysis.winners).items():
        title = [*marks.title_of(analysis.part, dataset), f"by {label(rows[0]['metric'])}"]
        width = 6 * min(max(7, *(len(row["winner"]) for row in rows)), 19) + 4
        spec = marks.cells(title, list(map(cell, rows)), *_axes(analysis.part, dataset), size=(width, 32))
        panels.append(Panel(spec, dataset, file="winners"))
    note = (
        "Each cell names the algorithm with the best score. In full colour, it beats all the others at the 5% level. "
        "In a pale one, it cannot be told apart from as many as the cell says."
    )
    return Chart("Who wins where", note, panels)


def score_maps(analysis: Analysis) -> Chart:
    """One map for each algorithm, where both the dimension and the size vary."""
    part, panels, key = analysis.part, [], key_of(analysis.part)
    for dataset, grid in part.grids.items():
        x, y = _axes(part, dataset)
        if min(len(x.ticks or []), len(y.ticks or [])) < 2:
            continue
        points = {case: point for point, cases in grid.items() for case in cases}
        for column in dict.fromkeys([analysis.metrics[dataset], *HEADLINE, *CALL_TIMES]):
            whole = {case: point for case, point in points.items() if case.algorithm in key and case.drawable(column)}
            file = f"scores on {dataset}" if column == analysis.metrics[dataset] else ""
            for name, records in grouped(_shaded(part, whole, column), lambda record: record["algorithm"]).items():
                width = 44 if any("threaded" in record for record in records) else 36
                spec = marks.cells([name, f"{label(column)} on {dataset}"], records, x, y, size=(width, 22))
                panels.append(Panel(spec, dataset, {"Measure": heading(column)}, name, file))
    note = "All the algorithms share one scale: a darker blue is a better score, and a darker red a longer time."
    return Chart("Each algorithm over dimension and size", note, panels, columns=4)


def _shaded(part: Part, points: Mapping[CaseSummary, Point], column: str) -> list[Record]:
    def depth(value: float) -> float:
        return math.log(max(value, 1e-9)) if column in COSTS else part.sign(column) * value

    depths = {case: depth(case[column].value) for case in points}
    least, most = min(depths.values(), default=0), max(depths.values(), default=0)
    records = []
    for case, point in points.items():
        share = (depths[case] - least) / (most - least) if most > least else 1
        fill = tint(BAD if column in COSTS else GOOD, 0.04 + 0.96 * share**1.5)
        value = case[column].value
        text = amount(column, float(f"{value:.2g}")).replace(" ", "") if column in COSTS else _short(value)
        tip = f"{case.algorithm}, {_where(case.n_features, case.n_samples)}: {with_range(column, case[column])}"
        cell = {"x": point.n_features, "y": point.n_samples, "fill": fill, "ink": ink_on(fill), "tip": tip}
        cell |= {"algorithm": case.algorithm, "text": marked(text, case.is_threaded(column))}
        records.append(marks.flagged(cell, case.is_threaded(column)))
    return records


def _short(score: float) -> str:
    """In about four characters, as 0.87 or 35k."""
    size = abs(score)
    if size >= 1e3:
        return f"{score / 1e6:.2g}M" if size >= 1e6 else f"{score / 1e3:.3g}k"
    if 1e-9 < size < 0.005:
        return f"{score:.1g}"
    return f"{score:.3g}" if size >= 10 else f"{score:.2f}"


def rows_needed(analysis: Analysis) -> Chart:
    panels, key = [], key_of(analysis.part)

    def point(row: TableRow) -> Record:
        name, ends = row["algorithm"], (row["smallest_size"], row["largest_size"])
        needed, low, high = (row[field] for field in ("rows", "low", "high"))
        tip = f"{name}, {size_text('n_features', row['n_features'])}: {rows_text(needed, *ends)} rows"
        if not math.isnan(low):
            tip += f" ({rows_span(low, high, *ends)})"
        # A line breaks where the answer lies outside the measured sizes.
        place = {"y": needed, "low": max(low, ends[0]), "high": min(high, ends[1])} if 0 < needed < math.inf else {}
        return {"name": name, "algorithm": name, "x": row["n_features"], "tip": tip} | place

    for dataset, rows in by_dataset(analysis.rows_needed).items():
        records = list(map(point, rows))
        if len({record["x"] for record in records}) > 1 and any("y" in record for record in records):
            sizes = sorted({point.n_samples for point in analysis.part.grids[dataset]})
            x = _size_axis("n_features", (record["x"] for record in records))
            y = Axis("Training rows needed", "log", sizes, (sizes[0], sizes[-1]))
            title = [dataset, f"to reach {label(rows[0]['metric'])} {rows[0]['target']:g}"]
            panels.append(Panel(marks.lines(title, records, x, y, key), dataset, file="rows needed"))
    note = (
        "Read between the measured sizes. A point is missing where the smallest size is already enough, or the largest "
        "is not; the table says which."
    )
    return Chart("The rows that a score takes", note, panels)
