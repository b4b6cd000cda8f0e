"""The formats that another library parses: Parquet, Stata, SAS, libsvm and spreadsheets."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from itertools import chain

import numpy as np
import pandas as pd
lazy import pyarrow.parquet
lazy from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum
lazy from sklearn.datasets import load_svmlight_file

from suite.tables.model.cells import tidy, to_column
from suite.tables.reading.cells import Cells, Layout, check_shape, decimal_mark, fold, from_frame
from suite.tables.reading.grid import (
    SAMPLE_ROWS,
    Lines,
    find_body,
    find_head,
    first_rows,
    name_columns,
    without_legends,
)
from suite.worker.errors import InputError, unknown

# Comments and rows of zeros, then a label with index:value pairs.
LIBSVM = re.compile(r"(?:\s|#.*|[-+.\d]+ *\n)*+[-+]?[\d,]*\.?\d+(?:[ \t]+(?:qid|\d+):[-+.\deE]+)+[ \t]*(?:#|\n|$)")
NEEDS_PYARROW = "needs pyarrow, from the parquet extra. Install it with: pip install pyarrow"
XPORT_ZERO = 16.0**-65  # what pandas makes of a zero in a SAS transport file


@contextmanager
def _reading(format_name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # these readers fail on a damaged file with errors of any type
        raise InputError(f"The {format_name} file is damaged, or of a kind that cannot be read: {error}") from error


def read_parquet(data: bytes) -> Cells:
    if find_spec("pyarrow") is None:
        raise InputError(f"Reading Parquet {NEEDS_PYARROW}")
    with _reading("Parquet"):
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        check_shape(file.metadata.num_rows, file.metadata.num_columns)
        frame = file.read().to_pandas()
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return from_frame(frame.reset_index(named) if named else frame)


def read_stata(data: bytes) -> Cells:
    notes = []
    with _reading("Stata"), pd.read_stata(io.BytesIO(data), iterator=True) as file:
        for labels in file.value_labels().values():  # the reader's own, which it refuses if two codes share one
            uses = Counter(labels.values())
            if shared := {code: f"{label} ({code})" for code, label in labels.items() if uses[label] > 1}:
                labels.update(shared)
                notes.append(f"Codes that share a value label stay apart, as in {next(iter(shared.values()))!r}.")
        frame = file.read()
    # A measurement may have a word for just a value or two, such as "refused". It does not become categories for that.
    labelled = frame.select_dtypes("category")
    partly = [name for name in labelled if labelled[name].cat.categories.inferred_type != "string"]
    return replace(from_frame(frame.astype(dict.fromkeys(partly, object))), notes=tuple(dict.fromkeys(notes)))


def read_sas(data: bytes) -> Cells:
    with _reading("SAS"):
        frame = pd.read_sas(
            io.BytesIO(data), format="xport" if data.startswith(b"HEADER") else "sas7bdat", encoding=None
        )
    return from_frame(frame.replace(XPORT_ZERO, 0.0))


def read_libsvm(text: str) -> Cells:
    """The labels as the first column, then a column for each index that occurs."""
    with _reading("libsvm"):
        matrix, labels = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    used = np.unique(matrix.indices)
    check_shape(len(labels), len(used))
    frame = pd.DataFrame(matrix[:, used].toarray(), columns=used).add_prefix("x")
    frame.insert(0, "label", labels)
    return replace(from_frame(frame), sparse=True)


def read_workbook(data: bytes, target: str | int, layout: Layout) -> Cells:
    with _reading("workbook"):
        sheets = _sheets(CalamineWorkbook.from_filelike(io.BytesIO(data)), layout.sheet)
    samples = {name: first_rows(enumerate(rows, 1)) for name, rows in sheets.items()}
    name = _choose(samples, target)
    head = find_head(samples[name], target, layout.header, "row")
    rows = sheets[name][head.start - 1 :]
    grid = pd.DataFrame(rows, index=range(head.start, head.start + len(rows)), dtype=object)
    grid = pd.DataFrame({position: to_column(cells.mask(cells == "")) for position, cells in grid.items()})
    head, grid = without_legends(head, grid, target)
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
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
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
