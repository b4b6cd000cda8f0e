"""Searches of Pipelines: shortcuts reach the last step, and early steps are not fitted again."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold, ParameterGrid
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from suite.worker.search import GridSearch, MetricScorer


@pytest.fixture
def scaler_fits(monkeypatch):
    fits, fit = [], StandardScaler.fit
    monkeypatch.setattr(StandardScaler, "fit", lambda self, X, y=None: fits.append(len(X)) or fit(self, X, y))
    return fits


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize(
    ("shortcut", "model", "grid"),
    [
        ("knn", KNeighborsClassifier(), {"model__n_neighbors": [1, 5], "model__p": [1, 2]}),
        (
            "adaboost",
            AdaBoostClassifier(DecisionTreeClassifier(), random_state=0),
            {"model__n_estimators": [1, 3], "model__estimator__max_depth": [1, 2]},
        ),
        ("pipeline", GaussianNB(), {"model__var_smoothing": [1e-9, 1.0]}),
    ],
)
def test_as_studies_call_it(same, table, scaler_fits, shortcut, model, grid, one_by_one):
    X, y = table(0, "duplicates", 3)
    if one_by_one:
        grid = [{name: [value] for name, value in params.items()} for params in ParameterGrid(grid)][::-1]
    pipeline = Pipeline([("prepare", StandardScaler()), ("model", model)])
    search = same(pipeline, grid, X, y, shortcut, scoring=MetricScorer("f1"), cv=list(KFold(3).split(X)))
    assert np.isnan(search.cv_results_["mean_fit_time"]).all()
    scaler_fits.clear()
    search.fit(X, y)
    assert scaler_fits == [60, 60, 60]


def test_an_unchanged_step_is_fitted_once_before_a_changing_one(same, table, scaler_fits):
    X, y = table(0)
    pipeline = Pipeline([("scale", StandardScaler()), ("reduce", PCA()), ("model", GaussianNB())])
    grid = {"reduce__n_components": [1, 2], "model__var_smoothing": [1e-9, 1.0]}
    same(pipeline, grid, X, y, "pipeline")
    scaler_fits.clear()
    GridSearch(pipeline, grid, cv=2, refit=False).fit(X, y)
    assert len(scaler_fits) == 2


def test_candidates_that_replace_steps(same, table):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", GaussianNB())])
    scales = [MinMaxScaler(), "passthrough", None]
    grid = [
        {"scale": scales, "model": [KNeighborsClassifier()], "model__n_neighbors": [1, 7]},
        {"scale": scales[:1], "model": [LinearDiscriminantAnalysis()]},
        {"verbose": [False]},
    ]
    assert same(pipeline, grid, *table(0)).cv_results_["shortcut"].tolist() == ["knn"] * 6 + ["pipeline", ""]


def square_in_place(X):
    X **= 2
    return X


def test_steps_that_overwrite_their_input_do_not_reach_other_candidates(same, table):
    steps = [("scale", StandardScaler()), ("square", FunctionTransformer(square_in_place))]
    pipeline = Pipeline([*steps, ("model", RidgeClassifier(copy_X=False))])
    grid = {"square__validate": [False, True], "model__alpha": [1, 10]}
    same(pipeline, grid, *table(0), "pipeline", scoring="roc_auc")


def test_a_failing_early_step_fails_only_its_candidates(same, table):
    pipeline = Pipeline([("reduce", PCA()), ("model", KNeighborsClassifier())])
    results = same(pipeline, {"reduce__n_components": [2, 99], "model__n_neighbors": [1, 3]}, *table(0)).cv_results_
    assert np.isnan(results["mean_test_score"]).tolist() == [False, True] * 2
    assert results["shortcut"].tolist() == ["knn", ""] * 2
