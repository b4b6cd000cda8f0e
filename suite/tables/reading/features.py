"""The type of each feature: number, date or category."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain, filterfalse, islice

import numpy as np
import pandas as pd

from suite.tables.reading.cells import counted, distinct, is_declared, is_text, respelled
from suite.tables.reading.column_format import (
    BLANK,
    ColumnFormat,
    by_row,
    folded,
    has_plain_case,
    other_decimal,
    with_blank_category,
    without_infinities,
)
from suite.tables.reading.dates import EITHER_WAY, date_order, is_date, parse_dates
from suite.tables.reading.layout import DAY_FIRST, MONTH_FIRST
from suite.tables.reading.sentinels import find_sentinels
from suite.tables.reading.spellings import NO_TEXT, TRUTH, as_text, decimal_mark, is_missing, is_number, omits_hours
from suite.worker.errors import InputError

PROBED_CELLS = 60
# A few stray words do not turn a measurement into categories. Among a few codes (1, 2, 3, "4+") a word is a code too.
MOST_STRAY_SHARE = 0.1
MOST_CODES = 10
MOST_RESPELLED = 1000
WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?([^\d\s.,][^\d\s]{0,11})")
LARGEST_NUMBER = 3.4028235e38  # scikit-learn's trees compute in 32 bits
FEWEST_BLANKS_AMONG_NUMBERS = 5


@dataclass(frozen=True)
class Context:
    """What is known about the table as a whole, and the notes that reading it has given."""

    where: Callable[[int], str]  # a row's place in its source, for messages
    decimal: str | None = None
    dates: str | None = None
    set_aside: frozenset[str] = frozenset()  # columns that are not measurements, such as the groups
    has_options: bool = True  # false for data in memory
    notes: list[str] = field(default_factory=list)

    def example(self, column: pd.Series, cells: Iterable) -> str:
        """The first of these cells in the column, and where it is."""
        row = column.isin(cells).idxmax()
        return f"{as_text(column[row])[:40]!r} on {self.where(row)}"


def type_features(frame: pd.DataFrame, context: Context) -> tuple[pd.DataFrame, dict[str, ColumnFormat]]:
    """The table with columns of numbers, dates and categories, and how each of them was written."""
    columns = dict(frame.items())
    texts = {name: distinct(column) for name, column in columns.items() if is_text(column) and not is_declared(column)}
    dated = {name: cells for name, cells in texts.items() if _mostly(is_date, cells)}
    order = date_order(chain(*dated.values()))
    typed, formats = {}, {}
    for name, column in columns.items():
        written = formats[name] = ColumnFormat(decimal=context.decimal or ".", date_order=context.dates or order)
        if name in texts:
            cells = pd.Index(texts[name], dtype=object)
            parse = _dates if name in dated else _numbers
            values = parse(column, cells, context, written)
            if values is not None and _holds_values(column, values, context):
                column = by_row(column, values)
            else:
                column = _category_names(column, texts[name], context, written)
        if is_text(column):
            written.kind = "category"
        elif column.dtype == float:
            column = _measurements(column, context, written)
        else:
            written.kind = "date"
        if _blank_is_a_value(column):
            column, written.blank = with_blank_category(column), BLANK
        typed[name] = (
            column.array.set_categories(sorted(distinct(column)), ordered=False) if is_text(column) else column
        )
    return pd.DataFrame(typed, frame.index), formats


def _mostly(test: Callable[[str], bool], cells: Iterable[str]) -> bool:
    """A quick look at the first distinct cells, which spares most columns a full parse."""
    probed = list(islice(filterfalse(is_missing, cells), PROBED_CELLS))
    return 2 * sum(map(test, probed)) > len(probed)


def _unread(values: pd.Series) -> list[str]:
    """The cells that gave no value, though they are not a way to write "missing"."""
    return [cell for cell in values.index[values.isna()] if not is_missing(cell)]


def _holds_values(column: pd.Series, values: pd.Series, context: Context) -> bool:
    """Whether the column is numbers or dates, given the value of each distinct cell."""
    if not (words := _unread(values)):
        return True
    kind = "dates" if values.dtype.kind == "M" else "numbers"
    example = context.example(column, words)
    stray, read = column.isin(words).sum(), column.isin(values.dropna().index).sum()
    if values.count() > MOST_CODES and stray <= MOST_STRAY_SHARE * (read + stray):
        context.notes.append(
            f"Column {column.name!r} holds {kind}. Cells with anything else count as missing: {stray:,}, "
            f"first {example}."
        )
        return True
    if len(values) > 2 * MOST_CODES:
        context.notes.append(
            f"Column {column.name!r} is read as categories: it mixes {kind} with words such as {example}."
        )
    return False


def _numbers(column: pd.Series, cells: pd.Index, context: Context, written: ColumnFormat) -> pd.Series | None:
    """The number in each distinct cell, or None for a column of words."""
    empty = all(cell.lower() in NO_TEXT for cell in cells)
    if not empty and not _mostly(is_number, cells):
        written.unit = _shared_unit(cells)
        if not written.unit:
            return None
    bare = [cell.removesuffix(written.unit).strip() for cell in cells] if written.unit else list(cells)
    written.minutes_first = omits_hours(bare)
    if written.minutes_first:
        context.notes.append(f"In column {column.name!r}, times with one colon are read as minutes and seconds.")

    mark = context.decimal or decimal_mark(bare)
    written.decimal = mark or "."
    values = written.numbers(cells, written.decimal)
    if mark is None and (either := [cell for cell in values.dropna().index if "," in cell]):
        fix = "Give --decimal comma or --decimal point." if context.has_options else "Convert it to numbers."
        raise InputError(
            f"Column {column.name!r} has {context.example(column, either)}, where the comma may mark decimals or "
            f"thousands. {fix}"
        )
    if mark is None or not _unread(values):
        return values
    # The column may differ from its file. Cells that only the other mark can read, such as 1.5 among 2,5, are
    # plain either way; if they outnumber the rest, that mark also decides cells such as 1.234.
    other = written.numbers(cells, other_decimal(mark))
    if other.count() > values.count():
        written.decimal = other_decimal(mark)
        return other.fillna(values)
    return values.fillna(other)


def _shared_unit(cells: pd.Index) -> str:
    """The unit that all the cells end in, as in 3.5 kg, if there is one."""
    present = (cell for cell in cells if not is_missing(cell))
    if len(cells) <= MOST_CODES or not (first := WITH_UNIT.fullmatch(next(present, ""))):
        return ""
    return first[1] if all(cell.endswith(first[1]) for cell in present) else ""


def _dates(column: pd.Series, cells: pd.Index, context: Context, written: ColumnFormat) -> pd.Series:
    """The time in each distinct cell. A column that proves no order of day and month has that of the table."""
    order = written.date_order = context.dates or date_order(cells) or written.date_order
    values = parse_dates(cells, order or DAY_FIRST)
    if (order and not context.dates) or not any(map(EITHER_WAY.match, cells)):
        return values
    swapped = parse_dates(cells, DAY_FIRST if order == MONTH_FIRST else MONTH_FIRST)
    if order and len(against := cells[values.isna() & swapped.notna()]):
        raise InputError(f"Column {column.name!r} has {context.example(column, against)}, against --dates {order}.")
    if not order and len(either := cells[values.notna() & (values != swapped)]):
        fix = f"Give --dates {DAY_FIRST} or --dates {MONTH_FIRST}."
        raise InputError(
            f"Column {column.name!r} has {context.example(column, either)}, where the day or the month may come "
            f"first. {fix if context.has_options else 'Convert it with pandas.to_datetime.'}"
        )
    return values


def _measurements(column: pd.Series, context: Context, written: ColumnFormat) -> pd.Series:
    """The column without infinities and codes for "missing". Refuses a number that models cannot take."""
    numbers = without_infinities(column)
    if column.name in context.set_aside:
        return pd.Series(numbers, column.index, name=column.name, copy=False)
    written.sentinels = find_sentinels(numbers)
    for sentinel in written.sentinels:
        context.notes.append(
            f"In column {column.name!r}, {context.example(column, [sentinel])} lies far outside the other values. "
            f"Cells with that number count as missing: {(numbers == sentinel).sum():,}."
        )
        numbers[numbers == sentinel] = np.nan
    if len(huge := numbers[np.abs(numbers) > LARGEST_NUMBER]):
        raise InputError(
            f"Column {column.name!r} has {context.example(column, huge)}. Models cannot take numbers beyond "
            f"±{LARGEST_NUMBER:.1e}. Correct the cell, or rescale or drop the column."
        )
    return pd.Series(numbers, column.index, name=column.name, copy=False)


def _blank_is_a_value(column: pd.Series) -> bool:
    """A column of one value and blanks has two values. Imputing would leave it one."""
    blanks = pd.isna(column.array).sum()
    if not blanks or len(values := column.dropna().unique()) != 1:
        return False
    # Ones and blanks are left to become ones and zeros.
    return is_text(column) or (blanks >= FEWEST_BLANKS_AMONG_NUMBERS and values[0] != 1)


def _category_names(column: pd.Series, cells: list[str], context: Context, written: ColumnFormat) -> pd.Series:
    """The column with one spelling for each category, and blanks for "missing"."""
    present = list(islice(filterfalse(is_missing, cells), MOST_RESPELLED))
    written.is_boolean = bool(present) and all(cell.lower() in TRUTH for cell in present)
    written.not_missing = {"Na"}  # sodium
    if len(present) > 1 and all(len(cell) == 2 and cell.isalpha() and cell.isupper() for cell in present):
        written.not_missing.add("NA")  # North America or Namibia, among EU or ZA
    if "+" in cells:
        written.not_missing |= {"-", "--"}
    column = written.with_blanks(column)
    if written.is_boolean or len(cells) > MOST_RESPELLED:
        return column
    spellings = _spellings(column)
    written.usual_spellings = {word: each[0] for word, each in spellings.items()}
    varied = [each for each in spellings.values() if len(each) > 1]
    if not varied:
        return column
    usual, rare = varied[0][:2]
    context.notes.append(f"In column {column.name!r}, spellings such as {rare!r} and {usual!r} count as one category.")
    return respelled(column, written.usual_spelling)


def _spellings(column: pd.Series) -> dict[str, list[str]]:
    """The spellings of each word, the commonest first. Codes such as Aa or AaBb keep their case, and are left out."""
    spellings = defaultdict(list)
    for cell, _ in counted(column).most_common():
        spellings[folded(cell)].append(cell)
    return {
        word: cells
        for word, cells in spellings.items()
        if (len(word) > 2 or word == "no") and all(map(has_plain_case, cells))
    }
