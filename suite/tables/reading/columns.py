"""Learning how each column is written: as numbers, dates or categories, and with which codes for "missing"."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, filterfalse, islice, product

import numpy as np
import pandas as pd

from suite.tables.model.cells import (
    CLOCK,
    DAY_FIRST,
    EITHER_WAY,
    MONTH_FIRST,
    NO_TEXT,
    TRUTH,
    ambiguous_dates,
    as_text,
    date_order,
    distinct,
    is_declared,
    is_missing,
    is_text,
    parse_dates,
)
from suite.tables.model.table_format import (
    BLANK,
    MOST_STRAY_SHARE,
    ColumnFormat,
    Grouping,
    folded,
    has_plain_case,
    other_decimal,
)
from suite.tables.reading.cells import counted, decimal_mark, is_date, is_number, possible_thousands
from suite.worker.errors import InputError

PROBED_CELLS = 60
# A few stray words do not turn a measurement into categories. Among a few codes (1, 2, 3, "4+") a word is a code too.
MOST_CODES = 10
MOST_RESPELLED = 1000
WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?([^\d\s.,][^\d\s]{0,11})")
LARGEST_NUMBER = 3.4028235e38  # scikit-learn's trees compute in 32 bits
FEWEST_BLANKS_AMONG_NUMBERS = 5

# Of numbers that stand for "missing":
NINES = [9, 99, 99.9, *(float("9" * digits + end) for digits in range(3, 11) for end in ("", ".9", ".99"))]
USUAL_CODES = frozenset([*NINES, *(-code for code in NINES), -99.99, -999.25])
MOST_CODES_AT_AN_END = 3  # as in 97, 98 and 99
# How many times the spread of the other values a code must lie beyond them. A row of nines needs less proof.
NINES_GAP, OTHER_GAP = 1, 10
# Nothing can be learnt from the mark of a rare value, so it stays a number unless it looks like a code.
FEWEST_REPEATS, SMALLEST_SHARE = 3, 0.01
MOST_NAMED_COLUMNS = 10


@dataclass(frozen=True)
class Context:
    """What is known about the table as a whole, and the notes that reading it has given."""

    where: Callable[[int], str]  # a row's place in its source, for messages
    decimal: str | None = None
    dates: str | None = None
    set_aside: frozenset[str] = frozenset()  # columns that are not measurements, such as the groups
    has_options: bool = True  # false for data in memory
    decimal_is_given: bool = False  # by the user, and not inferred from other columns
    notes: list[str] = field(default_factory=list)

    def example(self, column: pd.Series, cells: Iterable) -> str:
        """The first of these cells in the column, and where it is."""
        row = column.isin(cells).idxmax()
        return f"{as_text(column[row])[:40]!r} on {self.where(row)}"


def read_columns(frame: pd.DataFrame, context: Context) -> tuple[pd.DataFrame, dict[str, ColumnFormat]]:
    """Each column as its format reads it, and those formats."""
    columns = dict(frame.items())
    texts = {name: distinct(column) for name, column in columns.items() if is_text(column) and not is_declared(column)}
    dated = {name: cells for name, cells in texts.items() if _mostly(is_date, cells)}
    table_order = date_order(chain(*dated.values()))
    formats = {}
    for name, column in columns.items():
        written, values = plain_format(column, context.decimal, context.dates or table_order), None
        if name in texts:
            cells = pd.Index(texts[name], dtype=object)
            learn = _as_dates if name in dated else _as_numbers
            written, values = learn(column, cells, written, context)
            if values is None or not _holds_values(column, values, context):
                written, values = _as_categories(column, texts[name], context), None
            else:
                written = replace(written, strays=tuple(_unread(values)))
        if written.kind == "number" and name not in context.set_aside:
            written = replace(written, sentinels=_sentinels(written.read(column, values), context))
        typed = written.read(column, values)
        if (blank := _value_of_a_blank(typed)) is not None:
            written = replace(written, blank=blank)
            typed = written.read(column, values)
        if typed.dtype == float and written.decimal == ",":
            written = replace(written, grouping=_grouping(column, typed))
        columns[name], formats[name] = typed, written
    features = pd.DataFrame(columns, frame.index)
    context.notes.extend(_notes_on_codes(features, formats))
    return features, formats


def plain_format(column: pd.Series, decimal: str | None = None, order: str | None = None) -> ColumnFormat:
    """The format that takes a column for what its dtype says."""
    if is_text(column):
        return ColumnFormat("category", decimal=decimal or ".", date_order=order)
    return ColumnFormat("date" if column.dtype.kind == "M" else "number", decimal=decimal or ".", date_order=order)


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


def _as_dates(
    column: pd.Series, cells: pd.Index, written: ColumnFormat, context: Context
) -> tuple[ColumnFormat, pd.Series | None]:
    """The format, and the time in each distinct cell. If no cell proves day or month first, the table decides."""
    order = context.dates or date_order(cells) or written.date_order
    written = replace(written, kind="date", date_order=order)
    values = written.parse(cells)
    if (order and not context.dates) or not any(map(EITHER_WAY.match, cells)):
        return written, values
    if order:
        swapped = parse_dates(cells, DAY_FIRST if order == MONTH_FIRST else MONTH_FIRST)
        if len(against := cells[values.isna() & swapped.notna()]):
            raise InputError(f"Column {column.name!r} has {context.example(column, against)}, against --dates {order}.")
    elif len(either := ambiguous_dates(cells)):
        fix = f"Give --dates {DAY_FIRST} or --dates {MONTH_FIRST}."
        raise InputError(
            f"Column {column.name!r} has {context.example(column, either)}, where the day or the month may come "
            f"first. {fix if context.has_options else 'Convert it with pandas.to_datetime.'}"
        )
    return written, values


def _as_numbers(
    column: pd.Series, cells: pd.Index, written: ColumnFormat, context: Context
) -> tuple[ColumnFormat, pd.Series | None]:
    """The format, and the number in each distinct cell, or None for a column of words."""
    unit = ""
    empty = all(cell.lower() in NO_TEXT for cell in cells)
    if not empty and not _mostly(is_number, cells) and not (unit := _shared_unit(cells)):
        return written, None
    bare = [cell.removesuffix(unit).strip() for cell in cells] if unit else list(cells)
    mark = context.decimal or decimal_mark(bare)
    written = replace(written, kind="number", decimal=mark or ".", unit=unit, minutes_first=_omits_hours(bare))
    if written.minutes_first:
        context.notes.append(f"In column {column.name!r}, times with one colon are read as minutes and seconds.")

    values = written.numbers(cells, written.decimal)
    either = [cell for cell in values.dropna().index if "," in cell] if mark is None else []
    if mark != "," and not context.decimal_is_given:
        either = either or possible_thousands(cells)
    if either:
        fix = "Give --decimal comma or --decimal point." if context.has_options else "Convert it to numbers."
        raise InputError(
            f"Column {column.name!r} has {context.example(column, either)}, where the "
            f"{'comma' if ',' in either[0] else 'point'} may mark decimals or thousands. {fix}"
        )
    if mark is None or not _unread(values):
        return written, values
    # The column may differ from its file. If the other mark reads more cells, it also decides those such as 1.234.
    if written.numbers(cells, other_decimal(mark)).count() > values.count():
        written = replace(written, decimal=other_decimal(mark))
    return written, written.parse(cells)


def _grouping(cells: pd.Series, numbers: pd.Series) -> Grouping | None:
    """For a column with decimal commas, unless its numbers are all small or its thousands have no points."""
    sizes = numbers[numbers.abs() > 0].abs()
    largest, thousands = sizes.max(), cells[numbers.abs() >= 1000]
    has_points = is_text(cells) and any("." in cell for cell in distinct(thousands))
    if not has_points and not 100 <= largest < 1000:
        return None
    decimals = next((count for count in range(3) if np.allclose(sizes, sizes.round(count), rtol=1e-12, atol=0)), 15)
    # Read rightly, whole numbers without blanks are integers, so that any float is suspect.
    are_integers = decimals == 0 and not numbers.hasnans
    # A thousand times the float must also be near the column's numbers.
    least = min(1000 if are_integers else sizes.min(), 2 * largest / 1000)
    return Grouping(decimals, float(least), 1000 if has_points else float(10 * largest / 1000))


def _shared_unit(cells: pd.Index) -> str:
    """The unit that all the cells end in, as in 3.5 kg, if there is one."""
    present = (cell for cell in cells if not is_missing(cell))
    if len(cells) <= MOST_CODES or not (first := WITH_UNIT.fullmatch(next(present, ""))):
        return ""
    return first[1] if all(cell.endswith(first[1]) for cell in present) else ""


def _omits_hours(cells: Iterable[str]) -> bool:
    """Whether a column's times with one colon are minutes and seconds, as on a stopwatch, not hours and minutes."""
    clocks = list(filter(None, map(CLOCK.fullmatch, cells)))
    hours = [clock[1] for clock in clocks if clock[1]]
    short = [clock for clock in clocks if not clock[1]]
    if any("." in clock[3] for clock in short):
        return True
    if not hours or not short:
        return False
    # A stopwatch adds the hour once there is one. Times of day stay under 24, and have hours such as 00, 09 or 15.
    return any(int(clock[2]) > 23 for clock in short) or all(len(hour) == 1 and hour != "0" for hour in hours)


