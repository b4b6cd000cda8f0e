"""The ways in which asv would record a wrong number without a word."""

import itertools
import json
import math
import sys
from importlib import metadata

import pytest
from asv._stats import is_different
from asv_runner.statistics import compute_stats
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import classifiers, harness, search
from suite.errors import InputError
from suite.results import tracked
from suite.tracking import cases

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
        return cases.of_study(tree / "clfbench.toml")

    yield load
    sys.modules.pop("own_model", None)


def test_the_estimator_comes_from_the_commit_and_the_data_from_the_working_tree(under_asv):
    assert under_asv(model(predict="(X[:, 0] < 0).astype(int)")).errors(*CASE)["accuracy"] == 1


@pytest.mark.parametrize("committed", [None, "OTHER = 1"])
def test_a_commit_older_than_the_estimator_is_skipped_and_has_the_same_axes(under_asv, committed):
    old = under_asv(committed)
    assert old.params == [[each] for each in CASE]
    with pytest.raises(NotImplementedError, match="this commit has no mine"):
        old.fit_call(*CASE)


@pytest.mark.parametrize(
    ("committed", "estimator"),
    [("import not_installed", "own_model:Model"), ("1 +", "own_model:Model"), (None, "not_installed:Model")],
)
def test_a_broken_import_is_a_failure_and_no_skip(under_asv, committed, estimator):
    broken = under_asv(committed, estimator)
    with pytest.raises(InputError, match="cannot be built"):
        broken.errors(*CASE)


@pytest.mark.parametrize("method", ["predict_call", "errors", "memory"])
def test_an_estimators_own_not_implemented_error_is_a_failure_and_no_skip(under_asv, method):
    with pytest.raises(RuntimeError) as raised:
        getattr(under_asv(model(fit="raise NotImplementedError")), method)(*CASE)
    assert not isinstance(raised.value, NotImplementedError)


def test_scores_that_turn_nan_are_a_failure_and_no_skip(under_asv):
    broken = under_asv(model() + "    def predict_proba(self, X): return np.full((len(X), 2), np.nan)")
    with pytest.raises(ValueError, match="NaN"):
        broken.errors(*CASE)


def test_errors_are_plain_floats_without_dust(under_asv, monkeypatch):
    loaded = under_asv(model())
    assert math.isnan(loaded.errors(*CASE)["auc"])
    monkeypatch.setitem(loaded._measured(CASE), "f1", 1 - 1e-16)
    errors = loaded.errors(*CASE)
    assert (errors["accuracy"], errors["f1"]) == (0, 0)
    assert {type(error) for error in errors.values()} == {float}


def test_an_environment_must_have_the_versions_on_its_label(under_asv):
    under_asv(model(), label={"scikit-learn": metadata.version("scikit-learn")})
    with pytest.raises(RuntimeError, match=r"labelled scikit-learn 0\.1"):
        under_asv(model(), label={"scikit-learn": "0.1"})


@pytest.mark.skipif(sys.platform != "linux", reason="memory is measured on Linux only")
@pytest.mark.parametrize(("fit", "low", "high"), [("pass", 0, 5e6), ("np.ones(5_000_000)", 38e6, 45e6)])
def test_memory_is_what_the_fit_adds(under_asv, fit, low, high):
    added, _ = compute_stats(**under_asv(model(fit)).memory(*CASE))
    assert low <= added <= high


@pytest.mark.parametrize(("after", "flagged"), [(300_000, False), (1_500_000, True)])
def test_asv_flags_a_real_growth_of_memory_but_not_a_few_pages(under_asv, after, flagged):
    loaded, sides = under_asv(model()), []
    for added in (50_000, after):
        loaded._measured(CASE)["memory_bytes"] = added
        value, stats = compute_stats(**loaded.memory(*CASE))
        assert value == added
        sides.append(stats)
    assert is_different(None, None, *sides) == flagged


def test_every_timed_fit_is_fresh_and_predictions_share_one(under_asv):
    loaded = under_asv(model())
    for _ in range(3):
        loaded.fit_call(*CASE)()
        loaded.predict_call(*CASE)()
    assert sys.modules["own_model"].Model.fits == 3 + 1


def test_processes_share_scores_only_inside_one_run(under_asv, tmp_path):
    under_asv(model()).errors(*CASE)
    assert not (tmp_path / cases.SHARED).exists()
    first = under_asv(model())
    first.share()
    expected = first.errors(*CASE)["accuracy"]
    sys.modules["own_model"].Model.fit = None
    assert under_asv(model()).errors(*CASE)["accuracy"] == expected


def test_threads_are_limited_without_asvs_help(under_asv):
    threadpool_limits(2)
    under_asv(model()).fit_call(*CASE)
    assert {pool["num_threads"] for pool in threadpool_info()} == {1}


def test_outside_asv_the_working_tree_is_measured(under_asv, monkeypatch):
    monkeypatch.delenv("ASV_ENV_DIR")
    assert under_asv("1 +").errors(*CASE)["accuracy"] == 0


def runs(loaded, case):
    try:
        loaded.fit_call(*case)
    except NotImplementedError:
        return False
    return True


def test_the_tracked_grid_really_runs_enough_cases():
    running = [case for case in itertools.product(*classifiers.PARAMS) if runs(classifiers.CASES, case)]
    assert len(running) >= 120
    assert [sorted(set(axis)) for axis in zip(*running, strict=True)] == list(map(sorted, classifiers.PARAMS))
    assert not runs(classifiers.CASES, ("knn", "breast_cancer", 32, 250))


def test_every_search_has_its_grid_and_the_knn_search_runs():
    assert {trial.algorithm for trial in search.CASES.plan.trials if trial.recipe.grid} == set(search.GRIDS)
    best, _ = search.CASES.search_call("knn", "hypersphere", 8, 500)()
    assert best.keys() == search.GRIDS["knn"].keys()


def test_history_is_tied_to_explicit_versions_and_plain_axes():
    for owner in (classifiers.Fit, classifiers.Predict, classifiers.Score, classifiers.Memory, search.Search):
        assert (type(owner.version), owner.param_names) == (str, tracked.AXES)
        assert {type(value) for axis in owner.params for value in axis} == {str, int}


def test_what_an_old_commit_of_this_project_lacks_is_skipped(monkeypatch):
    loaded = harness.cases([["knn", "newer"], ["noisy", "newer"], [2], [20]])
    assert [runs(loaded, (*names, 2, 20)) for names in itertools.product(["knn", "newer"], ["noisy", "newer"])] == [
        True,
        *[False] * 3,
    ]
    monkeypatch.setattr(harness, "find_spec", lambda name: None)
    assert not runs(harness.cases(classifiers.PARAMS), ("knn", "digits", 2, 250))
