"""Figures of what went on inside models: epochs, boosting stages and the columns they lean on."""

from dataclasses import replace

import numpy as np

from suite.analysis.cases import Case
from suite.analysis.wording import label
from suite.report.document import Axis, Figure, Line, Panel, flowing, in_columns
from suite.report.ranking_figures import ROW, names_down
from suite.report.style import INK, Style
from suite.report.subject import MOST_PANELS, Subject

MOST_COLUMNS_SHOWN = 20


def _stored(subject: Subject, name: str) -> dict[Case, list[np.ndarray]]:
    """That array from each split, for the cases at the largest size that have it."""
    every = (case for cases in subject.largest.values() for case in cases)
    found = {case: [arrays[name] for arrays in subject.part.arrays(case) if name in arrays] for case in every}
    return {case: arrays for case, arrays in found.items() if arrays and len(arrays[0])}


def epochs(subject: Subject) -> list[Figure]:
    columns = []
    for case, splits in list(_stored(subject, "epochs").items())[: MOST_PANELS // 2]:
        length, colour = min(map(len, splits)), subject.styles[case.algorithm].color
        curves = np.array([split[:length] for split in splits]).transpose(2, 0, 1)
        lines = [
            Line("", Style(colour, "", dash), np.arange(1, length + 1), runs.mean(0), runs.min(0), runs.max(0))
            for runs, dash in zip(curves, ("--", "-", "--", "-"), strict=True)
        ]
        title, x = [case.algorithm, case.dataset], Axis("Epoch", "count")
        columns.append(
            [Panel(title, x, Axis("Cross-entropy"), lines[:2]), Panel(title, x, Axis("Accuracy"), lines[2:])]
        )
    note = "Means over splits, shaded from lowest to highest. The validation rows are set aside from the training rows."
    key = {"training": Style(INK, "", "--"), "validation": Style(INK)}
    return in_columns("epochs", "Loss and accuracy by epoch", note, columns, key=key)


def stages(subject: Subject) -> list[Figure]:
    columns = []
    for case, splits in list(_stored(subject, "stages").items())[: MOST_PANELS // 3]:
        (weights, errors), style = splits[0].T, Style(subject.styles[case.algorithm].color)
        stage, title = np.arange(1, len(weights) + 1), [case.algorithm, case.dataset]
        x, weight, error = Axis("Stage", "count"), Axis("Weight"), Axis("Weighted error")
        column = [Panel(title, error, weight, [Line("", Style(style.color, ".", ""), errors, weights)])]
        column += [Panel(title, x, y, [Line("", style, stage, v)]) for y, v in ((weight, weights), (error, errors))]
        columns.append(column)
    return in_columns("stages", "Boosting stages", "Each weak learner's weight and error, on the first split.", columns)


def importance(subject: Subject) -> list[Figure]:
    stored, panels, tallest = _stored(subject, "importance"), [], 0
    for dataset, cases in subject.largest.items():
        losses = {c.algorithm: np.mean(stored[c], axis=0) for c in cases if c in stored}
        if not losses:
            continue
        overall = np.mean(list(losses.values()), axis=0)
        order, places = np.argsort(-overall)[:MOST_COLUMNS_SHOWN], np.arange(min(len(overall), MOST_COLUMNS_SHOWN))
        names = subject.part.dataset(dataset).columns or [f"feature {number + 1}" for number in range(len(overall))]
        lines = [
            Line(name, replace(subject.styles[name], linestyle=""), loss[order], places)
            for name, loss in losses.items()
        ]
        y = replace(names_down([names[column] for column in order]), grid=True)
        panels.append(Panel([dataset], Axis(f"Loss of {label(subject.part.metric)} when shuffled"), y, lines))
        tallest = max(tallest, len(order))
    note = (
        f"Means over splits, for up to {MOST_COLUMNS_SHOWN} columns. "
        "Columns that carry the same information hide each other."
    )
    size = (4.5 if len(panels) == 1 else 3, ROW * 1.2 * tallest + 0.3)
    return flowing("importance", "Permutation importance", note, panels, columns=2, size=size)
