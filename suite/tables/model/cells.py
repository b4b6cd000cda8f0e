"""What a cell holds: how people write numbers, dates and "missing", and columns of such cells.

A column is a pandas Series of numbers (float64), times (datetime64) or text. A blank cell is null. Text is held as a
Categorical, so that each distinct cell is looked at once. Its `ordered` flag, which pandas carries along, marks text
that its source declares to be categories even if it looks like numbers.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from suite.worker.errors import InputError

# Each set holds the one before. The fewer other meanings a spelling has, the more places it counts as missing.
NO_LABEL = frozenset(
    {"", "?", "nan", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
NO_TEXT = NO_LABEL | {"na", "n/a", "n.a.", "null", "(null)", "#na", "-", "--", "---", "–", "—", "."}
NO_NUMBER = NO_TEXT | {
    *("none", "nil", "nat", "missing", "unknown", "undefined", "not available", "n.a", "n.d.", "nd", "..", "...", "??"),
    *("-nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "∞", "-∞"),
}
MISSING_TO_PANDAS = ("None", "NA")
"""Words that can be a category here, and that pandas.read_csv turns into NaN."""
TRUTH = {"true": "True", "false": "False"}

PLAIN = {
    mark: re.compile(rf"[-+]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d{{1,3}})?", re.ASCII) for mark in ".,"
}
# Groups of two digits are the Indian way: 12,34,567.
GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:[ '\u2019]\d{3})+)(?:\.\d*)?"),
    ",": re.compile(r"[1-9]\d{0,2}(?:[. '\u2019]\d{3})+(?:,\d*)?"),
}
FORMATTED = re.compile(r"([-+(]?) ?[$€£¥₹]? ?([-(]?)([\d.,][\d.,'\u2019 eE+-]*?) ?([$€£¥₹%]?)([-)]?)")
CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]\d(?:\.\d+)?)")
LONGEST_NUMBER = 400
LARGEST_EXACT_INTEGER = 2**53

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
MONTH_NAMES = "january february march april may june july august september sept october november december"
MONTH = "(?:" + "|".join(f"{name}|{name[:3]}" for name in MONTH_NAMES.split()) + ")"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
YEAR = r"(?:\d{4}|\d\d)"
# With points, a short year needs a padded day and month: 1.2.10 is a version.
EITHER_WAY = re.compile(rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(\d\d?)(?P<mark>[-/.])(\d\d?)(?P=mark){YEAR}")
# pandas would also take 10-19 and 120/80 for dates, so a cell must have one of these shapes.
DATE = re.compile(
    rf"(?P<day>\d{{4}}[-/.]\d\d?[-/.]\d\d?|{EITHER_WAY.pattern}"
    rf"|{WEEKDAY}\d\d?(?:st|nd|rd|th|\.)?[- /]?{MONTH}[.,]?[- /]?{YEAR}"
    rf"|{WEEKDAY}{MONTH}\.?[- ]\d\d?(?:st|nd|rd|th)?,?[- ]{YEAR})"
    r"(?:(?:T|,? +)(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?)\d* ?(?P<half>[AP]M)?"
    r" ?(?:Z|UTC|GMT)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?",
    re.ASCII | re.IGNORECASE,
)
DAY_PART = re.compile(r"\d+|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
FORMATS = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y")
ORDERED_FORMATS = {DAY_FIRST: ("%d %m %Y", "%d %m %y"), MONTH_FIRST: ("%m %d %Y", "%m %d %y")}


def is_missing(text: str) -> bool:
    return text.lower() in NO_NUMBER


def plain_number(text: str, decimal: str) -> float | None:
    """The value of digits with at most a sign, a decimal mark and an exponent."""
    return float(text.replace(",", ".")) if PLAIN[decimal].fullmatch(text) else None


def number(text: str, decimal: str, *, minutes_first: bool = False) -> float | None:
    """The value of a number however it is formatted: 1,234.5, $12, 7%, (3) or 3-. A time such as 9:30 is in seconds."""
    if (value := plain_number(text, decimal)) is not None or len(text) > LONGEST_NUMBER:
        return value
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if clock := CLOCK.fullmatch(text):
        seconds = 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
        return seconds if clock[1] or minutes_first else 60 * seconds
    if not (parts := FORMATTED.fullmatch(text)):
        return None
    signs, digits = parts[1] + parts[2] + parts[5], parts[3]
    if GROUPED[decimal].fullmatch(digits):
        digits = re.sub(rf"[^\d{decimal}]", "", digits)
    if signs not in ("", "+", "-", "()") or (value := plain_number(digits, decimal)) is None:
        return None
    return (value if signs in ("", "+") else -value) / (100 if parts[4] == "%" else 1)


def as_text(value: object) -> str:
    """A cell as text, with whole numbers written without a point."""
    if isinstance(value, float) and math.isfinite(value) and value == int(value) and abs(value) < 1e16:
        return str(int(value))
    return str(value)


def date_order(cells: Iterable[str]) -> str | None:
    """The order that the first telling cell proves, as 31/01/2024 does. Dates with points have the day first."""
    order = None
    for parts in filter(None, map(EITHER_WAY.match, cells)):
        first, second = int(parts[1]), int(parts[3])
        if min(first, second) <= 12 < max(first, second) <= 31:
            return DAY_FIRST if first > second else MONTH_FIRST
        if parts["mark"] == ".":
            order = DAY_FIRST
    return order


def parse_dates(cells: pd.Index, order: str) -> pd.Series:
    """Each cell's time, in UTC where it names a zone, or NaT."""
    if cells.empty:
        return pd.Series([], cells, dtype="datetime64[us]")
    parts = pd.Series(cells, cells, dtype=object).str.extract(rf"^{DATE.pattern}$", DATE.flags).fillna("")
    codes, written = pd.factorize(parts["day"])
    plain = pd.Series([" ".join(DAY_PART.findall(day)) for day in written], dtype=object)
    days = pd.Series(pd.NaT, plain.index, dtype="datetime64[us]")
    for form in (*FORMATS, *ORDERED_FORMATS[order]):
        days = days.fillna(pd.to_datetime(plain, format=form, errors="coerce"))
    # The day is settled apart, because pandas' own guess swaps day and month wherever only that fits.
    clocks = "1970-01-01 " + parts["time"].replace("", "00:00") + parts["zone"].replace("", "Z")
    times = pd.to_datetime(clocks, format="ISO8601", errors="coerce", utc=True) - pd.Timestamp(0, tz="UTC")
    if (halves := parts["half"].str.upper()).any():
        hours = pd.to_numeric(parts["time"].str[:2].str.rstrip(":"))
        hours_of_day = (hours % 12).where(halves == "AM", hours % 12 + 12)
        times += pd.to_timedelta((hours_of_day - hours).where(halves != "", 0), unit="h")
    return (times + days.to_numpy()[codes]).astype("datetime64[us]")


