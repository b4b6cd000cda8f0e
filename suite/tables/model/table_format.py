"""The one transformer from a table's cells to its matrix of numbers.

It is learnt from a table once, by `reading.columns` and `opening`. The same object then reads the table that is
measured, and a saved model's new rows. It uses no labels, and leaves imputing, scaling and selection to each split.
"""

__lazy_modules__ = ["sklearn.feature_extraction.text"]

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from suite.tables.model.cells import (
    DAY_FIRST,
    NO_TEXT,
    TRUTH,
    by_row,
    date_order,
    days,
    distinct,
    is_text,
    number,
    parse_dates,
    respelled,
    to_text,
)
from suite.worker.prepare import Words

BLANK = "(blank)"
MOST_STRAY_SHARE = 0.1
"""Of the cells in a column of numbers or dates, those that may be words."""
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese, where a character counts as a word
WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Only numbers a column's words. Which are used, and with what weight, is learnt from training rows."""

    words: list[str]
    """In order of first use, which is the order in which a text's weights are summed."""
    numbers: np.ndarray
    topics: int

    def count(self, column: pd.Series) -> Words:
        """Words that it lacks are left out."""
        counter = CountVectorizer(token_pattern=WORD.pattern, vocabulary=self.words)
        counts = counter.transform([*column.cat.categories.astype(str), ""])  # It refuses an empty list.
        numbers = self.numbers[counts.indices]
        return {"counts": counts.data, "words": numbers, "starts": counts.indptr, "topics": self.topics}


@dataclass(frozen=True)
class Grouping:
    """What tells a column's real floats from those that pandas.read_csv makes of thousands such as 5.733."""

    decimals: int
    """How many the column's numbers have."""
    least: float
    """A float below this is more likely to be thousands."""
    most: float
    """A float above this is not."""

    def misread(self, numbers: pd.Series) -> pd.Series:
        """Those of a column's floats that seem to be thousands."""
        sizes = numbers.abs()
        if sizes.max() >= 1000:  # so the thousands were understood
            return numbers.iloc[:0]
        too_fine = ~np.isclose(sizes, sizes.round(self.decimals), rtol=1e-6, atol=0)
        return numbers[sizes.between(1, self.most) & (too_fine | (sizes < self.least))]


