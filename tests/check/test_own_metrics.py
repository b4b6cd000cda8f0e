"""The check, with metrics that are a user's own or newer than a stored side."""

from pathlib import Path

import pytest
from sklearn.metrics import make_scorer, zero_one_loss

import suite
from suite.check.check import check
from suite.results.baseline import write_baseline
from suite.study.load import load_study
from suite.worker.errors import InputError

FORMAT_1 = Path(__file__).parents[1] / "results" / "format_1"
MISTAKES = make_scorer(zero_one_loss, greater_is_better=False, normalize=False)
MODULE = """
from sklearn.neighbors import KNeighborsClassifier

def make():
    return KNeighborsClassifier({})
"""
STUDY = """
datasets = ["wine"]
splits = 1
inner_splits = 2

[algorithm.mine]
estimator = "shared:make"
grid = { p = [1, 2] }

[metric.mistakes]
function = "shared:mistakes"
greater_is_better = false
"""


def kinds(checked, measure):
    return {one.kind for one in checked.verdicts if one.measure == measure}


def stored(folder, neighbours, **settings):
    algorithm = {"knn": {"params": {"n_neighbors": neighbours}}}
    suite.run(algorithm=algorithm, datasets=["wine"], splits=2, out=folder, workers=1, report=False, **settings)
    write_baseline(suite.load(folder), folder.with_suffix(".json"))
    return str(folder), str(folder.with_suffix(".json"))


def test_a_cost_is_worse_when_it_rises_by_its_tolerance(tmp_path):
    _, good = stored(tmp_path / "good", 5, metric=MISTAKES)
    bad, _ = stored(tmp_path / "bad", 85)  # whose predictions are scored now
    study = load_study(None, metric=MISTAKES)
    assert kinds(check(study, good, bad), "zero_one_loss") == {"worse"}
    assert kinds(check(study, bad, good), "zero_one_loss") == {"better"}
    lenient = load_study(None, metric=MISTAKES, check={"metric": {"zero_one_loss": 80, "matthews_corrcoef": 0}})
    checked = check(lenient, good, bad)
    assert (kinds(checked, "zero_one_loss"), kinds(checked, "mcc")) == ({"same"}, {"worse"})
    with pytest.raises(InputError, match="zero_one_loss has changed since a baseline was saved"):
        check(load_study(None, metric=make_scorer(zero_one_loss, greater_is_better=False)), good, bad)


@pytest.mark.parametrize("metric", ["mcc", "average_precision", "f1_macro"])
def test_a_format_1_baseline_is_no_regression_for_lacking_a_metric(metric):
    study = load_study(FORMAT_1 / "study.toml", metric=metric)
    baseline, run = str(FORMAT_1 / "baseline.json"), str(FORMAT_1 / "run")
    for sides, kind in [((baseline, run), "new"), ((run, baseline), "inconclusive"), ((run, run), "same")]:
        checked = check(study, *sides)
        assert (checked.exit_code, kinds(checked, metric)) == (0, {kind})


def test_both_commits_get_the_working_trees_metric_though_it_shares_the_estimators_module(scratch):
    scratch.commit({"shared.py": MODULE.format(5), "clfbench.toml": STUDY})
    metric = "def mistakes(y_true, y_pred):\n    return (y_true != y_pred).sum()\n"
    scratch.write({"shared.py": MODULE.format(70) + metric})
    assert kinds(scratch.check(scores_only=True), "mistakes") == {"worse"}
