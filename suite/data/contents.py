"""A table's columns and labels, from each place that a table can come from."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suite.data.papers import PAPER_TABLES
from suite.data.reading import Labelled, Layout, find_column, from_memory, read_table
from suite.data.reading.column_format import ColumnFormat
from suite.data.spec import LAYOUT_KEYS, DatasetSpec
from suite.errors import InputError


@dataclass(frozen=True)
class Contents:
    features: pd.DataFrame
    labels: pd.Series
    positions: np.ndarray | None = None
    classes: list[str] | None = None
    positive: str | None = None
    groups: np.ndarray | None = None
    test: np.ndarray | None = None
    dev: np.ndarray | None = None
    dropped: dict[str, str] | None = None
    """Given for a built-in table, whose columns are already chosen."""
    source: str = ""
    credit: str = ""
    notes: list[str] = field(default_factory=list)
    header: tuple[str, ...] = ()
    """A file's columns with the target among them, as positions count them."""
    index: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The levels of a DataFrame's index. They can tie rows together, and are never learnt from."""
    unlabelled: int = 0
    """How many rows were left out for having no label."""
    formats: dict[str, ColumnFormat] = field(default_factory=dict)
    """How the columns of a user's table were written."""
    given_labels: dict[str, Any] = field(default_factory=dict)
    """For data in memory, each label as it stands in y."""

    def column(self, wanted: str | int) -> str:
        name = find_column(self.header or self.features.columns, wanted)
        if name not in self.features:
            raise InputError(f"{name!r} is the target, so it cannot be dropped, kept, a group, an order or the folds.")
        return name


def of_files(spec: DatasetSpec, folder: Path) -> Contents:
    if spec.target is None:
        raise InputError(f"{spec.path} needs a target: the column to predict, by name or position (-1 is the last).")
    if spec.dev and not spec.test:
        raise InputError(f"{spec.path} has a dev file, so it needs a test file too.")
    options = {key: getattr(spec, key) for key in LAYOUT_KEYS}
    layout = Layout(**{key: str(value) for key, value in options.items() if value is not None})
    paths = [folder / Path(path).expanduser() for path in (spec.path, spec.test, spec.dev) if path is not None]
    table, files = read_table(paths, spec.target, layout, [*spec.drop, spec.group, spec.order, spec.folds_column])
    test, dev = (np.flatnonzero(files == number) if number < len(paths) else None for number in (1, 2))
    return replace(_of_labelled(table), test=test, dev=dev, header=table.header)


def of_memory(name: str, data: Any) -> Contents:
    if not isinstance(data, tuple | list) or len(data) != 2:
        raise InputError(f"Dataset {name!r} must be a pair (X, y).")
    table = from_memory(*data)
    contents = _of_labelled(table)
    if not isinstance(data[0], pd.DataFrame) or data[0].index.equals(pd.RangeIndex(len(data[0]))):
        return contents
    return replace(contents, index=_levels(data[0].index[table.rows], table.features.columns))


def _levels(index: pd.Index, taken: pd.Index) -> pd.DataFrame:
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
        levels[str(name)] = level
    return pd.DataFrame(levels)


def _of_labelled(table: Labelled) -> Contents:
    unlabelled = [f"Rows left out for having no label: {table.unlabelled:,}."] if table.unlabelled else []
    # A column of ones and blanks is a tick box, not a constant.
    ticks = [name for name, each in table.features.items() if each.dtype == float and each.min() == 1 == each.max()]
    features = table.features.fillna(dict.fromkeys(ticks, 0)) if ticks else table.features
    return Contents(
        features,
        table.labels,
        positions=table.rows,
        notes=[*table.notes, *unlabelled],
        unlabelled=table.unlabelled,
        formats=table.formats | {name: replace(table.formats[name], blank=0.0) for name in ticks},
        given_labels=table.given_labels,
    )


def of_bundled(name: str, credit: str) -> Contents:
    import sklearn.datasets

    bunch = getattr(sklearn.datasets, f"load_{name}")()
    classes = [str(each) for each in bunch.target_names]
    features = pd.DataFrame(bunch.data, columns=[str(each) for each in bunch.feature_names])
    labels = pd.Series(classes).take(bunch.target)
    return Contents(features, labels, classes=classes, source=name, credit=credit, dropped={})


def of_paper(name: str, as_published: bool) -> Contents:
    table = PAPER_TABLES[name]()
    return Contents(
        table.features,
        table.labels,
        positive=table.positive,
        groups=table.groups,
        test=table.test_rows if as_published else None,
        source=name.removesuffix("_extracted"),
        credit=table.credit,
        dropped=table.dropped,
    )
