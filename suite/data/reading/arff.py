"""Weka's ARFF, dense or sparse."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from suite.data.reading.cells import Cells, Column, to_column, to_text
from suite.data.reading.limits import check_shape
from suite.data.reading.names import unique_names
from suite.errors import InputError

# Both kinds of quote may appear in one file, which no CSV parser takes.
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
VALUE = re.compile(rf"\s*({QUOTED}|[^,]*?)\s*,")
SPARSE_VALUE = re.compile(rf"(\d+)\s+({QUOTED}|[^,}}]+)")
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)


def is_arff(text: str) -> bool:
    return re.match(r"(?:\s|%[^\n]*\n)*+@(relation|attribute)\b", text, re.IGNORECASE) is not None


def read_arff(text: str) -> Cells:
    lines = ((n, line) for n, raw in enumerate(text.split("\n"), 1) if (line := raw.strip()) and line[0] != "%")
    names, kinds = [], []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := ATTRIBUTE.match(line):
            if attribute[2].lower().startswith("relational"):
                raise InputError(f"Line {number} declares a relational attribute, which does not fit in a table.")
            names.append(_unquote(attribute[1]))
            kinds.append(attribute[2])
    check_shape(text.count("\n"), len(names))
    # A sparse row leaves out zeros, and the first value of a nominal attribute.
    defaults = [_split(kind[1 : kind.rfind("}")])[0] if kind[0] == "{" else "0" for kind in kinds]
    numbers, cells = [], []
    for number, line in lines:
        numbers.append(number)
        cells += _row(line, number, defaults)
    if not names or not numbers:
        raise InputError("The ARFF file needs @attribute lines, then @data and rows of data.")
    grid = np.array(cells, dtype=object).reshape(len(numbers), len(names))
    columns = {name: _column(grid[:, n], kinds[n]) for n, name in enumerate(unique_names(names))}
    return Cells(columns, np.array(numbers), "line", ".")


def _split(line: str) -> list[str]:
    return VALUE.findall(line + ",") if "'" in line or '"' in line else line.split("," if "," in line else None) or [""]


def _unquote(value: str) -> str:
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if quoted else value


def _row(line: str, number: int, defaults: list[str]) -> list[str]:
    if line[0] == "{":
        given = {int(position): value for position, value in SPARSE_VALUE.findall(line)}
        if max(given, default=0) >= len(defaults):
            raise InputError(f"Line {number} has a value at {max(given)}, past the {len(defaults)} attributes.")
        return [given.get(position, default) for position, default in enumerate(defaults)]
    row = _split(line)
    if len(row) != len(defaults) and row[len(defaults) :] != [""]:
        raise InputError(f"Line {number} has {len(row)} values, but the file declares {len(defaults)} attributes.")
    return row[: len(defaults)]


def _column(values: np.ndarray, kind: str) -> Column:
    text = to_text(to_column(pd.Series(values, dtype=object)))
    text = text.respelled(["" if cell == "?" else _unquote(cell).strip() for cell in text.cells])
    return replace(text, declared=kind[0] == "{")
