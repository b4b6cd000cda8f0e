"""The shortcuts for ensembles, trees and support vector machines, against GridSearchCV."""

import numpy as np
import pytest
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from suite.worker.search import MetricScorer

SIZES = {"n_estimators": [5, 1, 2]}
CASES = {
    "adaboost": (AdaBoostClassifier(random_state=0), SIZES),
    "forest": (RandomForestClassifier(random_state=0, class_weight="balanced"), SIZES),
    "forest extra": (ExtraTreesClassifier(random_state=0), SIZES),
    "gradient_boosting": (GradientBoostingClassifier(random_state=0, subsample=0.7), SIZES),
    "gradient_boosting hist": (
        HistGradientBoostingClassifier(random_state=0, min_samples_leaf=9),
        {"max_iter": [4, 1, 2]},
    ),
    "tree": (DecisionTreeClassifier(random_state=0, max_features=2), {"max_depth": [2, 30, None]}),
    "tree extra": (ExtraTreeClassifier(random_state=0), {"max_depth": [2, 30, 40]}),
    "svc": (SVC(), {"kernel": ["linear", "rbf"], "degree": [1, 2]}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("kind", "classes"), [("lattice", 2), ("duplicates", 3)])
def test_scores(same, table, case, kind, classes):
    X, y = table(len(case), kind, classes, names=classes > 2)
    scoring = ["accuracy", "f1", "roc_auc"] if classes == 2 else ["accuracy", "f1_macro", "roc_auc_ovr"]
    if case == "svc" and classes > 2:
        scoring.pop()  # it needs probabilities
    same(*CASES[case], X, y, case.split()[0], scoring=scoring)


@pytest.mark.parametrize("case", CASES)
def test_the_suites_scorers_on_test_and_training_rows(same, table, case):
    scoring = {name: MetricScorer(name) for name in ("f1", "auc", "cross_entropy")}
    same(*CASES[case], *table(1, "decimals", 3), case.split()[0], scoring=scoring, return_train_score=True)


@pytest.mark.parametrize(("seed", "kind", "classes"), [(0, "lattice", 2), (1, "lattice", 4), (2, "duplicates", 3)])
@pytest.mark.parametrize("depth", [1, 3, None])
def test_adaboost_stages_with_early_stops(same, table, seed, kind, classes, depth):
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=depth), random_state=seed)
    same(model, {"n_estimators": [1, 2, 8]}, *table(seed, kind, classes, columns=2), "adaboost")


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_adaboost_that_is_perfect_at_once(same, table, scoring):
    X, y = table(0)
    X[:, 0] = y
    model = AdaBoostClassifier(random_state=0)
    assert len(same(model, SIZES, X, y, "adaboost", scoring=scoring, refit=True).best_estimator_.estimators_) == 1


@pytest.mark.parametrize(
    ("model", "size", "reached"),
    [
        (GradientBoostingClassifier(), "n_estimators", "n_estimators_"),
        (HistGradientBoostingClassifier(early_stopping=True, min_samples_leaf=3), "max_iter", "n_iter_"),
    ],
)
def test_gradient_boosting_that_stops_early(same, table, model, size, reached):
    X, y = table(0, rows=200)
    model.set_params(random_state=0, n_iter_no_change=2, learning_rate=0.5, validation_fraction=0.3)
    same(model, {size: [1, 2, 3, 4, 5, 50, 60]}, X, y, "gradient_boosting", scoring=MetricScorer("cross_entropy"))
    assert getattr(model.fit(X[::2], y[::2]), reached) < 50


@pytest.mark.parametrize("seed", range(6))
def test_every_depth_of_a_tree(same, table, seed):
    model = DecisionTreeClassifier(random_state=seed, max_features=1, max_leaf_nodes=[None, None, 12][seed % 3])
    X, y = table(seed, ["lattice", "duplicates"][seed % 2], 3)
    same(model, {"max_depth": [*range(3, 14), None]}, X, y, "tree", scoring=MetricScorer("mse"))


def test_an_ignored_parameter_costs_no_fit(same, table, monkeypatch):
    fits, fit = [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda *args: fits.append(1) or fit(*args))
    grid = {"kernel": ["linear", "poly", "rbf", "sigmoid"], "degree": [1, 2], "gamma": [0.1, 1.0], "coef0": [0, 1]}
    results = same(SVC(), grid, *table(0)).cv_results_
    assert len(fits) == 2 * (32 + 1 + 8 + 2 + 4)  # both folds: GridSearchCV's, then ours by kernel
    assert [name == "" for name in results["shortcut"]] == [p["kernel"] == "poly" for p in results["params"]]


def test_a_bad_value_fails_even_where_it_is_ignored(same, table):
    grid = [{"degree": [1, -1, 2.5]}, {"gamma": [1, -1, "wide"]}, {"coef0": [np.inf]}]
    scores = same(SVC(kernel="linear"), grid, *table(0)).cv_results_["mean_test_score"]
    assert np.isnan(scores).tolist() == [False, True, True, False, True, True, True]


class Contrary(DecisionTreeClassifier):
    def predict(self, X):
        return 1 - super().predict(X)


@pytest.mark.parametrize(
    "model",
    [
        Contrary(random_state=0),
        DecisionTreeClassifier(random_state=0, ccp_alpha=0.02),
        DecisionTreeClassifier(random_state=np.random.RandomState(0)),
    ],
    ids=["subclass", "pruned", "no seed"],
)
def test_no_shortcut_where_it_may_not_be_exact(same, table, model):
    same(model, {"max_depth": [20, 30]}, *table(0), "")


def test_equal_values_of_other_types_are_other_models(same, table):
    grid = {"max_features": [1, 1.0], "max_depth": [20, 30]}
    scores = same(DecisionTreeClassifier(random_state=0), grid, *table(0), "tree").cv_results_["mean_test_score"]
    assert len(set(scores)) == 2
