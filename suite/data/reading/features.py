"""The type of each feature: number, date or category."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import pandas as pd

from suite.data.reading.cells import Column, Text
from suite.data.reading.dates import date_order, is_date, needs_order, parse_dates
from suite.data.reading.layout import DAY_FIRST, MONTH_FIRST
from suite.data.reading.spellings import NO_NUMBER, NO_TEXT, TRUTH, decimal_mark, is_missing, is_number, number
from suite.errors import InputError

PROBED_CELLS = 60
# A few stray words do not turn a measurement into categories. Among a few codes (1, 2, 3, "4+") a word is a code too.
MOST_STRAY_SHARE = 0.1
MOST_CODES = 10
MOST_RESPELLED = 1000
WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?([^\d\s.,][^\d\s]{0,11})")
TICKS = frozenset({"x", "y", "yes", "true", "✓", "✔"})
UNTICKED = "(blank)"


@dataclass(frozen=True)
class Context:
    """What is known about the table as a whole."""

    where: Callable[[int], str]  # a row's place in its source, for messages
    decimal: str | None = None
    dates: str | None = None
    has_options: bool = True  # false for data in memory


def type_features(columns: dict[str, Column], context: Context) -> tuple[pd.DataFrame, list[str]]:
    """The typed table, and notes on cells that could not be read."""
    texts = {name: column for name, column in columns.items() if isinstance(column, Text) and not column.declared}
    dated = {name: text for name, text in texts.items() if _mostly(is_date, text)}
    order = context.dates or date_order(chain(*(text.cells for text in dated.values())))
    typed: dict[str, np.ndarray | pd.Categorical] = {}
    notes: list[str] = []
    for name, column in columns.items():
        if not isinstance(column, Text):
            typed[name] = column
        elif column.declared:
            typed[name] = _sorted_categories(column)
        else:
            values = _dates(name, column, context, order) if name in dated else _numbers_if_any(name, column, context)
            typed[name] = _values_or_categories(name, column, values, context, notes)
    return pd.DataFrame(typed), notes


def _values_or_categories(
    name: str, text: Text, values: np.ndarray | None, context: Context, notes: list[str]
) -> np.ndarray | pd.Categorical:
    """The column, given the number or date that each distinct cell holds. Adds to the notes."""
    if values is not None:
        stray, read, counts = _unread(text, values), ~np.isnan(values), text.counts()
        few = read.sum() > MOST_CODES and counts[stray].sum() <= MOST_STRAY_SHARE * counts[read | stray].sum()
        kind, missing = (
            ("dates", np.array("NaT", values.dtype)) if values.dtype.kind == "M" else ("numbers", np.array(np.nan))
        )
        if few or not stray.any():
            if stray.any():
                notes.append(
                    f"Column {name!r} holds {kind}. Cells with anything else count as missing: "
                    f"{counts[stray].sum():,}, first {_example(text, stray, context)}."
                )
            return np.append(np.where(np.isinf(values), missing, values), missing)[text.codes]
        if len(text.cells) > 2 * MOST_CODES:
            example = _example(text, stray, context)
            notes.append(f"Column {name!r} is read as categories: it mixes {kind} with words such as {example}.")
    text = text.respelled(_category_names(text.cells))
    if respellings := _respellings(text):
        text = text.respelled([respellings.get(cell, cell) for cell in text.cells])
        rare, usual = next(iter(respellings.items()))
        notes.append(f"In column {name!r}, spellings such as {rare!r} and {usual!r} count as one category.")
    if len(text.cells) == 1 and text.cells[0].lower() in TICKS and (text.codes < 0).any():
        # A column of ticks and blanks has two values. Imputing would leave it one.
        text = Text(np.where(text.codes < 0, 1, 0), [*text.cells, UNTICKED])
    return _sorted_categories(text)


def _numbers_if_any(name: str, text: Text, context: Context) -> np.ndarray | None:
    bare = text if _mostly(is_number, text) else _without_unit(text)
    return None if bare is None else _numbers(name, bare, context)


def _mostly(test: Callable[[str], bool], text: Text) -> bool:
    """A quick look at the first distinct cells, which spares most columns a full parse."""
    probed = list(islice((cell for cell in text.cells if not is_missing(cell)), PROBED_CELLS))
    if not probed:
        return test is is_number and all(cell.lower() in NO_TEXT for cell in text.cells)
    return 2 * sum(map(test, probed)) > len(probed)


def _without_unit(text: Text) -> Text | None:
    """The cells without the unit that they all end in, as in 3.5 kg. None if there is no such unit."""
    present = (cell for cell in text.cells if not is_missing(cell))
    if len(text.cells) <= MOST_CODES or not (first := WITH_UNIT.fullmatch(next(present, ""))):
        return None
    if not all(cell.endswith(first[1]) for cell in present):
        return None
    return Text(text.codes, [cell if is_missing(cell) else cell.removesuffix(first[1]).strip() for cell in text.cells])


def _example(text: Text, among: np.ndarray, context: Context) -> str:
    row = int(np.argmax(np.append(among, False)[text.codes]))
    return f"{text.cells[text.codes[row]][:40]!r} on {context.where(row)}"


def _unread(text: Text, values: np.ndarray) -> np.ndarray:
    unread = np.isnan(values)
    unread[unread] = [not is_missing(text.cells[position]) for position in np.flatnonzero(unread)]
    return unread


def _numbers(name: str, text: Text, context: Context) -> np.ndarray:
    def read(mark: str) -> np.ndarray:
        return np.array([number(cell, mark) for cell in text.cells], dtype=float)

    mark = context.decimal or decimal_mark(text.cells)
    values = read(mark or ".")
    if mark is None:
        either = np.array(["," in cell for cell in text.cells], dtype=bool) & ~np.isnan(values)
        if either.any():
            fix = "Give --decimal comma or --decimal point." if context.has_options else "Convert it to numbers."
            raise InputError(
                f"Column {name!r} has {_example(text, either, context)}, where the comma may mark decimals or "
                f"thousands. {fix}"
            )
    elif (unread := _unread(text, values)).any():
        # The column may differ from its file. Cells that only the other mark can read, such as 1.5 among 2,5, are
        # plain either way; if they outnumber the rest, that mark also decides cells such as 1.234.
        other = read("," if mark == "." else ".")
        first, second = (other, values) if _unread(text, other).sum() < unread.sum() else (values, other)
        return np.where(np.isnan(first), second, first)
    return values


def _dates(name: str, text: Text, context: Context, table_order: str | None) -> np.ndarray:
    order = context.dates or date_order(text.cells) or table_order
    if order is None:
        either = np.array([needs_order(cell) for cell in text.cells]) & ~np.isnan(parse_dates(text.cells, DAY_FIRST))
        if either.any():
            fix = f"Give --dates {DAY_FIRST} or --dates {MONTH_FIRST}."
            raise InputError(
                f"Column {name!r} has {_example(text, either, context)}, where the day or the month may come first. "
                + (fix if context.has_options else "Convert it with pandas.to_datetime.")
            )
    values = parse_dates(text.cells, order or DAY_FIRST)
    if context.dates and (unread := _unread(text, values)).any():
        swapped = unread & ~np.isnan(parse_dates(text.cells, MONTH_FIRST if order == DAY_FIRST else DAY_FIRST))
        if swapped.any():
            raise InputError(f"Column {name!r} has {_example(text, swapped, context)}, against --dates {order}.")
    return values


def _respellings(text: Text) -> dict[str, str]:
    """From FEMALE or "female." to the column's commonest spelling. Codes such as Aa or AaBb keep their case."""
    if len(text.cells) > MOST_RESPELLED:
        return {}
    spellings = defaultdict(list)
    for position in np.argsort(-text.counts(), kind="stable"):
        cell = text.cells[position]
        spellings[unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")].append(cell)
    return {
        cell: cells[0]
        for word, cells in spellings.items()
        if (len(word) > 2 or word == "no")
        if all(cell in (cell.lower(), cell.upper(), cell.title(), cell.capitalize()) for cell in cells)
        for cell in cells[1:]
    }


def _sorted_categories(text: Text) -> pd.Categorical:
    order = sorted(range(len(text.cells)), key=text.cells.__getitem__)
    ranks = np.append(np.argsort(order), -1)
    return pd.Categorical.from_codes(ranks[text.codes], [text.cells[position] for position in order])


def _category_names(cells: list[str]) -> list[str]:
    """Blank out the spellings of "missing", but for those that the other cells show to be values."""
    present = cells if NO_NUMBER.isdisjoint(map(str.lower, cells)) else [c for c in cells if not is_missing(c)]
    if present and all(cell.lower() in TRUTH for cell in present):
        return [TRUTH.get(cell.lower(), "") for cell in cells]
    if len(present) == len(cells):
        return cells
    values = {"Na"}  # sodium
    if len(present) > 1 and all(len(cell) == 2 and cell.isalpha() and cell.isupper() for cell in present):
        values.add("NA")  # North America or Namibia, among EU or ZA
    if "+" in present:
        values |= {"-", "--"}
    return ["" if cell.lower() in NO_TEXT and cell not in values else cell for cell in cells]
