"""Friedman's regularized discriminant analysis."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from suite.worker.algorithms.validation import validate_data

RIDGE = 1e-12
"""Variance added to each feature, as a share of its squared range, so that a singular covariance can be inverted."""


class RegularizedDiscriminantAnalysis(ClassifierMixin, BaseEstimator):
    """One Gaussian per class, its covariance drawn toward the pooled one and then toward a sphere.

    With a class's scatter matrix S_k over n_k rows, their sums S and n, and p features::

        C_k = ((1 - pooling) S_k + pooling S) / ((1 - pooling) n_k + pooling n)
        covariance_k = (1 - shrinkage) C_k + shrinkage trace(C_k) / p I

    Features that are constant in the training rows are ignored. Shrinkage treats all features alike, so scale them.
    With more features than rows no covariance is formed, and memory is linear in the features.

    Parameters
    ----------
    pooling : float in [0, 1]
        Friedman's lambda. Without shrinkage, 0 is QDA and 1 is LDA.
    shrinkage : float in [0, 1]
        Friedman's gamma.
    """

    def __init__(self, pooling: float = 0.5, shrinkage: float = 0.1) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        for name, value in (("pooling", self.pooling), ("shrinkage", self.shrinkage)):
            if not (isinstance(value, int | float | np.number) and 0 <= value <= 1):
                raise ValueError(f"{name} must be from 0 to 1, not {value!r}.")
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        self.priors_ = counts / len(X)
        ranges = np.ptp(X, axis=0)
        self.varying_ = ranges > 0
        X, ranges = X[:, self.varying_], ranges[self.varying_]

        self.means_ = np.array([X[labels == label].mean(axis=0) for label in range(len(counts))])
        # In units of each feature's range, neither the ridge nor rounding depends on the user's units.
        self.ranges_ = ranges
        residuals = X - self.means_[labels]
        squares = _squared_norms(residuals)
        residuals /= ranges

        # A class's covariance is a weighted sum of the residuals' outer products, plus a diagonal.
        weights = np.where(labels == np.arange(len(counts))[:, None], 1.0, self.pooling)
        weights /= weights.sum(axis=1, keepdims=True)
        spheres = self.shrinkage * (weights @ squares) / max(len(ranges), 1)
        diagonals = spheres[:, None] / ranges**2 + RIDGE
        weights *= 1 - self.shrinkage
        if X.shape[1] > len(X):
            self.covariances_: list[_Dense | _LowRank] = [
                _LowRank(residuals, *each) for each in zip(weights, diagonals, strict=True)
            ]
        else:
            self.covariances_ = list(_dense_covariances(residuals, labels, weights, diagonals))
        self.offsets_ = np.log(self.priors_) - np.array([each.log_determinant for each in self.covariances_]) / 2
        return self

    def _log_joint(self, X: np.ndarray) -> np.ndarray:
        """Log prior plus log density by row and class, up to a constant."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)[:, self.varying_]
        distances = [
            covariance.squared_distances((X - mean) / self.ranges_)
            for mean, covariance in zip(self.means_, self.covariances_, strict=True)
        ]
        return self.offsets_ - np.column_stack(distances) / 2

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self._log_joint(X), axis=1)

    def predict_log_proba(self, X: np.ndarray) -> np.ndarray:
        return log_softmax(self._log_joint(X), axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        best = self._log_joint(X).argmax(axis=1)
        return self.classes_[best]


def _squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


class _Dense:
    """A covariance matrix, held as the inverse of its Cholesky factor."""

    def __init__(self, covariance: np.ndarray) -> None:
        factor = np.linalg.cholesky(covariance)
        self.whitener = np.linalg.inv(factor)
        self.log_determinant = 2 * np.log(factor.diagonal()).sum()

    def squared_distances(self, rows: np.ndarray) -> np.ndarray:
        return _squared_norms(rows @ self.whitener.T)


def _dense_covariances(
    residuals: np.ndarray, labels: np.ndarray, weights: np.ndarray, diagonals: np.ndarray
) -> Iterator[_Dense]:
    """The rows of a class weigh alike, so one scatter matrix for each class serves all the covariances."""
    members = [residuals[labels == label] for label in range(len(weights))]
    scatters = np.array([rows.T @ rows for rows in members])
    first_rows = np.unique(labels, return_index=True)[1]
    for by_class, diagonal in zip(weights[:, first_rows], diagonals, strict=True):
        yield _Dense(np.tensordot(by_class, scatters, axes=1) + np.diag(diagonal))


class _LowRank:
    """The covariance R' diag(weights) R + diag(diagonal), inverted by Woodbury's identity. All classes share R."""

    def __init__(self, residuals: np.ndarray, weights: np.ndarray, diagonal: np.ndarray) -> None:
        self.residuals, self.row_scales, self.spreads = residuals, np.sqrt(weights), np.sqrt(diagonal)
        scaled = self._scaled_residuals()
        values, self.vectors = np.linalg.eigh(scaled @ scaled.T)
        self.values = 1 + values.clip(0)
        self.log_determinant = np.log(diagonal).sum() + np.log(self.values).sum()

    def _scaled_residuals(self) -> np.ndarray:
        scaled = self.residuals / self.spreads
        scaled *= self.row_scales[:, None]
        return scaled

    def squared_distances(self, rows: np.ndarray) -> np.ndarray:
        # As a ridge regression of each row on the residuals, which subtracts no large squares from each other.
        rows, scaled = rows / self.spreads, self._scaled_residuals()
        coefficients = (rows @ scaled.T @ self.vectors / self.values) @ self.vectors.T
        return _squared_norms(rows - coefficients @ scaled) + _squared_norms(coefficients)
