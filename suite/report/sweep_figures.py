"""Figures of scores and times as dimension, size or a parameter changes."""

import json
from collections.abc import Sequence
from itertools import islice
from typing import Any

from suite.analysis.cases import Case, grouped, has
from suite.analysis.wording import counted, heading, label, setting, settings
from suite.report.document import Axis, Figure, Line, Panel, flowing, in_columns
from suite.report.style import INK, Style, nth
from suite.report.subject import MOST_ALGORITHMS, MOST_PANELS, Subject, axis_of, drawable, line_of
from suite.results.schema import CALL_TIMES

MOST_LEARNING_PANELS = 24
LOG_FROM = 20
"""The ratio of a parameter's largest value to its smallest from which its axis is logarithmic."""
TRAINING = Style(INK, "", "--")
TEST = Style(INK, "o", "-")

_SCORE_NOTE = "Means over splits, with 95% intervals shaded. A mean that lacks a split is not drawn."
_TIME_NOTE = "Medians over splits, shaded from the fastest to the slowest."


def _size_axis(axis: str, cases: Sequence[Case]) -> Axis:
    return Axis(heading(axis), "log", {size: f"{size:,}" for size in sorted({getattr(case, axis) for case in cases})})


def _held(axis: str, case: Case) -> str:
    return counted(case.n_samples, "training row") if axis == "n_features" else counted(case.n_features, "dimension")


def against(subject: Subject, axis: str, scores: Sequence[str]) -> list[Figure]:
    """Scores, then times, against n_features or n_samples."""

    def panel(dataset: str, cases: list[Case], column: str) -> Panel | None:
        lines = drawable(
            line_of(name, subject.styles[name], [getattr(case, axis) for case in line], line, column)
            for name, line in grouped(cases, lambda case: case.algorithm).items()
        )
        title, rule = [dataset, _held(axis, cases[0])], subject.bayes(dataset, column)
        return Panel(title, _size_axis(axis, cases), axis_of(column), lines, rule) if lines else None

    slices, figures = subject.drawn(subject.part.along(axis)), []
    for kind, columns, note in (("Scores", scores, _SCORE_NOTE), ("Times", CALL_TIMES, _TIME_NOTE)):
        title = f"{kind} against {label(axis)}"
        figures += in_columns(title, title, note, [[panel(*pair, name) for name in columns] for pair in slices.items()])
    return figures


def _trained(style: Style, x: Sequence[float], cases: Sequence[Case]) -> Line:
    return line_of("", Style(style.color, "", "--"), x, cases, "train_score")


def learning(subject: Subject) -> list[Figure]:
    """A panel for each algorithm and dataset or, where those would be too many, the gaps alone for each dataset."""
    metric, slices = subject.part.metric, subject.drawn(subject.part.along("n_samples"))
    by_dataset = {
        dataset: grouped(cases, lambda case: case.algorithm)
        for dataset, cases in slices.items()
        if has(cases, "train_score")
    }
    separate, panels = sum(map(len, by_dataset.values())) <= MOST_LEARNING_PANELS, []
    for dataset, curves in by_dataset.items():
        x, gaps = _size_axis("n_samples", slices[dataset]), []
        for name, cases in curves.items():
            style, sizes = subject.styles[name], [case.n_samples for case in cases]
            train, test = _trained(style, sizes, cases), line_of("", Style(style.color, "o"), sizes, cases, metric)
            gaps.append(Line(name, style, sizes, subject.part.sign * (train.y - test.y)))
            if separate:
                panels.append(Panel([name, dataset], x, axis_of(metric), [train, test], subject.bayes(dataset, metric)))
        if not separate:
            panels.append(Panel([dataset, _held("n_samples", slices[dataset][0])], x, Axis("Training − test"), gaps))
    if separate:
        key = {"training rows": TRAINING, "test rows": TEST}
        return flowing("learning", "Learning curves", _SCORE_NOTE, panels, key=key, columns=_columns(by_dataset))
    note = f"How much better the {label(metric)} is on the training rows than on the test rows."
    return flowing("learning", "Learning curves: the gap between training and test", note, panels)


def _columns(by_dataset: dict[str, Any]) -> int:
    """So that each dataset has a row, where that fits."""
    widest = max(map(len, by_dataset.values()), default=0)
    return widest if 3 <= widest <= 5 else 4


def _parameter_axis(name: str, values: list[Any]) -> tuple[Axis, dict[str, float]]:
    """The axis, and each value's place on it by its text. Values that are not all numbers are evenly spaced."""
    texts = {setting(value): value for value in values}
    if not all(type(value) in (int, float) for value in values):
        places = {text: float(place) for place, text in enumerate(texts)}
        ticks = {place: text for text, place in places.items()}
        return Axis(name, ticks=ticks, limits=(-0.3, len(ticks) - 0.7), slanted=sum(map(len, texts)) > 18), places
    if min(values) > 0 and max(values) >= LOG_FROM * min(values):
        few = len(texts) <= 12
        return Axis(name, "log", {value: setting(value) for value in sorted(texts.values())} if few else None), texts
    return Axis(name, "count" if all(type(value) is int for value in values) else "linear"), texts


def validation(subject: Subject) -> list[Figure]:
    """For each algorithm and varied parameter: a row for each dataset, of score, fit time and predict time."""
    part = subject.part
    varied = {case: json.loads(case.varied) for case in part.cases if case.varied and len(case.done)}
    sweeps = grouped(varied, lambda case: (case.algorithm, next(iter(varied[case]))))
    figures = []
    for (algorithm, parameter), cases in islice(sweeps.items(), MOST_ALGORITHMS):
        x, places = _parameter_axis(parameter, [varied[case][parameter] for case in cases])
        place = {case: places[setting(varied[case][parameter])] for case in cases}
        named = {case: settings(dict(list(varied[case].items())[1:])) for case in cases}
        names = list(dict.fromkeys(named.values()))[:MOST_ALGORITHMS]
        looks = {name: nth(index) if name else subject.styles[algorithm] for index, name in enumerate(names)}
        shapes = grouped(sorted(cases, key=place.__getitem__), lambda c: (c.dataset, c.n_features, c.n_samples))
        panels: list[Panel | None] = []
        for (dataset, n_features, n_samples), same in islice(shapes.items(), MOST_PANELS // 3):
            curves = grouped((case for case in same if named[case] in looks), named.__getitem__)
            at = {name: [place[case] for case in curve] for name, curve in curves.items()}
            for column in (part.metric, *CALL_TIMES):
                lines = [line_of(name, looks[name], at[name], curve, column) for name, curve in curves.items()]
                if column == part.metric:
                    lines += [_trained(looks[name], at[name], curve) for name, curve in curves.items()]
                title, shown = [dataset, f"{n_samples:,} rows × {n_features}"], drawable(lines)
                panels.append(
                    Panel(title, x, axis_of(column), shown, subject.bayes(dataset, column)) if shown else None
                )
        key = {"training rows": TRAINING, "held-out rows": Style(INK)} if has(cases, "train_score") else {}
        caption = f"{algorithm} against {parameter}"
        note = "Scores are means with 95% intervals; times are medians, from the fastest split to the slowest."
        figures += [Figure(caption, caption, note, panels, 3, (2.4, 1.55), key)] * any(panels)
    return figures
