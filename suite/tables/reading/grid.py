"""Finding the table in a grid of text or a sheet: its names below any titles, and its rows above any footer."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from statistics import median

import numpy as np
import pandas as pd

from suite.tables.model.cells import as_text, is_missing, is_text, tidy, unique_names
from suite.tables.reading.cells import (
    NO_HEADER,
    Cells,
    check_shape,
    counted,
    find_column,
    fold,
    is_date,
    is_number,
    is_position,
)
from suite.worker.errors import InputError

SAMPLE_ROWS = 200
SAMPLE_CELLS = 20_000
FEWEST_SAMPLE_ROWS = 12
PROFILED_ROWS = 20
MOST_UNIT_ROWS = 2
RULE = re.compile(r"[-=_:+| ]*[-=_]{3}[-=_:+| ]*")

LONGEST_LEGEND = 0.75  # as a share of the table's rows
MOST_FOOTER_ROWS = 30
FEWEST_SUMMED_ROWS = 10
SUBTOTAL = re.compile(r"sub-?total$", re.IGNORECASE)
TOTAL = re.compile(r"(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean|count)\b.{0,20}", re.IGNORECASE)

type Lines = dict[int, list[str]]  # tidy cells by line number, without the blank rows


@dataclass(frozen=True)
class Head:
    names: list[str]  # empty when the file has none
    start: int  # the line of the first data row
    notes: tuple[str, ...]


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def usual_width(rows: Iterable[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def first_rows(rows: Iterable[tuple[int, list]]) -> Lines:
    """The first numbered rows that have cells: enough to tell titles and names from data."""
    sample: Lines = {}
    for line, row in rows:
        check_shape(1, len(row))
        if any(cells := [tidy(as_text(value)) for value in row]):
            sample[line] = cells
        if len(sample) >= SAMPLE_ROWS or (len(sample) >= FEWEST_SAMPLE_ROWS and len(sample) * len(row) > SAMPLE_CELLS):
            break
    return sample


def find_head(rows: Lines, target: str | int, header: str | None, unit: str) -> Head:
    """Read the top of a table from its first rows."""
    if not rows:
        raise InputError("The file is empty.")
    # A line drawn with dashes. Single dashes are missing values.
    rows = {line: row for line, row in rows.items() if not RULE.fullmatch(" ".join(row))} or rows
    measured = _measured_columns(rows)
    if header not in (None, NO_HEADER):
        line = int(str(header))
        if line not in rows:
            raise InputError(f"--header {line}: that {unit} is blank, or not among the first {SAMPLE_ROWS} with cells.")
        named = True
    else:
        table = _below_titles(rows)
        by_name = None if header else _line_naming(target, table, measured)
        line = by_name or _fullest_top_line(table, measured)
        named = header is None and (by_name is not None or _is_header(line, table, measured, unit))
    notes = [f"The table starts on {unit} {line}. What is above it was skipped."] if line > 1 else []
    if not named:
        return Head(
            [], line, (*notes, "The file has no header, so its columns are named column_0, column_1 and so on.")
        )
    below = [other for other in rows if other > line]
    for _ in range(MOST_UNIT_ROWS):
        if len(below) > 2 and is_wordy(rows[below[0]], measured) and not any(_recurring(below[0], rows).values()):
            notes.append(f"Skipped {unit} {below.pop(0)}, which holds units or descriptions.")
    if not below:
        raise InputError(f"The file has column names on {unit} {line}, but no rows of data.")
    return Head(rows[line], below[0], tuple(notes))


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _measured_columns(rows: Lines) -> list[int]:
    """The columns that hold numbers or dates, judged well below the top."""
    body = list(rows.values())[len(rows) // 2 :][:PROFILED_ROWS]
    votes: Counter[int] = Counter()
    for row in body:
        for column, cell in enumerate(row):
            if not is_missing(cell):
                votes[column] += 1 if is_value(cell) else -2
    return [column for column, vote in votes.items() if vote > 0]


def is_wordy(row: list[str], measured: list[int]) -> bool:
    """Whether the row has mostly words where the data has numbers."""
    cells = [row[column] for column in measured if column < len(row) and not is_missing(row[column])]
    return 2 * sum(map(is_value, cells)) < len(cells)


def _recurring(line: int, rows: Lines) -> dict[int, bool]:
    """For each word of a row that is in a column of repeating words, whether it comes again below."""
    below = [row for other, row in rows.items() if other > line and row != rows[line]]
    found = {}
    for column, cell in enumerate(rows[line]):
        if not is_missing(cell) and not is_value(cell):
            others = [row[column] for row in below if column < len(row)]
            if cell in others or 2 * len(set(others)) <= len(others):
                found[column] = cell in others
    return found


def _below_titles(rows: Lines) -> Lines:
    """The rows from the first that is shaped like the data."""
    width, filled = usual_width(rows.values()), median(map(_filled, rows.values()))
    for line, row in rows.items():
        set_apart = row[0].startswith("#") or line + 1 not in rows
        too_short = len(row) < min(width - 1, filled) or (set_apart and len(row) == 2 and filled > 2)
        too_long = set_apart and _filled(row) > width + 1
        sparse = _filled(row) < min(2, filled) or 2 * _filled(row) < filled
        if sparse and len(row) == width:  # it may be data with many values missing
            sparse = not (all(is_value(cell) for cell in row if cell) or any(_recurring(line, rows).values()))
        if not (too_short or too_long or sparse):
            return {other: cells for other, cells in rows.items() if other >= line}
    return rows


def _top(rows: Lines, measured: list[int]) -> list[int]:
    """The lines that may hold names: those above the first row that is plainly data, or else the first."""
    top = []
    filled = median(map(_filled, rows.values()))
    for line, row in list(rows.items())[:PROFILED_ROWS]:
        has_values = any(is_value(row[column]) for column in measured if column < len(row))
        recurring = _recurring(line, rows)
        if not is_wordy(row, measured) and (any(recurring.values()) or (has_values and _filled(row) >= filled)):
            break
        if recurring and all(recurring.values()):
            break
        top.append(line)
    return top or [next(iter(rows))]


def _names_in(row: list[str]) -> int:
    return len(set(row) - {""})


def _line_naming(target: str | int, rows: Lines, measured: list[int]) -> int | None:
    if is_position(target):
        return None
    wanted = fold(str(target))
    naming = [line for line in _top(rows, measured) if wanted in map(fold, rows[line])]
    return max(naming, key=lambda line: _names_in(rows[line]), default=None)


def _fullest_top_line(rows: Lines, measured: list[int]) -> int:
    top, width = _top(rows, measured), usual_width(rows.values())
    wordy = [line for line in top if is_wordy(rows[line], measured)]
    if measured and not wordy:
        return top[0]

    def fit(line: int) -> tuple[bool, int, bool]:
        # One name may be blank, above an index, without a row of units winning.
        return _filled(rows[line]) <= width, min(_names_in(rows[line]), width - 1), not rows[line][0].startswith("#")

    return max(wordy or top, key=fit)


def _is_numbering(line: int, rows: Lines) -> bool:
    """Whether a row counts its columns, as 0, 1, 2 or a run of years does, with numbers that the data does not use."""
    numbers = {column: cell for column, cell in enumerate(rows[line]) if is_value(cell)}
    if len(numbers) < 3 or not all(map(str.isdecimal, numbers.values())):
        return False
    below = [row for other, row in rows.items() if other > line]
    unused = any(all(row[column : column + 1] != [cell] for row in below) for column, cell in numbers.items())
    return unused and len({int(cell) - column for column, cell in numbers.items()}) == 1


def _is_header(line: int, rows: Lines, measured: list[int], unit: str) -> bool:
    row = rows[line]
    recurring = _recurring(line, rows)
    # Words that come again below suggest data, and words that do not suggest names.
    old = list(recurring.values()).count(True)
    new = len(recurring) - old
    if is_wordy(row, measured):
        if new or not old:
            return True
    elif old:
        if old >= new:
            return False
    elif _is_numbering(line, rows) or not any(map(is_value, row)):
        return True
    elif not new and all(is_value(cell) or is_missing(cell) for n, cell in enumerate(row) if n in measured):
        return False
    raise InputError(
        f"Cannot tell whether {unit} {line} ({', '.join(row)[:80]}) holds column names or data. "
        f"Give --header {line} or --header none."
    )


def without_legends(head: Head, grid: pd.DataFrame, target: str | int) -> tuple[Head, pd.DataFrame]:
    """Blanks what stands beside the table, beyond a column without name or cells, and ends well above its last row."""
    names = [*head.names, *[""] * (grid.shape[1] - len(head.names))]
    runs = groupby(grid, lambda position: bool(names[position] or grid[position].notna().any()))
    blocks = [list(positions) for is_used, positions in runs if is_used]
    if len(blocks) < 2:
        return head, grid
    filled = [np.flatnonzero(grid[block].notna().any(axis=1)) for block in blocks]
    table = max(filled, key=len)
    naming = [position for position, name in enumerate(names) if fold(name) == fold(str(target))]
    notes = list(head.notes)
    for block, rows in zip(blocks, filled, strict=True):
        ends_early = rows is not table and len(rows) > 0 and rows[-1] < LONGEST_LEGEND * table[-1]
        holds_target = len(naming) == 1 and naming[0] in block
        if ends_early and not holds_target:
            first = names[block[0]] or as_text(grid[block[0]].dropna().iloc[0])
            notes.append(f"Skipped the legend beside the table, beyond an empty column ({first[:40]!r}).")
            grid = grid.copy(deep=False)
            for position in block:
                names[position], grid[position] = "", np.nan
    return replace(head, names=names[: len(head.names)], notes=tuple(notes)), grid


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
