"""The ways in which a table's rows might depend on each other, and how alike the rows are that each ties together.

The test of likeness: is the row most like a given row tied to it far more often than chance would have it? Rows are
only compared within their class, so a column that merely predicts the label shows nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from suite.datasets.folds import Strata
from suite.tables.grouping import FILE_ORDER, groups_of, key_parts
from suite.tables.leaks.copies import SEED
from suite.tables.leaks.ids import thins_out
from suite.tables.model.cells import days
from suite.tables.model.table_format import Matrix
from suite.worker.prepare import Prepare

FEWEST_SUBJECTS = 7
"""A column is taken for an ordinary category if two rows share its value more often than among this many subjects."""
LEAST_FILLER = 0.15
FEWEST_TIMES = 20
LEAST_SHARED = 0.1
MOST_NUMBER_COLUMNS = 40

SAMPLE_ROWS = 2000
SAMPLE_COLUMNS = 200
ROWS_OF_A_GROUP = 10
STRETCHES = 20
PROBES = 600

CLOSE = 0.02
"""Rows are next to each other in an order if at most this share of their class lies between them."""
VICINITY = 0.1
FEW_VALUES = 20
SURE = 5  # standard errors


@dataclass(frozen=True, eq=False)
class Suspect:
    kind: Literal["copies", "group", "order"]
    name: str
    """What `group` or `order` would call it; for copies, a description."""
    values: np.ndarray
    """A group number or a time for each row."""
    column: str | None = None
    """The column that it was taken from, which is no feature if it only names the group or time."""
    is_measurement: bool = False
    """Its values are those of a measurement, by which rows are always somewhat alike."""


def group_suspects(columns: pd.DataFrame, texts: list[str]) -> Iterator[Suspect]:
    """Each column whose values repeat, and each such part of a key."""
    for name in _tried(columns):
        column = columns[name]
        if (groups := _subjects(column)) is not None:
            has_fractions = column.dtype.kind == "f" and bool((column % 1 > 0).any())
            yield Suspect("group", name, groups, name, is_measurement=has_fractions or name in texts)
        if column.dtype == "category" and name not in texts and column.nunique() > LEAST_SHARED * len(column):
            for part in key_parts(column, FEWEST_SUBJECTS):
                if (groups := _subjects(part)) is not None:
                    yield Suspect("group", str(part.name), groups, name)


def order_suspects(columns: pd.DataFrame, counters: list[str]) -> Iterator[Suspect]:
    """Each date, clock and counter, then the file's own order. `counters` names the columns that number the rows."""
    for name in _tried(columns):
        column = columns[name]
        if column.dtype == "category" or column.isna().mean() > 0.1 or column.nunique() < FEWEST_TIMES:
            continue
        if column.dtype.kind == "M" or name in counters or _is_clock(column):
            times = days(column) if column.dtype.kind == "M" else column
            # Rows without a time come first, so that they are never tested on.
            values = times.fillna(times.min()).to_numpy(float)
            yield Suspect("order", name, values, name, name in counters and _sorts_a_measurement(values, columns))
    places = np.arange(len(columns), dtype=float)
    yield Suspect("order", FILE_ORDER, places, is_measurement=_sorts_a_measurement(places, columns))


def _sorts_a_measurement(places: np.ndarray, columns: pd.DataFrame) -> bool:
    order = np.argsort(places)
    for _, column in columns.select_dtypes(float).items():
        values = column.to_numpy()[order]
        steps = np.diff(values)
        is_sorted = (steps >= 0).all() or (steps <= 0).all()
        if is_sorted and np.count_nonzero(steps) >= FEWEST_TIMES and thins_out(np.sort(values)):
            return True
    return False


