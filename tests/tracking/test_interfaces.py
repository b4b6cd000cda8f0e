"""Real runs of asv and pytest-benchmark in a user's repository, in which a second commit spoils the estimator."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import suite
from suite.cli.commands import app
from suite.report import write_report
from suite.results import pytest_benchmark
from suite.tracking import history

pytestmark = pytest.mark.slow

SCORES = ["accuracy", "f1", "auc"]


@pytest.fixture(scope="module")
def runs(repository):
    python, folder = repository.python, repository.folder
    existing = ["asv", "run", "-e", "-E", "existing", "--record-samples", "--set-commit-hash"]
    python("asv", "machine", "--yes")
    good = repository.commit(5)
    python(*existing, good)
    options = ["--no-report", "--workers", "1", "--out", str(folder / "run")]
    CliRunner().invoke(app, ["run", str(folder / "clfbench.toml"), *options], catch_exceptions=False)
    shown = python("pytest", "--benchmark-only", "--benchmark-save=good").stdout
    bad = repository.commit(119)
    python(*existing, bad, "--bench", "accuracy")
    return SimpleNamespace(
        good=good,
        bad=bad,
        shown=shown,
        asv=history.read(folder / ".asv/results"),
        pytest=pytest_benchmark.read(next(folder.glob(".benchmarks/*/*.json"))),
        command=pd.read_csv(folder / "run/results.csv"),
    )


def scores(rows, algorithm):
    (found,) = rows.query("algorithm == @algorithm and split == 0")[SCORES].to_numpy()
    return list(found)


def test_one_case_scores_the_same_through_every_interface_and_plain_scikit_learn(runs):
    settings = {"datasets": ["breast_cancer"], "dimensions": [4], "samples": [120]}
    settings["algorithms"] = {"mine": KNeighborsClassifier(5), "tree": "tree"}
    rows = suite.run(**settings, workers=1, extras=[])

    split = suite.split_of(rows.query("split == 0").iloc[0], **settings)
    X, benign = load_breast_cancer(return_X_y=True)
    y, train, test = 1 - benign, split.train_rows, split.test_rows
    model = make_pipeline(StandardScaler(), SelectKBest(k=4), KNeighborsClassifier(5)).fit(X[train], y[train])
    predicted, chances = model.predict(X[test]), model.predict_proba(X[test])[:, 1]
    plain = [accuracy_score(y[test], predicted), f1_score(y[test], predicted), roc_auc_score(y[test], chances)]

    for other in (rows, runs.command, runs.asv.rows[runs.asv.rows.commit == runs.good], runs.pytest.rows):
        assert scores(other, "mine") == pytest.approx(plain, abs=1e-11)
        assert scores(other, "tree") == pytest.approx(scores(rows, "tree"), abs=1e-11)  # It needs the same seed too.


def test_asv_calls_a_loss_of_accuracy_worse_and_a_gain_better(repository, runs):
    def marks(*commits):
        lines = repository.python("asv", "compare", "--only-changed", *commits).stdout.splitlines()
        return [(line.split()[1], "'mine'" in line) for line in lines if "track_accuracy_error" in line]

    assert marks(runs.good, runs.bad) == [("+", True)]
    assert marks(runs.bad, runs.good) == [("-", True)]


def test_asv_takes_enough_samples_to_tell_a_difference(repository, runs):
    saved = json.loads(next(repository.folder.glob(f".asv/results/*/{runs.good[:8]}*.json")).read_text())
    for name in ("classifiers.Fit.time_fit", "classifiers.Predict.time_predict"):
        samples = dict(zip(saved["result_columns"], saved["results"][name], strict=False))["samples"]
        assert [len(case) >= 7 for case in samples] == [True, True]


def test_asv_publishes_and_both_files_make_a_report(repository, runs, tmp_path):
    repository.python("asv", "publish")
    assert list(repository.folder.glob(".asv/html/graphs/**/*track_accuracy_error.json"))
    for run in (runs.asv, runs.pytest):
        assert run.facts.datasets["breast_cancer"].positive == "malignant"
        assert (run.rows.head(2)[["fit_seconds", "predict_seconds"]] > 0).all(axis=None)
        write_report(run, tmp_path / run.facts.name)
        assert "mine" in (tmp_path / run.facts.name / "report.md").read_text()


def test_pytest_shows_the_scores_and_groups_the_times(runs):
    assert "fit: breast_cancer, 120 rows" in runs.shown
    assert f"{scores(runs.command, 'mine')[0]:.4f}" in runs.shown.partition("scores on the first split")[2]


def test_pytest_fails_a_comparison_on_scores_and_saves_failures(repository, runs):
    study = repository.folder / "clfbench.toml"
    study.write_text(study.read_text().replace('"tree", ', '"tree", "typo", '))
    options = ["--benchmark-compare", "--benchmark-compare-fail=min:1000", "--benchmark-json=bad.json", "-k", "fit"]
    done = repository.python("pytest", "--benchmark-only", *options, check=False)
    assert "accuracy fell from" in done.stdout
    assert "2 failed, 1 passed" in done.stdout
    typo = pytest_benchmark.read(repository.folder / "bad.json").rows.set_index("algorithm").loc["typo"]
    assert (typo.status, "Unknown algorithm" in typo.reason) == ("failed", True)


def test_plain_pytest_runs_no_benchmark_and_needs_no_clfbench(repository, tmp_path, monkeypatch):
    (tmp_path / "suite.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = repository.python("pytest", "--doctest-modules", "-p", "no:benchmark", check=False)
    assert done.returncode == pytest.ExitCode.NO_TESTS_COLLECTED


OWN = """
class Sorting:
    params = [[10, 1000], [None, abs]]
    param_names = ["length", "key"]

    def setup_cache(self):
        return 7

    def time_sort(self, cached, length, key):
        sorted(range(length), key=key)

    def peakmem_sort(self, cached, length, key):
        sorted(range(length), key=key)

def track_answer():
    return 42
"""


def test_the_manuals_own_benchmarks_and_any_others_reach_asv_pytest_and_the_report(new_repository):
    repository, folder = new_repository, new_repository.folder
    manual = (Path(__file__).parents[2] / "docs/tracking.md").read_text()
    example = re.search(r"(?s)```py\n(.*?)```", manual)[1]
    assert len(example.splitlines()) < 20
    (folder / "benchmarks/mine.py").write_text(example)
    (folder / "benchmarks/sorting.py").write_text(OWN)
    commit = repository.commit(5)
    repository.python("asv", "machine", "--yes")
    repository.python(
        "asv", "run", "-E", "existing", "--set-commit-hash", commit, "--bench", "^(mine|sorting)|accuracy"
    )
    shown = repository.python("pytest", "--benchmark-only", "--benchmark-json=times.json").stdout
    assert "mine.Probabilities.track_mcc" in shown.partition("other benchmarks")[2]

    names = {f"mine.Probabilities.{name}" for name in ("time_predict_proba", "track_mcc")}
    names |= {"sorting.Sorting.time_sort", "sorting.Sorting.peakmem_sort", "sorting.track_answer"}
    tables = []
    for source in (".asv/results", "times.json"):
        repository.python("suite", "report", source, "--out", "out")
        table = pd.read_csv(folder / "out/tables/other-benchmarks-newest.csv", dtype=str)
        assert set(table["benchmark"]) == names
        tables.append(
            sorted(table[table["benchmark"].str.contains("track_")].iloc[:, :3].fillna("").to_numpy().tolist())
        )
    assert tables[0] == tables[1] and ["sorting.track_answer", "", "42.0"] in tables[0]
