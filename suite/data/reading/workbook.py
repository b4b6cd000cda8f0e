"""Spreadsheets: choosing the sheet that holds the table, and reading it."""

import io
import warnings
import zipfile
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from suite.data.reading.body import find_body
from suite.data.reading.cells import Cells, to_column
from suite.data.reading.header import SAMPLE_ROWS, Rows, find_head
from suite.data.reading.layout import Layout
from suite.data.reading.limits import check_bytes, check_shape
from suite.data.reading.names import fold, tidy
from suite.data.reading.spellings import as_text, decimal_mark
from suite.errors import InputError, unknown


def read_workbook(data: bytes, target: str | int, layout: Layout) -> Cells:
    try:
        if data.startswith(b"PK"):
            check_bytes(sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()))
        with warnings.catch_warnings():
            # About an argument for merged cells that older releases lack.
            warnings.simplefilter("ignore", DeprecationWarning)
            sheets = _sheets(CalamineWorkbook.from_filelike(io.BytesIO(data)), layout.sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"The file is not a readable workbook ({error}). If it is an archive, unpack it.") from None
    samples = {name: _sample(grid) for name, grid in sheets.items()}
    name = _choose(samples, target)
    head = find_head(samples[name], target, layout.header, "row")
    grid = np.array(sheets[name][head.start - 1 :], dtype=object)
    grid[grid == ""] = None
    texts = [tidy(value) for value in grid[:SAMPLE_ROWS].flat if isinstance(value, str)]
    cells = find_body(
        head,
        [to_column(pd.Series(values, dtype=object)) for values in grid.T],
        np.arange(head.start, head.start + len(grid)),
        target,
        unit="row",
        decimal=layout.decimal or decimal_mark(texts),
    )
    return replace(cells, notes=(f"Read the sheet {name!r}.", *cells.notes)) if len(sheets) > 1 else cells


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


def _sample(grid: list[list]) -> Rows:
    rows = ((line, [tidy(as_text(value)) for value in row]) for line, row in enumerate(grid, 1))
    return dict(islice(((line, row) for line, row in rows if any(row)), SAMPLE_ROWS))


def _choose(samples: dict[str, Rows], target: str | int) -> str:
    """The one sheet with a table in it or, among several, the one that has the target among its column names."""
    filled = [name for name, rows in samples.items() if rows]
    if not filled:
        raise InputError("The workbook is empty.")
    tables = [name for name in filled if sum(sum(map(bool, row)) > 1 for row in samples[name].values()) > 2]
    mentions = [name for name in tables if fold(str(target)) in map(fold, chain(*samples[name].values()))]
    headed = [name for name in mentions if _has_column(samples[name], target)]
    choices = headed or mentions or tables or filled[:1]
    if len(choices) > 1:
        raise InputError(f"The sheets {', '.join(map(repr, choices))} each hold a table. Choose one with --sheet.")
    return choices[0]


def _has_column(rows: Rows, target: str | int) -> bool:
    try:
        return fold(str(target)) in map(fold, find_head(rows, target, None, "row").names)
    except InputError:
        return False
