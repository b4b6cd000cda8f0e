"""CSV, TSV and space-separated text."""

import io
import re
import warnings
from collections import Counter
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from suite.data.reading.body import find_body
from suite.data.reading.cells import Cells, Column, blank, to_column
from suite.data.reading.dialect import LINE, Dialect, find_dialect, records, single_spaced
from suite.data.reading.header import SAMPLE_ROWS, Head, Rows, find_head
from suite.data.reading.layout import Layout
from suite.data.reading.limits import check_shape
from suite.data.reading.names import tidy
from suite.data.reading.spellings import NO_NUMBER, PLAIN, decimal_mark, is_missing
from suite.errors import InputError

SAMPLE_CELLS = 20_000
FEWEST_SAMPLE_ROWS = 12


def read_delimited(text: str, target: str | int, layout: Layout) -> Cells:
    if not text or text.isspace():
        raise InputError("The file is empty.")
    if re.match(r'\s*(\[\s*[{\[]|\{\s*"|<\?xml|<!doctype|<html|version https://git-lfs)', text, re.IGNORECASE):
        raise InputError(f"The file is not a table: it starts with {text.lstrip()[:30]!r}. Save it as CSV.")
    dialect = find_dialect(text, layout.separator)
    spaced = dialect.separator == " "
    if spaced:
        text = single_spaced(text)
    rows = _sample(text, dialect)
    head = find_head(rows, target, layout.header, "line")
    sample = [row for line, row in rows.items() if line >= head.start]
    head, width = _align(head, sample, spaced)
    # Whoever writes decimal commas has to separate with something else, so among commas 1,234 is a thousand.
    decimal = layout.decimal or decimal_mark(set(chain(*sample))) or ("." if dialect.separator == "," else None)

    body = text[sum(len(line[0]) for line in islice(LINE.finditer(text), head.start - 1)) :]
    columns, lines, widths = _parse(body, dialect, sample, width, decimal or ".", head.start)
    cells = find_body(head, columns, lines, target, unit="line", decimal=decimal, width=width)
    if widths is not None:
        needed = max((n for n, name in enumerate(head.names, 1) if name), default=width)
        usual = min(needed, Counter(map(len, sample)).most_common(1)[0][0]) if not spaced else needed
        if len(short := np.intersect1d(lines[widths < usual], cells.lines)):
            if spaced:
                raise InputError(
                    f"Line {short[0]} has fewer cells than the table's {usual} columns, and spaces do not show which "
                    "are missing. Write ? for a missing value, or give --separator or --header."
                )
            note = f"Rows that end early: {len(short):,}, first on line {short[0]}. Their last cells count as missing."
            cells = replace(cells, notes=(*cells.notes, note))
    return cells


def read_columns(body: str, dialect: Dialect, width: int, numeric: set[int], decimal: str) -> list[Column]:
    """Parse rows without a header. The `numeric` columns come back as text if they turn out to hold any."""
    data = body.encode()
    no_number = sorted({spelling for word in NO_NUMBER for spelling in (word, word.upper(), word.title())} | {"NaN"})

    def read(as_numbers: set[int], only: list[int] | None = None) -> dict[int, pd.Series]:
        frame = pd.read_csv(
            # A first row of full width, or pandas would take the width from the data.
            io.BytesIO(dialect.separator.join(map(str, range(width))).encode() + b"\n" + data),
            sep=dialect.separator,
            quotechar=dialect.quote,
            escapechar=dialect.escape,
            decimal=decimal if decimal != dialect.separator else ".",
            usecols=only,
            index_col=False,
            dtype={str(position): object for position in range(width) if position not in as_numbers},
            na_values={str(position): no_number for position in as_numbers},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
        return {int(name): values for name, values in frame.items()}

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        found = read(numeric)
        # pandas types a long file in pieces, so a column with a late word is part numbers, part text.
        if mixed := [position for position in numeric if found[position].dtype.kind not in "iuf"]:
            found |= read(set(), mixed)
    return [to_column(found.pop(position)) for position in range(width)]


def _sample(text: str, dialect: Dialect) -> Rows:
    rows: Rows = {}
    size = 0
    for line, row in records(text, dialect):
        check_shape(1, len(row))
        if any(cells := [tidy(cell) for cell in row]):
            rows[line] = cells
            size += len(cells)
        if len(rows) >= SAMPLE_ROWS or (size > SAMPLE_CELLS and len(rows) >= FEWEST_SAMPLE_ROWS):
            break
    return rows


def _align(head: Head, sample: list[list[str]], spaced: bool) -> tuple[Head, int]:
    """Put the names over their columns, and count the columns."""
    width = Counter(map(len, sample)).most_common(1)[0][0]
    names = head.names
    if spaced and names[:1] == ["#"] and len(names) == width + 1:  # as numpy.savetxt writes it
        names = names[1:]
    if names and len(names) == width - 1 and all(row[-1] for row in sample if len(row) == width):
        firsts = [row[0] for row in sample]
        if len(set(firsts)) == len(firsts):  # as R writes row names
            names = ["", *names]
    return replace(head, names=names), len(names) or width


def _parse(
    body: str, dialect: Dialect, sample: list[list[str]], width: int, decimal: str, start: int
) -> tuple[list[Column], np.ndarray, np.ndarray | None]:
    """The columns, each row's line and, if any row may be short, each row's number of cells."""
    count = body.count("\n") + (not body.endswith("\n"))
    widest = max(width, *map(len, sample))
    check_shape(count, widest)
    numeric = set(range(width))
    for row in sample[:FEWEST_SAMPLE_ROWS]:
        numeric -= {n for n, cell in enumerate(row) if not (PLAIN[decimal].fullmatch(cell) or is_missing(cell))}
    try:
        columns = read_columns(body, dialect, widest, numeric, decimal)
        if len(columns[0]) == count and not blank(columns[width - 1]).any():
            return columns, np.arange(start, start + count), None
    except (pd.errors.ParserError, pd.errors.ParserWarning):
        columns = []
    # Only a second, slower pass tells where rows start and how many cells each has.
    padded = "\n" * (start - 1) + body
    lines, widths = np.array([(line, len(row)) for line, row in records(padded, dialect)][start - 1 :]).T
    if not columns:
        check_shape(count, widest := max(widest, int(widths.max())))
        try:
            columns = read_columns(body, dialect, widest, numeric, decimal)
        except pd.errors.ParserError:
            raise InputError(f"Line {lines[-1]} opens a quote that is never closed.") from None
    return columns, lines, widths
