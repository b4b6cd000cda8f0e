"""Friedman's regularized discriminant analysis."""

from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from suite.algorithms.validation import validate_data

RIDGE = 1e-12
"""Variance added to each feature, as a share of its squared range, so that a singular covariance can be inverted."""


class RegularizedDiscriminantAnalysis(ClassifierMixin, BaseEstimator):
    """One Gaussian per class, its covariance drawn toward the pooled one and then toward a sphere.

    With a class's scatter matrix S_k over n_k rows, their sums S and n, and p features::

        C_k = ((1 - pooling) S_k + pooling S) / ((1 - pooling) n_k + pooling n)
        covariance_k = (1 - shrinkage) C_k + shrinkage trace(C_k) / p I

    Features that are constant in the training rows are ignored. Shrinkage treats all features alike, so scale them.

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

        members = [X[labels == label] for label in range(len(counts))]
        self.means_ = np.array([rows.mean(axis=0) for rows in members])
        centred = (rows - mean for rows, mean in zip(members, self.means_, strict=True))
        scatters = np.array([rows.T @ rows for rows in centred])
        covariances = _regularized(scatters, counts, self.pooling, self.shrinkage)

        # Factored in units of each feature's range, so that neither the ridge nor rounding depends on the user's units.
        factors = np.linalg.cholesky(covariances / np.outer(ranges, ranges) + RIDGE * np.eye(len(ranges)))
        self.whiteners_ = np.linalg.inv(factors) / ranges
        self.offsets_ = np.log(self.priors_) - np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return self

    def _log_joint(self, X: np.ndarray) -> np.ndarray:
        """Log prior plus log density by row and class, up to a constant."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)[:, self.varying_]
        whitened = ((X - mean) @ whitener.T for mean, whitener in zip(self.means_, self.whiteners_, strict=True))
        return self.offsets_ - np.column_stack([np.einsum("ij,ij->i", rows, rows) for rows in whitened]) / 2

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return softmax(self._log_joint(X), axis=1)

    def predict_log_proba(self, X: np.ndarray) -> np.ndarray:
        return log_softmax(self._log_joint(X), axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        best = self._log_joint(X).argmax(axis=1)
        return self.classes_[best]


def _regularized(scatters: np.ndarray, counts: np.ndarray, pooling: float, shrinkage: float) -> np.ndarray:
    """Each class's covariance, from the classes' scatter matrices and sizes."""
    weights = (1 - pooling) * counts + pooling * counts.sum()
    pooled = ((1 - pooling) * scatters + pooling * scatters.sum(axis=0)) / weights[:, None, None]
    width = scatters.shape[-1]
    spheres = np.multiply.outer(pooled.trace(axis1=1, axis2=2), np.eye(width) / width)
    return (1 - shrinkage) * pooled + shrinkage * spheres
