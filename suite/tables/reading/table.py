"""A `Table` of typed features and labels, from files or from memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suite.datasets.spec import LAYOUT_KEYS, DatasetSpec
from suite.datasets.table import Table
from suite.tables.model.cells import as_frame, is_declared, to_column, to_text
from suite.tables.reading.cells import Cells, Layout, check_shape, find_column, fold, from_frame
from suite.tables.reading.columns import Context, read_columns
from suite.tables.reading.files import read_cells
from suite.tables.reading.formats import NEEDS_PYARROW
from suite.tables.reading.labels import compare_classes, spelled_like, to_labels
from suite.worker.errors import InputError


def from_files(spec: DatasetSpec, folder: Path) -> Table:
    if spec.target is None:
        raise InputError(f"{spec.path} needs a target: the column to predict, by name or position (-1 is the last).")
    if spec.dev and not spec.test:
        raise InputError(f"{spec.path} has a dev file, so it needs a test file too.")
    options = {key: getattr(spec, key) for key in LAYOUT_KEYS}
    layout = Layout(**{key: str(value) for key, value in options.items() if value is not None})
    return read_table(spec.files(folder), spec.target, layout, [*spec.drop, spec.group, spec.order, spec.folds_column])


def read_table(
    paths: Sequence[Path], target: str | int, layout: Layout, set_aside: Iterable[str | int | None] = ()
) -> Table:
    """One file, or a training file followed by a test file and perhaps a dev file, typed together.

    Columns that are `set_aside`, to be dropped or to steer the split, keep their numbers as written.
    """
    files = [Path(path) for path in paths]
    with _in_file(files[0]):
        tables = [read_cells(files[0], target, layout)]
        name = find_column(tables[0].frame, target)
    for path in files[1:]:
        with _in_file(path):
            tables.append(_matched(read_cells(path, target, layout), tables[0], name, files[0]))
    source = np.repeat(np.arange(len(tables)), [len(table.frame) for table in tables])
    lines = np.concatenate([table.frame.index for table in tables])

    def where(row: int) -> str:
        return f"{tables[source[row]].unit} {lines[row]} of {files[source[row]].name}"

    frame = _stacked(tables)
    decimal = next((table.decimal for table in tables if table.decimal), None)
    aside = _columns_among(frame, set_aside)
    context = Context(where, decimal, layout.dates, aside, decimal_is_given=layout.decimal is not None)
    for path, table in zip(files, tables, strict=True):
        context.notes.extend(f"{path.name}: {note}" if len(files) > 1 else note for note in table.notes)
    labelled = _typed(frame.drop(columns=name), frame[name], context)
    source, notes = source[labelled.positions], list(labelled.notes)
    for number, path in enumerate(files):
        if number not in source:
            raise InputError(f"{path.name}: No row has a label in {name!r}.")
    for number, path in enumerate(files[1:], 1):
        with _in_file(path):
            found = compare_classes(labelled.labels[source == number], labelled.labels[source == 0])
        notes += [f"{path.name}: {note}" for note in found]
    test, dev = held_out_rows(source)
    return replace(labelled, test=test, dev=dev, notes=tuple(notes), header=tuple(frame.columns))


def held_out_rows(file_numbers: np.ndarray) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The positions of the test file's rows and of the dev file's, given the number of each row's file."""
    test, dev = np.flatnonzero(file_numbers == 1), np.flatnonzero(file_numbers == 2)
    return (test if len(test) else None), (dev if len(dev) else None)


