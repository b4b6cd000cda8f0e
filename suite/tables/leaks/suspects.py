"""What could make a table's plain scores too good: the subjects and orders that its columns suggest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from suite.tables.grouping import FILE_ORDER, groups_of, in_each_class, key_parts
from suite.tables.leaks.copies import share_their_labels
from suite.tables.leaks.ids import SUBJECT_NAME, words_of
from suite.tables.model.cells import days
from suite.worker.prepare import MOST_LEVELS

FEWEST_VALUES = 3
LEAST_FILLER = 0.15
LEAST_SHARED = 0.1
ONE_LABEL = 0.05
"""The rows of a patient with a diagnosis hardly ever differ in their label. Those of a category do."""
MOST_OF_A_CLASS = 0.6
MOST_FRACTIONAL_COLUMNS = 40
FEWEST_TICKS = 20
WEEKS = 53
TIME_NAME = re.compile(r"(.* )?(time ?stamp|date|year|yr|epoch)( .*)?")
PERIOD_NAME = re.compile(r"t|ts|time|day|week|month|quarter|season")
"""A time if the file follows it or it has many values. Otherwise it goes round, as the day of the month does."""
SMOOTH, VERY_SMOOTH = 0.6, 0.3
"""A measurement's step from one row to the next, as a share of its step to a row further on."""


@dataclass(frozen=True, eq=False)
class Suspect:
    kind: Literal["subject", "time", "blocks", "copies", "interpolated", "counter", "giveaway"]
    name: str
    """What `group` or `order` would call it; for copies, a description."""
    values: np.ndarray = field(default_factory=lambda: np.empty(0))
    """A group number or a time for each row."""
    columns: tuple[str, ...] = ()
    """Those that the guarded reading leaves out."""
    leads: bool = False
    """The evidence is of an identifier, a date, a recording or copies, so the guarded reading would lead."""
    named: bool = False
    """A subject's name or form says what it is, whatever the rows are like."""


def subjects(columns: pd.DataFrame, labels: np.ndarray, texts: list[str], index: list[str]) -> Iterator[Suspect]:
    """Each column whose values repeat, and each such part of a key."""
    fractional = [name for name, column in columns.select_dtypes(float).items() if (column.to_numpy() % 1 > 0).any()]
    keys, seen = [], set()
    for name in columns.columns.difference(fractional if len(fractional) > MOST_FRACTIONAL_COLUMNS else [], sort=False):
        column = columns[name]
        is_key = column.dtype == "category" and name not in texts and len(column.cat.categories) > MOST_LEVELS
        if is_key and len(column.cat.categories) > LEAST_SHARED * len(column):
            keys.append(name)
        if (groups := _groups(column, labels)) is not None:
            # A text or a measurement can stand in for a subject, but is still learnt from.
            is_feature = name in fractional or name in texts
            is_called_so = name in index or bool(SUBJECT_NAME.fullmatch(words_of(name)))
            named = is_called_so and not is_feature and column.dtype.kind != "M"
            leads = named or is_key or share_their_labels(groups, labels, ONE_LABEL)
            seen.add(hash(groups.tobytes()))
            yield Suspect("subject", name, groups, () if is_feature else (name,), leads, named)
    for name in keys:
        for part in key_parts(columns[name], FEWEST_VALUES):
            groups = _groups(part, labels, may_have_filler=False)
            is_of_every_key = part.count() >= (1 - LEAST_SHARED) * columns[name].count()
            if groups is not None and is_of_every_key and hash(groups.tobytes()) not in seen:
                yield Suspect("subject", str(part.name), groups, (name,), leads=True)


