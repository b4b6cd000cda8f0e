"""Which of a table's rows must stay on one side of a split, and in what order of time they come."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from suite.errors import InputError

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
    groups, rows = np.arange(len(ids)), len(ids)
    for name in ids.nunique().sort_values(ascending=False, kind="stable").index:
        links = coo_array((np.ones(rows), (groups, 2 * rows + groups_of(ids[name]))), shape=(4 * rows, 4 * rows))
        joined = pd.factorize(connected_components(links, directed=False)[1][groups])[0]
        sizes = np.bincount(joined)
        if len(sizes) >= FEWEST_GROUPS and sizes.max() <= LARGEST_SHARE * rows:
            used, groups = [*used, name], joined
    return used, groups if used else None


def days(dates: pd.Series) -> pd.Series:
    return (dates - pd.Timestamp(0, tz=dates.dt.tz).as_unit("s")) / pd.Timedelta(days=1)


def times_of(column: pd.Series) -> np.ndarray:
    if column.dtype == "category" or column.isna().any():
        raise InputError(f"The time order {column.name!r} must hold a number or a date in every row.")
    return (days(column) if column.dtype.kind == "M" else column).to_numpy(float)
