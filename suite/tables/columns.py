"""A table's columns as one matrix of numbers, which is what preparation and the leak tests work on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from suite.tables.grouping import days
from suite.tables.text import Vocabulary, count_words
from suite.worker.prepare import Words

DATE_PARTS = ("month", "day_of_week", "hour")


@dataclass(frozen=True, eq=False)
class Matrix:
    values: np.ndarray
    """Numbers, and the codes of categories and texts, with NaN for missing."""
    names: np.ndarray
    """For each column of the values, the name of the table's column that it came from."""
    coded: np.ndarray
    """For each column of the values, whether it holds codes."""
    texts: dict[int, Words]
    """By column of the values."""

    @property
    def categorical(self) -> tuple[int, ...]:
        return tuple(column for column in np.flatnonzero(self.coded).tolist() if column not in self.texts)

    def take(self, rows: np.ndarray, columns: np.ndarray) -> Self:
        texts = {place: self.texts[column] for place, column in enumerate(columns.tolist()) if column in self.texts}
        return type(self)(self.values[np.ix_(rows, columns)], self.names[columns], self.coded[columns], texts)


@dataclass(frozen=True, eq=False, repr=False)
class Encoding:
    """What dates and free text become. It is fixed for a table, so that new rows give the same columns."""

    date_parts: dict[str, list[str]]
    """For each date, those of DATE_PARTS that vary."""
    vocabularies: dict[str, Vocabulary]

    def __repr__(self) -> str:
        return f"<{len(self.date_parts)} dates, {len(self.vocabularies)} texts>"

    def matrix(self, features: pd.DataFrame, counted: dict[str, Words] | None = None) -> Matrix:
        """`counted` spares counting the words again."""
        made: list[tuple[pd.Series, str, bool]] = []
        texts = {}
        for name, column in features.items():
            if name in self.vocabularies:
                texts[len(made)] = counted[name] if counted else self.vocabularies[name].count(column)
            if column.dtype == "category":
                made.append((column.cat.codes.where(column.notna()), name, True))
            elif name in self.date_parts:
                made.append((days(column), name, False))
                made += [(getattr(column.dt, part), name, False) for part in self.date_parts[name]]
            else:
                made.append((column, name, False))
        columns, names, coded = zip(*made, strict=True)
        values = np.column_stack([each.to_numpy(float) for each in columns])
        return Matrix(values, np.array(names, dtype=object), np.array(coded), texts)


def encode(features: pd.DataFrame, texts: list[str]) -> tuple[Encoding, Matrix]:
    """`texts` names the columns of free text."""
    date_parts, vocabularies, counted = {}, {}, {}
    for name, column in features.items():
        if column.dtype.kind == "M":
            date_parts[name] = [part for part in DATE_PARTS if getattr(column.dt, part).nunique() > 1]
        elif name in texts:
            vocabularies[name], counted[name] = count_words(column)
    encoding = Encoding(date_parts, vocabularies)
    return encoding, encoding.matrix(features, counted)
