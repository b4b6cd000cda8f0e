"""A study's own metrics, through asv and pytest-benchmark."""

import json

import pytest

import suite
from suite.history.review import review
from suite.results import pytest_benchmark
from suite.tracking import history

pytestmark = pytest.mark.slow

METRICS = """
[metric.missed]
function = "costs:missed"
greater_is_better = false

[metric.caught]
function = "costs:caught"
high = 100

[check.metric]
mcc = 0.02
"""
COSTS = """
def missed(y_true, y_pred):
    return ((y_true == "malignant") & (y_pred == "benign")).sum()

def caught(y_true, y_pred):
    return 100 * (y_pred[y_true == "malignant"] == "malignant").mean()
"""
COLUMNS = ["missed", "caught", "mcc"]


def test_own_metrics_are_tracked_as_the_run_scores_them(new_repository):
    repository, folder = new_repository, new_repository.folder
    study = folder / "clfbench.toml"
    study.write_text(study.read_text().replace('"tree", ', "") + METRICS)
    (folder / "costs.py").write_text(COSTS)
    measure = ["asv", "run", "-e", "-E", "existing", "--bench", "track_metric", "--set-commit-hash"]
    repository.python("asv", "machine", "--yes")
    repository.python(*measure, repository.commit(5))
    repository.python("pytest", "--benchmark-only", "--benchmark-save=good", "-k", "predict")
    expected = suite.run(study, workers=1, extras=[])[COLUMNS].iloc[0].tolist()
    repository.python(*measure, repository.commit(119))

    run = history.read(folder / ".asv/results")
    saved = pytest_benchmark.read(next(folder.glob(".benchmarks/*/*.json")))
    for each in (run, saved):
        assert each.rows[COLUMNS].iloc[0].tolist() == pytest.approx(expected)
        assert [each.facts.metric(name).higher_is_better for name in COLUMNS] == [False, True, True]
    changes = {change.measure: change.kind for one in review(run) for change in one.changes}
    assert changes == dict.fromkeys(COLUMNS, "worse")
    benchmarks = json.loads((folder / ".asv/results/benchmarks.json").read_text())
    assert benchmarks["classifiers.Score.track_metric_caught"]["unit"] == "100 - caught"

    options = ["--benchmark-compare", "--benchmark-compare-fail=min:1000", "-k", "predict"]
    assert "missed rose from" in repository.python("pytest", "--benchmark-only", *options, check=False).stdout
