"""Loading a table from each place that it can come from: files, memory, scikit-learn or a paper."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from suite.datasets.labelled import LabelledTable
from suite.datasets.papers import PAPER_TABLES
from suite.datasets.spec import LAYOUT_KEYS, DatasetSpec
from suite.tables.reading import Layout, from_memory, read_table
from suite.worker.errors import InputError


def of_files(spec: DatasetSpec, folder: Path) -> LabelledTable:
    if spec.target is None:
        raise InputError(f"{spec.path} needs a target: the column to predict, by name or position (-1 is the last).")
    if spec.dev and not spec.test:
        raise InputError(f"{spec.path} has a dev file, so it needs a test file too.")
    options = {key: getattr(spec, key) for key in LAYOUT_KEYS}
    layout = Layout(**{key: str(value) for key, value in options.items() if value is not None})
    set_aside = [*spec.drop, spec.group, spec.order, spec.folds_column]
    return _with_tick_boxes(read_table(spec.files(folder), spec.target, layout, set_aside))


def of_memory(name: str, data: Any) -> LabelledTable:
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError(f"Dataset {name!r} must be a pair (X, y).")
    X, y = data
    table = _with_tick_boxes(from_memory(X, y))
    if not isinstance(X, pd.DataFrame) or X.index.equals(pd.RangeIndex(len(X))):
        return table
    return replace(table, index=_levels(X.index[table.positions], table.features.columns))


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


def _with_tick_boxes(table: LabelledTable) -> LabelledTable:
    """A column of ones and blanks is a tick box, not a constant, so its blanks become zeros."""
    ticks = [name for name, each in table.features.items() if each.dtype == float and each.min() == each.max() == 1]
    if not ticks:
        return table
    formats = table.formats | {name: replace(table.formats[name], blank=0.0) for name in ticks}
    return replace(table, features=table.features.fillna(dict.fromkeys(ticks, 0)), formats=formats)


def of_bundled(name: str, credit: str) -> LabelledTable:
    import sklearn.datasets

    bunch = getattr(sklearn.datasets, f"load_{name}")()
    classes = [str(each) for each in bunch.target_names]
    features = pd.DataFrame(bunch.data, columns=[str(each) for each in bunch.feature_names])
    labels = pd.Series(classes).take(bunch.target)
    return LabelledTable(features, labels, classes=classes, source=name, credit=credit, dropped={})


def of_paper(name: str, as_published: bool) -> LabelledTable:
    table = PAPER_TABLES[name]()
    return replace(table, test=table.test if as_published else None, source=name.removesuffix("_extracted"))
