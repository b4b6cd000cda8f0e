"""Features and labels, from files or from memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suite.data.reading.cells import Cells, Column, from_frame, stack, take, to_column
from suite.data.reading.features import Context, type_features
from suite.data.reading.files import read_cells
from suite.data.reading.labels import to_labels
from suite.data.reading.layout import Layout
from suite.data.reading.limits import check_shape
from suite.data.reading.names import find_column, fold
from suite.errors import InputError


@dataclass(frozen=True)
class Labelled:
    """The rows of a table that have a label."""

    features: pd.DataFrame  # float64, category or datetime64 columns
    labels: pd.Series  # of str
    target: str
    rows: np.ndarray  # each row's position among the data rows, counted on through several files
    unlabelled: int
    notes: tuple[str, ...]
    header: tuple[str, ...] = ()  # a file's columns, the target among them


def read_table(paths: Sequence[Path], target: str | int, layout: Layout) -> tuple[Labelled, np.ndarray]:
    """One file, or several with the same columns, typed together. Also gives each row's file number."""
    files = [Path(path) for path in paths]
    tables: list[Cells] = []
    for path in files:
        try:
            tables.append(read_cells(path, target, layout))
            name = find_column(tables[0].columns, target)
            tables[-1] = _matched(tables[-1], tables[0], files[0])
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None
    source = np.repeat(np.arange(len(tables)), [len(table.lines) for table in tables])
    lines = np.concatenate([table.lines for table in tables])
    several = len(files) > 1

    def where(row: int) -> str:
        return f"{tables[source[row]].unit} {lines[row]} of {files[source[row]].name}"

    columns = {column: stack([table.columns[column] for table in tables]) for column in tables[0].columns}
    notes = [
        f"{path.name}: {note}" if several else note
        for path, table in zip(files, tables, strict=True)
        for note in table.notes
    ]
    decimal = next((table.decimal for table in tables if table.decimal), None)
    labelled = _label(columns, name, columns.pop(name), Context(where, decimal, layout.dates), notes)
    for number in np.setdiff1d(np.arange(len(files)), source[labelled.rows]):
        raise InputError(f"{files[number].name}: No row has a label in {name!r}.")
    return replace(labelled, header=tuple(tables[0].columns)), source[labelled.rows]


def from_memory(X: Any, y: Any) -> Labelled:
    """An array, list of rows, sparse matrix or DataFrame, with one label per row. Rows pair up by position."""
    frame, labels = _frame(X), _series(y)
    if len(frame) != len(labels):
        raise InputError(f"X has {len(frame):,} rows, but y has {len(labels):,} labels.")
    context = Context(lambda row: f"row {row}", has_options=False)
    name = "target" if labels.name is None else str(labels.name)
    return _label(from_frame(frame).columns, name, to_column(labels), context, [])


def _matched(table: Cells, first: Cells, first_path: Path) -> Cells:
    """The table under the first file's column names."""
    spelled = {fold(name): name for name in first.columns}
    columns = {
        name if name in first.columns else spelled.get(fold(name), name): column
        for name, column in table.columns.items()
    }
    if odd := sorted(columns.keys() ^ first.columns.keys()):
        raise InputError(f"Its columns differ from those of {first_path.name}: only one has {', '.join(odd[:10])}.")
    return Cells(columns, table.lines, table.unit, table.decimal, table.notes)


def _label(columns: dict[str, Column], name: str, target: Column, context: Context, notes: list[str]) -> Labelled:
    if not len(target):
        raise InputError("The table has no rows.")
    if not columns:
        raise InputError(f"The table has no columns besides the target {name!r}.")
    labels, label_notes = to_labels(name, target, context.decimal)
    keep = labels.codes >= 0
    rows = np.flatnonzero(keep)
    kept = Context(lambda row: context.where(rows[row]), context.decimal, context.dates, context.has_options)
    features, feature_notes = type_features({key: take(column, keep) for key, column in columns.items()}, kept)
    classes = pd.Series(labels.cells, name=name).take(labels.codes[keep]).reset_index(drop=True)
    return Labelled(features, classes, name, rows, len(keep) - len(rows), (*notes, *label_notes, *feature_notes))


def _frame(X: Any) -> pd.DataFrame:
    if len(shape := getattr(X, "shape", ())) == 2:
        check_shape(*shape)
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):  # Polars and Arrow
        return pd.DataFrame(X.to_pandas())
    if hasattr(X, "toarray"):
        X = X.toarray()
    if isinstance(X, np.ma.MaskedArray):
        return pd.DataFrame(X).add_prefix("x")
    if hasattr(X, "__array__") and not isinstance(X, pd.Series):
        X = np.asarray(X)
    if isinstance(X, list | tuple) and len({len(row) for row in X if isinstance(row, list | tuple | np.ndarray)}) > 1:
        raise InputError("The rows of X differ in length.")
    try:
        frame = pd.DataFrame(list(X) if isinstance(X, tuple) else X)
    except (ValueError, TypeError) as error:
        raise InputError(f"X must be a table, with one row per sample: {error}") from None
    check_shape(*frame.shape)
    return frame.add_prefix("x") if isinstance(frame.columns, pd.RangeIndex) else frame


def _series(y: Any) -> pd.Series:
    if isinstance(y, pd.Series):
        return y
    if y is None or isinstance(y, str | Mapping) or np.isscalar(y):
        raise InputError(f"y must hold one label per row, not {y!r:.60}.")
    frame = _frame(y) if not isinstance(y, pd.Categorical) else pd.DataFrame({"x0": y})
    if frame.shape[1] > 1:
        raise InputError(f"y has {frame.shape[1]} columns. It must hold one label per row.")
    labels = frame.iloc[:, 0] if frame.shape[1] else pd.Series([], dtype=object)
    return labels if isinstance(y, pd.DataFrame) else labels.rename(None)
