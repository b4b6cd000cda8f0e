"""The data rows under a header: without blank rows, repeated headers and footers."""

import re

import numpy as np

from suite.data.reading.cells import Cells, Column, Text, blank, cell, take
from suite.data.reading.header import Head, is_value
from suite.data.reading.names import find_column, fold, unique_names
from suite.data.reading.spellings import is_missing
from suite.errors import InputError

MOST_FOOTER_ROWS = 30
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
    footer: list[int] = []
    for row in rows[:1:-1][:MOST_FOOTER_ROWS]:
        cells = [cell(column, row) for column in columns]
        first = next(position for position, text in enumerate(cells) if text)
        opens_with_remark = not is_value(cells[first]) and not _seen_above(columns[first], row)
        where_numbers_go = [
            is_value(text)
            for text, model in zip(cells, middle, strict=True)
            if is_value(model) and not is_missing(text)
        ]
        wordy = len(where_numbers_go) > 1 and 2 * sum(where_numbers_go) < len(where_numbers_go)
        sparse = counts[row] == 1 or 2 * counts[row] <= usual
        if _seen_above(columns[target], row) or not (
            opens_with_remark and (sparse or wordy or TOTAL.fullmatch(cells[first]))
        ):
            break
        footer.insert(0, int(row))
    return footer


def _seen_above(column: Column, row: int) -> bool:
    values = column.codes if isinstance(column, Text) else column
    return bool(cell(column, row)) and bool((values[:row] == values[row]).any())
