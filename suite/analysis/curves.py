"""Curves from stored class scores: ROC, precision-recall, calibration, and what a threshold does.

Each takes one split's scores at a time, since decision values from different fits are not on one scale.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from suite.analysis.cases import BASELINE, Part
from suite.analysis.gaps import against_the_rest
from suite.analysis.summary import CaseSummary
from suite.results.schema import Arrays
from suite.worker.metrics import Average

GRID = np.unique(np.concatenate([[0.002, 0.005, 0.01, 0.015, 0.99], np.arange(41) / 40]))
"""Finer near 0, where a good model's ROC curve rises."""
BINS = 10
FEWEST_IN_BIN = 10

type Splits = Sequence[Arrays]
type Curve = tuple[np.ndarray, np.ndarray]

THRESHOLDS = np.concatenate([[0.001, 0.002, 0.005], np.arange(1, 100) / 100])
USUAL = 0.5
PIECES = 5
RATES = ["precision", "recall", "f1", "flagged"]
CHOICE_COLUMNS = ["dataset", "algorithm", "threshold", *RATES, *(f"{name}_at_half" for name in RATES)]


def _flagged_by_score(is_positive: np.ndarray, scores: np.ndarray) -> Curve:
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


def _mean(splits: Splits, average: Average, heights: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Curve | None:
    problems = [*against_the_rest(arrays, average) for arrays in splits]
    curves = [heights(*_flagged_by_score(inside, scores)) for inside, scores in problems if 0 < inside.mean() < 1]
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


def _binned(arrays: Arrays, positive: int) -> np.ndarray:
    """Rows by piece of the test set, by being positive, and by how many thresholds their probability is above."""
    is_positive = arrays["labels"] == positive
    pieces = np.empty(len(is_positive), dtype=int)
    pieces[np.argsort(is_positive, kind="stable")] = np.arange(len(pieces)) % PIECES
    passed = np.searchsorted(THRESHOLDS, arrays["probabilities"][:, positive], side="left")
    shape = PIECES, 2, len(THRESHOLDS) + 1
    cells = np.ravel_multi_index((pieces, is_positive.astype(int), passed), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def _above(counted: np.ndarray) -> np.ndarray:
    """How many rows are above each threshold. The last axis of `counted` is that of `_binned`."""
    return counted[..., ::-1].cumsum(axis=-1)[..., -2::-1]


def _rates(false: np.ndarray, true: np.ndarray, negatives: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """RATES along a new first axis, from the flagged negative and positive rows. What is undefined is 0."""
    flagged = true + false
    return np.array(
        [
            true / np.maximum(flagged, 1),
            true / np.maximum(positives, 1),
            2 * true / np.maximum(flagged + positives, 1),
            flagged / np.maximum(negatives + positives, 1),
        ]
    )


def _at_every_threshold(counted: np.ndarray) -> np.ndarray:
    """RATES × thresholds, for counts of the shape 2 × bins."""
    return _rates(*_above(counted), *counted.sum(axis=-1))


def _best(counted: np.ndarray) -> int:
    """The threshold with the best F1. Of equal ones, the nearest to the usual."""
    f1 = _at_every_threshold(counted)[RATES.index("f1")]
    equal = np.flatnonzero(f1 == f1.max())
    return int(equal[np.abs(THRESHOLDS[equal] - USUAL).argmin()])


def held_out_rates(counted: np.ndarray) -> np.ndarray:
    """RATES on one test set, each of whose pieces is flagged at the threshold that is best on the other pieces."""
    whole = counted.sum(axis=0)
    flagged = np.sum([_above(own)[:, _best(whole - own)] for own in counted], axis=0)
    return _rates(*flagged, *whole.sum(axis=-1))


def _counted(part: Part) -> Iterator[tuple[CaseSummary, list[np.ndarray]]]:
    for dataset, cases in part.largest.items():
        facts = part.dataset(dataset)
        if len(facts.classes) != 2 or facts.generated or isinstance(facts.average, str):
            continue
        for case in cases:
            splits = part.arrays(case)
            if case.algorithm != BASELINE and splits and all("probabilities" in arrays for arrays in splits):
                yield case, [_binned(arrays, facts.average) for arrays in splits]


def thresholds(part: Part) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each algorithm's rates at every threshold, and at a chosen one. Both are means over the splits.

    `threshold` is the best for F1 on all the test rows. It has seen them, so the rates beside it do not use it: they
    are `held_out_rates`.
    """
    curves, choices = [], []
    for case, splits in _counted(part):
        by_split = np.array([_at_every_threshold(counted.sum(axis=0)) for counted in splits])
        rates = by_split.mean(axis=0)
        rates[RATES.index("precision"), ~by_split[:, RATES.index("flagged")].all(axis=0)] = np.nan
        names = {"dataset": case.dataset, "algorithm": case.algorithm}
        curves.append(pd.DataFrame(names | {"threshold": THRESHOLDS} | dict(zip(RATES, rates, strict=True))))
        chosen = THRESHOLDS[_best(np.sum(splits, axis=(0, 1)))]
        held_out = np.mean([held_out_rates(counted) for counted in splits], axis=0)
        choices.append([*names.values(), chosen, *held_out, *rates[:, np.searchsorted(THRESHOLDS, USUAL)]])
    every = pd.concat(curves) if curves else pd.DataFrame(columns=["dataset", "algorithm", "threshold", *RATES])
    return every, pd.DataFrame(choices, columns=CHOICE_COLUMNS)
