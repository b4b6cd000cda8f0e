import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import suite
from suite.datasets.dataset import Cut
from suite.datasets.folds import Design
from suite.datasets.generators import Generated
from suite.worker import clock as timing
from suite.worker import trial
from suite.worker.algorithms.catalogue import ALGORITHMS
from suite.worker.memory import added_bytes
from suite.worker.recipe import Recipe, build
from suite.worker.trial import Settings, Skipped, measure, ready


def split_of(name="hyperplane", size=120, dimension=4, inner_splits=0):
    return Generated(name, 0.1).split(Cut(Design(), 0, size, dimension, inner_splits=inner_splits))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_every_built_in_learns_repeats_itself_and_has_a_valid_grid(name):
    split = split_of("gaussians", inner_splits=2)
    first, second = (measure(Recipe(name), split, Settings()) for _ in range(2))
    assert first.values["auc"] == 0.5 if name == "majority" else first.values["auc"] > 0.7
    assert first.values["fit_seconds"] > 0
    np.testing.assert_array_equal(first.arrays["predicted"], second.arrays["predicted"])
    if grid := ALGORITHMS[name].grid:
        tuned = measure(Recipe(name, grid=[grid], budget=2), split, Settings())
        assert json.loads(tuned.values["best_params"]).keys() == grid.keys()
        assert "fits failed" not in tuned.values["warnings"]


