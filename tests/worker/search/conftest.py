"""Awkward tables, and the comparison with GridSearchCV that every search test ends in."""

import warnings

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold
from threadpoolctl import threadpool_limits

from suite.worker.search import GridSearch, fold


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


def make_table(seed, kind="continuous", classes=2, rows=90, columns=3, names=False):
    """Imbalanced noisy classes. A "lattice" is full of ties; "duplicates" repeats rows, some under another label."""
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, classes + 1)
    y = rng.choice(classes, rows, p=shares / shares.sum())
    X = rng.normal(size=(rows, columns)) + rng.normal(size=(classes, columns))[y] * 0.7
    if kind == "lattice":
        X = np.rint(X)
    if kind == "decimals":
        X = np.rint(X) * 0.1 + 0.3
    if kind == "duplicates":
        X[rng.integers(rows, size=rows // 2)] = X[rng.integers(rows // 4, size=rows // 2)]
    return X, np.array([f"class {9 - c}" for c in range(classes)])[y] if names else y


@pytest.fixture
def table():
    return make_table


@pytest.fixture
def same(monkeypatch):
    """Runs both searches and compares them. With `shortcut`, that must have served every candidate on every fold."""
    plain_fits, plain = [], fold._plain
    monkeypatch.setattr(fold, "_plain", lambda *args: plain_fits.append(1) or plain(*args))

    def compare(estimator, grid, X, y, shortcut=None, fit_params=None, **options):
        options = {"cv": KFold(2, shuffle=True, random_state=0), "refit": False} | options
        plain_fits.clear()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ours = GridSearch(estimator, grid, **options).fit(X, y, **fit_params or {})
            theirs = GridSearchCV(estimator, grid, **options | {"n_jobs": None}).fit(X, y, **fit_params or {})
        assert set(ours.cv_results_) == {*theirs.cv_results_, "shortcut"}
        assert ours.cv_results_["params"] == theirs.cv_results_["params"]
        for key, expected in theirs.cv_results_.items():
            if key.startswith("rank_"):
                assert (ours.cv_results_[key] == 1).tolist() == (expected == 1).tolist(), key
            elif "_test_" in key or "_train_" in key:
                np.testing.assert_allclose(ours.cv_results_[key], expected, rtol=0, atol=1e-9, err_msg=key)
        for name in ("best_index_", "best_params_", "n_splits_", "multimetric_"):
            assert getattr(ours, name, "absent") == getattr(theirs, name, "absent"), name
        assert getattr(ours, "best_score_", 0) == pytest.approx(getattr(theirs, "best_score_", 0), nan_ok=True)
        if shortcut is not None:
            assert set(ours.cv_results_["shortcut"]) == {shortcut}
            assert not plain_fits
        return ours

    return compare
