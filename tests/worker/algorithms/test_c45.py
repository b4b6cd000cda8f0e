"""C4.5 against figures recorded from Weka's J48, and on tables small enough to work out by hand."""

import pickle
import sys

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.utils.estimator_checks import check_estimator

from suite.worker.algorithms.c45 import C45Classifier


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_estimator_checks():
    check_estimator(C45Classifier())


# From Weka 3.6.14, trained on the even rows and tested on the odd ones. Noisy labels give pruning work to do.
@pytest.mark.parametrize(
    ("load", "noisy", "confidence", "min_samples_leaf", "leaves", "right"),
    [
        (load_breast_cancer, False, 0.25, 2, 6, 258),
        (load_breast_cancer, True, 0.25, 2, 7, 237),
        (load_breast_cancer, True, 0.01, 2, 4, 239),
        (load_breast_cancer, True, 0.5, 1, 8, 237),
        (load_breast_cancer, True, 0.25, 10, 2, 236),
        (load_digits, False, 0.25, 2, 65, 733),
        (load_digits, True, 0.25, 2, 104, 568),
        (load_digits, True, 0.01, 2, 63, 581),
        (load_digits, True, 0.5, 1, 221, 510),
        (load_digits, True, 0.25, 10, 30, 576),
    ],
)
def test_leaves_and_right_answers_are_j48s(load, noisy, confidence, min_samples_leaf, leaves, right):
    X, y = load(return_X_y=True)
    if noisy:
        y[::5] = y[::5][::-1].copy()
    model = C45Classifier(confidence, min_samples_leaf).fit(X[::2], y[::2])
    assert (model.get_n_leaves(), (model.predict(X[1::2]) == y[1::2]).sum()) == (leaves, right)


def test_the_threshold_is_a_training_value_and_the_first_feature_wins_a_tie():
    values = np.array([1, 2, 3, 11, 12, 13])
    model = C45Classifier().fit(np.column_stack([values, -values]), list("aaabbb"))
    assert model.predict([[3, -13], [3.1, -1]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("seed", range(5))
def test_probabilities_are_the_class_shares_of_the_training_rows_in_a_leaf(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4)).round(1)
    y = np.digitize(X.sum(axis=1) + rng.normal(size=300), [-1, 1])
    model = C45Classifier(min_samples_leaf=3).fit(X, y)
    leaves, shares = model.tree_.leaves(X, np.arange(300)), model.predict_proba(X)
    assert len(set(leaves)) == model.get_n_leaves() > 3
    for leaf in set(leaves):
        counts = np.bincount(y[leaves == leaf], minlength=3)
        assert counts.sum() >= 3
        assert np.allclose(shares[leaves == leaf], counts / counts.sum())


@pytest.mark.parametrize(("unit", "origin"), [(1e-12, 0), (1e300, 0), (1, 2.0**52), (1, 2.0**52 + 1)])
def test_a_feature_is_used_whatever_its_units(unit, origin):
    X, y = origin + unit * np.arange(20.0)[:, None], np.arange(20) >= 10
    assert C45Classifier().fit(X, y).score(X, y) == 1


def test_without_a_possible_cut_the_tree_is_one_leaf():
    model = C45Classifier().fit(np.ones((8, 2)), list("aabbbbbb"))
    assert model.predict_proba([[0, 5]]).tolist() == [[0.25, 0.75]]


def test_more_classes_than_a_byte_holds():
    y = np.arange(300).repeat(4)
    assert C45Classifier().fit(y[:, None], y).score(y[:, None], y) == 1


def test_a_tree_deeper_than_the_recursion_limit_fits_and_pickles():
    stripes = sys.getrecursionlimit() + 100
    X = np.arange(stripes).repeat(25)[:, None]
    y = X[:, 0] % 2
    model = pickle.loads(pickle.dumps(C45Classifier().fit(X, y)))
    depths = np.zeros(len(model.tree_.feature), dtype=int)
    for node in np.flatnonzero(model.tree_.feature >= 0):
        depths[model.tree_.children[node]] = depths[node] + 1
    assert depths.max() > sys.getrecursionlimit()
    assert model.score(X[::25], y[::25]) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [("confidence", 0), ("confidence", 0.6), ("confidence", "low"), ("min_samples_leaf", 0), ("min_samples_leaf", 1.5)],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        C45Classifier(**{name: value}).fit([[0], [1]], [0, 1])
