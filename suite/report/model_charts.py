"""Charts of what went on inside models: epochs, boosting stages and the columns they lean on."""

import numpy as np

from suite.analysis.cases import Part
from suite.analysis.summary import CaseSummary, grouped
from suite.report import marks
from suite.report.document import Chart, Panel
from suite.report.marks import Axis, Record
from suite.report.sweep_charts import drawn, key_of
from suite.report.wording import label, score, signed

MOST_COLUMNS_SHOWN = 20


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
        for title, curves in (("Cross-entropy", (loss, train_loss)), ("Accuracy", (accuracy, train_accuracy))):
            records = []
            for kind, curve in zip(kinds, curves, strict=True):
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
                records.append({"name": name, "algorithm": name, "x": loss[column], "y": names[column], "tip": tip})
        x = Axis(f"Loss of {label(part.metric)} when shuffled")
        panels.append(Panel(marks.dots([dataset], records, x, key, legend=True), dataset, file="importance"))
    note = (
        f"Means over splits, for up to {MOST_COLUMNS_SHOWN} columns. "
        "Columns that carry the same information hide each other."
    )
    return Chart("Permutation importance", note, panels, columns=2)
