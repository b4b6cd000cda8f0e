"""How a user's table is written, and reading new rows of it into the columns that were measured."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suite.tables.reading.cells import column_names, distinct, is_text, respelled, to_column, to_text
from suite.tables.reading.column_format import (
    BLANK,
    ColumnFormat,
    by_row,
    other_decimal,
    with_blank_category,
    without_infinities,
)
from suite.tables.reading.dates import date_order, parse_dates
from suite.tables.reading.layout import DAY_FIRST, MONTH_FIRST
from suite.tables.reading.memory import as_frame
from suite.tables.reading.names import tidy
from suite.tables.reading.spellings import as_text, is_missing, plain_number
from suite.worker.labels import typed_labels

if TYPE_CHECKING:
    from suite.datasets.labelled import LabelledTable

MISSING_TO_PANDAS = ("None", "NA")
"""Words that can be a category here, and that pandas.read_csv turns into NaN."""
FEWEST_ROWS_TO_DOUBT = 20
PANDAS_BLANK_NAME = re.compile(r"Unnamed: (\d+)")
PANDAS_REPEATED_NAME = re.compile(r"(.+)\.(\d+)")


@dataclass(frozen=True, eq=False, repr=False)
class TableFormat:
    formats: dict[str, ColumnFormat]
    """Of the columns that are learnt from."""
    categories: dict[str, list[str]]
    nan_means: dict[str, str]
    """The category of a NaN, in a file's column that has a word of MISSING_TO_PANDAS and no blanks."""
    layouts: list[list[str]]
    """All the table's columns in order, without the target and with it."""
    labels: np.ndarray
    """Each class as the user has it, by class number."""

    def __repr__(self) -> str:
        return f"<{len(self.formats)} columns>"

    def read(self, X: Any) -> pd.DataFrame:
        """The columns as numbers, dates and categories."""
        columns = {}
        for name, cells in self._find_columns(X).items():
            if name in self.nan_means:
                cells = cells.astype(object).where(cells.notna(), self.nan_means[name])
            columns[name] = _read(cells, self.formats[name], self.categories.get(name, []))
        return pd.DataFrame(columns)

    def _find_columns(self, X: Any) -> dict[str, pd.Series]:
        """By name, or by position if either table has no column names."""
        frame = as_frame(X).reset_index(drop=True)
        names = [self._own_name(name) for name in column_names(frame)]
        if not hasattr(X, "columns") and _are_numbered(names):  # an array
            names = self._names_by_position(frame)
        elif not set(self.formats) <= set(names):
            has_no_names = all(isinstance(name, int | np.integer) for name in getattr(X, "columns", names))
            if has_no_names or (_are_numbered(self.layouts[1]) and not set(names) & set(self.formats)):
                names = self._names_by_position(frame)
        if lacking := [name for name in self.formats if name not in names]:
            raise ValueError(f"The model needs columns that the table lacks: {', '.join(lacking[:10])}.")
        places = {name: place for place, name in enumerate(names)}
        return {name: frame.iloc[:, places[name]].rename(name) for name in self.formats}

    def _own_name(self, name: str) -> str:
        """pandas makes up other names than ours for a column that has none, or the name of an earlier one."""
        if name in self.formats:
            return name
        name = unquoted(name)
        if blank := PANDAS_BLANK_NAME.fullmatch(name):
            return f"column_{blank[1]}"
        if (repeated := PANDAS_REPEATED_NAME.fullmatch(name)) and name not in self.layouts[1]:
            return f"{repeated[1]}_{int(repeated[2]) + 1}"
        return name

    def _names_by_position(self, frame: pd.DataFrame) -> list[str]:
        """An empty last column, from a separator at the end of each line, is allowed for."""
        width = frame.shape[1]
        if width > len(self.layouts[1]) and frame.iloc[:, -1].isna().all():
            width -= 1
        for layout in self.layouts:
            if len(layout) == width:
                return layout
        raise ValueError(
            f"Columns without names go by position, so the model needs all {len(self.layouts[0])} that its table "
            f"had besides the target. There are {frame.shape[1]}."
        )


