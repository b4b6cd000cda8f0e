"""Palma's network against numerical gradients, scikit-learn's Adam and scikit-learn's estimator checks."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import make_moons
from sklearn.metrics import log_loss
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer
from sklearn.utils.estimator_checks import check_estimator

from suite.worker.algorithms.softmax_network import Adam, SoftmaxNetwork, gradients

X, y = make_moons(300, noise=0.1, random_state=0)


def small(**params):
    return SoftmaxNetwork((16, 8), **{"learning_rate_init": 0.05, "random_state": 0} | params)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_estimator_checks():
    check_estimator(small(max_iter=20))


@pytest.mark.parametrize(("classes", "alpha"), [(2, 0), (2, 0.3), (4, 0.01)])
def test_gradients_match_finite_differences_of_the_loss(classes, alpha):
    rng = np.random.default_rng(classes)
    features, labels = rng.normal(size=(12, 3)), np.arange(12) % classes
    model = SoftmaxNetwork((6, 5), max_iter=1).fit(features, labels)
    widths = [3, 6, 5, classes]
    model.coefs_ = [rng.normal(size=shape) for shape in pairwise(widths)]
    model.intercepts_ = [rng.normal(scale=0.3, size=units) for units in widths[1:]]
    exact = gradients(model.coefs_, model.intercepts_, features, labels, alpha)

    def loss(values, array):
        array.flat = values
        penalty = alpha / 2 * sum((weights**2).sum() for weights in model.coefs_)
        return log_loss(labels, model.predict_proba(features)) + penalty

    for array, gradient in zip(model.coefs_ + model.intercepts_, exact, strict=True):
        start = array.flatten()
        numerical = approx_fprime(start, loss, 1e-7, array)
        array.flat = start
        assert np.abs(numerical).max() > 1e-3
        assert np.allclose(gradient.ravel(), numerical, rtol=0, atol=1e-6)


def test_adam_takes_the_steps_of_scikit_learns():
    rng = np.random.default_rng(0)
    ours, theirs = [np.ones((3, 2))], [np.ones((3, 2))]
    adam, oracle = Adam(ours), AdamOptimizer(theirs, learning_rate_init=0.01)
    for gradient in rng.normal(size=(20, 3, 2)):
        adam.step([gradient], 0.01)
        oracle.update_params(theirs, [gradient])
    assert np.allclose(ours, theirs, rtol=0, atol=1e-12)


def test_the_rate_falls_every_three_epochs_and_a_short_last_batch_counts(monkeypatch):
    rates = []
    monkeypatch.setattr(Adam, "step", lambda self, gradients, rate: rates.append(rate))
    SoftmaxNetwork((4, 4), decay=0.5, max_iter=7).fit(X, y)
    assert rates == [0.001] * 6 + [0.0005] * 6 + [0.00025] * 2


def test_it_learns_a_curved_boundary():
    assert small(max_iter=100, batch_size=50).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.97


def test_fit_is_partial_fit_once_for_each_epoch():
    stepped = small()
    for _ in range(7):
        stepped.partial_fit(X, y, classes=[0, 1])
    assert np.array_equal(stepped.predict_proba(X), small(max_iter=7).fit(X, y).predict_proba(X))


def test_partial_fit_refuses_unknown_labels():
    with pytest.raises(ValueError, match="needs classes"):
        small().partial_fit(X, y)
    with pytest.raises(ValueError, match=r"not among the classes: \[1\]"):
        small().partial_fit(X, y, classes=[0, 2])


@pytest.mark.parametrize(
    ("name", "value"),
    [("hidden_layer_sizes", [4]), ("hidden_layer_sizes", [4, 0]), ("alpha", -1), ("decay", 1.5), ("max_iter", 0)],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        small().set_params(**{name: value}).fit(X, y)
