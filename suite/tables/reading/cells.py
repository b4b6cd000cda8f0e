"""The form that every source is brought to before its columns get their types.

A column is a pandas Series of numbers (float64), times (datetime64) or text. A blank cell is null. Text is held as a
Categorical, so that each distinct cell is looked at once. Its `ordered` flag, which pandas carries along, marks text
that its source declares to be categories even if it looks like numbers.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from suite.tables.reading.limits import check_shape
from suite.tables.reading.names import tidy, unique_names
from suite.tables.reading.spellings import as_text
from suite.worker.errors import InputError

LARGEST_EXACT_INTEGER = 2**53


@dataclass(frozen=True)
class Cells:
    """A table with named columns, and what its source says about how to read them."""

    frame: pd.DataFrame  # indexed by where each row is in its source, from 1
    unit: str = "row"  # what the index counts
    decimal: str | None = None
    notes: tuple[str, ...] = ()
    sparse: bool = False  # a column that the source leaves out is all zeros


def from_frame(frame: pd.DataFrame) -> Cells:
    """The cells of any DataFrame."""
    check_shape(*frame.shape)
    frame = frame.set_axis(column_names(frame), axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    return Cells(pd.DataFrame({name: to_column(values) for name, values in frame.items()}, frame.index, copy=False))


def column_names(frame: pd.DataFrame) -> list[str]:
    return unique_names(" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns)


def to_column(values: pd.Series) -> pd.Series:
    """A Series of any dtype as numbers, times, text or categories."""
    dtype = values.dtype
    if dtype == np.float64:
        return values
    if isinstance(dtype, pd.CategoricalDtype):
        return to_text(values).cat.as_ordered()
    if isinstance(dtype, pd.SparseDtype):
        return to_column(values.sparse.to_dense())
    if isinstance(dtype, pd.PeriodDtype):
        return to_column(values.dt.to_timestamp())
    if dtype.kind == "c":
        raise InputError(f"Column {values.name!r} holds complex numbers. Split it into its real and imaginary parts.")
    if dtype.kind == "M":
        return pd.to_datetime(values, utc=True).dt.tz_localize(None).astype("datetime64[us]")
    if dtype.kind == "m" or pd.api.types.infer_dtype(values) == "timedelta":
        return pd.to_timedelta(values).dt.total_seconds()
    if dtype.kind in "iuf":
        numbers = pd.Series(values.to_numpy(dtype=float, na_value=np.nan), values.index, name=values.name)
        # Long keys that differ only in their last digits would merge as floats.
        if dtype.kind != "f" and numbers.abs().max() > LARGEST_EXACT_INTEGER and numbers.nunique() < values.nunique():
            return to_text(values).cat.as_ordered()
        return numbers
    if all(isinstance(value, Real | Decimal) and not isinstance(value, bool) for value in values.dropna()):
        return values.astype(object).where(values.notna(), np.nan).astype(float)
    return to_text(values)


def is_text(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def is_declared(column: pd.Series) -> bool:
    return is_text(column) and column.dtype.ordered


def to_text(values: pd.Series) -> pd.Series:
    try:
        codes, cells = (values.array.codes, values.dtype.categories) if is_text(values) else pd.factorize(values)
    except (TypeError, NotImplementedError):  # lists and dicts cannot be hashed
        codes, cells = pd.factorize(values.astype(object).map(str, na_action="ignore"))
    spellings = [tidy(cell if isinstance(cell, str) else _spell(cell)) for cell in cells.tolist()]
    return _text(values, codes, spellings)


def respelled(text: pd.Series, spell: Callable[[str], str | None]) -> pd.Series:
    """Text with each distinct cell replaced. Those that become equal merge, and those spelled as nothing are blanks."""
    cells = text.dtype.categories.tolist()
    spellings = list(map(spell, cells))
    return text if spellings == cells else _text(text, text.array.codes, spellings)


def distinct(text: pd.Series) -> list[str]:
    """Each cell but the blank, in the order of the rows."""
    codes = pd.unique(text.array.codes)
    return text.dtype.categories.to_numpy()[codes[codes >= 0]].tolist()


def counted(text: pd.Series) -> Counter[str]:
    """How often each cell but the blank occurs, in the order of the rows."""
    counts = np.bincount(text.array.codes.astype(int) + 1)[1:]
    by_cell = dict(zip(text.dtype.categories.tolist(), counts.tolist(), strict=False))
    return Counter({cell: by_cell[cell] for cell in distinct(text)})


def _text(source: pd.Series, codes: np.ndarray, spellings: list) -> pd.Series:
    merged, cells = pd.factorize(np.array([*(cell or None for cell in spellings), None], dtype=object))
    dtype = pd.CategoricalDtype(pd.Index(cells, dtype=object), ordered=is_declared(source))
    text = pd.Categorical.from_codes(merged.astype(np.int32).take(codes), dtype=dtype, validate=False)
    return pd.Series(text, source.index, name=source.name, copy=False)


def _spell(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else as_text(value)
