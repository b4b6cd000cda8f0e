"""The ways in which asv would record a wrong number without a word."""

import importlib
import itertools
import json
import math
import sys
from importlib import metadata

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_info, threadpool_limits

import suite
from benchmarks import classifiers, grid, search
from suite.results import tracked
from suite.worker import cases
from suite.worker import tracked as benchmarked
from suite.worker.errors import InputError
from suite.worker.split import Split

CASE = ("mine", "table", 2, 40)
MODEL = """
import numpy as np

class Model:
    fits = 0
    def fit(self, X, y):
        assert not hasattr(self, "fitted")
        Model.fits += 1
        self.fitted = True
        {fit}
    def predict(self, X):
        return {predict}
"""


def model(fit="pass", predict="(X[:, 0] > 0).astype(int)"):
    return MODEL.format(fit=fit, predict=predict)


@pytest.fixture(autouse=True)
def restore_threads():
    with threadpool_limits():
        yield


@pytest.fixture
def under_asv(tmp_path, monkeypatch):
    """Loads a study as in asv's environment for a commit of `committed`. The working tree's model is perfect."""
    tree, environment = tmp_path / "tree", tmp_path / "env"
    (environment / "project").mkdir(parents=True)
    tree.mkdir()
    (tree / "own_model.py").write_text(model())
    rows = (f"{(i % 2 - 0.5) * (9 + i % 7)},{i * 37 % 11 / 3},{i % 2}" for i in range(60))
    (tree / "table.csv").write_text("\n".join(["a,b,y", *rows]))
    monkeypatch.setenv("ASV_ENV_DIR", str(environment))
    monkeypatch.setenv("CLFBENCH_CASES", str(environment))
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)

    def load(committed, estimator="own_model:Model", label=None):
        if committed is not None:
            (environment / "project/own_model.py").write_text(committed)
        (environment / "asv-env-info.json").write_text(json.dumps({"requirements": label or {}}))
        (tree / "clfbench.toml").write_text(
            f'samples = [40]\n[algorithm.mine]\nestimator = "{estimator}"\n'
            '[dataset.table]\npath = "table.csv"\ntarget = "y"\n'
        )
        cases._opened.pop(repr(tree / "clfbench.toml"), None)
        return tree / "clfbench.toml"

    yield load
    sys.modules.pop("own_model", None)


def error(study, metric="accuracy"):
    fitted, data = suite.load_case(study, *CASE, fitted=True)
    return data.error(fitted, metric)


def test_the_estimator_comes_from_the_commit_and_the_data_from_the_working_tree(under_asv):
    assert error(under_asv(model(predict="(X[:, 0] < 0).astype(int)"))) == 1


@pytest.mark.parametrize("committed", [None, "OTHER = 1"])
def test_a_commit_older_than_the_estimator_is_skipped_and_has_the_same_axes(under_asv, committed):
    old = under_asv(committed)
    assert suite.case_axes(old) == [[each] for each in CASE]
    with pytest.raises(NotImplementedError, match="this commit has no mine"):
        suite.load_case(old, *CASE)


@pytest.mark.parametrize(
    ("committed", "estimator"),
    [("import not_installed", "own_model:Model"), ("1 +", "own_model:Model"), (None, "not_installed:Model")],
)
def test_a_broken_import_is_a_failure_and_no_skip(under_asv, committed, estimator):
    with pytest.raises(InputError, match="cannot be built"):
        error(under_asv(committed, estimator))


def test_an_estimators_own_not_implemented_error_is_a_failure_and_no_skip(under_asv):
    with pytest.raises(RuntimeError) as raised:
        error(under_asv(model(fit="raise NotImplementedError")))
    assert not isinstance(raised.value, NotImplementedError)


def test_scores_that_turn_nan_are_a_failure_and_no_skip(under_asv):
    broken = under_asv(model() + "    def predict_proba(self, X): return np.full((len(X), 2), np.nan)")
    with pytest.raises(ValueError, match="NaN"):
        error(broken, "auc")


def test_errors_are_plain_floats_without_dust(under_asv, monkeypatch):
    study = under_asv(model())
    assert math.isnan(error(study, "auc"))
    assert (error(study), type(error(study))) == (0, float)
    monkeypatch.setattr(benchmarked, "score_of", lambda *arguments: 1 - 1e-16)
    assert error(study, "f1") == 0


def test_an_environment_must_have_the_versions_on_its_label(under_asv):
    suite.case_axes(under_asv(model(), label={"scikit-learn": metadata.version("scikit-learn")}))
    with pytest.raises(RuntimeError, match=r"its label: it has scikit-learn .*, not 0\.1"):
        suite.case_axes(under_asv(model(), label={"scikit-learn": "0.1"}))


