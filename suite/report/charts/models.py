"""Charts of what models said about the test rows, and of what went on inside them."""

from itertools import groupby

import numpy as np

from suite.analysis import curves
from suite.analysis.answers import Analysis
from suite.analysis.cases import BASELINE, Part
from suite.analysis.curves import RATES, THRESHOLDS
from suite.analysis.summary import CaseSummary, grouped
from suite.report.charts import marks
from suite.report.charts.marks import Axis, Record
from suite.report.charts.style import GOOD, Key, drawn, ink_on, key_of, numbered_key, tint
from suite.report.document import Chart, Panel, Spec
from suite.report.wording import class_name, heading, label, score, signed
from suite.results.schema import Arrays
from suite.worker.metrics import confusion

MOST_CLASSES = 60
MOST_NUMBERED_CLASSES = 12
MOST_MATRICES_IN_FILE = 4
MOST_COLUMNS_SHOWN = 20
MOST_POINTS = 300
UNIT = (0, 1)
DRAWN_THRESHOLDS = np.isin(THRESHOLDS.round(3), [0.001, 0.005, 0.01, 0.02, 0.03, *np.arange(5, 100, 5) / 100, 0.99])

_CURVES = [
    (curves.roc, "False positive rate", "True positive rate"),
    (curves.precision_recall, "Recall", "Precision"),
    (curves.calibration, "Stated probability", "Observed frequency"),
]


def _curve(name: str, x: np.ndarray, y: np.ndarray, x_label: str, y_label: str) -> list[Record]:
    return [
        marks.record(name, a, b, f"{name}: {y_label} {b:.3f} at {x_label} {a:.3g}")
        for a, b in zip(x.round(3).tolist(), y.round(3).tolist(), strict=True)
    ]


def class_curves(part: Part) -> Chart:
    panels, key = [], key_of(part)
    for dataset, cases in part.largest.items():
        splits = {case.algorithm: part.arrays(case) for case in drawn(cases) if case.status == "ok"}
        for compute, x, y in _CURVES:
            records = []
            for name, arrays in splits.items():
                if curve := compute(arrays, part.dataset(dataset).average):
                    records += _curve(name, *curve, x.lower(), y.lower())
            if records:
                behind = [] if compute is curves.precision_recall else [marks.guide([(0, 0), (1, 1)])]
                spec = marks.lines([dataset], records, Axis(x, limits=UNIT), Axis(y, limits=UNIT), key, behind)
                panels.append(Panel(marks.sized(spec, 230, 210), dataset, file="curves"))
    note = (
        "ROC and precision-recall curves are means over splits, and with more than two classes over each class "
        "against the rest. Calibration pools the splits, is of the likeliest class where there are more than two, "
        f"leaves out bins of under {curves.FEWEST_IN_BIN} rows, and needs probabilities."
    )
    return Chart("ROC, precision-recall and calibration", note, panels)


def thresholds(analysis: Analysis) -> Chart:
    panels, key = [], key_of(analysis.part)
    for dataset, rates in analysis.threshold_curves.groupby("dataset", sort=False):
        names = rates["algorithm"].unique()
        title = [str(dataset), f'flagging "{analysis.part.dataset(str(dataset)).positive}"']
        for column in RATES:
            records = []
            for name, values in zip(names, rates[column].to_numpy().reshape(len(names), -1), strict=True):
                records += _curve(
                    name, THRESHOLDS[DRAWN_THRESHOLDS], values[DRAWN_THRESHOLDS], "threshold", label(column)
                )
            spec = marks.lines(title, records, Axis("Threshold", limits=UNIT), Axis(heading(column), limits=UNIT), key)
            panels.append(Panel(marks.sized(spec, 190, 160), str(dataset), file="thresholds"))
    note = (
        "A row is flagged when its probability is above the threshold. Means over splits, for the algorithms that give "
        "probabilities. Precision is not drawn where a split flags nothing."
    )
    return Chart("What the threshold does", note, panels, columns=4)