@dataclass(frozen=True)
class ColumnFormat:
    """How one column is written, and what it becomes in the matrix."""

    kind: Literal["number", "date", "category"] = "number"
    blank: str | float | None = None
    """The value of a blank, where it has one: 0 in a tick box, or a category of its own."""

    # Of numbers:
    decimal: str = "."
    """The mark that decides a cell such as 1.234, which can be read with either."""
    unit: str = ""
    minutes_first: bool = False
    sentinels: tuple[float, ...] = ()
    """Numbers that may stand for "missing". The matrix has NaN for them, and then a 0/1 column that marks each."""
    grouping: Grouping | None = None
    """Where points mark thousands, or would in a larger number."""

    # Of numbers and dates:
    strays: tuple[str, ...] = ()
    """The other cells that the table had, which count as missing."""

    # Of dates:
    date_order: str | None = None
    date_parts: tuple[str, ...] = ()
    """Those of month, weekday and hour that vary. Each is a column of the matrix, after the days since 1970."""

    # Of categories:
    is_boolean: bool = False
    not_missing: tuple[str, ...] | None = None
    """Cells such as NA that are a category in this column. None if all are, as where the source declares them."""
    usual_spellings: dict[str, str] = field(default_factory=dict)
    """By `folded` word."""
    categories: tuple[str, ...] = ()
    """In the order of their codes. Any others get the codes after these."""
    nan_means: str | None = None
    """The category that pandas.read_csv turns into NaN, in a file's column that has no blanks."""
    vocabulary: Vocabulary | None = None
    """Of free text."""

    def read(self, column: pd.Series, values: pd.Series | None = None) -> pd.Series:
        """A column of cells as numbers, dates or categories. `values` spares a caller's call of `parse` a repeat."""
        if self.kind == "category":
            column = self.with_blanks(column)
            if self.usual_spellings:
                column = respelled(column, self._usual_spelling)
        elif is_text(column):
            column = by_row(column, self.parse(pd.Index(distinct(column), dtype=object)) if values is None else values)
        if self.kind == "number":
            numbers = column.to_numpy()
            numbers = np.where(np.isinf(numbers), np.nan, numbers)
            column = pd.Series(numbers, column.index, name=column.name, copy=False)
        if self.blank == BLANK:
            column = to_text(to_text(column).astype(object).fillna(BLANK))
        elif self.blank is not None:
            column = column.fillna(self.blank)
        if not is_text(column):
            return column
        others = sorted(set(distinct(column)).difference(self.categories))
        return column.cat.set_categories([*self.categories, *others], ordered=False)

    def parse(self, cells: pd.Index) -> pd.Series:
        """The number or date in each distinct cell, or null."""
        if self.kind == "date":
            return parse_dates(cells, self.date_order or date_order(cells) or DAY_FIRST)
        numbers = self.numbers(cells, self.decimal)
        # Cells that only the other mark can read, such as 1.5 among 2,5, are plain either way.
        return numbers.fillna(self.numbers(cells[numbers.isna()], other_decimal(self.decimal)))

    def numbers(self, cells: pd.Index, decimal: str) -> pd.Series:
        """The number in each distinct cell, or NaN, with this decimal mark alone."""
        bare = [cell.removesuffix(self.unit).strip() for cell in cells] if self.unit else cells
        return pd.Series([number(cell, decimal, minutes_first=self.minutes_first) for cell in bare], cells, dtype=float)

    def with_blanks(self, text: pd.Series) -> pd.Series:
        """The text with a blank for each way to write "missing"."""
        if self.is_boolean:
            return respelled(text, lambda cell: TRUTH.get(cell.lower()))
        if (kept := self.not_missing) is None:
            return text
        return respelled(text, lambda cell: None if cell.lower() in NO_TEXT and cell not in kept else cell)

    def _usual_spelling(self, cell: str) -> str:
        return self.usual_spellings.get(folded(cell), cell) if has_plain_case(cell) else cell


@dataclass(frozen=True, eq=False)
class Matrix:
    """A table's columns as numbers, which is what preparation and the leak tests work on."""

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
class TableFormat:
    columns: dict[str, ColumnFormat]
    """Those that are learnt from."""
    layouts: list[list[str]]
    """All the table's columns in order, without the target and with it."""

    def __repr__(self) -> str:
        return f"<{len(self.columns)} columns>"

    def matrix(self, features: pd.DataFrame) -> Matrix:
        """`features` holds each column as its format has read it."""
        made: list[tuple[pd.Series, str, bool]] = []
        texts = {}
        measured = self.without_codes(features)
        for name, written in self.columns.items():
            column = measured[name]
            if written.vocabulary:
                texts[len(made)] = written.vocabulary.count(column)
            if is_text(column):
                made.append((column.cat.codes.where(column.notna()), name, True))
            elif written.kind == "date":
                made.append((days(column), name, False))
                made += [(getattr(column.dt, part), name, False) for part in written.date_parts]
            else:
                made.append((column, name, False))
                made += [(features[name] == code, name, False) for code in written.sentinels]
        columns, names, coded = zip(*made, strict=True)
        values = np.column_stack([each.to_numpy(float) for each in columns])
        return Matrix(values, np.array(names, dtype=object), np.array(coded), texts)

    def without_codes(self, features: pd.DataFrame) -> pd.DataFrame:
        """The features with NaN for each number that may stand for "missing"."""
        features = features.copy(deep=False)
        for name, written in self.columns.items():
            if written.sentinels and name in features:
                features[name] = features[name].mask(features[name].isin(written.sentinels))
        return features


def folded(cell: str) -> str:
    """What FEMALE, Female and "female." have in common."""
    return unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")


def has_plain_case(cell: str) -> bool:
    """False for a code such as AaBb, whose case means something."""
    return cell in (cell.lower(), cell.upper(), cell.title(), cell.capitalize())


def other_decimal(mark: str) -> str:
    return "," if mark == "." else "."
