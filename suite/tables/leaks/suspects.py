"""The ways in which a table's rows might depend on each other. Each is only a suspect until it is measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from suite.tables.grouping import days, groups_of
from suite.tables.keys import FILE_ORDER, parts
from suite.tables.leaks.serials import thins_out

FEWEST_SUBJECTS = 7
"""A column is taken for an ordinary category if two rows share its value more often than among this many subjects."""
LEAST_FILLER = 0.15
FEWEST_TIMES = 20
LEAST_SHARED = 0.1
MOST_NUMBER_COLUMNS = 40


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
            for part in parts(column, FEWEST_SUBJECTS):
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