def _tried(columns: pd.DataFrame) -> list[str]:
    """In a wide table, a subject's number or a clock stands at one end, and the numbers between are measurements."""
    numbers = [name for name, kind in columns.dtypes.items() if kind.kind == "f"]
    middle = set(numbers[MOST_NUMBER_COLUMNS // 2 : -MOST_NUMBER_COLUMNS // 2])
    return [name for name in columns.columns if name not in middle]


def _subjects(column: pd.Series) -> np.ndarray | None:
    """The groups that a column's values make, or None if it has too few values or too few that repeat."""
    codes = pd.factorize(column)[0]
    sizes = np.bincount(codes[codes >= 0], minlength=2)
    second, largest = np.partition(sizes, -2)[-2:]
    if largest > max(LEAST_FILLER * len(codes), 3 * int(second)):
        # One value in so many more rows than any other is a filler, such as "guest" or 0, and names nobody.
        codes = np.where(codes == sizes.argmax(), -1, codes)
        sizes[sizes.argmax()] = 0
    shared = sizes[sizes > 1]
    if len(shared) < FEWEST_SUBJECTS or shared.sum() < LEAST_SHARED * len(codes):
        return None
    if np.sum((sizes / sizes.sum()) ** 2) > 1 / FEWEST_SUBJECTS:
        return None
    return groups_of(np.where(codes < 0, np.nan, codes))


def _is_clock(column: pd.Series) -> bool:
    """Whether numbers tick evenly, each with as many rows as the next. A measurement's values come and go by chance."""
    ticks = column.value_counts().sort_index()
    steps = np.diff(ticks.index)
    even_steps = np.isclose(steps, np.median(steps), rtol=0.01).mean()
    return even_steps >= 0.9 and (ticks == ticks.median()).mean() >= 0.9


@dataclass(frozen=True)
class Likeness:
    """Of some rows, how many have a tied row as their nearest, and how many would by chance."""

    rows: int = 0
    found: float = 0
    chance: float = 0

    @property
    def excess(self) -> float:
        """From 0 for chance to 1 for every row. It is 0 unless the difference is beyond doubt."""
        variance = self.chance * (1 - self.chance / max(self.rows, 1))
        if self.found - self.chance <= SURE * np.sqrt(variance + 1):
            return 0
        return (self.found - self.chance) / (self.rows - self.chance)


def sample_rows(suspect: Suspect, labels: np.ndarray) -> np.ndarray:
    """The rows to measure on. Tied rows are drawn together, or a large table's sample would hold none."""
    rng = np.random.default_rng(SEED)
    shuffled = rng.permutation(len(labels))
    if suspect.kind == "order":
        in_order = shuffled[np.argsort(suspect.values[shuffled], kind="stable")]
        if len(labels) <= SAMPLE_ROWS:
            return in_order
        return np.concatenate([each[: SAMPLE_ROWS // STRETCHES] for each in np.array_split(in_order, STRETCHES)])
    if len(labels) <= SAMPLE_ROWS:
        return shuffled
    groups = pd.factorize(suspect.values[shuffled])[0]
    most = max(ROWS_OF_A_GROUP, SAMPLE_ROWS // (groups.max() + 1))
    taken = np.flatnonzero(pd.Series(groups).groupby(groups).cumcount().to_numpy() < most)
    # Classes take turns at adding a group, so that a rare one is still seen.
    group_labels = np.empty(groups.max() + 1, dtype=labels.dtype)
    group_labels[groups] = labels[shuffled]
    turns = pd.Series(group_labels).groupby(group_labels).cumcount().to_numpy()
    return shuffled[taken[np.lexsort((groups[taken], turns[groups[taken]]))[:SAMPLE_ROWS]]]


def sample_of(matrix: Matrix, rows: np.ndarray, without: set[str | None]) -> Matrix:
    columns = np.flatnonzero([name not in without for name in matrix.names])
    if len(columns) > SAMPLE_COLUMNS:
        columns = np.sort(np.random.default_rng(SEED).choice(columns, SAMPLE_COLUMNS, replace=False))
    return matrix.take(rows, columns)


def encoded(sample: Matrix, labels: np.ndarray) -> np.ndarray:
    """The features as a model gets them, but with ranks for numbers, so that an outlier cannot flatten a column."""
    values = np.where(sample.coded, sample.values, rankdata(sample.values, axis=0, nan_policy="omit"))
    return Prepare(sample.categorical, texts=sample.texts).fit_transform(values, labels).astype(np.float32)


def likeness(suspect: Suspect, sample: Matrix, values: np.ndarray, strata: Strata) -> Likeness:
    """`sample`, the suspect's `values` and `strata` are of the rows that `sample_rows` gave, in that order."""
    labels, is_order = strata.labels, suspect.kind == "order"
    sorted_by = _sort_keys(sample, labels) if is_order else []
    sample = sample.take(np.arange(len(labels)), np.delete(np.arange(len(sample.names)), sorted_by))
    if not len(sample.names):
        return Likeness()
    features = encoded(sample, labels)
    rng = np.random.default_rng(SEED)
    rows, found, chance = 0, 0.0, 0.0
    for members in pd.Series(labels).groupby(labels).indices.values():
        places = np.flatnonzero(rng.random(len(members)) < PROBES / len(labels))
        probes = members[places]
        apart = np.abs(places[:, None] - np.arange(len(members)))
        tied = values[probes, None] == values[members]
        allowed = apart > 0
        for grouping in strata.groupings:
            allowed &= grouping[probes, None] != grouping[members]
        if is_order:
            tied |= apart <= max(2, CLOSE * len(members))
            if sorted_by or suspect.column:
                # Columns that go with a sorted one make neighbours alike, but also rows a little further off.
                allowed &= apart <= max(10, VICINITY * len(members))
        tied &= allowed
        telling = tied.any(axis=1) & (allowed & ~tied).any(axis=1)
        if not telling.any():
            continue
        tied, allowed, probes = tied[telling], allowed[telling], probes[telling]
        distances = (features[members] ** 2).sum(axis=1) - 2 * features[probes] @ features[members].T
        distances[~allowed] = np.inf
        nearest = distances <= distances.min(axis=1, keepdims=True) + 1e-4
        rows += len(probes)
        found += ((tied & nearest).sum(axis=1) / nearest.sum(axis=1)).sum()
        chance += (tied.sum(axis=1) / allowed.sum(axis=1)).sum()
    return Likeness(rows, found, chance)


def label_runs(strata: Strata) -> Likeness:
    """How often a row has the label of the next, against that of a row a little further on, which a trend shares too.

    A time that is a feature lets a model look such a label up, even if no other column changes with time.
    """
    labels = strata.labels
    further = max(10, int(VICINITY * len(labels) / 2))
    rows = np.arange(len(labels) - further)
    for grouping in strata.groupings:
        rows = rows[grouping[rows] != grouping[rows + 1]]
    return Likeness(len(rows), np.sum(labels[rows] == labels[rows + 1]), np.sum(labels[rows] == labels[rows + further]))


def _sort_keys(sample: Matrix, labels: np.ndarray) -> list[int]:
    """The columns by which the rows of each class are sorted: the first key, then keys within it, and so on."""
    by_class = np.argsort(labels, kind="stable")
    values = sample.values[by_class]
    same_block = np.diff(labels[by_class]) == 0
    steps = np.diff(np.nan_to_num(values), axis=0) != 0
    keys: list[int] = []
    while same_block.sum() >= FEW_VALUES:
        one_way = [n for n, column in enumerate(values.T) if n not in keys and _goes_one_way(column, same_block)]
        if not one_way:
            break
        # The last key of an enumeration goes round and round, which is also one way. The first changes least.
        changes = (steps[:, one_way] & same_block[:, None]).sum(axis=0)
        keys += [column for column, count in zip(one_way, changes, strict=True) if count == changes.min()]
        same_block &= ~steps[:, keys[-1]]
    return keys


def _goes_one_way(column: np.ndarray, same_block: np.ndarray) -> bool:
    """Whether a column hardly ever steps back. Few values may have an order of their own, as low, medium, high do."""
    distinct, codes = np.unique(column, return_inverse=True)
    before, after = codes[:-1][same_block], codes[1:][same_block]
    changes = np.count_nonzero(before != after)
    if len(distinct) > FEW_VALUES:
        return min(np.sum(before < after), np.sum(before > after)) <= 0.02 * changes
    steps = np.zeros((len(distinct), len(distinct)))
    np.add.at(steps, (before, after), 1)
    return bool(np.triu(np.minimum(steps, steps.T), 1).sum() <= 0.02 * changes)
