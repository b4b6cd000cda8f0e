import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import suite
from suite.algorithms.catalogue import ALGORITHMS
from suite.algorithms.recipe import Recipe, build
from suite.data.folds import Design
from suite.data.generators import Generated
from suite.data.sample import Cut
from suite.data.splits import make_split
from suite.measure.case import Settings, Skipped, measure, ready
from suite.measure.memory import added_bytes


def split_of(name="hyperplane", size=120, dimension=4, inner_splits=0):
    return make_split(Generated(name, 0.1), Cut(Design(), 0, size, dimension, inner_splits=inner_splits))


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


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can reset a process's peak memory")
def test_memory_is_a_calls_own_peak_however_much_was_used_before():
    np.ones(20_000_000)
    for _ in range(2):
        assert added_bytes(lambda: [np.ones(5000) for _ in range(1000)]) == pytest.approx(40e6, rel=0.1)
    assert added_bytes(lambda: None) < 1e6