def confusions(analysis: Analysis) -> Chart:
    """The file holds the best few algorithms of one dataset, or the best of each of several."""
    part, panels = analysis.part, []
    in_file = max(MOST_MATRICES_IN_FILE // max(len(analysis.rankings), 1), 1)
    for ranking in analysis.rankings:
        classes = list(part.dataset(ranking.dataset).classes)
        cases = [one.case for one in ranking.standings + ranking.label_only if one.case.algorithm != BASELINE]
        for place, case in enumerate(cases if 0 < len(classes) <= MOST_CLASSES else []):
            splits = [arrays for arrays in part.arrays(case) if "predicted" in arrays]
            if part.scheme(case.dataset) == "fixed":
                splits = splits[:1]
            if splits:
                counts = sum(confusion(one["labels"], one["predicted"].astype(int), len(classes)) for one in splits)
                spec, file = _matrix(case, np.asarray(counts), classes), "confusion" if place < in_file else ""
                panels.append(Panel(spec, case.dataset, {"Algorithm": case.algorithm}, file=file))
    note = "Test rows summed over the splits (the first only, where the test set is fixed), shaded by share of the row."
    return Chart("Confusion matrices", note, panels, columns=4)


def _matrix(case: CaseSummary, counts: np.ndarray, classes: list[str]) -> Spec:
    shares, numbered = counts / counts.sum(axis=1, keepdims=True).clip(1), len(classes) <= MOST_NUMBERED_CLASSES
    records = []
    for true, said in np.argwhere((counts > 0) | numbered):
        fill, count = tint(GOOD, 0.03 + 0.97 * shares[true, said]), f"{counts[true, said]:,}"
        tip = f'{count} rows of "{classes[true]}" were called "{classes[said]}"'
        cell = {"x": classes[said], "y": classes[true], "fill": fill, "ink": ink_on(fill)}
        records.append(cell | {"text": count if numbered else "", "tip": tip})
    side = max(150 / len(classes), 32 if numbered else 12)
    axes = Axis("Predicted", "names", classes), Axis("True", "names", classes)
    return marks.cells([case.algorithm, case.dataset], records, *axes, size=(side, side))


def boundaries(part: Part) -> Chart:
    panels, flat = [], drawn(case for case in part.cases if case.n_features == 2)
    for dataset, cases in grouped(flat, lambda case: case.dataset).items():
        rows, key = max(case.n_samples for case in cases), numbered_key(map(class_name, part.dataset(dataset).classes))
        for case in cases:
            arrays = part.arrays(case)[0]
            if case.n_samples == rows and not case.varied and "boundary" in arrays and key:
                spec = _boundary([case.algorithm, dataset], arrays, key)
                panels.append(Panel(spec, dataset, algorithm=case.algorithm, file=f"boundaries {dataset}"))
    return Chart("Decision boundaries", f"On the first split, with up to {MOST_POINTS} test rows.", panels, columns=4)


def _boundary(title: list[str], arrays: Arrays, key: Key) -> Spec:
    names, points, grid = list(key), arrays["points"].astype(float), arrays["boundary"]
    across, up = np.linspace(points.min(axis=0), points.max(axis=0), len(grid) + 1).T.tolist()
    strips = []
    for row, predicted in enumerate(grid.tolist()):
        start = 0
        for number, run in groupby(predicted):
            end, fill = start + len(list(run)), tint(key[names[number]].colour, 0.25)
            strips.append({"x": across[start], "x2": across[end], "y": up[row], "y2": up[row + 1], "fill": fill})
            start = end
    encoding: Spec = {name: {"field": name, "type": "quantitative"} for name in ("x", "y")}
    encoding |= {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
    encoding |= {name: {"field": "fill", "scale": None} for name in ("fill", "stroke")}
    regions = {"data": marks.data(strips), "mark": {"type": "rect", "strokeWidth": 0.5}, "encoding": encoding}
    records = [
        {"name": names[number], "x": x, "y": y, "tip": names[number]}
        for (x, y), number in zip(points[:MOST_POINTS].tolist(), arrays["labels"].tolist(), strict=False)
    ]
    spec = marks.lines(title, records, Axis("First feature"), Axis("Second feature"), key, [regions], joined=False)
    spec["layer"][-1]["mark"]["size"] = 10
    return marks.sized(spec, 180, 180)


def _stored(part: Part, name: str) -> dict[CaseSummary, list[np.ndarray]]:
    """That array from each split, for the cases at the largest size that have it."""
    cases = drawn(case for cases in part.largest.values() for case in cases)
    found = {case: [arrays[name] for arrays in part.arrays(case) if name in arrays] for case in cases}
    return {case: arrays for case, arrays in found.items() if arrays and len(arrays[0])}


def epochs(part: Part) -> Chart:
    panels, key, kinds = [], key_of(part), ["validation rows", "training rows"]
    for case, splits in _stored(part, "epochs").items():
        length = min(map(len, splits))
        train_loss, loss, train_accuracy, accuracy = np.array([split[:length] for split in splits]).transpose(2, 1, 0)
        for title, pair in (("Cross-entropy", (loss, train_loss)), ("Accuracy", (accuracy, train_accuracy))):
            records = []
            for kind, curve in zip(kinds, pair, strict=True):
                for epoch, values in enumerate(curve.astype(float), start=1):
                    place = {"x": epoch, "y": values.mean(), "low": values.min(), "high": values.max()}
                    tip = f"Epoch {epoch}, {kind}: {score(values.mean())}"
                    records.append(place | {"name": case.algorithm, "kind": kind, "tip": tip})
            axes = Axis("Epoch", "count"), Axis(title)
            spec = marks.lines([case.algorithm, case.dataset], records, *axes, key, kinds=kinds)
            panels.append(Panel(spec, case.dataset, algorithm=case.algorithm, file="epochs"))
    note = "Means over splits, shaded from lowest to highest. The validation rows are set aside from the training rows."
    return Chart("Loss and accuracy by epoch", note, panels, columns=2)


def stages(part: Part) -> Chart:
    panels, key = [], key_of(part)
    axes = {"stage": Axis("Stage", "count"), "weight": Axis("Weight"), "error": Axis("Weighted error")}
    for case, splits in _stored(part, "stages").items():
        learners = [
            {"stage": stage, "weight": weight, "error": error}
            for stage, (weight, error) in enumerate(splits[0].tolist(), start=1)
        ]
        for x, y in (("error", "weight"), ("stage", "weight"), ("stage", "error")):
            records = [{"name": case.algorithm, "x": one[x], "y": one[y], "tip": _learner_tip(one)} for one in learners]
            spec = marks.lines([case.algorithm, case.dataset], records, axes[x], axes[y], key, joined=x == "stage")
            panels.append(Panel(spec, case.dataset, algorithm=case.algorithm, file="stages"))
    return Chart("Boosting stages", "Each weak learner's weight and error, on the first split.", panels)


def _learner_tip(learner: Record) -> str:
    return f"Stage {learner['stage']}: weight {score(learner['weight'])}, error {score(learner['error'])}"


def importance(part: Part) -> Chart:
    stored, panels, key = _stored(part, "importance"), [], key_of(part)
    for dataset, cases in grouped(stored, lambda case: case.dataset).items():
        losses = {case.algorithm: np.mean(stored[case], axis=0, dtype=float) for case in cases}
        overall = np.mean(list(losses.values()), axis=0)
        names = part.dataset(dataset).columns or [f"feature {number + 1}" for number in range(len(overall))]
        records = []
        for column in np.argsort(-overall)[:MOST_COLUMNS_SHOWN]:
            for name, loss in losses.items():
                tip = f"{name}, {names[column]}: {signed(loss[column])}"
                records.append(marks.record(name, loss[column], names[column], tip))
        x = Axis(f"Loss of {label(part.metric)} when shuffled")
        panels.append(Panel(marks.dots([dataset], records, x, key, legend=True), dataset, file="importance"))
    note = (
        f"Means over splits, for up to {MOST_COLUMNS_SHOWN} columns. "
        "Columns that carry the same information hide each other."
    )
    return Chart("Permutation importance", note, panels, columns=2)
