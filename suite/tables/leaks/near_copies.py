"""Finding rows that copy another all but exactly, and classes that were enlarged by copying."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from suite.tables.columns import Matrix
from suite.tables.grouping import joined, linked
from suite.tables.leaks.copies import SEED, bits_of, row_patterns

FEWEST_COPIES = 10
TIMES_CHANCE = 5

PROBES = 1000
MOST_COPIES_OF_A_ROW = 40
GAP = 3
"""A row's copies are at least this many times closer to it than any other row."""
SURE = 4  # standard errors


def near_copies(matrix: Matrix, labels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """For each way of copying that the table shows signs of: its description, and a group number per row."""
    patterns = row_patterns(matrix.values.T, len(labels))
    if _has_copied_class(patterns, labels):
        yield "a class is made of copied rows", patterns
    originals = np.unique(patterns, return_index=True)[1]
    if len(originals) < 2 * FEWEST_COPIES:
        return
    distinct = matrix.take(originals, np.arange(len(matrix.names)))
    if (groups := _equal_but_for_one_column(distinct)) is not None:
        yield "rows copy each other in all but one column", groups[patterns]
    if (groups := _equal_but_for_rounding(distinct, labels[originals])) is not None:
        yield "rows copy each other but for rounding or slight noise", groups[patterns]


def _has_copied_class(patterns: np.ndarray, labels: np.ndarray) -> bool:
    """Whether a class repeats its own rows in a way that the other classes, with the same columns, do not."""
    everywhere = np.bincount(patterns)
    if len(everywhere) == len(patterns):
        return False
    for label in np.unique(labels):
        own = np.bincount(patterns[labels == label], minlength=len(everywhere))
        others, counts = everywhere - own, own[own > 0]
        if len(counts) < FEWEST_COPIES or counts.mean() < 1.5 * others[others > 0].mean():
            continue
        # If repeats were chance, a class that has run out of new rows would also hold most of the others' rows.
        repeated = counts[counts > 1].sum() / counts.sum()
        shared = others[own > 0].sum() / others.sum()
        if np.gcd.reduce(counts) > 1 or (repeated >= 0.8 and repeated - shared >= 0.25):
            return True
    return False


def _equal_but_for_one_column(matrix: Matrix) -> np.ndarray | None:
    """Rows that match once a column is left out, if they hardly ever do after each column is shuffled on its own."""
    rows = len(matrix.values)
    columns = list(pd.Series(matrix.names).groupby(matrix.names, sort=False).indices.values())
    rng = np.random.default_rng(SEED)
    hashes = np.array([_hashed(matrix.values[:, places], number) for number, places in enumerate(columns)])
    whole = hashes.sum(axis=0)
    shuffled = rng.permuted(hashes, axis=1)
    whole_shuffled = shuffled.sum(axis=0)
    groups = np.arange(rows)
    for own, own_shuffled in zip(hashes, shuffled, strict=True):
        matches = pd.factorize(whole - own)[0]
        repeats = rows - 1 - matches.max()
        if repeats and repeats > TIMES_CHANCE * (rows - len(pd.unique(whole_shuffled - own_shuffled))):
            groups = joined(groups, matches)
    groups = _without_crowds(groups)
    return groups if rows - 1 - groups.max() >= max(FEWEST_COPIES, 0.02 * rows) else None


def _hashed(values: np.ndarray, salt: int) -> np.ndarray:
    """Of a date's columns, the first decides the rest."""
    return pd.util.hash_array(pd.util.hash_array(bits_of(values[:, 0])) + np.uint64(salt))


def _equal_but_for_rounding(matrix: Matrix, labels: np.ndarray) -> np.ndarray | None:
    """Rows far closer to each other than to the rest, if they share their label more often than the next row does."""
    points = _points(matrix)
    tree = KDTree(points, balanced_tree=False)
    probes = np.random.default_rng(SEED).permutation(len(points))[:PROBES]
    ranks = range(2, min(MOST_COPIES_OF_A_ROW + 2, len(points) // 4))
    distances, neighbours = tree.query(points[probes], k=list(ranks))
    ratios = distances[:, 1:] / np.maximum(distances[:, :-1], 1e-12)
    copied = np.flatnonzero(ratios.max(axis=1) >= GAP)
    last = ratios[copied].argmax(axis=1)
    own = labels[probes[copied]]
    copy_agrees, next_agrees = labels[neighbours[copied, 0]] == own, labels[neighbours[copied, last + 1]] == own
    if copy_agrees.sum() - next_agrees.sum() <= SURE * np.sqrt(np.count_nonzero(copy_agrees != next_agrees)):
        return None
    reach = min(2 * np.quantile(distances[copied, last], 0.9), np.median(distances[copied, last + 1]) / 2)
    near = tree.query(points, k=8, distance_upper_bound=reach)[1]
    rows, places = np.nonzero(near < len(points))
    within_reach = linked(rows, near[rows, places], len(points))
    # A probe's own gap also shows copies that lie further apart than most.
    rows, places = np.nonzero(np.arange(neighbours.shape[1]) <= last[:, None])
    within_gap = linked(probes[copied[rows]], neighbours[copied[rows], places], len(points))
    return _without_crowds(joined(within_reach, within_gap))


def _without_crowds(groups: np.ndarray) -> np.ndarray:
    """Where rows lie thick, each is near the next and they chain up. Such a crowd is no set of copies."""
    crowded = np.bincount(groups)[groups] > MOST_COPIES_OF_A_ROW
    return pd.factorize(np.where(crowded, len(groups) + np.arange(len(groups)), groups))[0]


def _points(matrix: Matrix) -> np.ndarray:
    """The rows in few enough dimensions for a tree to search quickly. A random projection keeps close rows close."""
    rng = np.random.default_rng(SEED)
    rows, columns = matrix.values.shape
    width = 16 if rows <= 20_000 else 8
    points = np.zeros((rows, min(columns, width)))
    directions = np.eye(columns) if columns <= width else rng.normal(size=(columns, width))
    for column, coded, direction in zip(matrix.values.T, matrix.coded, directions, strict=True):
        known = ~np.isnan(column)
        if not known.any():
            continue
        if coded:
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            scaled = rng.normal(size=codes.max() + 1)[codes]
        else:
            low, middle, high = np.quantile(column[known], [0.05, 0.5, 0.95])
            unit = (high - low) / 3 or np.ptp(column[known]) or 1
            scaled = np.where(known, (column - middle) / unit, 0).clip(-1e6, 1e6)
        points += np.outer(scaled, direction)
    return points
