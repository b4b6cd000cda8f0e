"""Scores from predictions, for one model or for many at once.

Labels are class numbers from 0. Leading axes of the predictions are kept, so a search scores all its candidates in one
call. The definitions are scikit-learn's, with an undefined precision, recall or F1 counted as 0.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

Average = int | Literal["macro", "weighted"]
"""The positive class's number, or how to average over the classes."""

Caveat = Literal["prefitted", "contradictory"]
"""Why a row's scores cannot be taken as they are.

`prefitted`: the estimator was fitted beforehand, and so may have seen the test rows.
`contradictory`: its class scores mostly contradict its own predictions, so every metric of class scores is left empty.
"""


class Tally(NamedTuple):
    """Rows per class (the last axis): rightly predicted, really in it, and predicted to be in it."""

    hits: np.ndarray
    actual: np.ndarray
    called: np.ndarray


def confusion(labels: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Counts by true class and predicted class, of shape (..., n_classes, n_classes)."""
    cells = labels.astype(np.intp, copy=False) * n_classes + predicted
    models, size = cells.size // len(labels), n_classes**2
    if cells.ndim > 1:
        cells = cells.reshape(models, -1) + np.arange(models)[:, None] * size
    return np.bincount(cells.ravel(), minlength=models * size).reshape(*predicted.shape[:-1], n_classes, n_classes)


def tally(labels: np.ndarray, predicted: np.ndarray, n_classes: int) -> Tally:
    counts = confusion(labels, predicted, n_classes)
    return Tally(counts.diagonal(axis1=-2, axis2=-1), counts.sum(-1), counts.sum(-2))


def _averaged(part: np.ndarray, whole: np.ndarray, counts: Tally, average: Average) -> np.ndarray:
    by_class = part / np.maximum(whole, 1)
    if not isinstance(average, str):
        return by_class[..., average]
    is_present = (counts.actual + counts.called) > 0
    weights = counts.actual if average == "weighted" else is_present
    return (by_class * weights).sum(-1) / weights.sum(-1)


def accuracy(counts: Tally) -> np.ndarray:
    return counts.hits.sum(-1) / counts.actual.sum(-1)


def balanced_accuracy(counts: Tally) -> np.ndarray:
    return (counts.hits / np.maximum(counts.actual, 1)).sum(-1) / (counts.actual > 0).sum(-1)


def precision(counts: Tally, average: Average) -> np.ndarray:
    return _averaged(counts.hits, counts.called, counts, average)


def recall(counts: Tally, average: Average) -> np.ndarray:
    return _averaged(counts.hits, counts.actual, counts, average)


def f1(counts: Tally, average: Average) -> np.ndarray:
    return _averaged(2 * counts.hits, counts.actual + counts.called, counts, average)


def mcc(counts: Tally) -> np.ndarray:
    """Matthews' correlation coefficient. It is 0 where the truth or the predictions hold a single class."""
    actual, called = counts.actual.astype(float), counts.called.astype(float)
    rows = actual.sum(-1)
    covariance = counts.hits.sum(-1) * rows - (actual * called).sum(-1)
    variances = (rows**2 - (actual**2).sum(-1)) * (rows**2 - (called**2).sum(-1))
    return covariance / np.sqrt(np.maximum(variances, 1))


def average_precision(is_positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The mean precision at the threshold of each positive row. NaN without rows of both kinds."""
    positives, every = np.sort(scores[is_positive]), np.sort(scores)
    if not 0 < len(positives) < len(every):
        return np.asarray(np.nan)
    hits, flagged = len(positives) - positives.searchsorted(positives), len(every) - every.searchsorted(positives)
    return (hits / flagged).sum() / len(positives)


def auc(is_positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The chance that a positive row outscores a negative one, ties counting half. NaN without rows of both kinds."""
    if scores.ndim > 1:
        return np.array([auc(is_positive, model) for model in scores])
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    pairs = len(positives) * len(negatives)
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return beaten.sum() / (2 * pairs) if pairs else np.asarray(np.nan)


@dataclass(frozen=True)
class Answers:
    """What one model said about some rows, beside the truth."""

    labels: np.ndarray
    counts: Tally
    average: Average
    scores: np.ndarray | None = None
    """One column per class: probabilities or decision values."""
    probabilities: bool = False
    predicted: np.ndarray | None = None
    classes: tuple[str, ...] = ()
    """The label of each class number. Only a user's own metric reads this and `predicted`."""
    contradictory: bool = False
    """Whether the model has scores, which are left out because they contradict its predictions."""


def _against_the_rest(score: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Callable[[Answers], float]:
    """The score of the positive class. Without one, its mean over the classes that these rows hold."""

    def mean(answers: Answers) -> float:
        if answers.scores is None:
            return np.nan
        classes = np.flatnonzero(answers.counts.actual) if isinstance(answers.average, str) else [answers.average]
        return sum(float(score(answers.labels == c, answers.scores[:, c])) for c in classes) / len(classes)

    return mean


def _probability_loss(loss: Callable[[np.ndarray], np.ndarray]) -> Callable[[Answers], float]:
    """The mean of a loss on the probability given to the true class."""

    def mean(answers: Answers) -> float:
        if answers.scores is None or not answers.probabilities:
            return np.nan
        rows = len(answers.labels)
        return loss(answers.scores[np.arange(rows), answers.labels]).sum() / rows

    return mean


@dataclass(frozen=True)
class Metric:
    label: str
    compute: Callable[[Answers], float | np.ndarray]
    higher_is_better: bool = True
    needs_scores: bool = False
    bounds: tuple[float, float] = (0.0, 1.0)


_EPSILON = np.finfo(float).eps

METRICS = {
    "accuracy": Metric("accuracy", lambda a: accuracy(a.counts)),
    "f1": Metric("F1", lambda a: f1(a.counts, a.average)),
    "auc": Metric("AUC", _against_the_rest(auc), needs_scores=True),
    "precision": Metric("precision", lambda a: precision(a.counts, a.average)),
    "recall": Metric("recall", lambda a: recall(a.counts, a.average)),
    "f1_weighted": Metric("weighted F1", lambda a: f1(a.counts, "weighted")),
    "precision_weighted": Metric("weighted precision", lambda a: precision(a.counts, "weighted")),
    "balanced_accuracy": Metric("balanced accuracy", lambda a: balanced_accuracy(a.counts)),
    "mse": Metric("MSE", _probability_loss(lambda p: (1 - p) ** 2), higher_is_better=False, needs_scores=True),
    "mae": Metric("MAE", _probability_loss(lambda p: 1 - p), higher_is_better=False, needs_scores=True),
    "cross_entropy": Metric(
        "cross-entropy",
        _probability_loss(lambda p: -np.log(p.clip(_EPSILON))),
        higher_is_better=False,
        needs_scores=True,
        bounds=(0.0, np.inf),
    ),
    "average_precision": Metric("average precision", _against_the_rest(average_precision), needs_scores=True),
    "mcc": Metric("MCC", lambda a: mcc(a.counts), bounds=(-1.0, 1.0)),
}
"""The built-in metrics, each of which is a column of every run."""

ALIASES = {"roc_auc": "auc", "roc_auc_ovr": "auc", "matthews_corrcoef": "mcc", "neg_log_loss": "cross_entropy"}
"""scikit-learn's names for built-in metrics."""

COUNTED: dict[str, tuple[str, Average]] = {
    **{f"{name}_micro": ("accuracy", "macro") for name in ("f1", "precision", "recall")},
    **{f"{name}_macro": (name, "macro") for name in ("f1", "precision", "recall")},
    **{f"{name}_weighted": (name, "weighted") for name in ("f1", "precision", "recall")},
}
"""scikit-learn's names for averages over the classes, each with the built-in metric and the average that give it."""


def _variant(label: str, name: str, average: Average) -> Metric:
    return Metric(label, lambda answers: METRICS[name].compute(replace(answers, average=average)))


VARIANTS = {name: _variant(name, *how) for name, how in COUNTED.items() if name not in METRICS}
"""Scorers of scikit-learn's that are computed here, which is much faster. They are columns only where asked for."""


DIGITS = 12
"""An error is rounded to this many, or asv would flag a rounding error as a change from 0."""


def best_of(high: float | None) -> float:
    """What a score with this upper bound is subtracted from, to give a number that is better when lower."""
    return 1.0 if high is None or np.isinf(high) else high


def column_of(name: str) -> str:
    """The column of results that holds a metric."""
    return ALIASES.get(name, name)


def metric_of(metric: str | Metric) -> Metric:
    """The built-in metric with this name. A Metric is returned as it is."""
    if isinstance(metric, Metric):
        return metric
    return METRICS[metric] if metric in METRICS else VARIANTS[metric]


def attempt(metric: Metric, answers: Answers) -> tuple[float, str]:
    """The score, or NaN and the reason. A user's metric that fails on some rows must not cost their other scores."""
    try:
        return float(metric.compute(answers)), ""
    except Exception as error:  # noqa: BLE001
        return np.nan, f"{type(error).__name__}: {' '.join(str(error).split())}"


def _scores_pairs(model: Any) -> bool:
    """One-against-one values have a column per pair of classes. With three classes, their shape does not tell."""
    params = model.get_params() if hasattr(model, "get_params") else {}
    return any(name.endswith("decision_function_shape") and value == "ovo" for name, value in params.items())


def class_scores(model: Any, features: Any, known: np.ndarray, n_classes: int) -> tuple[np.ndarray | None, bool]:
    """A model's scores with one column per class, and whether they are probabilities.

    `known` holds the classes that it was fitted on. Any other gets the lowest score there is.
    Its own columns are in the order of its `classes_`, which need not be sorted.
    """
    probabilities = hasattr(model, "predict_proba")
    method = "predict_proba" if probabilities else "decision_function"
    if not probabilities and (not hasattr(model, method) or (len(known) > 2 and _scores_pairs(model))):
        return None, False
    scores = np.asarray(getattr(model, method)(features), dtype=float)
    if scores.ndim == 1 and len(known) == 2 and not probabilities:
        scores = np.column_stack([-scores, scores])
    if scores.shape[1:] != known.shape or (features is not None and len(scores) != np.shape(features)[0]):
        raise ValueError(f"{method} returned shape {scores.shape} for {len(known)} classes")
    if np.isnan(scores).any():
        raise ValueError(f"{method} returned NaN")
    if np.shape(order := getattr(model, "classes_", ())) == known.shape:
        scores = scores[:, np.argsort(order, kind="stable")]
    if len(known) == n_classes:
        return scores, probabilities
    every_class = np.full((len(scores), n_classes), 0.0 if probabilities else scores.min())
    every_class[:, np.sort(known)] = scores
    return every_class, probabilities