@contextmanager
def _in_file(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _columns_among(frame: pd.DataFrame, wanted: Iterable[str | int | None]) -> frozenset[str]:
    names = set()
    for each in wanted:
        if each is not None:
            with suppress(InputError):  # the option that gave the name reports it
                names.add(find_column(frame, each))
    return frozenset(names)


def _matched(table: Cells, first: Cells, target: str, first_path: Path) -> Cells:
    """The table with the first file's spelling of column names and of labels."""
    spelled = {fold(name): name for name in first.frame}
    frame = table.frame.rename(columns=lambda name: name if name in first.frame else spelled.get(fold(name), name))
    if not (table.sparse and first.sparse) and (odd := sorted(set(frame) ^ set(first.frame))):
        raise InputError(f"Its columns differ from those of {first_path.name}: only one has {', '.join(odd[:10])}.")
    frame[target] = spelled_like(frame[target], first.frame[target])
    return replace(table, frame=frame)


def _stacked(tables: list[Cells]) -> pd.DataFrame:
    """The tables one below another. A column whose type differs between them becomes text."""
    if len(tables) == 1:
        return tables[0].frame.reset_index(drop=True)
    columns = {}
    for name in dict.fromkeys(name for table in tables for name in table.frame):
        parts = [table.frame[name] if name in table.frame else pd.Series(0.0, table.frame.index) for table in tables]
        if len({part.dtype for part in parts}) == 1:
            columns[name] = pd.concat(parts, ignore_index=True)
        else:
            text = to_text(pd.concat([to_text(part).astype(object) for part in parts], ignore_index=True))
            columns[name] = text.cat.as_ordered() if any(map(is_declared, parts)) else text
    return pd.DataFrame(columns)


def from_memory(X: Any, y: Any) -> Table:
    """An array, list of rows, sparse matrix or DataFrame, with one label per row. Rows pair up by position."""
    frame, labels = _paired(X, y)
    labels = labels.reset_index(drop=True).rename("target" if labels.name is None else str(labels.name))
    context = Context(lambda row: f"row {row}", has_options=False)
    table = _typed(from_frame(frame).frame.reset_index(drop=True), to_column(labels), context)
    classes = table.labels.drop_duplicates()
    as_given = labels.iloc[table.positions].iloc[classes.index].tolist()
    has_index = isinstance(X, pd.DataFrame) and not X.index.equals(pd.RangeIndex(len(X)))
    index = _levels(X.index[table.positions], table.features.columns) if has_index else {}
    return replace(table, given_labels=dict(zip(classes, as_given, strict=True)), index=index)


def _paired(X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series]:
    """X and y in pandas, with as many rows each, in the same order."""
    frame, labels = _frame(X), _series(y)
    if len(frame) != len(labels):
        raise InputError(f"X has {len(frame):,} rows, but y has {len(labels):,} labels.")
    indexed = isinstance(X, pd.DataFrame | pd.Series) and isinstance(y, pd.DataFrame | pd.Series)
    # Either may be meant: one of the two was sorted on its own, or one was given a new index after both were.
    if indexed and not X.index.equals(y.index) and set(X.index) == set(y.index):
        raise InputError(
            "X and y have the same index labels in different orders, so their rows can be paired in two ways. "
            "Give y.loc[X.index] to pair them by index, or y.to_numpy() to pair them by position."
        )
    return frame, labels


def _frame(X: Any) -> pd.DataFrame:
    if len(shape := getattr(X, "shape", ())) == 2:
        check_shape(*shape)  # before a sparse matrix is made dense
    try:
        return as_frame(X)
    except ImportError:
        raise InputError(f"Reading a {type(X).__module__.partition('.')[0]} table {NEEDS_PYARROW}") from None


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


def _levels(index: pd.Index, taken: pd.Index) -> dict[str, pd.Series]:
    """The index as columns of the three types that a table has."""
    levels = {}
    for number, name in enumerate(index.names):
        level = index.get_level_values(number)
        if isinstance(level, pd.PeriodIndex):
            level = level.to_timestamp()
        elif isinstance(level, pd.TimedeltaIndex):
            level = level.total_seconds()
        elif level.inferred_type in ("date", "datetime"):
            level = pd.to_datetime(level, utc=True)
        if level.dtype.kind in "iuf":
            level = level.astype(float)
        elif level.dtype.kind != "M":
            level = level.astype(str).where(level.notna()).astype("category")
        if name is None or str(name) in taken:
            name = "index" if index.nlevels == 1 and "index" not in taken else f"index level {number}"
        levels[str(name)] = pd.Series(level, name=str(name))
    return levels


def _typed(frame: pd.DataFrame, target: pd.Series, context: Context) -> Table:
    if target.empty:
        raise InputError("The table has no rows.")
    if frame.columns.empty:
        raise InputError(f"The table has no columns besides the target {target.name!r}.")
    labels, notes = to_labels(target, context.decimal)
    context.notes.extend(notes)
    if labels.hasnans:
        frame, labels = frame[labels.notna()], labels.dropna()
    features, formats = read_columns(frame, context)
    return Table(
        features=features.reset_index(drop=True),
        labels=labels.astype(str).reset_index(drop=True),
        positions=labels.index.to_numpy(),
        unlabelled=len(target) - len(labels),
        notes=tuple(context.notes),
        formats=formats,
    )
