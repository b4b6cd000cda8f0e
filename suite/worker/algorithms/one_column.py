"""A baseline that looks at a single column."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class OneColumn(ClassifierMixin, BaseEstimator):
    """Predicts the commonest class among the training rows that have the same value in a DataFrame's column."""

    def __init__(self, column: str) -> None:
        self.column = column

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.classes_, classes = np.unique(y, return_inverse=True)
        members, values = np.eye(len(self.classes_))[classes], X[self.column].to_numpy()
        self.prior_ = members.mean(axis=0)
        self.shares_ = {value: members[values == value].mean(axis=0) for value in X[self.column].dropna().unique()}
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.array([self.shares_.get(value, self.prior_) for value in X[self.column]])

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