def _as_categories(column: pd.Series, cells: list[str], context: Context) -> ColumnFormat:
    """The format that gives each category one spelling, and blanks for "missing"."""
    present = list(islice(filterfalse(is_missing, cells), MOST_RESPELLED))
    is_boolean = bool(present) and all(cell.lower() in TRUTH for cell in present)
    not_missing = ["Na"]  # sodium
    if len(present) > 1 and all(len(cell) == 2 and cell.isalpha() and cell.isupper() for cell in present):
        not_missing.append("NA")  # North America or Namibia, among EU or ZA
    if "+" in cells:
        not_missing += ["-", "--"]
    written = ColumnFormat("category", is_boolean=is_boolean, not_missing=tuple(not_missing))
    if is_boolean or len(cells) > MOST_RESPELLED:
        return written
    spellings = _spellings(written.with_blanks(column))
    if varied := [each for each in spellings.values() if len(each) > 1]:
        usual, rare = varied[0][:2]
        context.notes.append(
            f"In column {column.name!r}, spellings such as {rare!r} and {usual!r} count as one category."
        )
    return replace(written, usual_spellings={word: each[0] for word, each in spellings.items()})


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


def _value_of_a_blank(column: pd.Series) -> str | float | None:
    """A column of one value and blanks has two values. Imputing would leave it one."""
    if column.dtype == float and column.min() == column.max() == 1:
        return 0.0  # a tick box
    blanks = pd.isna(column.array).sum()
    if not blanks or column.nunique() != 1:
        return None
    return BLANK if is_text(column) or blanks >= FEWEST_BLANKS_AMONG_NUMBERS else None


