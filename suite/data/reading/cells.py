"""The form that every source is brought to before its columns get their types."""

from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
from pandas.api import types

from suite.data.reading.names import tidy, unique_names
from suite.data.reading.spellings import as_text
from suite.errors import InputError

LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Text:
    """A column of text, held as its distinct cells so that each is looked at once."""

    codes: np.ndarray  # positions in `cells`; -1 for a blank
    cells: list[str]
    declared: bool = False  # the source calls these categories, even if they look like numbers

    def __len__(self) -> int:
        return len(self.codes)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.cells) + 1)[1:]

    def respelled(self, cells: list[str]) -> "Text":
        """With each distinct cell replaced. Those that become equal merge, and those that become empty are blanks."""
        if cells == self.cells and "" not in cells:
            return Text(self.codes, cells, self.declared)
        merged, distinct = pd.factorize(np.array([cell or None for cell in cells], dtype=object))
        return Text(np.append(merged, -1).astype(np.int32)[self.codes], distinct.tolist(), self.declared)

    def without_unused(self) -> "Text":
        counts = self.counts()
        return (
            self if counts.all() else self.respelled([c if n else "" for c, n in zip(self.cells, counts, strict=True)])
        )


Column = Text | np.ndarray  # an array is float64 or datetime64


@dataclass(frozen=True)
class Cells:
    """A table with named columns, and what its source says about how to read them."""

    columns: dict[str, Column]
    lines: np.ndarray  # where each row is in its source, from 1
    unit: str = "row"  # what `lines` counts
    decimal: str | None = None
    notes: tuple[str, ...] = ()


def from_frame(frame: pd.DataFrame) -> Cells:
    """The cells of a DataFrame, whose categorical columns stay categories."""
    names = unique_names(" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns)
    columns = {name: to_column(values) for name, (_, values) in zip(names, frame.items(), strict=True)}
    return Cells(columns, np.arange(1, len(frame) + 1))


def to_column(values: pd.Series, *, trust_categories: bool = True) -> Column:
    """A Series of any dtype as numbers, times or text."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _text(values.cat.codes.to_numpy(), dtype.categories.tolist(), declared=trust_categories)
    if isinstance(dtype, pd.SparseDtype):
        return to_column(values.sparse.to_dense())
    if isinstance(dtype, pd.PeriodDtype):
        return to_column(values.dt.to_timestamp())
    if dtype.kind == "c":
        raise InputError(f"Column {values.name!r} holds complex numbers. Split it into its real and imaginary parts.")
    if dtype.kind == "M":
        return pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy().astype("datetime64[us]")
    if dtype.kind == "m":
        return values.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan)
    if dtype.kind in "iuf":
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        huge = dtype.kind != "f" and (np.abs(numbers) > LARGEST_EXACT_INTEGER).any()
        # Long keys that differ only in their last digits would merge as floats.
        if huge and pd.Series(numbers).nunique() < values.nunique():
            return _text(*_distinct(values), declared=True)
        return np.where(np.isinf(numbers), np.nan, numbers)
    if types.is_object_dtype(dtype) and types.infer_dtype(values) == "timedelta":
        return to_column(pd.to_timedelta(values))
    codes, distinct = _distinct(values)
    if all(isinstance(value, Real | Decimal) and not isinstance(value, bool) for value in distinct):
        return to_column(pd.Series(np.array([*distinct, np.nan], dtype=float)[codes]))
    return _text(codes, distinct)


def to_text(column: Column) -> Text:
    return column if isinstance(column, Text) else _text(*_distinct(pd.Series(column)))


def blank(column: Column) -> np.ndarray:
    return column.codes < 0 if isinstance(column, Text) else np.isnan(column)


def cell(column: Column, row: int) -> str:
    if isinstance(column, Text):
        return column.cells[column.codes[row]] if column.codes[row] >= 0 else ""
    return "" if np.isnan(column[row]) else as_text(column[row])


def take(column: Column, keep: np.ndarray) -> Column:
    """The rows where `keep` is true. Text forgets the cells that only the other rows had."""
    if keep.all():
        return column
    if not isinstance(column, Text):
        return column[keep]
    return Text(column.codes[keep], column.cells, column.declared).without_unused()


def stack(parts: list[Column]) -> Column:
    """One column from the same column of several files."""
    arrays = [part for part in parts if isinstance(part, np.ndarray)]
    if len(parts) == 1:
        return parts[0]
    if len(arrays) == len(parts) and len({array.dtype for array in arrays}) == 1:
        return np.concatenate(arrays)
    texts = [to_text(part) for part in parts]
    cells = np.concatenate([np.array([*text.cells, None], dtype=object)[text.codes] for text in texts])
    codes, distinct = pd.factorize(cells)
    return Text(codes, distinct.tolist(), any(text.declared for text in texts))


def _distinct(values: pd.Series) -> tuple[np.ndarray, list]:
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError):  # lists and dicts cannot be hashed
        codes, distinct = pd.factorize(values.astype(object).map(str, na_action="ignore"))
    return codes, distinct.tolist()


def _text(codes: np.ndarray, distinct: list, *, declared: bool = False) -> Text:
    cells = distinct if set(map(type, distinct)) == {str} else list(map(_spell, distinct))
    # A key column has a million cells, and for ASCII tidying is only stripping.
    cells = list(map(str.strip if all(map(str.isascii, cells)) else tidy, cells))
    return Text(codes.astype(np.int32), distinct, declared).respelled(cells).without_unused()


def _spell(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else as_text(value)
