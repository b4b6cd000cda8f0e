"""For two classes, what the threshold on the positive class's probability does."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from suite.analysis.cases import BASELINE, Part
from suite.analysis.summary import CaseSummary

THRESHOLDS = np.concatenate([[0.001, 0.002, 0.005], np.arange(1, 100) / 100])
USUAL = 0.5
PARTS = 5
RATES = ["precision", "recall", "f1", "flagged"]
CHOICE_COLUMNS = ["dataset", "algorithm", "threshold", *RATES, *(f"{name}_at_half" for name in RATES)]


def counts(arrays: Mapping[str, np.ndarray], positive: int) -> np.ndarray:
    """Rows by part of the test set, by being positive, and by how many thresholds their probability is above."""
    is_positive = arrays["labels"] == positive
    parts = np.empty(len(is_positive), dtype=int)
    parts[np.argsort(is_positive, kind="stable")] = np.arange(len(parts)) % PARTS
    passed = np.searchsorted(THRESHOLDS, arrays["probabilities"][:, positive], side="left")
    shape = PARTS, 2, len(THRESHOLDS) + 1
    cells = np.ravel_multi_index((parts, is_positive.astype(int), passed), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def _flagged(counted: np.ndarray) -> np.ndarray:
    """How many rows are above each threshold. The last axis of `counted` is that of `counts`."""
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
    return _rates(*_flagged(counted), *counted.sum(axis=-1))


def _best(counted: np.ndarray) -> int:
    """The threshold with the best F1. Of equal ones, the nearest to the usual."""
    f1 = _at_every_threshold(counted)[RATES.index("f1")]
    equal = np.flatnonzero(f1 == f1.max())
    return int(equal[np.abs(THRESHOLDS[equal] - USUAL).argmin()])


def held_out_rates(counted: np.ndarray) -> np.ndarray:
    """RATES on one test set, each of whose parts is flagged at the threshold that is best on the other parts."""
    whole = counted.sum(axis=0)
    flagged = np.sum([_flagged(own)[:, _best(whole - own)] for own in counted], axis=0)
    return _rates(*flagged, *whole.sum(axis=-1))


def _counted(part: Part) -> Iterator[tuple[CaseSummary, list[np.ndarray]]]:
    for dataset, cases in part.largest.items():
        facts = part.dataset(dataset)
        if len(facts.classes) != 2 or facts.generated or isinstance(facts.average, str):
            continue
        for case in cases:
            splits = part.arrays(case)
            if case.algorithm != BASELINE and splits and all("probabilities" in arrays for arrays in splits):
                yield case, [counts(arrays, facts.average) for arrays in splits]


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
