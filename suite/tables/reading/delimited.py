"""CSV, TSV and space-separated text. CleverCSV judges how cells are separated and quoted, and pandas parses them."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, product, takewhile, tee, zip_longest

import numpy as np
import pandas as pd
lazy from clevercsv.consistency import ConsistencyDetector
lazy from clevercsv.dialect import SimpleDialect

from suite.tables.model.cells import (
    PLAIN,
    TRUTH,
    as_text,
    distinct,
    is_missing,
    is_text,
    plain_number,
    respelled,
    to_column,
    to_text,
)
from suite.tables.reading.cells import NO_HEADER, Cells, Layout, check_shape, counted, decimal_mark, possible_thousands
from suite.tables.reading.grid import (
    SAMPLE_ROWS,
    Head,
    find_body,
    find_head,
    first_rows,
    name_columns,
    usual_width,
    without_legends,
)
from suite.worker.errors import InputError

ZERO_PADDED = re.compile(r"0\d+$")
EXCEL_HINT = re.compile(r'"?sep=([^\w"\n])"?\n')

LINE = re.compile(r"[^\n]*\n|[^\n]+")
SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 100_000
COMPARED_LINES = COMPARED_LABELS = 10
GAP = "\x1f"
"""Stands for a tab or several blanks, which separate aligned columns whose cells may hold single spaces."""
MARKS, BLANKS = ",;|", "\t " + GAP
# Cells often hold spaces and hardly ever tabs, so a space needs a clear lead, and a tab does not.
WEIGHTS: dict[str | None, float] = {" ": 0.45, "\t": 1.75}
# CleverCSV's type score is near zero for cells of punctuated text, however evenly they are split.
LEAST_TYPE_SCORE = 0.8
SPACED_CELL = re.compile(r'"[^"]*"|\S+')
SINGLE_QUOTED = re.compile(r"(^|[,;|\s])'[^'\n]*'($|[,;|\s])")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None
    escape: str | None


class UnclosedQuote(InputError):
    """A stray quote, which a lenient parser would let swallow the rows below it."""


def read_delimited(text: str, target: str | int, layout: Layout) -> Cells:
    text, dialect = _in_dialect(text, layout)
    try:
        return _read(text, dialect, target, layout)
    except UnclosedQuote:
        if dialect.separator != "\t":  # only TSV is often written with no quoting at all
            raise
        return _read(text, replace(dialect, quote=None), target, layout)


def _in_dialect(text: str, layout: Layout) -> tuple[str, Dialect]:
    """The text as its dialect reads it. Lines known to be above the header are blank, so as not to mislead."""
    hint = EXCEL_HINT.match(text)
    if layout.header in (None, NO_HEADER):
        # The last comment may be the header, and a comment's "# " does not begin a value such as #ff0000.
        above = len(list(takewhile(re.compile(r"#+[\s%]").match, _lines(text)))) - 1
    else:
        above = min(int(str(layout.header)) - 1, text.count("\n"))
    if above > 0:
        text = "\n" * above + _below(text, above)
    dialect = _find_dialect(text, layout.separator or (hint[1] if hint else None))
    if dialect.separator in (" ", GAP):
        text = "\n".join(map(str.strip, text.split("\n")))
    if dialect.separator == GAP:
        return re.sub(r"[ \t]{2,}", "\t", text), replace(dialect, separator="\t")
    if dialect.separator == " ":
        text = text.replace("\t", " ")
    return text, dialect


def _find_dialect(text: str, separator: str | None) -> Dialect:
    sample = _sample(text)
    separators = separator or [mark for mark in MARKS + BLANKS if mark in sample] or ","
    quotes = ['"', ""] if '"' in sample else [""]
    if "'" in sample and SINGLE_QUOTED.search(sample):
        quotes.append("'")
    escapes = ["", "\\"] if re.search(r"""\\["']""", sample) else [""]
    candidates = [SimpleDialect(*marks) for marks in product(separators, quotes, escapes)]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, candidates)
    weighted = {
        each: (score.P * max(score.T or 0, LEAST_TYPE_SCORE) * WEIGHTS.get(each.delimiter, 1), score.T or 0)
        for each, score in scores.items()
    }
    # The usual dialects come first, so that they win where the sample reads the same under several.
    best = [each for each in candidates if weighted[each] == max(weighted.values())]
    rivals = sorted({str(each.delimiter) for each in best} & set(MARKS))
    if separator is None and rivals and _has_spaced_header(sample, rivals[0]):
        rivals.append(" ")
    if len(rivals) > 1:
        raise InputError(f"Cannot tell whether {' or '.join(map(repr, rivals))} separates the cells. Give --separator.")
    # Rows below the sample may need quotes where the sample had none.
    return Dialect(str(best[0].delimiter), best[0].quotechar or '"', best[0].escapechar or None)