@pytest.mark.skipif(sys.platform != "linux", reason="memory is measured on Linux only")
@pytest.mark.parametrize(("fit", "low", "high"), [("pass", 0, 5e6), ("np.ones(5_000_000)", 38e6, 45e6)])
def test_memory_is_one_measurement_of_what_the_fit_adds(under_asv, monkeypatch, fit, low, high):
    monkeypatch.setattr(classifiers, "STUDY", under_asv(model(fit)))
    benchmark = classifiers.Memory()
    benchmark.setup(*CASE)
    assert low <= benchmark.track_fit_memory(*CASE) <= high


def test_every_timed_fit_is_fresh_and_predictions_share_one(under_asv):
    study = under_asv(model())
    for _ in range(3):
        fresh, data = suite.load_case(study, *CASE)
        fresh.fit(data.X_train, data.y_train)
        data.X_test[:] = 0  # which must not reach the next benchmark
        assert error(study) == 0
    assert sys.modules["own_model"].Model.fits == 3 + 1 + 1  # The last is the warm-up.


def test_processes_share_fitted_models_only_inside_one_run_of_asv(under_asv, tmp_path):
    error(under_asv(model()))
    assert not list(tmp_path.glob("clfbench-*"))
    importlib.import_module("asv_runner.run")
    (tmp_path / "cache.pickle").touch()
    expected = error(under_asv(model()))
    sys.modules["own_model"].Model.fit = None
    assert error(under_asv(model())) == expected


def test_threads_are_limited_without_asvs_help(under_asv):
    threadpool_limits(2)
    suite.load_case(under_asv(model()), *CASE)
    assert {pool["num_threads"] for pool in threadpool_info()} == {1}


def test_outside_asv_the_working_tree_is_measured(under_asv, monkeypatch):
    monkeypatch.delenv("ASV_ENV_DIR")
    assert error(under_asv("1 +")) == 0


def test_test_labels_are_numbered_as_the_training_labels_when_a_class_is_missing():
    features = np.zeros((3, 1))
    split = Split(features, np.array([0, 2, 2]), features, np.array([2, 1, 0]), 3, "macro", 0)
    data = benchmarked.CaseData(split)
    assert (data.y_train.tolist(), data.y_test.tolist()) == ([0, 1, 1], [1, 2, 0])


def runs(study, case):
    try:
        suite.load_case(study, *case)
    except NotImplementedError:
        return False
    return True


def test_the_tracked_grid_really_runs_enough_cases():
    running = [case for case in itertools.product(*grid.PARAMS) if runs(grid.STUDY, case)]
    assert len(running) >= 120
    assert [sorted(set(axis)) for axis in zip(*running, strict=True)] == list(map(sorted, grid.PARAMS))
    assert not runs(grid.STUDY, ("knn", "breast_cancer", 32, 250))


def test_the_knn_search_runs_its_whole_grid():
    place, score = suite.load_search(search.STUDY, "knn", "hypersphere", 8, 500)()
    assert 0 <= place < 100 and 0.5 < score <= 1


def test_history_is_tied_to_explicit_versions_and_plain_axes():
    for owner in (classifiers.Fit, classifiers.Predict, classifiers.Score, classifiers.Memory, search.Search):
        assert (owner.version, owner.param_names) == ("1", tracked.AXES)
        assert {type(value) for axis in owner.params for value in axis} == {str, int}


def test_a_commit_of_this_project_from_before_the_worker_is_skipped(monkeypatch):
    monkeypatch.setenv("CLFBENCH_SKIP", "it is too old")
    with pytest.raises(NotImplementedError, match="it is too old"):
        suite.load_case(grid.STUDY, "knn", "digits", 2, 250)


def test_a_study_may_hold_objects_that_only_the_benchmarks_can_import():
    class Nearest(KNeighborsClassifier):
        pass

    def missed(y_true, y_pred):
        return (y_true != y_pred).sum()

    features, labels = make_moons(100, noise=0.3, random_state=0)
    study = {
        "algorithm": {"mine": {"estimator": Nearest(3)}},
        "dataset": {"moons": {"data": (pd.DataFrame(features), labels)}},
        "metric": {"missed": {"function": missed, "greater_is_better": False}},
    }
    assert suite.case_axes(study) == [["mine"], ["moons"], [2], [80]]
    fitted, data = suite.load_case(study, "mine", "moons", 2, 80, fitted=True)
    assert (type(fitted), fitted.n_neighbors) == (Nearest, 3)
    assert data.error(fitted, "missed") == (fitted.predict(data.X_test) != data.y_test).sum() > 0


def test_a_mistake_in_the_study_is_named(tmp_path):
    (tmp_path / "clfbench.toml").write_text('datasets = ["whine"]')
    with pytest.raises(InputError, match=r"^Unknown dataset 'whine'\. Did you mean 'wine'"):
        suite.case_axes(tmp_path / "clfbench.toml")
