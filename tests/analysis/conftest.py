import numpy as np
import pytest

from suite.results.schema import MAIN, DatasetFacts, PartFacts, Run, RunFacts, frame
from suite.worker.metrics import METRICS, Answers, tally

ROW = {"part": MAIN, "dataset": "d", "n_features": 4, "n_samples": 1600, "n_test": 400, "split": 0, "status": "ok"}


def _run(rows, /, scheme="folds", metric="accuracy", arrays=None, published=(), columns=None, **dataset):
    rows = [ROW | row for row in rows]
    names = dict.fromkeys(row["dataset"] for row in rows)
    known = {"checksum": "", "rows": 2000, "classes": {"no": 1000, "yes": 1000}, "positive": "yes"} | dataset
    part = PartFacts(metric=metric, schemes=dict.fromkeys(names, scheme), published=list(published))
    facts = RunFacts(name="test", datasets={name: DatasetFacts(**known) for name in names}, parts={MAIN: part})
    return Run(frame(rows, columns) if columns else frame(rows), facts, arrays or {})


@pytest.fixture
def run_of():
    """A run from rows, with the usual columns filled in."""
    return _run


@pytest.fixture
def scored():
    """Rows from {algorithm: its accuracy on each split}."""

    def rows(scores, column="accuracy", **shared):
        return [
            {"algorithm": name, "split": split, column: value} | shared
            for name, values in scores.items()
            for split, value in enumerate(values)
        ]

    return rows


@pytest.fixture
def predicted_run():
    """A run from {algorithm: splits × rows, true where it is right}. Labels alternate."""

    def build(right, seconds=None, **settings):
        rows, arrays = [], {}
        for name, splits in right.items():
            for split, hits in enumerate(splits):
                labels = np.arange(len(hits)) % 2
                predicted, key = np.where(hits, labels, 1 - labels), f"{name} {split}"
                answers = Answers(labels, tally(labels, predicted, 2), 1)
                scores = {one: METRICS[one].compute(answers) for one in ("accuracy", "balanced_accuracy", "f1")}
                times = dict.fromkeys(["fit_seconds", "predict_seconds"], (seconds or {}).get(name, 1.0))
                rows.append({"algorithm": name, "split": split, "key": key, "n_test": len(hits)} | scores | times)
                arrays[key] = {"labels": labels, "predicted": predicted}
        return _run(rows, arrays=arrays, **settings)

    return build
