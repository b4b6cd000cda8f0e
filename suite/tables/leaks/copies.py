"""Finding copied rows, which no split may separate: exact copies, near copies, and enlarged classes.

Copies are told from chance repeats by shuffling each column on its own: chance repeats survive that, and copies do not.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
lazy from scipy.spatial import KDTree

from suite.tables.grouping import joined, linked
from suite.tables.model.table_format import Matrix

SEED = 0

# Of exact copies:
MOST_COPIES = 10
"""How many times a table may have been copied whole."""
MOST_SHUFFLES = 20
SHUFFLED_CELLS = 200_000
COMMON_BY_CHANCE = 10  # expected rows of one pattern
NEARLY_ALL = 0.9

# Of near copies:
FEWEST_COPIES = 10
TIMES_CHANCE = 5
PROBES = 1000
MOST_COPIES_OF_A_ROW = 40
GAP = 3
"""A row's copies are at least this many times closer to it than any other row."""
SURE = 4  # standard errors

# Of interpolated rows:
PROBES_OF_A_CLASS = 30
NEIGHBOURS = 64
MOST_COLUMNS = 12
LEAST_INTERPOLATED = 0.15


def copy_groups(values: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray | None:
    """A group number per row that keeps copies together, or None if rows repeat only by chance.

    Identical rows share a group, but for a pattern so common that chance explains it. Given the labels, a table with
    few distinct values that was copied whole is cut into its sets of copies; without them, into its distinct rows.
    """
    patterns = _row_patterns(values.T, len(values))
    counts = np.bincount(patterns)
    rows, repeats = len(values), len(values) - len(counts)
    if not repeats:
        return None
    rng = np.random.default_rng(SEED)
    shuffles = int(np.clip(SHUFFLED_CELLS // max(values.size, 1), 1, MOST_SHUFFLES))
    shuffled = [_row_patterns(map(rng.permutation, values.T), rows).max() + 1 for _ in range(shuffles)]
    chance = rows - float(np.mean(shuffled))
    rare_by_chance = chance <= 0.1 * repeats
    # Columns that depend on each other also repeat more than shuffled ones, so a mere excess counts only while
    # groups are small, where keeping them together costs a model little.
    excess = repeats - chance > max(0.1 * repeats, 3 * np.sqrt(chance)) and rows <= 5 * len(counts)
    if not rare_by_chance:
        cells = patterns if labels is None else _row_patterns([patterns, pd.factorize(labels)[0]], rows)
        if copies := _times_copied(np.bincount(cells)):
            if labels is None or excess:
                return patterns
            # Rows with the same values and label are interchangeable, so any `copies` of them make up a set.
            return _row_patterns([cells, pd.Series(cells).groupby(cells).cumcount().to_numpy() // copies], rows)
    if not (rare_by_chance or excess):
        return None
    alone = _common_patterns(values, patterns, counts)[patterns]
    groups = pd.factorize(np.where(alone, len(counts) + np.arange(rows), patterns))[0]
    return groups if groups.max() + 1 < rows else None


def share_their_labels(groups: np.ndarray, labels: np.ndarray, at_most: float) -> bool:
    """Whether the rows of a group differ in their label at most this share as often as any two rows do."""
    some_label = np.empty(groups.max() + 1, dtype=labels.dtype)
    some_label[groups] = labels
    pairs = len(groups) - np.count_nonzero(np.bincount(groups))
    chance = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    return bool(np.sum(some_label[groups] != labels) <= at_most * pairs * chance)


def _row_patterns(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Numbers the distinct rows in order of appearance, by a 64-bit hash."""
    hashes = np.zeros(rows, dtype=np.uint64)
    for column in columns:
        hashes = pd.util.hash_array(hashes ^ _bits_of(column)) + np.uint64(1)
    return pd.factorize(hashes)[0]


def _bits_of(column: np.ndarray) -> np.ndarray:
    # Zero and NaN each have several bit patterns.
    return np.where(np.isnan(column), np.nan, column + 0.0).astype(np.float64, copy=False).view(np.uint64)


def _times_copied(counts: np.ndarray) -> int | None:
    """The factor that nearly every count is a multiple of, if that is too much of a coincidence."""
    for factor in range(MOST_COPIES, 1, -1):
        if np.mean(counts % factor == 0) >= NEARLY_ALL and NEARLY_ALL * len(counts) * np.log10(factor) >= 4:
            return factor
    return None


def _common_patterns(values: np.ndarray, patterns: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Patterns that many rows share with no copying, such as all zeros. As groups they would unbalance the folds."""
    common = np.zeros(len(counts), dtype=bool)
    large = np.flatnonzero(counts >= COMMON_BY_CHANCE * np.median(counts))
    if len(large):
        examples = np.unique(patterns, return_index=True)[1][large]
        expected, usual = np.full(len(large), float(len(values))), np.ones(len(large), dtype=bool)
        for column in values.T:
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            shares = np.bincount(codes) / len(values)
            expected *= shares[codes[examples]]
            usual &= shares[codes[examples]] == shares.max()
        common[large] = (expected >= COMMON_BY_CHANCE) | (usual & (counts[large] > 0.1 * len(values)))
    return common


def near_copies(matrix: Matrix, labels: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """For each way of copying that the table shows signs of: its description, and a group number per row."""
    patterns = _row_patterns(matrix.values.T, len(labels))
    if _has_copied_class(patterns, labels):
        yield "rows were copied to enlarge a class", patterns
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
    return pd.util.hash_array(pd.util.hash_array(_bits_of(values[:, 0])) + np.uint64(salt))


def _equal_but_for_rounding(matrix: Matrix, labels: np.ndarray) -> np.ndarray | None:
    """Rows far closer to each other than to the rest, if they share their label more often than the next row does."""
    points = _points(matrix)
    tree = KDTree(points, balanced_tree=False)
    shuffled = np.random.default_rng(SEED).permutation(len(points))
    ranks = range(2, min(MOST_COPIES_OF_A_ROW + 2, len(points) // 4))
    # A few probes first, since most tables show no sign at all.
    for probes, sure in ((shuffled[: PROBES // 5], 0.5), (shuffled[:PROBES], SURE)):
        distances, neighbours = tree.query(points[probes], k=list(ranks))
        ratios = distances[:, 1:] / np.maximum(distances[:, :-1], 1e-12)
        copied = np.flatnonzero(ratios.max(axis=1) >= GAP)
        last = ratios[copied].argmax(axis=1)
        own = labels[probes[copied]]
        copy_agrees, next_agrees = labels[neighbours[copied, 0]] == own, labels[neighbours[copied, last + 1]] == own
        if copy_agrees.sum() - next_agrees.sum() <= sure * np.sqrt(np.count_nonzero(copy_agrees != next_agrees)):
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


def interpolated_rows(matrix: Matrix, labels: np.ndarray) -> np.ndarray:
    """Whether each row lies on the line between two others of its class, where some classes have many such rows.

    A grid of values or a smooth path lines rows up too, but in every class, or also with its columns shuffled.
    """
    found = np.zeros(len(labels), dtype=bool)
    head = matrix.values[:: 1 + len(labels) // PROBES]
    varied = [n for n in np.flatnonzero(~matrix.coded)[:200] if len(np.unique(head[:, n])) >= 0.2 * len(head)]
    # Interpolated whole numbers are often rounded again, which takes them off the line.
    fractional = [n for n in varied if (head[:, n] % 1 > 0).any()]
    values = matrix.values[:, (fractional if len(fractional) > 1 else varied)[:MOST_COLUMNS]]
    known = np.isfinite(values).all(axis=1)
    classes = [rows for label in np.unique(labels) if len(rows := np.flatnonzero(known & (labels == label))) >= 20]
    if values.shape[1] < 2 or len(classes) < 2:
        return found
    scaled = (values[rows] / np.where(np.ptp(values[rows], axis=0), values[rows].std(axis=0), 1) for rows in classes)
    trees = [KDTree(each, balanced_tree=False, compact_nodes=False) for each in scaled]
    shares = [_share_between(tree) for tree in trees]
    for rows, tree, share in zip(classes, trees, shares, strict=True):
        if share < max(LEAST_INTERPOLATED, TIMES_CHANCE * min(shares)):
            continue
        if share >= TIMES_CHANCE * _share_between(KDTree(np.random.default_rng(SEED).permuted(tree.data, axis=0))):
            found[rows] = _each_between(tree.data)
    return found


def _each_between(points: np.ndarray) -> np.ndarray:
    """Nearer rows can crowd out the far end of a row's line, so what is left is searched again."""
    tree = KDTree(points)
    found = np.concatenate([_lies_between(tree, some) for some in np.array_split(points, 1 + len(points) // PROBES)])
    if found.any() and np.count_nonzero(~found) > 2:
        found[~found] = _each_between(points[~found])
    return found


def _share_between(tree: KDTree) -> float:
    return float(_lies_between(tree, tree.data[:: 1 + tree.n // PROBES_OF_A_CLASS]).mean())


def _lies_between(tree: KDTree, points: np.ndarray) -> np.ndarray:
    """Whether two neighbours lie in opposite directions, within an angle that chance meets for one row in a hundred."""
    count = min(NEIGHBOURS, tree.n)
    distances, neighbours = tree.query(points, k=count, eps=1)
    directions = (tree.data[neighbours] - points[:, None]) / np.maximum(distances, 1e-300)[:, :, None]
    angle = min((0.02 / count**2) ** (1 / (tree.m - 1)), 0.05)
    return (directions @ directions.transpose(0, 2, 1)).min(axis=(1, 2)) < -np.cos(angle)
