"""The data rows under a header: without blank rows, repeated headers and footers."""

import re

import numpy as np

from suite.data.reading.cells import Cells, Column, Text, blank, cell, take
from suite.data.reading.header import Head, is_value, is_wordy
from suite.data.reading.names import find_column, fold, unique_names
from suite.data.reading.spellings import is_missing
from suite.errors import InputError

MOST_FOOTER_ROWS = 30
FEWEST_SUMMED_ROWS = 10
SUBTOTAL = re.compile(r"sub-?total$", re.IGNORECASE)
TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean|count)\b.{0,20}", re.IGNORECASE)


def find_body(
    head: Head,
    columns: list[Column],
    lines: np.ndarray,
    target: str | int,
    *,
    unit: str,
    decimal: str | None,
    width: int | None = None,
) -> Cells:
    """Name the columns and keep the rows of data. No row may have cells past `width`."""
    given = [*head.names, *[""] * (len(columns) - len(head.names))]
    filled = [~blank(column) for column in columns]
    width = len(columns) if width is None else width
    used = [position for position in range(width) if given[position] or filled[position].any()]
    names = unique_names(given[position] for position in used)
    if len(used) < 2:
        raise InputError("The table has only one column. If it should have more, give --separator or --header.")
    position = used[names.index(find_column(names, target))]
    if given[position] and (twins := given.count(given[position])) > 1 and fold(str(target)) == fold(given[position]):
        raise InputError(f"{twins} columns are named {given[position]!r}. Give --target a position, from 0.")

    counts = np.sum(filled, axis=0)
    keep = counts > 0
    notes = list(head.notes)
    if (again := _repeated_header(given, columns)).any():
        keep &= ~again
        notes.append(f"Skipped the header where it comes again, first on {unit} {lines[again][0]}.")
    if footer := _footer(columns, position, np.flatnonzero(keep), counts):
        keep[footer] = False
        first = next(filter(None, (cell(column, footer[0]) for column in columns)))
        notes.append(f"Skipped the footer from {unit} {lines[footer[0]]} on ({first[:40]!r}).")
    if remarks := _remarks(columns, position, keep, counts):
        keep[remarks] = False
        notes.append(f"Skipped remarks among the rows: {len(remarks):,}, first on {unit} {lines[remarks[0]]}.")
    for extra in filled[width:]:
        if (extra & keep).any():
            raise InputError(
                f"Line {lines[extra & keep][0]} has more cells than the table's {width} columns. "
                "Put quotes around cells that hold the separator, or give --separator or --header."
            )
    kept = {name: take(columns[position], keep) for name, position in zip(names, used, strict=True)}
    return Cells(kept, lines[keep], unit, decimal, tuple(notes))


def _repeated_header(names: list[str], columns: list[Column]) -> np.ndarray:
    """Files that were joined end to end carry their header along."""
    same = np.full(len(columns[0]), any(names))
    for name, column in zip(names, columns, strict=True):
        if name and same.any():
            same &= _holds(column, name)
    return same


def _holds(column: Column, text: str) -> np.ndarray:
    if isinstance(column, Text):
        return column.codes == (column.cells.index(text) if text in column.cells else -2)
    return column == float(text) if column.dtype.kind == "f" and text.isdecimal() else np.zeros(len(column), bool)


def _footer(columns: list[Column], target: int, rows: np.ndarray, counts: np.ndarray) -> list[int]:
    """The last rows, as far as they are totals or remarks. A row with a label that the table uses is always data."""
    if len(rows) < 3:
        return []
    usual = np.median(counts[rows])
    middle = [cell(column, rows[len(rows) // 2]) for column in columns]
    measured = [position for position, text in enumerate(middle) if is_value(text)]
    footer: list[int] = []
    for row in rows[:1:-1][:MOST_FOOTER_ROWS]:
        if _seen_above(columns[target], row):
            break
        cells = [cell(column, row) for column in columns]
        first = next(position for position, text in enumerate(cells) if text)
        remark = not (is_value(cells[first]) or is_missing(cells[first]) or _seen_above(columns[first], row))
        sparse = counts[row] == 1 or 2 * counts[row] <= usual
        unlike_data = sparse or first in measured or is_wordy(cells, measured) or TOTAL.fullmatch(cells[first])
        if not ((remark and unlike_data) or _sums_up(columns, rows[rows < row], row)):
            break
        footer.insert(0, int(row))
    return footer


def _sums_up(columns: list[Column], above: np.ndarray, row: int) -> bool:
    numbers = [c for c in columns if not isinstance(c, Text) and c.dtype.kind == "f" and abs(c[row]) > 0]
    return (
        len(above) >= FEWEST_SUMMED_ROWS
        and bool(numbers)
        and all(np.isclose(np.nansum(c[above]), c[row], rtol=1e-4) for c in numbers)
    )


def _remarks(columns: list[Column], target: int, keep: np.ndarray, counts: np.ndarray) -> list[int]:
    """Comments and subtotals that would each become a class. Under any other column they are rows without a label."""
    labels = columns[target]
    if not isinstance(labels, Text):
        return []
    once = np.append(labels.counts() == 1, False)[labels.codes]
    subtotal = np.array([*(SUBTOTAL.match(label) is not None for label in labels.cells), False])[labels.codes]
    return np.flatnonzero(keep & (subtotal | (once & (counts == 1) & (len(columns) > 2)))).tolist()


def _seen_above(column: Column, row: int) -> bool:
    values = column.codes if isinstance(column, Text) else column
    return bool(cell(column, row)) and bool((values[:row] == values[row]).any())
