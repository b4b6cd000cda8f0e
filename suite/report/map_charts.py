"""Charts of the whole sweep at once: who wins where, each algorithm's scores, and the rows that a score takes."""

import math
from collections.abc import Mapping
from typing import Any

from suite.analysis.answers import Analysis
from suite.analysis.cases import BASELINE, COSTS, HEADLINE, Part
from suite.analysis.grids import Point
from suite.analysis.summary import CaseSummary, grouped
from suite.report import marks
from suite.report.document import Chart, Panel
from suite.report.marks import Axis, Record
from suite.report.style import BAD, GOOD, ink_on, run_key, tint
from suite.report.sweep_charts import key_of, size_axis, size_text
from suite.report.wording import amount, heading, label, listed, rows_text, score, with_range
from suite.results.schema import CALL_TIMES


def _axes(part: Part, dataset: str) -> tuple[Axis, Axis]:
    dimensions, sizes = (sorted(set(values)) for values in zip(*part.grids[dataset], strict=True))
    return Axis(heading("n_features"), "names", dimensions), Axis(heading("n_samples"), "names", sizes[::-1])


def _where(n_features: int, n_samples: int) -> str:
    return f"{size_text('n_features', n_features)}, {size_text('n_samples', n_samples)}"


def winners(analysis: Analysis) -> Chart:
    key, panels = run_key(analysis.part.run), []

    def cell(row: Mapping[Any, Any]) -> Record:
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

    for dataset, rows in grouped(analysis.winners.to_dict("records"), lambda row: row["dataset"]).items():
        title = [dataset, f"by {label(rows[0]['metric'])}"]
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
                spec = marks.cells([name, f"{label(column)} on {dataset}"], records, x, y, size=(36, 22))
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
        cell = {"x": point.n_features, "y": point.n_samples, "fill": fill, "ink": ink_on(fill), "text": text}
        records.append(cell | {"algorithm": case.algorithm, "tip": tip})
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

    def point(row: Mapping[Any, Any]) -> Record:
        name, ends = row["algorithm"], (row["smallest_size"], row["largest_size"])
        needed, low, high = (row[field] for field in ("rows", "low", "high"))
        tip = f"{name}, {size_text('n_features', row['n_features'])}: {rows_text(needed, *ends)} rows"
        if not math.isnan(low):
            tip += f" ({rows_text(low, *ends)} to {rows_text(high, *ends)})"
        # A line breaks where the answer lies outside the measured sizes.
        place = {"y": needed, "low": max(low, ends[0]), "high": min(high, ends[1])} if 0 < needed < math.inf else {}
        return {"name": name, "algorithm": name, "x": row["n_features"], "tip": tip} | place

    for dataset, rows in grouped(analysis.rows_needed.to_dict("records"), lambda row: row["dataset"]).items():
        records = list(map(point, rows))
        if len({record["x"] for record in records}) > 1 and any("y" in record for record in records):
            sizes = sorted({point.n_samples for point in analysis.part.grids[dataset]})
            x = size_axis("n_features", (record["x"] for record in records))
            y = Axis("Training rows needed", "log", sizes, (sizes[0], sizes[-1]))
            title = [dataset, f"to reach {label(rows[0]['metric'])} {rows[0]['target']:g}"]
            panels.append(Panel(marks.lines(title, records, x, y, key), dataset, file="rows needed"))
    note = (
        "Read between the measured sizes. A point is missing where the smallest size is already enough, or the largest "
        "is not; the table says which."
    )
    return Chart("The rows that a score takes", note, panels)
