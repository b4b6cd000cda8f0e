"""Spreadsheets: choosing the sheet that holds the table, and reading it."""

import io
import warnings
from itertools import chain

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from suite.tables.reading.body import find_body, name_columns
from suite.tables.reading.cells import Cells, to_column
from suite.tables.reading.header import SAMPLE_ROWS, Lines, find_head, first_rows
from suite.tables.reading.layout import Layout
from suite.tables.reading.limits import check_shape
from suite.tables.reading.names import fold, tidy
from suite.tables.reading.spellings import decimal_mark
from suite.worker.errors import InputError, unknown


def read_workbook(data: bytes, target: str | int, layout: Layout) -> Cells:
    try:
        # The warning is about an argument for merged cells that older releases lack.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            sheets = _sheets(CalamineWorkbook.from_filelike(io.BytesIO(data)), layout.sheet)
    except CalamineError as error:
        raise InputError(f"The file is not a readable workbook ({error}).") from None
    samples = {name: first_rows(enumerate(rows, 1)) for name, rows in sheets.items()}
    name = _choose(samples, target)
    head = find_head(samples[name], target, layout.header, "row")
    rows = sheets[name][head.start - 1 :]
    grid = pd.DataFrame(rows, index=range(head.start, head.start + len(rows)), dtype=object)
    grid = pd.DataFrame({position: to_column(cells.mask(cells == "")) for position, cells in grid.items()})
    names, position = name_columns(head.names, grid, target)
    body = find_body(head, grid, position, "row")
    decimal = layout.decimal or decimal_mark(tidy(cell) for cell in chain(*rows[:SAMPLE_ROWS]) if isinstance(cell, str))
    notes = (f"Read the sheet {name!r}.", *body.notes) if len(sheets) > 1 else body.notes
    return Cells(body.frame[list(names)].rename(columns=names), "row", decimal, notes)


def _sheets(book: CalamineWorkbook, wanted: str | None) -> dict[str, list[list]]:
    """The rows of the sheet asked for, or of every visible one."""
    found = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in found if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        names = [sheet.name for sheet in found if fold(sheet.name) == fold(wanted)]
        if not names:
            raise unknown("sheet", wanted, [sheet.name for sheet in found])
    sheets = {}
    for name in names:
        sheet = book.get_sheet_by_name(name)
        check_shape(sheet.total_height, sheet.total_width)
        sheets[name] = sheet.to_python(skip_empty_area=False)
    return sheets


def _choose(samples: dict[str, Lines], target: str | int) -> str:
    """The one sheet with a table in it or, among several, the one that has the target among its column names."""
    filled = [name for name, rows in samples.items() if rows]
    if not filled:
        raise InputError("The workbook is empty.")
    tables = [name for name in filled if _holds_table(samples[name])]
    mentions = [name for name in tables if fold(str(target)) in map(fold, chain(*samples[name].values()))]
    headed = [name for name in mentions if _has_column(samples[name], target)]
    choices = headed or mentions or tables or filled[:1]
    if len(choices) > 1:
        raise InputError(f"The sheets {', '.join(map(repr, choices))} each hold a table. Choose one with --sheet.")
    return choices[0]


def _holds_table(rows: Lines) -> bool:
    """Whether at least three rows have two cells or more."""
    wide = [row for row in rows.values() if len(row) - row.count("") >= 2]
    return len(wide) >= 3


def _has_column(rows: Lines, target: str | int) -> bool:
    try:
        return fold(str(target)) in map(fold, find_head(rows, target, None, "row").names)
    except InputError:
        return False
