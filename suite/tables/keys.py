"""What `group` and `order` may name: a column, a level of the index, a part of a key, or the file's order."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from suite.datasets.labelled import LabelledTable
from suite.tables.reading import find_column
from suite.worker.errors import InputError

FILE_ORDER = "file"
PIECE = re.compile(r"\d+|[^\W\d_]+")
"""A key is cut into runs of digits and runs of letters: voice_P07_2 is voice, P, 07 and 2."""
PART = re.compile(r"(?P<column>.+)\[(?P<part>-?\d+|(-?\d+)?:(-?\d+)?)\]")
USUAL_PARTS = [":-1", ":-2", ":-3", "0", "1", "2", "3", "4", "5", "-1", "-2", "-3", ":2", ":3", ":4", "1:", "2:"]
PROBED_KEYS = 2000


class NamedValues(NamedTuple):
    values: pd.Series
    column: str | None
    """The column that the values are taken from; None for the file's order."""


def named_values(table: LabelledTable, wanted: str | int) -> NamedValues:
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


def feature_name(table: LabelledTable, wanted: str | int) -> str:
    """The feature that a user means by a name or a position. In a file, positions count the target too."""
    name = find_column(table.header or table.features.columns, wanted)
    if name not in table.features:
        raise InputError(f"{name!r} is the target, so it cannot be dropped, kept, a group, an order or the folds.")
    return name


def parts(key: pd.Series, fewest: int) -> Iterator[pd.Series]:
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


def _column(table: LabelledTable, wanted: str | int) -> pd.Series:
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
