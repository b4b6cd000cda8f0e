"""Where the column names and the data start, below any titles."""

from collections import Counter
from dataclasses import dataclass
from statistics import median

from suite.data.reading.dates import is_date
from suite.data.reading.layout import NO_HEADER
from suite.data.reading.names import fold, is_position
from suite.data.reading.spellings import is_missing, is_number
from suite.errors import InputError

SAMPLE_ROWS = 200
PROFILED_ROWS = 20
MOST_UNIT_ROWS = 2

Rows = dict[int, list[str]]  # tidy cells by line number, without the blank rows


@dataclass(frozen=True)
class Head:
    names: list[str]  # empty when the file has none
    start: int  # the line of the first data row
    notes: tuple[str, ...]


def is_value(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def find_head(rows: Rows, target: str | int, header: str | None, unit: str) -> Head:
    """Read the top of a table from its first rows."""
    if not rows:
        raise InputError("The file is empty.")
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
    notes = []
    if above := sum(other < line for other in rows):
        notes.append(f"Skipped {above} {unit}{'s' * (above > 1)} above the table, which starts on {unit} {line}.")
    if not named:
        return Head(
            [], line, (*notes, "The file has no header, so its columns are named column_0, column_1 and so on.")
        )
    below = [other for other in rows if other > line]
    for _ in range(MOST_UNIT_ROWS):
        if len(below) > 2 and _is_wordy(rows[below[0]], measured) and not any(_recurring(below[0], rows).values()):
            notes.append(f"Skipped {unit} {below.pop(0)}, which holds units or descriptions.")
    if not below:
        raise InputError(f"The file has column names on {unit} {line}, but no rows of data.")
    return Head(rows[line], below[0], tuple(notes))


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _measured_columns(rows: Rows) -> list[int]:
    """The columns that hold numbers or dates, judged well below the top."""
    body = list(rows.values())[len(rows) // 2 :][:PROFILED_ROWS]
    votes: Counter[int] = Counter()
    for row in body:
        for column, cell in enumerate(row):
            if not is_missing(cell):
                votes[column] += 1 if is_value(cell) else -2
    return [column for column, vote in votes.items() if vote > 0]


def _is_wordy(row: list[str], measured: list[int]) -> bool:
    """Whether the row has mostly words where the data has numbers."""
    cells = [row[column] for column in measured if column < len(row) and not is_missing(row[column])]
    return 2 * sum(map(is_value, cells)) < len(cells)


def _recurring(line: int, rows: Rows) -> dict[int, bool]:
    """For each word of a row that is in a column of repeating words, whether it comes again below."""
    below = [row for other, row in rows.items() if other > line and row != rows[line]]
    found = {}
    for column, cell in enumerate(rows[line]):
        if not is_missing(cell) and not is_value(cell):
            others = [row[column] for row in below if column < len(row)]
            if cell in others or 2 * len(set(others)) <= len(others):
                found[column] = cell in others
    return found


def _below_titles(rows: Rows) -> Rows:
    """The rows from the first that is shaped like the data."""
    width = median(map(len, rows.values()))
    filled = median(map(_filled, rows.values()))
    common = Counter(map(len, rows.values())).most_common(1)[0][0]
    lines = list(rows)
    for line, following in zip(lines, [*lines[1:], None], strict=True):
        row = rows[line]
        aside = row[0].startswith("#") or following != line + 1
        too_short = len(row) < min(width - 1, filled) or (len(row) < width and aside and len(row) == 2)
        sparse = _filled(row) < min(2, filled) or 2 * _filled(row) < filled
        if not (too_short or sparse or (len(row) > common + 1 and _filled(row) > common + 1 and aside)):
            return {other: cells for other, cells in rows.items() if other >= line}
    return rows


def _top(rows: Rows, measured: list[int]) -> list[int]:
    """The lines that may hold names: those above the first row that is plainly data, or else the first."""
    top = []
    filled = median(map(_filled, rows.values()))
    for line, row in list(rows.items())[:PROFILED_ROWS]:
        has_values = any(is_value(row[column]) for column in measured if column < len(row))
        if (has_values and _filled(row) >= filled and not _is_wordy(row, measured)) or (
            any(_recurring(line, rows).values())
        ):
            break
        top.append(line)
    return top or [next(iter(rows))]


def _names_in(row: list[str]) -> int:
    return len(set(row) - {""})


def _line_naming(target: str | int, rows: Rows, measured: list[int]) -> int | None:
    if is_position(target):
        return None
    wanted = fold(str(target))
    naming = [line for line in _top(rows, measured) if wanted in map(fold, rows[line])]
    return max(naming, key=lambda line: _names_in(rows[line]), default=None)


def _fullest_top_line(rows: Rows, measured: list[int]) -> int:
    top = _top(rows, measured)
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    wordy = [line for line in top if _is_wordy(rows[line], measured)]
    if measured and not wordy:
        return top[0]
    # One name may be blank, above an index, without a row of units winning.
    return max(wordy or top, key=lambda line: (len(rows[line]) <= width + 1, min(_names_in(rows[line]), width - 1)))


def _is_header(line: int, rows: Rows, measured: list[int], unit: str) -> bool:
    row = rows[line]
    recurring = _recurring(line, rows)
    if _is_wordy(row, measured) and not any(recurring.values()):
        return True
    numbers = [cell for cell in row if is_value(cell)]
    if len(numbers) > 2 and numbers[0].isdecimal() and not any(recurring.values()):
        first = int(numbers[0])
        if numbers == [str(first + step) for step in range(len(numbers))]:  # 0, 1, 2 or a run of years
            return True
    if recurring and 2 * sum(recurring.values()) >= len(recurring):
        return False
    if not numbers and not any(recurring.values()):
        return True
    if numbers and not recurring:
        words = [row[column] for column in measured if column < len(row) and not is_value(row[column])]
        if all(map(is_missing, words)):
            return False
    raise InputError(
        f"Cannot tell whether {unit} {line} ({', '.join(row)[:80]}) holds column names or data. "
        f"Give --header {line} or --header none."
    )
