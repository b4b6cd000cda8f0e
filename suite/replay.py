"""A stand-in for a fitted model, so that scikit-learn's scorers can score predictions that were made earlier."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if


def _replays(method: str) -> Any:
    return available_if(lambda replay: replay.method == method)


class Replay(ClassifierMixin, BaseEstimator):
    """Has one method, which returns `output`. For `predict`, that holds positions in `classes_`."""

    def __init__(self, classes_: np.ndarray, method: str, output: np.ndarray) -> None:
        self.classes_, self.method, self.output = classes_, method, output

    @_replays("predict")
    def predict(self, X: None) -> np.ndarray:
        return self.classes_[self.output]

    @_replays("predict_proba")
    def predict_proba(self, X: None) -> np.ndarray:
        return self.output

    @_replays("decision_function")
    def decision_function(self, X: None) -> np.ndarray:
        return self.output
