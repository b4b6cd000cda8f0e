"""How one column is written, as worked out from a table. A saved model reads new rows by it."""

import unicodedata
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from suite.tables.reading.cells import respelled, to_text
from suite.tables.reading.spellings import NO_TEXT, TRUTH, number

BLANK = "(blank)"


@dataclass
class ColumnFormat:
    kind: Literal["number", "date", "category"] = "number"
    decimal: str = "."
    """The mark that decides a cell such as 1.234, which can be read with either."""
    unit: str = ""
    minutes_first: bool = False
    sentinels: list[float] = field(default_factory=list)
    """Numbers that stand for "missing"."""
    date_order: str | None = None
    is_boolean: bool = False
    not_missing: set[str] = field(default_factory=set)
    """Cells such as NA that are a category in this column."""
    usual_spellings: dict[str, str] = field(default_factory=dict)
    """By `folded` word."""
    blank: str | float | None = None
    """The value of a blank, where it has one: 0 in a tick box, or a category of its own."""

    def numbers(self, cells: pd.Index, decimal: str) -> pd.Series:
        """The number in each distinct cell, or NaN."""
        bare = [cell.removesuffix(self.unit).strip() for cell in cells] if self.unit else cells
        return pd.Series([number(cell, decimal, minutes_first=self.minutes_first) for cell in bare], cells, dtype=float)

    def with_blanks(self, text: pd.Series) -> pd.Series:
        """The text with a blank for each way to write "missing"."""
        if self.is_boolean:
            return respelled(text, lambda cell: TRUTH.get(cell.lower()))
        return respelled(text, lambda cell: None if cell.lower() in NO_TEXT and cell not in self.not_missing else cell)

    def usual_spelling(self, cell: str) -> str:
        return self.usual_spellings.get(folded(cell), cell) if has_plain_case(cell) else cell


def folded(cell: str) -> str:
    """What FEMALE, Female and "female." have in common."""
    return unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")


def has_plain_case(cell: str) -> bool:
    """False for a code such as AaBb, whose case means something."""
    return cell in (cell.lower(), cell.upper(), cell.title(), cell.capitalize())


def other_decimal(mark: str) -> str:
    return "," if mark == "." else "."


def by_row(text: pd.Series, values: pd.Series) -> pd.Series:
    """A column of text as values, given the value of each distinct cell."""
    by_code = values.reindex(text.dtype.categories).array
    return pd.Series(by_code.take(text.array.codes, allow_fill=True), text.index, name=text.name)


def without_infinities(column: pd.Series) -> np.ndarray:
    return np.where(np.isinf(column.to_numpy()), np.nan, column.to_numpy())


def with_blank_category(column: pd.Series) -> pd.Series:
    return to_text(to_text(column).astype(object).fillna(BLANK))
