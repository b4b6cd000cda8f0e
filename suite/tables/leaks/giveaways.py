"""Finding columns that give the label away, alone or a few together."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
import pandas as pd

from suite.tables.leaks.copies import SEED, copy_groups

JUDGED_ROWS = 10_000
JUDGED_CELLS = 2_000_000
FEWEST_ERRORS = 10
BINS = 32
MOST_TOGETHER = 6
MOST_TRIED_TOGETHER = 16


def giveaways(values: np.ndarray, categorical: np.ndarray, labels: np.ndarray) -> dict[tuple[int, ...], float]:
    """The columns, or sets of a few, from which a lookup all but gets the label, with its held-out accuracy."""
    rng = np.random.default_rng(SEED)
    sizes = np.bincount(labels)
    # Each class is sampled apart and weighted back, so that a rare one is still seen.
    budget = int(np.clip(JUDGED_CELLS // max(values.shape[1], 1), JUDGED_ROWS // 10, JUDGED_ROWS))
    order = rng.permutation(len(labels))
    rank = pd.Series(order).groupby(labels[order]).cumcount().to_numpy()
    rows = order[rank < max(budget // np.count_nonzero(sizes), 2 * FEWEST_ERRORS)]
    weights = (sizes / np.maximum(np.bincount(labels[rows], minlength=len(sizes)), 1))[labels[rows]]
    values, labels = values[rows], labels[rows]
    groups = copy_groups(values, labels)
    if groups is None or groups.max() < 4 * FEWEST_ERRORS:
        groups = np.arange(len(rows))
    # Copies stay in one half, or any column with many values would look them up.
    half = groups % 2 == 0
    totals = np.bincount(labels, weights)
    if np.count_nonzero(labels != totals.argmax()) < FEWEST_ERRORS:
        return {}
    majority_error = 1 - totals.max() / totals.sum()
    # A lookup must remove 95% of the majority rule's errors, or 90% with an accuracy of at least 0.97.
    allowed = max(0.05 * majority_error, min(0.1 * majority_error, 0.03))
    found: dict[tuple[int, ...], float] = {}
    few_valued = {}
    for position, column in enumerate(values.T):
        forms = [column] if categorical[position] else [column, _binned(column)]
        error = min(_lookup_error(form, not categorical[position], labels, weights, half) for form in forms)
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
        if error <= allowed:
            found[position,] = float(1 - error)
        elif len(distinct) <= BINS:
            few_valued[position] = codes

    together = _giving_together(
        few_valued, labels, lambda cells: _lookup_error(cells, False, labels, weights, half), allowed
    )
    # A label that takes every column to work out is the task itself.
    return found | {columns: accuracy for columns, accuracy in together.items() if len(columns) < values.shape[1]}


def _giving_together(
    codes: dict[int, np.ndarray], labels: np.ndarray, error_of: Callable[[np.ndarray], float], allowed: float
) -> dict[tuple[int, ...], float]:
    """A few columns that together give the label: the most telling pair, then the most telling one more, and so on."""

    def cells(columns: tuple[int, ...]) -> np.ndarray:
        numbers = np.sum([codes[column] * BINS**place for place, column in enumerate(columns)], axis=0)
        return numbers if len(columns) <= 2 else pd.factorize(numbers)[0]

    def uncertainty(columns: tuple[int, ...]) -> float:
        """The label's entropy given the columns, plus Akaike's price for each cell."""
        cell = cells(columns)
        joint = cell * (labels.max() + 1) + labels
        counts = np.bincount(joint)
        return float(np.log(np.bincount(cell)[cell] / counts[joint]).sum() + np.count_nonzero(counts))

    tried = sorted(codes, key=lambda column: uncertainty((column,)))[:MOST_TRIED_TOGETHER]
    options: list[tuple[int, ...]] = list(combinations(tried, 2))
    while options and len(options[0]) <= MOST_TOGETHER:
        chosen = min(options, key=uncertainty)
        if error_of(cells(chosen)) <= allowed:
            for column in chosen:
                fewer = tuple(other for other in chosen if other != column)
                if fewer and error_of(cells(fewer)) <= allowed:
                    chosen = fewer
            return {tuple(sorted(chosen)): float(1 - error_of(cells(chosen)))}
        options = [(*chosen, column) for column in tried if column not in chosen]
    return {}


def _binned(column: np.ndarray) -> np.ndarray:
    """Ranks in equal bins, which a few wrong labels cannot mislead as they do the nearest value."""
    ranks = np.searchsorted(np.sort(column), column)
    return np.where(np.isnan(column), np.nan, ranks * BINS // len(column))


def _lookup_error(
    column: np.ndarray, ordered: bool, labels: np.ndarray, weights: np.ndarray, half: np.ndarray
) -> float:
    """The error when each half is given the commonest label that its value, or the nearest, has in the other half."""
    distinct, codes = np.unique(column, return_inverse=True)
    classes, present = labels.max() + 1, ~np.isnan(distinct)
    wrong = 0.0
    for train in (half, ~half):
        votes = np.bincount(codes[train] * classes + labels[train], weights[train], len(distinct) * classes)
        votes = votes.reshape(-1, classes)
        seen = votes.any(axis=1)
        guess = np.where(seen, votes.argmax(axis=1), votes[present].sum(axis=0).argmax())
        if ordered and len(known := np.flatnonzero(seen & present)):
            borders = distinct[known[:-1]] / 2 + distinct[known[1:]] / 2
            guess[present] = guess[known[np.searchsorted(borders, distinct[present])]]
        wrong += weights[~train][guess[codes[~train]] != labels[~train]].sum()
    return wrong / weights.sum()
