"""What every reader shares: the options for an ambiguous file, the limits, and the `Cells` that it gives."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

import numpy as np
import pandas as pd

from suite.tables.model.cells import DATE, DAY_FIRST, MONTH_FIRST, column_names, distinct, number, tidy, to_column
from suite.worker.errors import InputError, unknown

MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "pipe": "|", "point": "."}
NO_HEADER = "none"
DIGITS = re.compile(r"\d[\d.,]*|[.,]\d+")
POINT_OR_THOUSAND = re.compile(r"[1-9]\d{0,2}\.\d{3}")

MOST_BYTES = 2_000_000_000
MOST_ROWS = 20_000_000
MOST_COLUMNS = 100_000
MOST_CELLS = 250_000_000


@dataclass(frozen=True)
class Layout:
    """How a file is written. What is left as None is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: str | None = None
    sheet: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        for option in ("separator", "decimal", "header", "dates"):
            if (value := getattr(self, option)) is not None:
                word = str(value).lower()
                object.__setattr__(self, option, MARKS.get(word, word))
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0'):
            raise InputError(f"--separator takes one ASCII mark, or comma, semicolon, tab, space or pipe: not {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise unknown("--decimal", self.decimal, ["point", "comma"])
        if self.dates not in (None, DAY_FIRST, MONTH_FIRST):
            raise unknown("--dates", self.dates, [DAY_FIRST, MONTH_FIRST])
        if self.header not in (None, NO_HEADER) and not (str(self.header).isdecimal() and int(str(self.header)) > 0):
            raise InputError(f"--header takes the line of the column names, from 1, or none: not {self.header!r}")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError, ValueError:
                raise InputError(f"Unknown --encoding {self.encoding!r}. Try utf-8, utf-16 or cp1252.") from None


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


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"The file holds over {MOST_BYTES:,} bytes, which is the limit. Use a sample of its rows.")


def check_shape(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"The table has {rows:,} rows and {columns:,} columns. The limits are {MOST_ROWS:,} rows, "
            f"{MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. Use a sample of it."
        )


def fold(name: str) -> str:
    """What is left of a name when case and spacing are ignored."""
    return " ".join(tidy(name).casefold().split())


def is_position(wanted: str | int) -> bool:
    return re.fullmatch(r"[-+]?\d{1,9}", str(wanted).strip()) is not None


def find_column(columns: Iterable[str], wanted: str | int) -> str:
    """The column with this name, whatever its case and padding, or else at this position (0 first, -1 last)."""
    names = list(columns)
    if isinstance(wanted, str):
        if tidy(wanted) in names:
            return tidy(wanted)
        matches = [name for name in names if fold(name) == fold(wanted)]
        if len(matches) > 1:
            raise InputError(f"Column {wanted!r} could be {' or '.join(map(repr, matches))}. Give its exact name.")
        if matches:
            return matches[0]
    if not is_position(wanted):
        raise unknown("column", wanted, names)
    if not -len(names) <= int(wanted) < len(names):
        raise InputError(
            f"There is no column at position {wanted}: positions run from 0 to {len(names) - 1}, and -1 is the last."
        )
    return names[int(wanted)]


def is_number(text: str) -> bool:
    return number(text, ".") is not None or number(text, ",") is not None


def is_date(text: str) -> bool:
    return DATE.fullmatch(text) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells prove, as 1,5 and 1.234,5 do. None if no cell does: 1,234 can be read both ways."""
    votes: Counter[str] = Counter()
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if number(cell, mark) is not None]
            if len(marks) == 1:
                votes[marks[0]] += 1
    return max(".,", key=votes.__getitem__) if votes else None


def possible_thousands(cells: Iterable[str]) -> list[str]:
    """A column's cells such as 1.018, if they stand beside some such as 987 in a way that decimals would not.

    Decimals are either all padded, as 987.000, or all trimmed, as 1.68 for 1.680. And whole values lie among the rest.
    """
    pointed, bare = {}, []
    for cell in cells:
        if not (digits := DIGITS.search(cell)):
            continue
        if POINT_OR_THOUSAND.fullmatch(digits[0]):
            pointed[cell] = digits[0]
        elif digits[0].isdecimal() and len(digits[0]) <= 3:
            bare.append(int(digits[0]))
        elif is_number(cell):
            return []
    if not pointed or not any(bare):
        return []
    is_padded = any(digits.endswith("0") for digits in pointed.values())
    return list(pointed) if is_padded or max(bare) > 10 * median(map(float, pointed.values())) else []


def counted(text: pd.Series) -> Counter[str]:
    """How often each cell but the blank occurs, in the order of the rows."""
    counts = np.bincount(text.array.codes.astype(int) + 1)[1:]
    by_cell = dict(zip(text.dtype.categories.tolist(), counts.tolist(), strict=False))
    return Counter({cell: by_cell[cell] for cell in distinct(text)})
