"""The section on asv's history: every score and time over commits and over library versions."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pandas as pd

from suite.analysis.history import SCORE_CHANGE, TIME_CHANGE, TIMES, Change, Series, changes
from suite.analysis.wording import amount, label, signed
from suite.metrics import METRICS
from suite.report.document import Axis, Block, Figure, Line, Panel, Section, Table, flowing, in_columns
from suite.report.ranking_figures import ROW, names_down
from suite.report.style import Style
from suite.report.subject import MOST_ALGORITHMS, MOST_DATASETS, MOST_MARKERS, axis_of, drawable
from suite.report.tables import HEADLINE, table
from suite.results.schema import CALL_TIMES

MOST_STEPS_COMPARED = 6


def history_section(series: Series, styles: Mapping[str, Style]) -> Section:
    name = f"over {series.over}"
    blocks: list[Block] = [*_shifts(series, styles), *_changed(series), *_trends(series, styles)]
    return Section(name, f"Over {series.over}", [f"With {series.held}: {len(series.steps)} {series.over}."], blocks)


def _changed(series: Series) -> list[Table]:
    def size(change: Change) -> float:
        if change.column == "status":
            return np.inf
        old, new = float(change.old), float(change.new)
        return max(old / new, new / old) if change.column in TIMES else abs(new - old)

    def row(change: Change) -> list[str]:
        dataset, algorithm, n_features, n_samples = change.case
        where = [algorithm, dataset, f"{n_features}", f"{n_samples:,}", change.before, change.after]
        if change.column == "status":
            return [*where, "status", str(change.old), str(change.new), ""]
        old, new = float(change.old), float(change.new)
        shift = f"{new / old:.2f}×" if change.column in TIMES else signed(new - old)
        return [*where, label(change.column), amount(change.column, old), amount(change.column, new), shift]

    moved = sorted(changes(series), key=size, reverse=True)
    header = ["Algorithm", "Dataset", "Dimensions", "Rows", "From", "To", "Measure", "Before", "After", "Change"]
    scores, times = ([row(one) for one in moved if (one.column in TIMES) == timed] for timed in (False, True))
    score_note = f"Cases that broke or were mended, then scores that moved by over {SCORE_CHANGE}, the largest first."
    time_note = (
        f"Times that moved by {TIME_CHANGE}× or more. The two sides ran at different moments, so confirm a change "
        "with clfbench check, which measures them in turns."
    )
    return table("changed scores", "Scores that changed", header, scores, score_note, folded=len(scores) > 40) + table(
        "changed times", "Times that changed", header, times, time_note, folded=True
    )


def _shifts(series: Series, styles: Mapping[str, Style]) -> list[Figure]:
    """Each case's change in accuracy, since a mean over cases can hide gains and losses that cancel."""
    steps = {
        (before, after): (new["accuracy"] - old["accuracy"]).dropna()
        for (before, old), (after, new) in pairwise(series.steps.items())
    }
    reach = {step: float(shifts.abs().max()) for step, shifts in steps.items() if len(shifts)}
    if not any(reach.values()):
        return []
    shown = sorted(reach, key=reach.__getitem__, reverse=True)[:MOST_STEPS_COMPARED]
    names, widest = list(styles)[:MOST_ALGORITHMS], 1.1 * max(reach.values())
    panels = []
    for before, after in (step for step in steps if step in shown):
        by_algorithm = dict(list(steps[before, after].groupby(level="algorithm")))
        lines = [
            Line("", replace(styles[name], linestyle=""), shifts.to_numpy(), np.full(len(shifts), place))
            for place, name in enumerate(names)
            if (shifts := by_algorithm.get(name)) is not None
        ]
        x = Axis("Change in accuracy", limits=(-widest, widest))
        panels.append(Panel([f"from {before}", f"to {after}"], x, names_down(names), lines))
    note = "One mark for each case. Right of zero is better."
    size = (3.4, 1.3 * ROW * len(names) + 0.2)
    return flowing("changes", "Change in accuracy, case by case", note, panels, columns=2, size=size)


def _trends(series: Series, styles: Mapping[str, Style]) -> list[Figure]:
    steps, rows = list(series.steps), pd.concat(series.steps, names=["step"])
    # "scikit-learn 1.5.2" and its like share a word, which the axis can carry instead.
    words = {step.rpartition(" ")[0] for step in steps}
    shared = words.pop() if len(words) == 1 else ""
    ticks = {float(place): step.removeprefix(shared).strip() for place, step in enumerate(steps)}
    slanted = sum(map(len, ticks.values())) > 18
    x = Axis(shared, ticks=ticks, limits=(-0.2, len(steps) - 0.8), slanted=slanted)

    def line(name: str, values: pd.DataFrame, timed: bool) -> Line:
        whole = values.dropna(axis=1, how="all").dropna()
        means = (np.exp(np.log(whole).mean()) if timed else whole.mean()).reindex(steps)
        style = styles[name] if len(steps) <= MOST_MARKERS else replace(styles[name], marker="")
        return Line(name, style, list(ticks), means.to_numpy())

    def panel(dataset: str, same: pd.DataFrame, column: str) -> Panel | None:
        by_algorithm = islice(same[column].unstack("step").groupby(level="algorithm"), MOST_ALGORITHMS)
        found = {name: line(name, values, column in TIMES) for name, values in by_algorithm}
        lines = drawable(found[name] for name in styles if name in found)
        return Panel([dataset], x, axis_of(column), lines) if lines else None

    datasets, figures = list(islice(rows.groupby(level="dataset", sort=False), MOST_DATASETS)), []
    scores = [name for name in dict.fromkeys([*HEADLINE, *METRICS]) if rows[name].notna().any()]
    for kind, columns in {"Scores": scores, "Times": CALL_TIMES, "Search times": ["search_seconds"]}.items():
        mean = "mean" if kind == "Scores" else "geometric mean"
        note = f"The {mean} over the dimensions and sizes that an algorithm has at every step."
        panels = [[panel(dataset, same, column) for column in columns] for dataset, same in datasets]
        figures += in_columns(kind, f"{kind} over {series.over}", note, panels)
    return figures
