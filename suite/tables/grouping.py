"""What ties rows together: the values that `group` and `order` may name, and the groups and times that they make.

They may name a column, a level of the index, a part of a key, or the file's order.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from suite.datasets.table import Table
from suite.tables.model.cells import days
from suite.tables.reading.cells import find_column
from suite.worker.errors import InputError

FILE_ORDER = "file"
PIECE = re.compile(r"\d+|[^\W\d_]+")
"""A key is cut into runs of digits and runs of letters: voice_P07_2 is voice, P, 07 and 2."""
PART = re.compile(r"(?P<column>.+)\[(?P<part>-?\d+|(-?\d+)?:(-?\d+)?)\]")
USUAL_PARTS = [":-1", ":-2", ":-3", "0", "1", "2", "3", "4", "5", "-1", "-2", "-3", ":2", ":3", ":4", "1:", "2:"]
PROBED_KEYS = 400
FEWEST_GROUPS = 5
LARGEST_SHARE = 0.5


class NamedValues(NamedTuple):
    values: pd.Series
    column: str | None
    """The column that the values are taken from; None for the file's order."""


def named_values(table: Table, wanted: str | int) -> NamedValues:
    """The values that `wanted` stands for. A real column's name comes before any other reading."""
    try:
        column = _column(table, wanted)
        return NamedValues(column, str(column.name))
    except InputError:
        if wanted == FILE_ORDER:
            return NamedValues(pd.Series(np.arange(len(table.labels), dtype=float), name=FILE_ORDER), None)
        if not (match := PART.fullmatch(str(wanted))):
            raise
    key = _column(table, match["column"])
    if key.dtype != "category":
        raise InputError(f"{wanted} asks for a part of {key.name!r}, which is not text.")
    part = _part(key, _pieces(key.cat.categories), match["part"])
    if part.nunique() < 2:
        example = key.dropna().iloc[0]
        raise InputError(
            f"{wanted} does not tell rows apart. The parts of {example!r}, counted from 0, are: "
            f"{', '.join(PIECE.findall(example))}."
        )
    is_number = part.dropna().str.fullmatch(r"\d{1,15}").all()
    return NamedValues(part.astype(float if is_number else "category"), str(key.name))


def feature_name(table: Table, wanted: str | int) -> str:
    """The feature that a user means by a name or a position. In a file, positions count the target too."""
    name = find_column(table.header or table.features.columns, wanted)
    if name not in table.features:
        raise InputError(f"{name!r} is the target, so it cannot be dropped, kept, a group, an order or the folds.")
    return name


def key_parts(key: pd.Series, fewest: int) -> Iterator[pd.Series]:
    """The different parts of a key that could name a subject, each with at least `fewest` values."""
    texts = key.cat.categories
    probed = _pieces(texts[:: max(len(texts) // PROBED_KEYS, 1)])
    worth_trying: dict[tuple[str, ...], str] = {}
    for part in USUAL_PARTS:
        values = _cut(probed, part)
        if len(set(values)) >= fewest:
            worth_trying.setdefault(tuple(values), part)
    worth_trying.pop(tuple(_cut(probed, ":")), None)
    pieces = _pieces(texts) if worth_trying else []
    for part in worth_trying.values():
        yield _part(key, pieces, part)


def _column(table: Table, wanted: str | int) -> pd.Series:
    if isinstance(wanted, str) and wanted in table.index:
        return table.index[wanted]
    return table.features[feature_name(table, wanted)]


def _pieces(texts: pd.Index) -> list[list[str]]:
    return [PIECE.findall(text) for text in texts.tolist()]


def _cut(pieces: list[list[str]], part: str) -> list[str]:
    start, colon, stop = part.partition(":")
    if colon:
        cut = slice(int(start) if start else None, int(stop) if stop else None)
    else:
        place = int(start)
        cut = slice(place, None if place == -1 else place + 1)
    return [" ".join(each[cut]) for each in pieces]


def _part(key: pd.Series, pieces: list[list[str]], part: str) -> pd.Series:
    # The code of a missing key is -1, which finds the last entry.
    values = np.array([value or None for value in _cut(pieces, part)] + [None], dtype=object)
    return pd.Series(values[key.cat.codes], name=f"{key.name}[{part}]", dtype=object)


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


def can_be_split(groups: np.ndarray, fewest: int = FEWEST_GROUPS) -> bool:
    sizes = np.bincount(groups)
    return bool(np.count_nonzero(sizes) >= fewest and sizes.max() <= LARGEST_SHARE * len(groups))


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
