"""CSV, TSV and space-separated text."""

import csv
import io
import re
import warnings
from dataclasses import replace
from itertools import chain, islice, takewhile, zip_longest

import numpy as np
import pandas as pd

from suite.data.reading.body import find_body
from suite.data.reading.cells import Cells, Column, Text, blank, to_column
from suite.data.reading.dialect import LINE, Dialect, find_dialect, records
from suite.data.reading.header import SAMPLE_ROWS, Head, Rows, find_head, usual_width
from suite.data.reading.layout import NO_HEADER, Layout
from suite.data.reading.limits import check_shape
from suite.data.reading.names import tidy
from suite.data.reading.spellings import PLAIN, decimal_mark, is_missing
from suite.errors import InputError

SAMPLE_CELLS = 20_000
FEWEST_SAMPLE_ROWS = 12
NOT_A_TABLE = re.compile(r'\s*(\[\s*[{\[]|\{\s*"|<\?xml|<!doctype|<html>|version \S+git-lfs)', re.IGNORECASE)
ZERO_PADDED = re.compile(r"0\d+")


def read_delimited(text: str, target: str | int, layout: Layout) -> Cells:
    if not text or text.isspace():
        raise InputError("The file is empty.")
    if NOT_A_TABLE.match(text):
        raise InputError(f"The file is not a table: it starts with {text.lstrip()[:30]!r}. Save it as CSV.")
    text, dialect = find_dialect(_without_preamble(text, layout.header), layout.separator)
    spaced = dialect.separator == " "
    rows = _sample(text, dialect)
    head = find_head(rows, target, layout.header, "line")
    sample = [row for line, row in rows.items() if line >= head.start]
    head, width = _align(head, sample, spaced)
    body = _from_line(text, head.start)
    del text

    # Whoever writes decimal commas has to separate with something else, so among commas 1,234 is a thousand.
    decimal = layout.decimal or decimal_mark(set(chain(*sample))) or ("." if dialect.separator == "," else None)
    columns, lines, widths = _parse(body, dialect, sample, width, decimal or ".", head.start)
    if decimal is None:
        texts = (column.cells[:SAMPLE_ROWS] for column in columns if isinstance(column, Text))
        if (decimal := decimal_mark(chain(*texts))) == ",":  # first seen below the sample
            columns, lines, widths = _parse(body, dialect, sample, width, decimal, head.start)
    cells = find_body(head, columns, lines, target, unit="line", decimal=decimal, width=width)
    if widths is None:
        return cells
    named = max((n for n, name in enumerate(head.names, 1) if name), default=width)
    needed = named if spaced else min(named, usual_width(sample))
    if not len(short := np.intersect1d(lines[widths < needed], cells.lines)):
        return cells
    if spaced:
        raise InputError(
            f"Line {short[0]} has fewer cells than the table's {needed} columns, and spaces do not show which are "
            "missing. Write ? for a missing value, or give --separator or --header."
        )
    note = f"Rows that end early: {len(short):,}, first on line {short[0]}. Their last cells count as missing."
    return replace(cells, notes=(*cells.notes, note))


def _from_line(text: str, line: int) -> str:
    return text[sum(len(match[0]) for match in islice(LINE.finditer(text), line - 1)) :]


def _without_preamble(text: str, header: str | None) -> str:
    """Blank the lines that are known to be above the header, so that nothing is sniffed from them."""
    if header is None or header == NO_HEADER:
        # The last comment may be the header, and a comment's "# " does not begin a value such as #ff0000.
        above = sum(1 for _ in takewhile(lambda line: re.match(r"#+[\s%]", line[0]), LINE.finditer(text))) - 1
    else:
        above = min(int(header) - 1, text.count("\n"))
    return "\n" * above + _from_line(text, above + 1) if above > 0 else text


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
    width = usual_width(sample)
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
    kinds = [_kind(cells, decimal) for cells in zip_longest(*sample, [""] * widest, fillvalue="")]
    missing = sorted({"", "NA", "?", *filter(is_missing, chain(*sample))})
    try:
        columns = _read(body, dialect, kinds, decimal, missing)
        if len(columns[0]) == count and not blank(columns[width - 1]).any():
            return columns, np.arange(start, start + count), None
    except (pd.errors.ParserError, pd.errors.ParserWarning):  # a row is longer than any in the sample
        columns = []
    # Only a second, slower pass tells where rows start and how many cells each has.
    shapes = ((line, len(row)) for line, row in records("\n" * (start - 1) + body, dialect) if line >= start)
    lines, widths = np.fromiter(shapes, dtype=(np.int64, 2)).T
    if not columns:
        check_shape(count, widths.max())
        try:
            columns = _read(body, dialect, kinds + ["category"] * (widths.max() - widest), decimal, missing)
        except pd.errors.ParserError:
            raise InputError(f"Line {lines[-1]} opens a quote that is never closed.") from None
    return columns, lines, widths


def _kind(cells: tuple[str, ...], decimal: str) -> str | None:
    """The dtype that parses a column fastest. None leaves it to pandas, where plain numbers are expected."""
    distinct = set(cells)
    if all((PLAIN[decimal].fullmatch(c) and not ZERO_PADDED.fullmatch(c)) or is_missing(c) for c in distinct):
        return None
    return "category" if 4 * len(distinct) < len(cells) else "object"


def _read(body: str, dialect: Dialect, kinds: list[str | None], decimal: str, missing: list[str]) -> list[Column]:
    # A first row of full width, or pandas would take the width from the data.
    data = dialect.separator.join(map(str, range(len(kinds)))).encode() + b"\n" + body.encode()

    def read(kinds: dict[int, str | None]) -> dict[int, pd.Series]:
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=dialect.separator,
            quotechar=dialect.quote,
            quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
            escapechar=dialect.escape,
            decimal=decimal if decimal != dialect.separator else ".",
            usecols=list(kinds) if len(kinds) < width else None,
            index_col=False,
            dtype={str(position): kind for position, kind in kinds.items() if kind},
            na_values={str(position): missing for position, kind in kinds.items() if not kind},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
        return {int(name): values for name, values in frame.items()}

    width = len(kinds)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        found = read(dict(enumerate(kinds)))
        # pandas types a long file in pieces, so a column with a late word is part numbers, part text.
        if mixed := [n for n, kind in enumerate(kinds) if not kind and found[n].dtype.kind not in "iuf"]:
            found |= read(dict.fromkeys(mixed, "object"))
    return [to_column(found.pop(position), trust_categories=False) for position in range(width)]