def table_format(table: LabelledTable, features: pd.DataFrame, classes: list[str], texts: list[str]) -> TableFormat:
    """`features` are the columns that are learnt from. The values of those named in `texts` are not kept."""
    formats, categories, nan_means = {}, {}, {}
    for name, column in features.items():
        formats[name] = table.formats.get(name) or ColumnFormat("category" if is_text(column) else "number")
        if is_text(column) and name not in texts:
            categories[name] = column.cat.categories.tolist()
            words = [word for word in MISSING_TO_PANDAS if word in column.cat.categories]
            if table.header and len(words) == 1 and not column.hasnans and BLANK not in column.cat.categories:
                nan_means[name] = words[0]
    layouts = [list(table.features.columns), list(table.header or table.features.columns)]
    given = [table.given_labels[name] for name in classes] if table.given_labels else typed_labels(classes)
    return TableFormat(formats, categories, nan_means, layouts, pd.Series(given).to_numpy())


def unquoted(cell: str) -> str:
    """pandas.read_csv leaves padding and single quotes in a cell."""
    cell = tidy(cell)
    return tidy(cell[1:-1]) if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"" else cell


def _are_numbered(names: list[str]) -> bool:
    """Whether they are what we call the columns of an array, or of a file without a header."""
    return any(names == [f"{stem}{place}" for place in range(len(names))] for stem in ("x", "column_"))


def _read(column: pd.Series, written: ColumnFormat, categories: list[str]) -> pd.Series:
    if written.kind == "category":
        column = _categories(column, written, categories)
    elif written.kind == "date":
        column = to_column(column)
        column = column if column.dtype.kind == "M" else _parsed(to_text(column), written)
    else:
        column = to_column(column)
        column = column if column.dtype == float else _parsed(to_text(column), written)
        numbers = without_infinities(column)
        column = pd.Series(np.where(np.isin(numbers, written.sentinels), np.nan, numbers), name=column.name)
    if written.blank is None:
        return column
    return with_blank_category(column) if written.blank == BLANK else column.fillna(written.blank)


def _categories(column: pd.Series, written: ColumnFormat, categories: list[str]) -> pd.Series:
    text = to_text(column)
    if column.dtype.kind in "iuf":
        # Among 01, 02 and A1, rows that have only the first two reach us as numbers.
        numbers = {name: plain_number(name, ".") for name in categories}
        codes = {as_text(value): name for name, value in numbers.items() if value is not None}
        text = respelled(text, lambda cell: cell if cell in numbers else codes.get(cell, cell))
    known = set(categories)
    text = respelled(text, lambda cell: cell if cell in known else unquoted(cell))
    text = written.with_blanks(text) if written.not_missing else text
    text = respelled(text, lambda cell: cell if cell in known else written.usual_spelling(cell))
    if known and text.count() >= FEWEST_ROWS_TO_DOUBT and known.isdisjoint(cells := distinct(text)):
        message = f"Column {text.name!r} has only values that the model's table lacks, such as {cells[0][:40]!r}."
        warnings.warn(message, stacklevel=2)
    return text


def _parsed(text: pd.Series, written: ColumnFormat) -> pd.Series:
    """Text as numbers or dates."""
    text = respelled(text, unquoted)
    cells = pd.Index(distinct(text), dtype=object)
    if written.kind == "date":
        values = _dates(cells, written.date_order or date_order(cells), str(text.name))
    else:
        values = written.numbers(cells, written.decimal).fillna(written.numbers(cells, other_decimal(written.decimal)))
    if unread := [cell for cell in cells[values.isna()] if not is_missing(cell) and cell != BLANK]:
        message = f"Column {text.name!r} holds {written.kind}s, so cells such as {unread[0][:40]!r} count as missing."
        warnings.warn(message, stacklevel=2)
    return by_row(text, values)


def _dates(cells: pd.Index, order: str | None, name: str) -> pd.Series:
    if cells.empty:
        return pd.Series([], cells, dtype="datetime64[us]")
    values = parse_dates(cells, order or DAY_FIRST)
    if order is None and len(either := cells[values.notna() & (values != parse_dates(cells, MONTH_FIRST))]):
        raise ValueError(
            f"Column {name!r} has {either[0]!r}, where the day or the month may come first. "
            "Convert it with pandas.to_datetime."
        )
    return values
