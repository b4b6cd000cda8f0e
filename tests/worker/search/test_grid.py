"""GridSearch as a stand-in for GridSearchCV: its options, attributes and failures."""

import pickle

import numpy as np
import pytest
from joblib import parallel_backend
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from suite.worker.metrics import COUNTED
from suite.worker.search import GridSearch, MetricScorer

KNN, KS = KNeighborsClassifier(), {"n_neighbors": [1, 4, 9]}
AUCS = ["roc_auc_ovr", "roc_auc_ovr_weighted", "roc_auc_ovo", "roc_auc_ovo_weighted"]


@pytest.mark.parametrize("labels", [(0, 1), (1, 2), (-1, 1), (False, True), (0.0, 1.0)])
def test_the_positive_class_is_the_one_labelled_1(same, table, labels):
    X, y = table(0)
    same(KNN, KS, X, np.array(labels)[y], "knn", scoring=["f1", "precision", "recall", "roc_auc"])


@pytest.mark.parametrize("classes", [2, 3])
def test_every_named_scorer(same, table, classes):
    same(KNN, {"n_neighbors": [1, 4]}, *table(0, classes=classes), "knn", scoring=[*filter(None, COUNTED), *AUCS])


def test_classes_missing_from_training_or_test_rows(same, table):
    X, y = table(0, classes=11, rows=40)
    assert np.bincount(y).min() <= 1
    scoring = {name: name for name in ("balanced_accuracy", "f1_macro", "precision_weighted", "roc_auc_ovr")}
    same(KNN, KS, X, y, scoring=scoring | {name: MetricScorer(name) for name in ("auc", "f1", "mse")})


@pytest.mark.parametrize("seed", [42, 51])
def test_a_draw_on_auc_has_the_same_winner(same, table, seed):
    """On these tables the best candidates have the same AUC, and scikit-learn's rounding sets them apart."""
    grid = {"n_neighbors": [4, 5, 6, 7], "weights": ["uniform", "distance"]}
    search = same(KNN, grid, *table(seed, rows=30), "knn", scoring="roc_auc")
    assert np.isclose(search.cv_results_["mean_test_score"], search.best_score_, rtol=0, atol=1e-12).sum() > 1


def test_refitting_and_predicting(same, table):
    X, y = table(0, names=True)
    search = pickle.loads(pickle.dumps(same(KNN, KS, X, y, "knn", scoring=["accuracy", "f1_macro"], refit="f1_macro")))
    best = KNeighborsClassifier(**search.best_params_).fit(X, y)
    np.testing.assert_array_equal(search.predict_proba(X), best.predict_proba(X))
    assert search.score(X, y) == f1_score(y, best.predict(X), average="macro")
    assert search.classes_.tolist() == best.classes_.tolist()
    assert same(KNN, KS, X, y, "knn", refit=lambda results: 1).best_estimator_.n_neighbors == 4


def test_it_is_an_estimator(table):
    search = clone(GridSearch(KNN, KS, cv=2))
    assert is_classifier(search)
    assert cross_val_score(search, *table(0), cv=2).min() > 0.5
    assert not hasattr(KNN, "classes_")


def test_groups_lists_and_workers(same, table):
    X, y = table(0)
    same(KNN, KS, X.tolist(), y.tolist(), "knn", {"groups": np.arange(len(y)) // 7}, cv=GroupKFold(3))
    with parallel_backend("threading"):
        same(KNN, KS | {"p": [1, 2, 3]}, X, y, "knn", n_jobs=2)


def test_splits_from_a_generator(table):
    X, y = table(0)
    assert GridSearch(KNN, KS, cv=KFold(3).split(X)).fit(X, y).n_splits_ == 3


def test_only_unshared_work_has_times(same, table):
    results = same(SVC(), {"kernel": ["linear", "poly"], "degree": [1, 2]}, *table(0)).cv_results_
    for key in ("mean_fit_time", "mean_score_time"):
        assert np.isnan(results[key]).tolist() == [name == "svc" for name in results["shortcut"]] == [True, False] * 2


def test_what_takes_the_plain_loop(same, table):
    X, y = table(0)
    tree, depths = DecisionTreeClassifier(random_state=0), {"max_depth": [1, 20, 30]}
    same(GaussianNB(), {"var_smoothing": [1e-9, 1.0]}, X, y, "")
    same(tree, depths, X, y, "", scoring=make_scorer(f1_score, pos_label=0))
    same(tree, depths, X, y, "", {"sample_weight": 1 + X[:, 0] ** 2})
    same(tree, depths, X, np.column_stack([y, 1 - y]), "")
    same(tree, depths, X, np.array(["a", "b"])[y], "", scoring="f1")
    same(SVC(), [{"kernel": ["precomputed"]}, {"degree": [1, 2]}], X @ X.T, y, "")


def test_failing_candidates(same, table):
    X, y = table(0)
    grid = KS | {"leaf_size": [30, -1]}
    same(KNN, grid, X, y, error_score=-1, scoring=["accuracy", "f1"], return_train_score=True)
    with pytest.warns(FitFailedWarning, match="6 fits failed out of a total of 12"):
        GridSearch(KNN, grid, cv=2, error_score=0).fit(X, y)
    with pytest.raises(ValueError, match="leaf_size"):
        GridSearch(KNN, grid, error_score="raise").fit(X, y)
    with pytest.raises(ValueError, match="All the 6 fits failed"):
        GridSearch(KNN, KS, cv=2).fit(X * np.nan, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"param_grid": KS | {"neighbours": [1]}}, "Invalid parameter 'neighbours'"),
        ({"scoring": "acuracy"}, "'scoring' parameter"),
        ({"scoring": ["accuracy", "accuracy"], "refit": False}, "Duplicate"),
        ({"scoring": ["accuracy", "f1"]}, "refit must be set"),
        ({"cv": []}, "No fits were performed"),
    ],
)
def test_bad_options(table, options, message):
    with pytest.raises(ValueError, match=message):
        GridSearch(KNN, KS).set_params(**options).fit(*table(0))
