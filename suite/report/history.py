"""The sections on asv's history: what changed, and every score and time over commits and over library versions."""

from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from suite.analysis.cases import HEADLINE
from suite.analysis.series import Series, newest, series_of
from suite.history.review import Change, Review
from suite.report.charts import marks
from suite.report.charts.marks import Axis, Record
from suite.report.charts.style import Key, numbered_key, run_key
from suite.report.document import Block, Chart, Column, Panel, Section, Table
from suite.report.tables import ALGORITHM, DATASET, DIMENSIONS, ROWS, VERDICT, mixed_amounts
from suite.report.wording import amount, heading, label, signed
from suite.results.schema import CALL_TIMES, MAIN, Case, Run
from suite.worker.metrics import METRICS

MOST_STEPS_IN_FILE = 6
KEYS = ["dataset", "algorithm", "n_features", "n_samples"]


def history_sections(run: Run, reviews: list[Review]) -> list[Section]:
    """One for each machine's series. Changes of scores are found across machines, and listed in the first."""
    sections, listed, key = [], set(), run_key(run)
    scores = list(dict.fromkeys([*HEADLINE, *METRICS, *run.facts.metrics]))
    for series in series_of(run.rows):
        own = [one for one in reviews if one.series.over == series.over and series.held.startswith(one.series.held)]
        changes = [change for review in own if review not in listed for change in review.changes]
        listed.update(own)
        indexed = replace(series, steps={name: _by_case(rows) for name, rows in series.steps.items()})
        blocks: list[Block] = [_shifts(indexed, key), *_changed(changes), _trends(indexed, key, scores)]
        said = f"With {series.held}: {len(series.steps)} {series.over}."
        sections.append(Section(f"over {series.over}", f"Over {series.over}", [said], blocks))
    return sections


def _by_case(rows: pd.DataFrame) -> pd.DataFrame:
    """A further part, such as the searches, can share a case with the main one, so its datasets are named apart."""
    datasets = rows["dataset"].where(rows["part"] == MAIN, rows["dataset"] + " (" + rows["part"] + ")")
    return rows.assign(dataset=datasets).drop_duplicates(KEYS).set_index(KEYS)


def _changed(changes: list[Change]) -> list[Table]:
    rows = []
    for change in sorted(changes, key=lambda change: -change.size):
        if isinstance(change.subject, Case):  # a user's own benchmarks have a section of their own
            rows.append(change.subject._asdict() | vars(change) | {"is_cost": change.is_cost})
    if not rows:
        return []
    data = pd.DataFrame(rows).astype({"old": float, "new": float}).rename(columns={"kind": "verdict"})
    data["difference"], data["ratio"] = data["new"] - data["old"], data["new"] / data["old"]
    scores, costs = data[~data["is_cost"]], data[data["is_cost"]]

    def columns(change: Column) -> list[Column]:
        return [
            *(ALGORITHM, DATASET, DIMENSIONS, ROWS, Column("From", ["before"]), Column("To", ["after"])),
            Column("Measure", ["measure"], label),
            mixed_amounts("Before", "old"),
            mixed_amounts("After", "new"),
            *(change, VERDICT, Column("Shape", ["shape"])),
        ]

    score_note = (
        "Cases that broke or were mended, then scores that moved past the study's tolerance, the largest first."
    )
    cost_note = (
        "Times and memory that moved past the study's tolerance and their own noise. A suspect was seen only once. "
        "Each step was measured at another moment, and clfbench check measures two in turns."
    )
    difference, ratio = Column("Change", ["difference"], signed), Column("Change", ["ratio"], "{:.2f}×".format)
    return [
        Table("changed scores", "Scores that changed", scores, columns(difference), score_note, len(scores) > 40),
        Table("changed times", "Costs that changed", costs, columns(ratio), cost_note, len(costs) > 40),
    ]


def others_section(run: Run) -> Section:
    """The user's own benchmarks: their newest values, and their course over commits."""

    def text(value: float, unit: str, status: str) -> str:
        return _with_unit(unit, value) if status == "ok" else status

    blocks: list[Block] = []
    if run.others is not None and not run.others.empty:
        latest = newest(run.others)
        columns = [Column("Benchmark", ["benchmark"]), Column("Parameters", ["params"])]
        columns.append(Column("Value", ["value", "unit", "status"], text))
        blocks.append(Table("newest", "Newest values", latest, columns, folded=len(latest) > 40))
        blocks += map(_other_trends, series_of(run.others))
    return Section("other benchmarks", "Other benchmarks", [], blocks)


