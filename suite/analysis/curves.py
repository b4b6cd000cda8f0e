"""ROC, precision-recall and calibration curves from stored class scores.

Each takes one split's scores at a time, since decision values from different fits are not on one scale.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from suite.analysis.influence import scores_of
from suite.worker.metrics import Average

GRID = np.unique(np.concatenate([[0.002, 0.005, 0.01, 0.015, 0.99], np.arange(41) / 40]))
"""Finer near 0, where a good model's ROC curve rises."""
BINS = 10
FEWEST_IN_BIN = 10

Splits = Sequence[Mapping[str, np.ndarray]]
Curve = tuple[np.ndarray, np.ndarray]


def _counts(is_positive: np.ndarray, scores: np.ndarray) -> Curve:
    """True and false positives as the threshold falls past each distinct score."""
    order = np.argsort(-scores)
    ends = np.append(np.flatnonzero(scores[order][1:] != scores[order][:-1]), len(scores) - 1)
    true = np.cumsum(is_positive[order])[ends]
    return true, ends + 1 - true


def _true_rates(true: np.ndarray, false: np.ndarray) -> np.ndarray:
    return np.interp(GRID, np.append(0, false / false[-1]), np.append(0, true / true[-1]))


def _precisions(true: np.ndarray, false: np.ndarray) -> np.ndarray:
    """At the first threshold that reaches each recall. A straight line between thresholds would flatter."""
    return (true / (true + false))[np.searchsorted(true / true[-1], GRID.clip(1e-12))]


def _against_rest(splits: Splits, average: Average) -> Iterator[Curve]:
    for arrays in splits:
        if (scores := scores_of(arrays)) is not None:
            labels = arrays["labels"]
            for number in np.unique(labels) if isinstance(average, str) else [average]:
                if 0 < (labels == number).sum() < len(labels):
                    yield labels == number, scores[:, number]


def _mean(splits: Splits, average: Average, heights: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Curve | None:
    curves = [heights(*_counts(*problem)) for problem in _against_rest(splits, average)]
    return (GRID, np.mean(curves, axis=0)) if curves else None


def roc(splits: Splits, average: Average) -> Curve | None:
    """The mean over splits and, without a positive class, over each class against the rest."""
    curve = _mean(splits, average, _true_rates)
    return curve and (np.append(0, curve[0]), np.append(0, curve[1]))


def precision_recall(splits: Splits, average: Average) -> Curve | None:
    return _mean(splits, average, _precisions)


def calibration(splits: Splits, average: Average) -> Curve | None:
    """Stated against observed frequency of the positive class or, without one, of the likeliest class."""
    stated, happened = [], []
    for arrays in splits:
        if "probabilities" in arrays:
            labels, probabilities = arrays["labels"], arrays["probabilities"]
            number = probabilities.argmax(axis=1) if isinstance(average, str) else average
            stated.append(probabilities[np.arange(len(labels)), number])
            happened.append(labels == number)
    if not stated:
        return None
    chances = np.concatenate(stated)
    bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], chances)
    rows = np.bincount(bins)
    kept = rows >= FEWEST_IN_BIN
    return np.bincount(bins, chances)[kept] / rows[kept], np.bincount(bins, np.concatenate(happened))[kept] / rows[kept]
