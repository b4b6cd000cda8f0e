"""What a fitted model says about some rows, checked and put in the dataset's class numbers."""

from dataclasses import replace
from typing import Any

import numpy as np

from suite.worker.metrics import METRICS, Answers, Metric, attempt, auc, class_scores, confusion, metric_of, tally
from suite.worker.split import Split


def class_numbers(predicted: Any, rows: int, split: Split) -> np.ndarray:
    """What `predict` returned, as the dataset's class numbers. Raises ValueError if it is not one class per row."""
    predicted = np.asarray(predicted)
    if predicted.shape not in ((rows,), (rows, 1)):
        raise ValueError(f"predict returned shape {predicted.shape} for {rows} rows")
    if predicted.dtype.kind == "f" and np.isnan(predicted).any():
        raise ValueError("predict returned NaN")
    whole = predicted.dtype.kind in "iub" or (predicted.dtype.kind in "fO" and not (predicted % 1).any())
    if not whole or predicted.min() < 0 or predicted.max() >= len(split.known):
        raise ValueError("predict returned values that are not among the training labels")
    return split.known[predicted.ravel().astype(np.intp, copy=False)]


def answers(
    model: Any, features: Any, labels: np.ndarray, predicted: np.ndarray, split: Split, with_scores: bool
) -> Answers:
    """`with_scores` also asks the model for its probabilities or decision values."""
    said = Answers(
        labels, tally(labels, predicted, split.n_classes), split.average, None, False, predicted, split.classes
    )
    if not with_scores:
        return said
    scores, probabilities = class_scores(model, features.copy(), split.known, split.n_classes)
    if scores is not None and _contradict(scores, predicted):
        return replace(said, contradictory=True)
    return replace(said, scores=scores, probabilities=probabilities)


def _contradict(scores: np.ndarray, predicted: np.ndarray) -> bool:
    """Whether most predicted classes lack their row's highest score, and a threshold does not explain that.

    Under a threshold, the rows that are given a class still score no lower for it than the other rows do.
    """
    if np.mean(scores[np.arange(len(predicted)), predicted] < scores.max(axis=1)) <= 0.5:
        return False
    return not all(auc(predicted == each, scores[:, each]) >= 0.5 for each in np.unique(predicted))


def _answers_for(model: Any, features: Any, labels: np.ndarray, split: Split, metric: Metric) -> Answers:
    predicted = class_numbers(model.predict(features.copy()), len(labels), split)
    return answers(model, features, labels, predicted, split, metric.needs_scores)


def accuracy_and_score(
    model: Any, features: Any, labels: np.ndarray, split: Split, metric: str | Metric
) -> tuple[float, float]:
    said = _answers_for(model, features, labels, split, metric_of(metric))
    return float(METRICS["accuracy"].compute(said)), attempt(metric_of(metric), said)[0]


def scores_on(rows: str, model: Any, split: Split, metric: str | Metric) -> dict[str, float | np.ndarray]:
    """The columns for the "train" or "dev" rows, and the counts from which other metrics can be computed later."""
    features, labels = (split.X_train, split.y_train) if rows == "train" else (split.X_dev, split.y_dev)
    assert labels is not None, "only a split with dev rows is asked for their scores"
    said = _answers_for(model, features, labels, split, metric_of(metric))
    assert said.predicted is not None
    counts = confusion(labels, said.predicted, split.n_classes)
    return {
        f"{rows}_accuracy": float(METRICS["accuracy"].compute(said)),
        f"{rows}_score": attempt(metric_of(metric), said)[0],
        f"{rows}_confusion": np.column_stack([*counts.nonzero(), counts[counts > 0]]),
    }


def score_of(model: Any, split: Split, metric: Metric) -> float:
    """One score on the test rows."""
    return float(metric.compute(_answers_for(model, split.X_test, split.y_test, split, metric)))
