from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from sklearn.metrics import fbeta_score, make_scorer

import suite
from suite.results.merging import merge
from suite.results.schema import PENDING, TRIAL
from suite.worker.errors import InputError

X = np.random.default_rng(0).normal(size=(80, 2))
Y = (X[:, 0] + np.random.default_rng(1).normal(size=80) > 0).astype(int)
GRID = {"knn": {"grid": {"n_neighbors": [1, 5]}}}


@pytest.fixture
def run(tmp_path):
    numbers = count()

    def stored(**settings):
        out = tmp_path / str(next(numbers))
        usual = {"algorithms": ["knn"], "datasets": {"table": (X, Y)}, "splits": 2, "extras": ["train"]}
        suite.run(**usual | settings, out=out, workers=1, report=False)
        return suite.load(out)

    return stored


def test_merged_runs_equal_one_run_of_it_all(run):
    both = {"table": (X, Y), "drawn": "gaussians"}
    whole = run(algorithms=["knn", "lda"], datasets=both, samples=[20, 30], metric="f1_macro")
    merged = merge(
        [
            run(samples=[20, 30]),
            run(algorithms=["knn", "lda"], datasets=both, samples=[20], metric="f1_macro"),
            run(algorithms=["knn", "lda"], datasets=both, samples=[30], metric="mcc"),
        ]
    )
    columns = ["auc", "f1_macro", "train_score", "key"]
    first, second = (each.rows.set_index(TRIAL).sort_index()[columns] for each in (merged, whole))
    pd.testing.assert_frame_equal(first, second)
    assert set(merged.arrays) == set(whole.arrays) and merged.facts.planned == len(whole.rows)
    assert (merged.facts.datasets, merged.facts.metrics) == (whole.facts.datasets, whole.facts.metrics)
    assert merged.facts.parts["main"].metric == "f1_macro"


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"datasets": {"table": (X + 1, Y)}}, "datasets named table differ"),
        ({}, {"seed": 1, "algorithms": ["lda"]}, "seed is 0 in one and 1 in the other"),
        ({}, {"splits": 3, "algorithms": ["lda"]}, "number of splits is 2 in one and 3"),
        (
            {"dataset": {"table": {"positive": "0"}}},
            {"dataset": {"table": {"positive": "1"}}},
            "positive class of table",
        ),
        ({}, {"algorithm": {"knn": {"params": {"n_neighbors": 9}}}, "samples": [20]}, "named knn differ: params"),
        ({}, {"scale": False}, "named knn differ: scale"),
        ({"algorithm": GRID}, {"algorithm": GRID, "metric": "mcc"}, "metric of its search"),
        ({"metric": make_scorer(fbeta_score, beta=1)}, {"metric": make_scorer(fbeta_score, beta=2)}, "fbeta_score"),
    ],
)
def test_conflicts_are_refused_with_their_cause(run, first, second, message):
    with pytest.raises(InputError, match=f"Cannot merge A and B: .*{message}"):
        merge([run(**first), run(**second)], ["A", "B"])


@pytest.mark.parametrize(("array", "message"), [("predicted", "predict differently"), ("labels", "different rows")])
def test_what_the_studies_do_not_show_is_found_in_the_predictions(run, array, message):
    one = run()
    other = replace(one, arrays={key: {**each, array: 1 - each[array]} for key, each in one.arrays.items()})
    with pytest.raises(InputError, match=message):
        merge([one, other])


def test_a_metric_that_one_run_lacks_does_not_rank(run):
    merged = merge([run(metric=make_scorer(fbeta_score, beta=2)), run(algorithms=["lda"])], ["A", "B"])
    assert merged.rows["fbeta_score"].isna().tolist() == [False, False, True, True]
    assert merged.facts.parts["main"].metric == "balanced_accuracy"
    assert "There is no fbeta_score for the rows of B." in merged.facts.parts["main"].notes


def test_a_finished_row_replaces_one_that_was_not_reached(run):
    one = run()
    partial = replace(one, rows=one.rows.assign(status=["ok", "skipped"], reason=["", PENDING]))
    assert merge([partial, partial]).facts.partial
    merged = merge([partial, one])
    assert merged.rows["status"].tolist() == ["ok", "ok"] and not merged.facts.partial


def test_times_of_other_machines_or_threads_stay_apart(run):
    one, other = run(), run(algorithms=["lda"])
    far = replace(
        other, rows=other.rows.assign(machine="far"), facts=structs.replace(other.facts, machines={"far": {}})
    )
    for second in (far, replace(other, facts=structs.replace(other.facts, threads=4))):
        merged = merge([one, second])
        assert len(merged.facts.machines) == 2 and set(merged.rows["machine"]) == set(merged.facts.machines)
    assert merge([one, other]).rows["machine"].nunique() == 1