def _groups(column: pd.Series, labels: np.ndarray, may_have_filler: bool = True) -> np.ndarray | None:
    """The groups that a column's values make, or None if too few repeat, or if they are just the classes."""
    codes = pd.factorize(column)[0]
    sizes = np.bincount(codes[codes >= 0], minlength=2)
    second, largest = np.partition(sizes, -2)[-2:]
    if may_have_filler and len(sizes) > MOST_LEVELS // 2 and largest > max(LEAST_FILLER * len(codes), 3 * int(second)):
        # One value in so many more rows than any other is a filler, such as "guest" or 0, and names nobody.
        codes = np.where(codes == sizes.argmax(), -1, codes)
        sizes[sizes.argmax()] = 0
    shared = sizes[sizes > 1]
    if len(shared) < FEWEST_VALUES or shared.sum() < LEAST_SHARED * len(codes) or 2 * shared.max() > len(codes):
        return None
    groups = groups_of(np.where(codes < 0, np.nan, codes)) if codes.min() < 0 else codes
    fills_a_class = np.mean(np.bincount(groups)[groups] > MOST_OF_A_CLASS * np.bincount(labels)[labels]) > LEAST_SHARED
    return None if fills_a_class and share_their_labels(groups, labels, ONE_LABEL) else groups


def orders(columns: pd.DataFrame, labels: np.ndarray, counters: list[str]) -> Iterator[Suspect]:
    """Each date, year and clock; each counter that orders the rows anew; and the file's own order."""
    for name, column in columns.select_dtypes(exclude="category").items():
        is_date = column.dtype.kind == "M"
        is_time = is_date or bool(TIME_NAME.fullmatch(words_of(name)))
        if PERIOD_NAME.fullmatch(words_of(name)):
            is_time |= column.is_monotonic_increasing or column.nunique() > WEEKS
        if not (is_time or name in counters or _is_clock(column)):
            continue
        if SUBJECT_NAME.fullmatch(words_of(name)) or column.isna().mean() > 0.1 or column.nunique() < FEWEST_VALUES:
            continue
        times = days(column) if is_date else column
        # Rows without a time come first, so that they are never tested on.
        values = times.fillna(times.min()).to_numpy(float)
        follows_the_file = bool((np.diff(values) >= 0).all())
        only_counts = not is_time and name in counters and np.median(np.diff(np.sort(values))) <= 1
        if only_counts or not (is_time or _is_clock(column)):
            if not follows_the_file:
                yield Suspect("blocks", name, values, (name,), _is_recording(columns, values, labels))
        else:
            # Forward splits would test on classes that they never saw, if those come one after another.
            mixed = in_each_class(values, labels) is None
            leads = is_date or follows_the_file or words_of(name) == "year" or _is_recording(columns, values, labels)
            yield Suspect("time" if mixed else "blocks", name, values, (name,), leads)
    places = np.arange(len(columns), dtype=float)
    yield Suspect("blocks", FILE_ORDER, places, leads=_is_recording(columns, places, labels))


def _is_clock(column: pd.Series) -> bool:
    """Whether numbers tick evenly, each with as many rows as the next. A measurement's values come and go by chance."""
    ticks, rows = np.unique(column.to_numpy(), return_counts=True)
    if len(ticks) < FEWEST_TICKS or np.mean(rows == np.median(rows)) < 0.9:
        return False
    return bool(np.isclose(np.diff(ticks), np.median(np.diff(ticks)), rtol=0.01).mean() >= 0.9)


def _is_recording(columns: pd.DataFrame, places: np.ndarray, labels: np.ndarray) -> bool:
    """Whether, within each class, a quarter of the measurements wander smoothly up and down. Sorting does not do that.

    A table that is sorted by a category has batches of like rows, so there they must be smoother.
    """
    rows = np.lexsort((places, labels))
    middle = max(len(rows) // 2 - 2500, 0)
    steps, has_batches = [], False
    for _, column in columns.iloc[rows[middle : middle + 5000], :: 1 + columns.shape[1] // 50].items():
        codes = pd.factorize(column.dropna(), sort=True)[0]
        step, distinct = np.diff(codes), codes.max(initial=0) + 1
        if column.dtype == "category" or distinct <= FEWEST_TICKS:
            has_batches |= distinct > 1 and np.count_nonzero(step) <= 2 * distinct * (labels.max() + 1)
        elif 0.1 < np.mean(step[step != 0] > 0) < 0.9:
            further = max(10, len(codes) // 20)
            steps.append(np.abs(step).mean() / max(np.abs(codes[further:] - codes[:-further]).mean(), 1e-9))
    return bool(steps and np.quantile(steps, 0.25) <= (VERY_SMOOTH if has_batches else SMOOTH))