@pytest.mark.parametrize(("name", "model"), [("svc", SVC()), ("adaboost", AdaBoostClassifier(random_state=0))])
def test_a_row_is_what_plain_scikit_learn_gives(name, model):
    X, y = load_breast_cancer(return_X_y=True)
    train, test = next(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    plain = make_pipeline(StandardScaler(), model).fit(X[train], y[train])
    row = suite.run(algorithms=[name], datasets=["breast_cancer"]).iloc[0]
    assert row["accuracy"] == accuracy_score(y[test], plain.predict(X[test]))
    assert row["f1"] == pytest.approx(f1_score(y[test], plain.predict(X[test]), pos_label=0))
    assert row["auc"] == pytest.approx(roc_auc_score(y[test], plain.decision_function(X[test])))


def test_a_tuned_row_is_what_a_nested_grid_search_gives():
    X, y = load_breast_cancer(return_X_y=True)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    train, test = next(folds.split(X, y))
    model, values = make_pipeline(StandardScaler(), KNeighborsClassifier()), [1, 4, 9, 30]
    plain = GridSearchCV(model, {"kneighborsclassifier__n_neighbors": values}, scoring="balanced_accuracy", cv=folds)
    plain.fit(X[train], y[train])
    row = suite.run(algorithm={"knn": {"grid": {"n_neighbors": values}}}, datasets=["breast_cancer"]).iloc[0]
    assert json.loads(row["best_params"]) == {"n_neighbors": values[plain.best_index_]}
    assert row["cv_score"] == pytest.approx(plain.best_score_)
    assert row["balanced_accuracy"] == pytest.approx(plain.score(X[test], y[test]))


def test_values_for_pairs_of_classes_are_not_taken_for_class_scores():
    rows = suite.run(algorithm={"svc": {"params": {"decision_function_shape": "ovo"}}}, datasets=["wine"])
    assert rows["accuracy"].notna().all()
    assert rows["auc"].isna().all()


def test_only_unset_seeds_are_set_nested_ones_too():
    model = build(Recipe(BaggingClassifier(DecisionTreeClassifier(), random_state=3)), seed=11)
    assert (model.random_state, model.estimator.random_state) == (3, 11)


class Vandal(BaseEstimator):
    def fit(self, X, y):
        X[:], y[:] = 0, 0
        return self

    def predict(self, X):
        X[:] = 0
        return np.random.randint(2, size=len(X))


def test_an_estimator_cannot_spoil_the_data_or_escape_the_seed():
    split = split_of()
    first, second = (measure(Recipe(Vandal), split, Settings(extras=("train", "latency"))) for _ in range(2))
    assert first.values["accuracy"] == second.values["accuracy"]
    assert np.isnan(first.values["auc"])
    for name in ("X_train", "y_train", "X_test"):
        np.testing.assert_array_equal(getattr(split, name), getattr(split_of(), name))


def test_a_factory_cannot_escape_the_seed():
    recipe, split = Recipe(lambda: SVC(C=np.random.random())), split_of()
    assert ready(recipe, split, Settings()).C == ready(recipe, split, Settings()).C


def test_a_class_absent_from_training_keeps_the_others_numbers():
    split = split_of()
    gapped = replace(split, y_train=split.y_train * 2, y_test=split.y_test * 2, n_classes=3, average="macro")
    whole, outcome = (measure(Recipe("lda"), each, Settings()) for each in (split, gapped))
    np.testing.assert_array_equal(outcome.arrays["predicted"], whole.arrays["predicted"] * 2)
    assert outcome.values["auc"] == pytest.approx(whole.values["auc"])


@pytest.mark.parametrize(("name", "size", "reason"), [("qda", 8, "covariance"), ("knn", 4, "neighbours")])
def test_what_cannot_be_fitted_is_skipped_with_a_reason(name, size, reason):
    with pytest.raises(Skipped, match=reason):
        measure(Recipe(name), split_of(size=size, dimension=16), Settings())


def test_importance_finds_the_informative_columns():
    outcome = measure(Recipe("tree"), split_of("noisy", 1000, 5), Settings(extras=("importance",)))
    assert (outcome.arrays["importance"] > 0.05).tolist() == [True, True, False, False, False]


def test_epochs_stages_and_boundaries_describe_the_model():
    settings, split = Settings(extras=("epochs", "stages", "boundary")), split_of("hypersphere", 300, 2)
    epochs = measure(Recipe("mlp", {"max_iter": 30, "early_stopping": True}), split, settings).arrays["epochs"]
    assert epochs.shape == (30, 4)
    assert (epochs[-1, :2] < epochs[0, :2]).all()
    boosted = measure(Recipe("adaboost", {"n_estimators": 20}), split, settings).arrays
    assert boosted["stages"].shape == (20, 2)
    assert (boosted["boundary"][75, 75], boosted["boundary"][0, 0]) == (0, 1)


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reset a process's peak memory")


@on_linux
def test_memory_is_a_calls_own_peak_however_much_was_used_before():
    np.ones(20_000_000)
    for _ in range(2):
        assert added_bytes(lambda: [np.ones(5000) for _ in range(1000)]) == pytest.approx(40e6, rel=0.1)
    assert added_bytes(lambda: None) < 1e6


@on_linux
def test_memory_is_unknown_if_a_child_process_worked_but_not_if_it_was_idle():
    source = "import sys\nfor line in sys.stdin: print(len(b'x' * 50_000_000), flush=True)"
    with subprocess.Popen([sys.executable, "-c", source], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

        def ask():
            child.stdin.write(b"\n")
            child.stdin.flush()
            child.stdout.readline()

        ask()
        assert np.isnan(added_bytes(ask))
        assert added_bytes(lambda: np.ones(1_000_000)) == pytest.approx(8e6, abs=2.5e6)
    assert np.isnan(added_bytes(lambda: subprocess.run(["true"], check=True)))


class Delegating(DummyClassifier):
    def __init__(self, to=""):
        super().__init__()
        self.to = to

    def fit(self, X, y):
        if self.to == "threads":
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(sum, [range(2_000_000)] * 2))
        if self.to == "process":
            subprocess.run(["true"], check=True)
        return super().fit(X, y)


@on_linux
def test_work_in_other_threads_or_processes_is_not_recorded_as_one_threads():
    algorithms = {to: {"estimator": Delegating(to)} for to in ("nobody", "threads", "process")}
    rows = suite.run(algorithm=algorithms, datasets=["noisy"], samples=[50], splits=1, workers=1)
    assert rows["threads"].fillna(0).tolist() == [1, 0, 0]
    assert rows["memory_bytes"].isna().tolist() == [False, False, True]


@on_linux
@pytest.mark.parametrize(("seconds", "calls"), [(1.0, 1), (0.02, 2), (0.001, 2)])
def test_only_calls_that_are_short_for_their_memory_are_made_twice(monkeypatch, seconds, calls):
    """The clock is the test's. The first call after the heap was emptied takes a millisecond more."""
    clock, made, emptied = [0.0], [], []
    for name in ("perf_counter", "thread_time", "process_time"):
        monkeypatch.setattr(timing, name, lambda: clock[0])
    monkeypatch.setattr(timing, "_queued", lambda: 0)
    for module in (timing, trial):
        monkeypatch.setattr(module, "added_bytes", lambda call: emptied.append(True) or added_bytes(call))

    def work(name, rows):
        made.append((name, rows))
        clock[0] += seconds + 0.001 * len(emptied)
        emptied.clear()
        return np.ones(500_000)

    class Slow(BaseEstimator):
        def fit(self, X, y):
            work("fit", len(X))

        def predict(self, X):
            work("predict", len(X))
            return np.random.randint(2, size=len(X))

    recipe, split = Recipe(Slow), split_of()
    plain = measure(recipe, split, Settings()).values
    for _ in range(2):  # The second time, it knows what to expect.
        made.clear()
        values = measure(recipe, split, Settings(extras=("memory",))).values
        assert made.count(("fit", 120)) == made.count(("predict", 2000)) == calls
        assert values["accuracy"] == plain["accuracy"]
        assert [values["fit_seconds"], values["predict_seconds"]] == pytest.approx([seconds] * 2, rel=0.01)
        assert [values["memory_bytes"], values["predict_memory_bytes"]] == pytest.approx([4e6] * 2, abs=2.2e6)


@on_linux
def test_what_is_loaded_on_first_use_is_not_a_fits_memory():
    loaded = []

    class Lazy(DummyClassifier):
        def fit(self, X, y):
            if not loaded:
                loaded.append(np.ones(5_000_000))
            return super().fit(X, y)

    assert measure(Recipe(Lazy), split_of(), Settings(extras=("memory",))).values["memory_bytes"] < 5e6
