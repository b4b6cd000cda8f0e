"""The steps of a saved Pipeline. Each calls the code that the measured splits went through."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.metaestimators import available_if

from suite.tables.columns import Encoding
from suite.tables.reading.cells import distinct
from suite.tables.table_format import TableFormat
from suite.worker.prepare import Prepare


class ReadColumns(TransformerMixin, BaseEstimator):
    """From a raw table to the columns that are learnt from, as numbers, dates and categories."""

    def __init__(self, written: TableFormat) -> None:
        self.written = written

    def fit(self, X: Any, y: Any = None) -> Self:
        self.categories_ = self.written.categories
        table = self.transform(X)
        self.categories_ = {name: table[name].cat.categories.tolist() for name in self.categories_}
        self.feature_names_in_ = table.columns.to_numpy(object)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """A category that was not seen gets a code after those that were."""
        table = self.written.read(X)
        for name, known in self.categories_.items():
            unseen = sorted(set(distinct(table[name])) - set(known))
            table[name] = table[name].cat.set_categories([*known, *unseen], ordered=False)
        return table


class PrepareColumns(TransformerMixin, BaseEstimator):
    """Imputes, encodes, scales and selects."""

    def __init__(self, encoding: Encoding, scale: bool = True, keep: int | None = None) -> None:
        self.encoding = encoding
        self.scale = scale
        self.keep = keep

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        matrix = self.encoding.matrix(X)
        prepare = Prepare(matrix.categorical, self.scale, self.keep, matrix.texts)
        self.prepare_ = prepare.fit(matrix.values, pd.factorize(np.ravel(y), sort=True)[0])
        self.prepare_.texts = None  # so that the model does not hold its training texts
        self.sources_ = matrix.names[prepare.sources_]
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        matrix = self.encoding.matrix(X)
        return self.prepare_.transform(matrix.values, matrix.texts)


def _estimator_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class WithLabels(ClassifierMixin, BaseEstimator):
    """Fits an estimator on class numbers, as it was measured, and answers in labels.

    `labels` gives the classes in the order of their numbers. `classes_` is sorted, as in scikit-learn.
    """

    def __init__(self, estimator: Any, labels: Any = ()) -> None:
        self.estimator = estimator
        self.labels = labels

    def fit(self, X: Any, y: Any) -> Self:
        places, self.classes_ = pd.factorize(np.ravel(y), sort=True)
        if (places < 0).any():
            raise ValueError("y has missing labels. Remove those rows.")
        numbers = pd.Index(self.labels).get_indexer(self.classes_)
        self.order_ = np.arange(len(numbers)) if (numbers < 0).any() else np.argsort(numbers)
        self.estimator_ = clone(self.estimator, safe=False)
        self.estimator_.fit(X, np.argsort(self.order_)[places])
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.order_[np.ravel(self.estimator_.predict(X)).astype(np.intp)]]

    @_estimator_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self.estimator_.predict_proba(X))[:, np.argsort(self.order_)]

    @_estimator_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        scores = np.asarray(self.estimator_.decision_function(X))
        if scores.ndim == 1:
            return scores if self.order_[0] == 0 else -scores
        return scores[:, np.argsort(self.order_)]