def _has_spaced_header(sample: str, mark: str) -> bool:
    """Whether the line above the first mark, which would be skipped as a title, fits the rows split at spaces."""
    lines = sample.split("\n")
    first = next((number for number, line in enumerate(lines) if mark in line), 0)
    if first == 0:
        return False
    widths = {len(SPACED_CELL.findall(line)) for line in lines[first - 1 : first + COMPARED_LINES]}
    return len(widths) == 1 and widths != {1}


def _sample(text: str) -> str:
    """The first lines, with runs of blanks written as single marks, which are all that CleverCSV knows."""
    lines = (line[0].strip(" \n") for line in LINE.finditer(text[:SAMPLE_CHARACTERS]))
    sample = "\n".join(islice(filter(str.strip, lines), SAMPLE_LINES))
    sample = re.sub(r" (?<=[,;|] )(?! )", "", sample)
    sample = re.sub(r"""\t(?![\t"'])""", "\t" + GAP, sample)
    return re.sub("  +", GAP + " ", sample)


def _read(text: str, dialect: Dialect, target: str | int, layout: Layout) -> Cells:
    rows = first_rows(_records(text, dialect))
    head = find_head(rows, target, layout.header, "line")
    sample = [row for line, row in rows.items() if line >= head.start]
    head, width = _align(head, sample, dialect)
    named = max((count for count, name in enumerate(head.names, 1) if name), default=width)
    needed = named if dialect.separator == " " else min(named, usual_width(sample))
    last_line = text.count("\n") if text.endswith("\n") else text.count("\n") + 1
    lines = pd.RangeIndex(head.start, last_line + 1)

    def parse(widest: int) -> tuple[bytes, pd.DataFrame]:
        check_shape(len(lines), widest)
        # A first row of full width, or pandas would take the width from the data.
        data = (dialect.separator.join(map(str, range(widest))) + "\n" + _below(text, head.start - 1)).encode()
        return data, _grid(data, dialect, sample, decimal)

    # Whoever writes decimal commas has to separate with something else, so among commas 1,234 is a thousand.
    decimal = layout.decimal or decimal_mark(set(chain(*sample))) or ("." if dialect.separator == "," else None)
    try:
        data, grid = parse(max(width, *map(len, sample)))
        is_regular = len(grid) == len(lines) and not grid[needed - 1].hasnans
        widths = pd.Series(needed, lines) if is_regular else _widths(text, dialect).loc[head.start :]
    except pd.errors.ParserError:  # an open quote, or a row longer than any in the sample
        widths = _widths(text, dialect).loc[head.start :]
        data, grid = parse(max(width, widths.max()))
    if decimal is None:
        texts = (distinct(column)[:SAMPLE_ROWS] for _, column in grid.items() if is_text(column))
        if (decimal := decimal_mark(chain(*texts))) == ",":  # first seen below the sample
            grid = _grid(data, dialect, sample, decimal)
    head, grid = without_legends(head, grid, target)
    names, position = name_columns(head.names, grid.iloc[:, :width], target)
    grid = _with_spellings(grid, position, sample, data, dialect)

    body = find_body(head, grid.set_axis(widths.index), position, "line")
    if grid.shape[1] > width and len(long := body.frame.iloc[:, width:].dropna(how="all")):
        raise InputError(
            f"Line {long.index[0]} has more cells than the table's {width} columns. "
            "Put quotes around cells that hold the separator, or give --separator or --header."
        )
    frame = body.frame[list(names)]
    notes = body.notes + _short_rows(widths.index[widths < needed].intersection(frame.index), needed, dialect)
    if not text.endswith("\n") and (cut := _cut_label(frame, position, widths.index[-1])):
        notes += (f"Skipped line {frame.index[-1]}: the file seems to be cut off inside its label, {cut!r}.",)
        frame = frame.iloc[:-1]
    if is_text(frame[position]):
        frame[position], merged = _whole_labels(frame[position], text, dialect, decimal or ".")
        notes += merged
    return Cells(frame.rename(columns=names), "line", decimal, notes)


