"""Which of a table's rows must stay on one side of a split, and in what order of time they come."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from suite.worker.errors import InputError

FEWEST_GROUPS = 5
LARGEST_SHARE = 0.5


def groups_of(column: pd.Series | np.ndarray) -> np.ndarray:
    """A row without a value is a group of its own."""
    codes = pd.factorize(column)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def groups_by_ids(ids: pd.DataFrame) -> tuple[list[str], np.ndarray | None]:
    """The ids that could be honoured, finest first, and groups that none of them crosses.

    Patients absorb their visits. Customers and products link nearly every row, so only the finer is honoured.
    """
    used: list[str] = []
    groups = np.arange(len(ids))
    for name in ids.nunique().sort_values(ascending=False, kind="stable").index:
        merged = joined(groups, groups_of(ids[name]))
        if can_be_split(merged):
            used, groups = [*used, name], merged
    return used, groups if used else None


def linked(first: np.ndarray, second: np.ndarray, size: int) -> np.ndarray:
    """A group number for each of `size` things, given the pairs of them that belong together."""
    links = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return connected_components(links, directed=False)[1]


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest groups that hold each group of both whole, numbered in order of appearance."""
    offset = first.max() + 1
    return pd.factorize(linked(first, offset + second, offset + second.max() + 1)[first])[0]


def can_be_split(groups: np.ndarray) -> bool:
    sizes = np.bincount(groups)
    return bool(np.count_nonzero(sizes) >= FEWEST_GROUPS and sizes.max() <= LARGEST_SHARE * len(groups))


def days(dates: pd.Series) -> pd.Series:
    return (dates - pd.Timestamp(0, tz=dates.dt.tz).as_unit("s")) / pd.Timedelta(days=1)


def in_each_class(times: np.ndarray, labels: np.ndarray) -> np.ndarray | None:
    """Each row's place among the rows of its class, from 0 to 1, where classes come one after another.

    Time then runs within each class, or a model would be tested on classes that it never saw. None if they are mixed.
    """
    in_order = labels[np.argsort(times, kind="stable")]
    classes = np.count_nonzero(np.bincount(labels) >= min(FEWEST_GROUPS, int(np.bincount(labels).max())))
    # About the rows that the first of five splits trains on.
    at_the_start = len(np.unique(in_order[: len(labels) // 9]))
    if 2 * at_the_start > classes and not _comes_in_runs(in_order):
        return None
    return pd.Series(times).groupby(labels).rank(pct=True).to_numpy()


def _comes_in_runs(labels: np.ndarray) -> bool:
    """Whether the rows are sorted by class, or nearly so."""
    return int(np.count_nonzero(np.diff(labels))) < 2 * len(np.unique(labels))


def times_of(column: pd.Series) -> np.ndarray:
    if column.dtype == "category" or column.isna().any():
        raise InputError(f"The time order {column.name!r} must hold a number or a date in every row.")
    return (days(column) if column.dtype.kind == "M" else column).to_numpy(float)
