"""Measurements that a study can ask for beside scores and times. Each gives columns of results, or arrays.

`memory` is not among them, since it is read around the timed calls.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from suite.worker import clock
from suite.worker.answers import accuracy_and_score, class_numbers, scores_on
from suite.worker.metrics import Metric, metric_of
from suite.worker.split import Split

SHUFFLES = 3
BOUNDARY_STEPS = 150
VALIDATION_SHARE = 0.2

Extra = Mapping[str, float | np.ndarray]


@dataclass(frozen=True)
class Fitted:
    model: Any
    split: Split
    metric: str | Metric
    new_model: Callable[[], Any]
    """Makes an unfitted twin of the model."""
    sign_of_life: clock.SignOfLife

    def score(self, features: Any, labels: np.ndarray) -> tuple[float, float]:
        self.sign_of_life()
        return accuracy_and_score(self.model, features, labels, self.split, self.metric)


def train(fitted: Fitted) -> Extra:
    return scores_on("train", fitted.model, fitted.split, fitted.metric)


def dev(fitted: Fitted) -> Extra:
    """A study does not ask for this one: it is measured wherever there are dev rows."""
    return scores_on("dev", fitted.model, fitted.split, fitted.metric)


def latency(fitted: Fitted) -> Extra:
    return {"latency_seconds": clock.latency(fitted.model, fitted.split, fitted.sign_of_life)}


def importance(fitted: Fitted) -> Extra:
    """Permutation importance, by column. The features that encode one column are shuffled together."""
    split, random = fitted.split, np.random.RandomState(fitted.split.seed)
    if issparse(split.X_test):
        return {}
    _, intact = fitted.score(split.X_test, split.y_test)
    loss = np.zeros(split.n_columns)
    for column in np.unique(np.asarray(split.sources)):
        features = np.flatnonzero(split.sources == column)
        for _ in range(SHUFFLES):
            shuffled, order = split.X_test.copy(), random.permutation(len(split.y_test))
            if isinstance(shuffled, np.ndarray):
                shuffled[:, features] = shuffled[np.ix_(order, features)]
            else:
                shuffled.isetitem(column, shuffled.iloc[order, column].array)
            loss[column] += (intact - fitted.score(shuffled, split.y_test)[1]) / SHUFFLES
    return {"importance": loss if metric_of(fitted.metric).higher_is_better else -loss}


def epochs(fitted: Fitted) -> Extra:
    """Trains a twin one epoch at a time, with some training rows set aside to validate on."""
    twin, split = fitted.new_model(), fitted.split
    if not all(hasattr(twin, name) for name in ("partial_fit", "max_iter")) or issparse(split.X_train):
        return {}
    if getattr(twin, "early_stopping", False):
        twin.set_params(early_stopping=False)  # which partial_fit refuses
    random = np.random.RandomState(split.seed)
    n_validation = int(VALIDATION_SHARE * len(split.y_train)) + 1
    validation, training = np.split(random.permutation(len(split.y_train)), [n_validation])
    classes = np.arange(len(split.known))

    def accuracy_and_loss(rows: np.ndarray) -> tuple[float, float]:
        return accuracy_and_score(twin, split.X_train.take(rows, axis=0), split.y_train[rows], split, "cross_entropy")

    curve = []
    for _ in range(twin.max_iter):
        fitted.sign_of_life()
        random.shuffle(training)
        twin.partial_fit(split.X_train.take(training, axis=0), split.y_fit[training], classes=classes)
        training_accuracy, training_loss = accuracy_and_loss(training)
        validation_accuracy, validation_loss = accuracy_and_loss(validation)
        curve.append((training_loss, validation_loss, training_accuracy, validation_accuracy))
    return {"epochs": np.array(curve)}


def stages(fitted: Fitted) -> Extra:
    """The weight and the error of each of AdaBoost's stages."""
    model = fitted.model
    if not hasattr(model, "estimator_errors_"):
        return {}
    return {"stages": np.column_stack([model.estimator_weights_, model.estimator_errors_])[: len(model.estimators_)]}


def boundary(fitted: Fitted) -> Extra:
    """With two features, the predicted class on a grid that covers the test rows."""
    points = fitted.split.X_test
    if not isinstance(points, np.ndarray) or points.shape[1] != 2:
        return {}
    axes = np.linspace(points.min(axis=0), points.max(axis=0), BOUNDARY_STEPS).T
    grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    predicted = class_numbers(fitted.model.predict(grid), len(grid), fitted.split)
    return {"points": points, "boundary": predicted.reshape(BOUNDARY_STEPS, BOUNDARY_STEPS)}


EXTRAS = {each.__name__: each for each in (train, latency, importance, epochs, stages, boundary)}
