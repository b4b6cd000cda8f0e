"""The data rows under a header: without blank rows, repeated headers and footers."""

import re

import numpy as np
import pandas as pd

from suite.tables.reading.cells import Cells, counted, is_text
from suite.tables.reading.header import Head, is_value, is_wordy
from suite.tables.reading.names import find_column, fold, unique_names
from suite.tables.reading.spellings import as_text, is_missing
from suite.worker.errors import InputError

MOST_FOOTER_ROWS = 30
FEWEST_SUMMED_ROWS = 10
SUBTOTAL = re.compile(r"sub-?total$", re.IGNORECASE)
TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean|count)\b.{0,20}", re.IGNORECASE)


def name_columns(given: list[str], grid: pd.DataFrame, target: str | int) -> tuple[dict[int, str], int]:
    """The name at each position that has a name or cells, and the target's position."""
    given = [*given, *[""] * (grid.shape[1] - len(given))]
    used = [position for position, column in grid.items() if given[position] or column.notna().any()]
    if len(used) < 2:
        raise InputError("The table has only one column. If it should have more, give --separator or --header.")
    names = unique_names(given[position] for position in used)
    position = used[names.index(find_column(names, target))]
    if (twins := given.count(given[position])) > 1 and fold(str(target)) == fold(given[position]):
        raise InputError(f"{twins} columns are named {given[position]!r}. Give --target a position, from 0.")
    return dict(zip(used, names, strict=True)), position


def find_body(head: Head, grid: pd.DataFrame, target: int, unit: str) -> Cells:
    """The rows of data in a grid, whose columns go by position."""
    notes = list(head.notes)
    if grid[target].hasnans:
        grid = grid.dropna(how="all")
    if len(again := _repeated_header(head.names, grid)):
        grid = grid.drop(again)
        notes.append(f"Skipped the header where it comes again, first on {unit} {again[0]}.")
    if (end := _footer_start(grid, target)) < len(grid):
        first = next(filter(None, _row(grid, end)))
        notes.append(f"Skipped the footer from {unit} {grid.index[end]} on ({first[:40]!r}).")
        grid = grid.iloc[:end]
    if len(remarks := _remarks(grid, target)):
        grid = grid.drop(remarks)
        notes.append(f"Skipped remarks among the rows: {len(remarks):,}, first on {unit} {remarks[0]}.")
    return Cells(grid, unit, notes=tuple(notes))


def _row(grid: pd.DataFrame, row: int) -> list[str]:
    return ["" if pd.isna(value) else as_text(value) for value in grid.iloc[row]]


def _repeated_header(names: list[str], grid: pd.DataFrame) -> pd.Index:
    """Files that were joined end to end carry their header along."""
    same = np.full(len(grid), any(names))
    for position, name in enumerate(names):
        if name and same.any():
            numbered = grid[position].dtype == float and name.isdecimal()
            same &= (grid[position] == (float(name) if numbered else name)).to_numpy()
    return grid.index[same]


def _footer_start(grid: pd.DataFrame, target: int) -> int:
    """The first of the last rows that are totals or remarks. A row with a label that the table uses is always data."""
    if len(grid) < 3 or _seen_above(grid[target], len(grid) - 1):
        return len(grid)
    counts = grid.count(axis=1).to_numpy()
    measured = [position for position, text in enumerate(_row(grid, len(grid) // 2)) if is_value(text)]
    start = len(grid)
    for row in range(len(grid) - 1, 1, -1)[:MOST_FOOTER_ROWS]:
        if _seen_above(grid[target], row):
            break
        cells = _row(grid, row)
        first = next(position for position, text in enumerate(cells) if text)
        remark = not (is_value(cells[first]) or is_missing(cells[first]) or _seen_above(grid[first], row))
        sparse = counts[row] == 1 or 2 * counts[row] <= np.median(counts)
        unlike_data = sparse or first in measured or is_wordy(cells, measured) or TOTAL.fullmatch(cells[first])
        if not ((remark and unlike_data) or _sums_up(grid.select_dtypes(float), row)):
            break
        start = row
    return start


def _seen_above(column: pd.Series, row: int) -> bool:
    return bool((column.iloc[:row] == column.iloc[row]).any())


def _sums_up(numbers: pd.DataFrame, row: int) -> bool:
    numbers = numbers.loc[:, numbers.iloc[row].abs() > 0]
    if row < FEWEST_SUMMED_ROWS or numbers.empty:
        return False
    return np.allclose(numbers.iloc[:row].sum(), numbers.iloc[row], rtol=1e-4)


def _remarks(grid: pd.DataFrame, target: int) -> pd.Index:
    """Comments and subtotals that would each become a class. Under any other column they are rows without a label."""
    labels = grid[target]
    if not is_text(labels):
        return grid.index[:0]
    counts = counted(labels)
    remarks = grid.index[labels.isin(filter(SUBTOTAL.match, counts))]
    once = [label for label, count in counts.items() if count == 1]
    if once and grid.shape[1] > 2:
        return remarks.union(grid.index[labels.isin(once) & (grid.count(axis=1) == 1)])
    return remarks