def _with_unit(unit: str, value: float) -> str:
    if unit in ("seconds", "bytes"):
        return amount(f"_{unit}", value)
    return f"{value:.4g}" if unit in ("unit", "") else f"{value:.4g} {unit}"


def _other_trends(series: Series) -> Chart:
    (x, ticks), panels = _steps_axis(list(series.steps)), []
    rows = pd.concat(series.steps, names=["step"]).reset_index("step")
    for (name, unit), same in rows.groupby(["benchmark", "unit"], sort=False):
        means = same.pivot_table("value", "params", "step").dropna().mean().dropna()
        text = partial(_with_unit, str(unit))
        records = [
            {"name": "", "x": ticks[str(step)], "y": mean, "tip": f"{step}: {text(mean)}"}
            for step, mean in means.items()
        ]
        y = Axis("", "log", unit="s") if unit == "seconds" else Axis("" if unit == "unit" else str(unit))
        if records:
            spec = marks.lines(str(name).rsplit(".", 1), records, x, y, numbered_key([""]))
            panels.append(Panel(spec, file=f"over {series.over}"))
    note = f"With {series.held}. Each is the mean over the parameters that were measured at every step."
    return Chart(f"Over {series.over}", note, panels)


def _steps_axis(steps: list[str]) -> tuple[Axis, dict[str, str]]:
    """The axis, and each step's label on it. "scikit-learn 1.5.2" and its like share a word, which the axis carries."""
    words = {step.rpartition(" ")[0] for step in steps}
    shared = words.pop() if len(words) == 1 else ""
    ticks = {step: step.removeprefix(shared).strip() for step in steps}
    return Axis(shared, "names", list(ticks.values())), ticks


def _shifts(series: Series, key: Key) -> Chart:
    """Each case's change in accuracy, since a mean over cases can hide gains and losses that cancel."""
    steps = {
        (before, after): (new["accuracy"] - old["accuracy"]).dropna()
        for (before, old), (after, new) in pairwise(series.steps.items())
    }
    reach = {step: float(shifts.abs().max()) for step, shifts in steps.items() if shifts.any()}
    panels = []
    for place, (before, after) in enumerate(sorted(reach, key=reach.__getitem__, reverse=True)):
        records = []
        for (dataset, name, width, rows), shift in steps[before, after].to_dict().items():
            tip = f"{name} on {dataset}, {rows:,} rows × {width}: {signed(shift)}"
            records.append(marks.record(name, shift, name, tip))
        x = Axis("Change in accuracy", limits=(-max(reach.values()), max(reach.values())))
        spec = marks.dots([f"from {before}", f"to {after}"], records, x, key, [marks.upright(0)])
        file = "changes" if place < MOST_STEPS_IN_FILE else ""
        panels.append(Panel(spec, choices={"Step": f"{before} → {after}"}, file=file))
    note = "One mark for each case, at the steps where any moved, the largest move first. Right of zero is better."
    return Chart("Change in accuracy, case by case", note, panels)


def _trends(series: Series, key: Key, scores: list[str]) -> Chart:
    rows = pd.concat(series.steps, names=["step"])
    x, ticks = _steps_axis(list(series.steps))
    files = dict.fromkeys(HEADLINE, "scores") | dict.fromkeys(CALL_TIMES, "times") | {"search_seconds": "search times"}

    def line(name: str, values: pd.DataFrame, column: str) -> list[Record]:
        whole = values.dropna(axis=1, how="all").dropna()
        means = np.exp(np.log(whole).mean()) if column.endswith("_seconds") else whole.mean()
        return [
            marks.record(name, ticks[step], mean, f"{name} at {step}: {amount(column, mean)}")
            for step, mean in means.dropna().items()
        ]

    panels = []
    for dataset, same in rows.groupby(level="dataset", sort=False):
        for column in [*scores, *CALL_TIMES, "search_seconds"]:
            if same[column].isna().all():
                continue
            records = []
            for name, values in same[column].unstack("step").groupby(level="algorithm"):
                records += line(str(name), values, column)
            spec = marks.lines([str(dataset)], records, x, marks.axis_of(column), key)
            panels.append(Panel(spec, str(dataset), {"Measure": heading(column)}, file=files.get(column, "")))
    note = (
        "The mean, or for times the geometric mean, over the dimensions and sizes that an algorithm has at every step."
    )
    return Chart(f"Scores and times over {series.over}", note, panels)