def _sentinels(column: pd.Series, context: Context) -> tuple[float, ...]:
    """The column's codes for "missing". Refuses any other number that models cannot take."""
    numbers = column.to_numpy()
    sentinels = _far_codes(numbers)
    if huge := set(numbers[np.abs(numbers) > LARGEST_NUMBER]).difference(sentinels):
        raise InputError(
            f"Column {column.name!r} has {context.example(column, huge)}. Models cannot take numbers beyond "
            f"±{LARGEST_NUMBER:.1e}. Correct the cell, or rescale or drop the column."
        )
    return tuple(sentinels)


def _far_codes(numbers: np.ndarray) -> list[float]:
    """The lowest and highest numbers, such as -999, that lie too far from the others to be on their scale.

    One may be real, as a cap is. That costs nothing, since the matrix marks where it stood.
    """
    numbers = numbers[~np.isnan(numbers)]
    ends = [numbers.min(initial=np.inf), numbers.max(initial=-np.inf)]
    if not any(end.is_integer() or end in USUAL_CODES for end in ends):  # spares most measurements the sorting
        return []
    values, counts = np.unique(numbers, return_counts=True)
    repeated = counts >= max(FEWEST_REPEATS, SMALLEST_SHARE * len(numbers))

    def may_be_code(place: int) -> bool:
        value = values[place]
        return (value in USUAL_CODES and value != 9) or (value.is_integer() and bool(repeated[place]))

    # A code at one end would hide one at the other, so both ends are cut together, the widest cuts first.
    for low, high in product(range(MOST_CODES_AT_AN_END, -1, -1), repeat=2):
        if len(values) - low - high >= 2 and all(map(may_be_code, range(-high, low))):
            below, others, above = np.split(values, [low, len(values) - high])
            if all(_lie_apart(codes, others) for codes in (below, above) if len(codes)):
                return [*below.tolist(), *above.tolist()]
    return []


def _lie_apart(codes: np.ndarray, others: np.ndarray) -> bool:
    """Both are sorted, and the codes are all below the others or all above."""
    gap = max(others[0] - codes[-1], codes[0] - others[-1])
    nearest = codes[-1] if codes[-1] < others[0] else codes[0]
    usual = nearest in USUAL_CODES or (not USUAL_CODES.isdisjoint(codes) and np.ptp(codes) < gap)
    if codes[-1] < 0 <= others[0]:
        # The sign gives them away, unless they only continue a scale such as -1, 0, 1, 2.
        return bool(usual or gap > 2 * np.median(np.diff(others)))
    spread = min(np.ptp(others), np.abs(others).max())
    return bool(gap >= (NINES_GAP if usual else OTHER_GAP) * spread)


def _notes_on_codes(features: pd.DataFrame, formats: dict[str, ColumnFormat]) -> list[str]:
    holders = defaultdict(list)
    for name, written in formats.items():
        for code in written.sentinels:
            holders[code].append(name)
    notes = []
    for code, names in holders.items():
        listed = ", ".join(map(repr, names[:MOST_NAMED_COLUMNS])) + (", ..." if names[MOST_NAMED_COLUMNS:] else "")
        notes.append(
            f"{as_text(code)} lies far outside the other values of {listed}. Cells with that number count as missing, "
            f"and a 0/1 feature for each column marks them: {(features[names] == code).sum(axis=None):,}."
        )
    return notes