def ambiguous_dates(cells: pd.Index) -> pd.Index:
    """The cells that are one date if the day comes first, and another if the month does."""
    day_first = parse_dates(cells, DAY_FIRST)
    return cells[day_first.notna() & (day_first != parse_dates(cells, MONTH_FIRST))]


def days(dates: pd.Series) -> pd.Series:
    return (dates - pd.Timestamp(0, tz=dates.dt.tz).as_unit("s")) / pd.Timedelta(days=1)


def tidy(text: str) -> str:
    """The text without padding or NUL bytes, and with one spelling for accents and spaces that look alike."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\ufeff\u200b")
    return text.replace("\0", "").strip()


def unique_names(names: Iterable[str]) -> list[str]:
    """Blank names become column_N, by position, and a second `a` becomes `a_2`."""
    given = [tidy(name) for name in names]
    reserved = set(given)
    chosen: dict[str, None] = {}
    for position, name in enumerate(given):
        stem = candidate = name or f"column_{position}"
        number = 1
        while candidate in chosen or (candidate != name and candidate in reserved):
            number += 1
            candidate = f"{stem}_{number}"
        chosen[candidate] = None
    return list(chosen)


def column_names(frame: pd.DataFrame) -> list[str]:
    return unique_names(" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns)


def as_frame(X: Any) -> pd.DataFrame:
    """An array, a list of rows, a sparse matrix or any library's table, in pandas."""
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):  # Polars and Arrow
        return pd.DataFrame(X.to_pandas())
    if hasattr(X, "toarray"):
        X = X.toarray()
    if isinstance(X, np.ma.MaskedArray):
        return pd.DataFrame(X).add_prefix("x")
    if hasattr(X, "__array__") and not isinstance(X, pd.Series):
        X = np.asarray(X)
    if isinstance(X, list | tuple) and len({len(row) for row in X if isinstance(row, list | tuple | np.ndarray)}) > 1:
        raise InputError("The rows of X differ in length.")
    try:
        frame = pd.DataFrame(list(X) if isinstance(X, tuple) else X)
    except (ValueError, TypeError) as error:
        raise InputError(f"X must be a table, with one row per sample: {error}") from None
    return frame.add_prefix("x") if isinstance(frame.columns, pd.RangeIndex) else frame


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


def _text(source: pd.Series, codes: np.ndarray, spellings: list) -> pd.Series:
    merged, cells = pd.factorize(np.array([*(cell or None for cell in spellings), None], dtype=object))
    dtype = pd.CategoricalDtype(pd.Index(cells, dtype=object), ordered=is_declared(source))
    text = pd.Categorical.from_codes(merged.astype(np.int32).take(codes), dtype=dtype, validate=False)
    return pd.Series(text, source.index, name=source.name, copy=False)


def _spell(value: object) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else as_text(value)


def by_row(text: pd.Series, values: pd.Series) -> pd.Series:
    """A column of text as values, given the value of each distinct cell."""
    by_code = values.reindex(text.dtype.categories).array
    return pd.Series(by_code.take(text.array.codes, allow_fill=True), text.index, name=text.name)