def _with_spellings(
    grid: pd.DataFrame, target: int, sample: list[list[str]], data: bytes, dialect: Dialect
) -> pd.DataFrame:
    """The grid with text again where a float hides what was written: a label 3.10, or 1.680 that may be thousands."""

    def may_be_thousands(position: int) -> bool:
        cells = [row[position] for row in sample if position < len(row)]
        if decimal_mark(cells):
            return False
        sizes = grid[position].abs()
        # Blanks alone make floats of integers.
        has_points = not sizes.hasnans or "." in "".join(cells) or (sizes % 1 > 0).any()
        return has_points and sizes.max() < 1000 and (sizes[sizes > 0] % 1 == 0).any()

    floats = [position for position, dtype in grid.dtypes.items() if dtype.kind == "f"]
    if unsure := [position for position in floats if position == target or may_be_thousands(position)]:
        for position, cells in _read_csv(data, dialect, usecols=unsure, dtype=object).items():
            text = to_text(cells)
            if position == target or possible_thousands(distinct(text)):
                grid[position] = text
    integers = [position for position, dtype in grid.dtypes.items() if dtype.kind in "iu"]
    return pd.DataFrame(dict(grid.items()) | {position: to_column(grid[position]) for position in integers}, copy=False)


def _cut_label(frame: pd.DataFrame, target: int, last_line: int) -> str | None:
    """The last cell of the file, if it is a label that no other row has and that begins another."""
    if frame.empty or frame.index[-1] != last_line or frame.iloc[-1].last_valid_index() != target:
        return None
    labels = to_text(frame[target])
    last, counts = labels.iloc[-1], counted(labels)
    return last if counts[last] == 1 and any(label.startswith(last) for label in counts if label != last) else None


def _whole_labels(labels: pd.Series, text: str, dialect: Dialect, decimal: str) -> tuple[pd.Series, tuple[str, ...]]:
    """The labels with 250 for 250.0, and a note if both occur. In quotes they are text, and stay two classes."""
    values = {cell: plain_number(cell, decimal) for cell in distinct(labels) if not is_missing(cell)}
    if None in values.values():
        return labels, ()
    wholes = {
        cell: as_text(value)
        for cell, value in values.items()
        if value is not None and value.is_integer() and not cell.lstrip("-").isdecimal()
    }
    if any(f"{dialect.quote}{cell}{dialect.quote}" in text for cell in islice(wholes, COMPARED_LABELS)):
        return labels, ()
    uses = Counter(wholes.get(cell, cell) for cell in values)
    notes = [
        f"The label {cell!r} is read as {whole!r}. If they are two classes, put them in quotes."
        for cell, whole in wholes.items()
        if uses[whole] > 1
    ]
    return respelled(labels, lambda cell: wholes.get(cell, cell)), tuple(notes[:1])


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in LINE.finditer(text))


def _below(text: str, lines: int) -> str:
    return text[sum(map(len, islice(_lines(text), lines))) :]


