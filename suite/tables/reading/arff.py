"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator

import pandas as pd

from suite.tables.model.cells import respelled, tidy, to_column, to_text, unique_names
from suite.tables.reading.cells import Cells, check_shape
from suite.worker.errors import InputError

ARFF = re.compile(r"(?:\s|%.*)*+@(relation|attribute)\b", re.IGNORECASE)
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
BEFORE_COMMENT = re.compile(rf"(?:{QUOTED}|[^%])*+")
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
WORD = re.compile(rf"{QUOTED}|[^\s,]+")
UP_TO_COMMA = re.compile(rf"\s*({QUOTED}|[^,]*?)\s*,")
SPARSE_VALUE = re.compile(rf"(\d+)\s+({QUOTED}|[^,}}]+)")
WEIGHTED = re.compile(r"(.*[^\s,])[\s,]*\{\s*[\d.eE+-]+\s*\}")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# From the fields of Java's SimpleDateFormat to those of strptime. A single letter stands for any run of it.
DATE_FIELDS = {
    **{"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "D": "%j", "E": "%a", "EEEE": "%A"},
    **{"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f", "Z": "%z", "X": "%z", "z": "%z"},
}


def read_arff(text: str) -> Cells:
    lines = _lines(text)
    names, kinds = _attributes(lines)
    data = dict(lines)
    if not names or not data:
        raise InputError("The ARFF file needs @attribute lines, then @data and rows of data.")
    check_shape(len(data), len(names))
    # A sparse row leaves out zeros, and the first value of a nominal attribute.
    defaults = [_nominal_values(kind)[0] if kind[0] == "{" else "0" for kind in kinds]
    rows, notes = [], set()
    for number, line in data.items():
        if line.endswith("}") and (weighted := WEIGHTED.fullmatch(line)):
            line = weighted[1]
            notes.add("The rows' weights are not used: every row counts once.")
        rows.append(_row(line, number, defaults))
    grid = pd.DataFrame(rows, index=list(data), columns=unique_names(names), dtype=object)
    columns = {name: _column(grid[name], kind) for name, kind in zip(grid, kinds, strict=True)}
    return Cells(pd.DataFrame(columns), "line", ".", tuple(notes))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines with something on them, numbered and without comments."""
    for number, line in enumerate(text.split("\n"), 1):
        if "%" in line:
            line = BEFORE_COMMENT.findall(line)[0]
        if line.strip():
            yield number, line.strip()


def _attributes(lines: Iterator[tuple[int, str]]) -> tuple[list[str], list[str]]:
    """Each attribute's name and declared type. Takes the lines up to @data."""
    names: list[str] = []
    kinds: list[str] = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := ATTRIBUTE.match(line):
            if attribute[2].lower().startswith("relational"):
                raise InputError(f"Line {number} declares a relational attribute, which does not fit in a table.")
            names.append(_unquote(attribute[1]))
            kinds.append(attribute[2])
        elif kinds and line[0] != "@":  # a long list of values runs on
            kinds[-1] += " " + line
    return names, kinds


def _nominal_values(kind: str) -> list[str]:
    listed = kind[1:].rpartition("}")[0]
    return WORD.findall(listed) + UP_TO_COMMA.findall(listed + ",")


def _unquote(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        value = re.sub(r"\\(.)", lambda escaped: ESCAPES.get(escaped[1], escaped[1]), value[1:-1])
    return tidy(value)


def _row(line: str, number: int, defaults: list[str]) -> list[str]:
    if line[0] == "{":
        given = {int(position): value.strip() for position, value in SPARSE_VALUE.findall(line)}
        if max(given, default=0) >= len(defaults):
            raise InputError(f"Line {number} has a value at {max(given)}, past the {len(defaults)} attributes.")
        return [given.get(position, default) for position, default in enumerate(defaults)]
    # Weka separates at any blanks and commas. Other programs write empty values, and spaces without quotes.
    if len(words := WORD.findall(line)) == len(defaults):
        return words
    if len(values := UP_TO_COMMA.findall(line + ",")) == len(defaults):
        return values
    raise InputError(f"Line {number} has {len(words)} values, but the file declares {len(defaults)} attributes.")


def _column(values: pd.Series, kind: str) -> pd.Series:
    text = respelled(to_text(values), lambda value: None if value == "?" else _unquote(value))
    if kind[0] == "{":
        column = text.where(text.isin(map(_unquote, _nominal_values(kind)))).cat.as_ordered()
    elif kind.lower().startswith("date"):
        form = _date_format(_unquote(kind[len("date") :].strip()))
        written = respelled(text, lambda cell: re.sub(r"(UTC|GMT)(?![-+])", "Z", cell)) if "%z" in form else text
        column = to_column(pd.to_datetime(written.astype(object), format=form, errors="coerce", utc=True))
    else:
        return text
    if len(unread := text[text.notna() & column.isna()]):
        raise InputError(
            f"Line {unread.index[0]} has {unread.iloc[0]!r} for {values.name!r}, which is declared as {kind[:80]}."
        )
    return column


def _date_format(pattern: str) -> str:
    def translate(part: re.Match[str]) -> str:
        if part[0][0] == "'":
            return part[0].strip("'")
        if part[0][0] not in DATE_FIELDS:
            raise InputError(f"The date format {pattern!r} has the field {part[0]!r}, which cannot be read.")
        return DATE_FIELDS.get(part[0], DATE_FIELDS[part[0][0]])

    return re.sub(r"'[^']*'|([A-Za-z])\1*", translate, pattern) or "ISO8601"
