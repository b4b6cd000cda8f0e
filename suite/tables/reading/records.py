"""JSON, in the shapes that programs and pandas write a table in."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from suite.tables.reading.cells import Cells, check_shape, fold, from_frame
from suite.worker.errors import InputError

# A comment or a code fence above it is an error in JSON, not a title.
JSON = re.compile(r'(?:\s|(?://|```).*)*+(\[\s*[{\[]|\{\s*")')
JSON_LINES = re.compile(r"\s*\{.*\}\s*\n\s*\{")
MOST_DEPTH = 32
TOO_DEEP = f"The JSON is not a table: it is nested over {MOST_DEPTH} levels deep."
TOO_LONG = "The JSON holds a number with too many digits."
# A small file must not make a huge table, by a long key above many others or by new keys in every record.
LONGEST_NAME = 1000
MOST_CELLS_PER_VALUE, FEWEST_CELLS_TO_DOUBT = 500, 1_000_000

type Record = dict[str, Any]


def read_json(text: str, target: str | int) -> Cells:
    """Nested keys are joined by points."""
    content = _parsed(text)
    _check_depth(content)
    records = _records(content, target)
    _check_size(records)
    try:
        return replace(from_frame(pd.json_normalize(records)), unit="record")
    except OverflowError:
        raise InputError(TOO_LONG) from None


def _parsed(text: str) -> list | Record:
    if JSON_LINES.match(text):
        # As one list in which every record keeps its line, so that an error names the right one.
        text = "[" + re.sub(r"\}(?=[ \t]*\n\s*\{)", "},", text) + "]"
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
    except ValueError:
        raise InputError(TOO_LONG) from None
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def _check_depth(content: list | Record) -> None:
    level = [content]
    for _ in range(MOST_DEPTH):
        inside = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for values in inside for value in values if isinstance(value, dict | list)]
    if level:
        raise InputError(TOO_DEEP)


def _all_are(kind: type, values: Any) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(value, kind) for value in values)


def _records(content: list | Record, target: str | int) -> list[Record]:
    """From a list of records, an object around one, a list for each column, or an `orient` of pandas with names."""
    parts: list = list(content.values()) if isinstance(content, dict) else [content]
    tables = [part for part in parts if _all_are(dict, part)]
    if len(tables) == 1:
        return tables[0]
    if isinstance(content, dict) and not tables:
        names, rows = content.get("columns"), content.get("data", [])
        if isinstance(names, list) and _all_are(list, rows) and set(map(len, rows)) == {len(names)}:
            if len(set(map(str, names))) < len(names):
                raise InputError("The JSON gives two columns one name. Rename one of them.")
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
        if _all_are(list, parts) and len(set(map(len, parts))) == 1:
            return [dict(zip(content, row, strict=True)) for row in zip(*parts, strict=True)]
        if _all_are(dict, parts):
            return parts if _keys_are_rows(content, parts[0], target) else _transposed(content)
    raise InputError('The JSON is not a table: it needs one list of records, such as [{"x": 1, "label": "a"}].')


def _keys_are_rows(outer: Record, inner: Record, target: str | int) -> bool:
    """Of an object of objects. The columns are the keys that name the target, or else not numbers, or else fewer."""

    def likeness_to_columns(keys: Record) -> tuple[bool, bool, int]:
        names = [fold(key) for key in keys if not key.isdecimal()]
        return fold(str(target)) in names, bool(names), -len(keys)

    if all(map(str.isdecimal, [*outer, *inner])):  # from an array, which pandas writes by column
        return False
    return likeness_to_columns(inner) > likeness_to_columns(outer)


def _transposed(columns: dict[str, Record]) -> list[Record]:
    records: dict[str, Record] = defaultdict(dict)
    for name, cells in columns.items():
        for row, cell in cells.items():
            records[row][name] = cell
    return list(records.values())


def _check_size(records: list[Record]) -> None:
    """Before the table is made, in which every record has a cell for every key."""
    names, rows, values = set(), len(records), 0
    for record in records:
        own = list(_names(record))
        names.update(own)
        values += len(own)
    if rows * len(names) > max(FEWEST_CELLS_TO_DOUBT, MOST_CELLS_PER_VALUE * values):
        raise InputError(
            f"The JSON is not a table: its {rows:,} records have {len(names):,} different keys, and each key would be "
            "a column that is nearly empty. Give all records the same keys."
        )
    check_shape(rows, len(names))


def _names(record: Record, above: str = "") -> Iterator[str]:
    for key, value in record.items():
        if len(name := above + key) > LONGEST_NAME:
            raise InputError(f"The JSON has a key of over {LONGEST_NAME:,} characters, which begins {name[:40]!r}.")
        if isinstance(value, dict):
            yield from _names(value, name + ".")
        else:
            yield name