def _records(text: str, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells, then a blank row, into which a quote left open at the end runs on."""
    marks: dict = {"delimiter": dialect.separator, "quotechar": dialect.quote, "escapechar": dialect.escape}
    lines, again = tee(chain(_lines(text), ["\n"]))
    reader = csv.reader(lines, skipinitialspace=True, **marks)
    start = 0
    try:
        for row in reader:
            if len(spanned := list(islice(again, reader.line_num - start))) > 1:
                list(csv.reader(spanned, skipinitialspace=True, strict=True, **marks))
            yield start + 1, row
            start = reader.line_num
    except csv.Error:
        if len(next(_lines(_below(text, start)))) > csv.field_size_limit():
            raise InputError(f"Line {start + 1} has a cell of over {csv.field_size_limit():,} characters.") from None
        raise UnclosedQuote(
            f"Line {start + 1} opens a quote that is not closed at the end of its cell. Close or remove it."
        ) from None


def _widths(text: str, dialect: Dialect) -> pd.Series:
    """Each row's number of cells, by its first line. pandas tells neither, and this pass is slower than pandas."""
    shapes = np.fromiter(((line, len(row)) for line, row in _records(text, dialect)), dtype=(np.int64, 2))[:-1]
    return pd.Series(shapes[:, 1], shapes[:, 0])


def _align(head: Head, sample: list[list[str]], dialect: Dialect) -> tuple[Head, int]:
    """Put the names over their columns, and count the columns."""
    width = usual_width(sample)
    names = head.names
    if dialect.separator == " " and names[:1] == ["#"] and len(names) == width + 1:  # as numpy.savetxt writes it
        names = names[1:]
    if names and len(names) == width - 1 and all(row[-1] for row in sample if len(row) == width):
        firsts = [row[0] for row in sample]
        if len(set(firsts)) == len(firsts):  # as R writes row names
            names = ["", *names]
    return replace(head, names=names), len(names) or width


def _grid(data: bytes, dialect: Dialect, sample: list[list[str]], decimal: str | None) -> pd.DataFrame:
    """Columns of plain numbers as integers or floats, and all others as text."""
    mark = decimal or "."
    texts = {
        position: _text_dtype(cells, len(sample))
        for position, cells in enumerate(map(set, zip_longest(*sample, fillvalue="")))
        if not all(is_missing(cell) or (PLAIN[mark].fullmatch(cell) and not ZERO_PADDED.match(cell)) for cell in cells)
    }
    missing = sorted({"", "NA", "?", *filter(is_missing, set(chain(*sample)))})
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        grid = _read_csv(
            data,
            dialect,
            dtype=texts,
            decimal="." if mark == dialect.separator else mark,
            na_values={position: missing for position in range(max(map(len, sample))) if position not in texts},
        )
    # pandas types a long file in pieces, so a column with a late word is part numbers, part text.
    if mixed := [position for position in grid if position not in texts and grid[position].dtype.kind not in "iuf"]:
        grid[mixed] = _read_csv(data, dialect, usecols=mixed, dtype=object)
    columns = {position: cells if cells.dtype.kind in "iuf" else to_text(cells) for position, cells in grid.items()}
    return pd.DataFrame(columns, copy=False)


def _text_dtype(cells: set[str], rows: int) -> str:
    """Categories parse fastest where cells repeat. But if none is a word, pandas converts them, and 01 becomes 1."""
    has_word = any(cell[:1].isalpha() and not is_missing(cell) and cell.lower() not in TRUTH for cell in cells)
    return "category" if has_word and 4 * len(cells) < rows else "object"


def _read_csv(data: bytes, dialect: Dialect, **options: object) -> pd.DataFrame:
    frame = pd.read_csv(
        io.BytesIO(data),
        sep=dialect.separator,
        quotechar=dialect.quote,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
        escapechar=dialect.escape,
        index_col=False,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        **options,
    )
    return frame.rename(columns=int)


def _short_rows(short: pd.Index, needed: int, dialect: Dialect) -> tuple[str, ...]:
    """A note on the rows that end early, if any do."""
    if short.empty:
        return ()
    if dialect.separator == " ":
        raise InputError(
            f"Line {short[0]} has fewer cells than the table's {needed} columns, and spaces do not show which are "
            "missing. Write ? for a missing value, or give --separator or --header."
        )
    return (f"Rows that end early: {len(short):,}, first on line {short[0]}. Their last cells count as missing.",)
