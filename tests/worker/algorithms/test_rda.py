"""RDA against scikit-learn's LDA and QDA at its corners, and against SciPy's densities between them."""

import tracemalloc

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.utils.estimator_checks import check_estimator

from suite.worker.algorithms.rda import RegularizedDiscriminantAnalysis as RDA


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_estimator_checks():
    check_estimator(RDA())


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_full_pooling_is_lda(load):
    X, y = load(return_X_y=True)
    # This solver divides the scatter by n in every release, as Friedman does.
    ours, lda = RDA(1, 0).fit(X[::2], y[::2]), LinearDiscriminantAnalysis(solver="lsqr").fit(X[::2], y[::2])
    assert np.array_equal(ours.predict(X[1::2]), lda.predict(X[1::2]))
    assert np.allclose(ours.predict_proba(X[1::2]), lda.predict_proba(X[1::2]), atol=1e-4)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_no_pooling_is_qda(load):
    X, y = load(return_X_y=True)
    ours, qda = RDA(0, 0).fit(X[::2], y[::2]), QuadraticDiscriminantAnalysis(tol=1e-12).fit(X[::2], y[::2])
    assert np.array_equal(ours.predict(X[1::2]), qda.predict(X[1::2]))


@pytest.mark.parametrize(
    ("pooling", "shrinkage", "width"),
    [(0, 0, 3), (0.3, 0, 3), (0, 0.4, 3), (0.6, 0.2, 3), (1, 1, 3), (0, 0.9, 120), (0.9, 0.99, 120), (1, 1, 120)],
)
def test_probabilities_follow_friedmans_formula(pooling, shrinkage, width):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2], [10, 25, 60])
    X = rng.normal(size=(95, width)) @ rng.normal(size=(width, width)) * (1 + y[:, None]) + y[:, None]
    joint = []
    for label in range(3):
        # Pooling is the same as giving the other classes' rows that weight, each row about its own class's mean.
        residuals = X - np.array([X[y == own].mean(axis=0) for own in y])
        covariance = np.cov(residuals.T, aweights=np.where(y == label, 1, pooling), ddof=0)
        covariance = (1 - shrinkage) * covariance + shrinkage * np.linalg.eigvalsh(covariance).mean() * np.eye(width)
        joint.append(
            multivariate_normal(X[y == label].mean(axis=0), covariance).logpdf(X) + np.log(np.mean(y == label))
        )
    expected = softmax(np.transpose(joint), axis=1)
    model = RDA(pooling, shrinkage).fit(X, y)
    assert np.allclose(model.predict_proba(X), expected, atol=1e-6)
    assert np.allclose(model.predict_log_proba(X), log_softmax(np.transpose(joint), axis=1), rtol=1e-6, atol=1e-6)


def awkward(rng, y):
    """Well separated classes, in more features than there are rows, with a copied and a constant one."""
    X = rng.normal(size=(len(y), 30)) + 10 * np.eye(30)[y]
    return np.column_stack([X, X[:, 0], np.full(len(y), 0.1)])


def test_the_defaults_generalize_from_rank_deficient_data_and_classes_of_one_or_two_rows():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2, 3], [1, 2, 8, 8])
    assert RDA().fit(awkward(rng, y), y).score(awkward(rng, y), y) == 1


@pytest.mark.parametrize("pooling", [0, 1])
@pytest.mark.parametrize("shrinkage", [0, 1])
def test_every_corner_copes_with_singular_covariances(pooling, shrinkage):
    y = np.repeat([0, 1, 2, 3], [1, 2, 8, 8])
    X = awkward(np.random.default_rng(0), y)
    assert np.array_equal(RDA(pooling, shrinkage).fit(X, y).predict_proba(X).argmax(axis=1), y)


def test_without_shrinkage_the_features_units_do_not_matter():
    X, y = load_iris(return_X_y=True)
    rescaled = X * [1e-9, 1, 1e4, 1e9]
    assert np.allclose(RDA(0.5, 0).fit(rescaled, y).predict_proba(rescaled), RDA(0.5, 0).fit(X, y).predict_proba(X))


def test_constant_features_leave_the_priors():
    assert np.allclose(RDA().fit(np.ones((4, 2)), list("abbb")).predict_proba([[0, 5]]), [[0.25, 0.75]])


@pytest.mark.parametrize("name", ["pooling", "shrinkage"])
@pytest.mark.parametrize("value", [-0.1, 1.1, float("nan"), "auto"])
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        RDA(**{name: value}).fit([[0], [1]], [0, 1])


def test_memory_is_linear_in_the_features():
    X, y = np.random.default_rng(0).normal(size=(40, 3000)), np.arange(40) % 10
    tracemalloc.start()
    RDA().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes
