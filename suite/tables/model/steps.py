"""The steps of a saved Pipeline. Each calls the code that the measured splits went through.

New rows come as pandas.read_csv gives them, so `ReadColumns` first undoes what that does to a file's names and cells.
"""

import re
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.metaestimators import available_if

from suite.tables.model.cells import (
    ambiguous_dates,
    as_frame,
    as_text,
    column_names,
    date_order,
    distinct,
    is_missing,
    plain_number,
    respelled,
    tidy,
    to_column,
    to_text,
)
from suite.tables.model.table_format import BLANK, ColumnFormat, Matrix, TableFormat
from suite.worker.prepare import Prepare

FEWEST_ROWS_TO_DOUBT = 20
PANDAS_BLANK_NAME = re.compile(r"Unnamed: (\d+)")
PANDAS_REPEATED_NAME = re.compile(r"(.+)\.(\d+)")


class ReadColumns(TransformerMixin, BaseEstimator):
    """From a raw table to the columns that are learnt from, as numbers, dates and categories."""

    def __init__(self, written: TableFormat) -> None:
        self.written = written

    def fit(self, X: Any, y: Any = None) -> Self:
        """Only gives codes to any categories that the format lacks."""
        features = self.as_learnt().transform(X)
        for name, written in self.columns_.items():
            if written.categories:
                self.columns_[name] = replace(written, categories=tuple(features[name].cat.categories))
        return self

    def as_learnt(self) -> Self:
        """Fitted to the table that the format was learnt from."""
        self.columns_ = dict(self.written.columns)
        self.feature_names_in_ = np.array(list(self.columns_), dtype=object)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        found = _find_columns(X, self.written)
        return pd.DataFrame({name: _read(found[name], written) for name, written in self.columns_.items()})


class MakeFeatures(TransformerMixin, BaseEstimator):
    """Encodes, imputes, scales and selects."""

    def __init__(self, written: TableFormat, scale: bool = True, keep: int | None = None) -> None:
        self.written = written
        self.scale = scale
        self.keep = keep

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        return self.fit_matrix(self.written.matrix(X), pd.factorize(np.ravel(y), sort=True)[0])

    def fit_matrix(self, matrix: Matrix, labels: np.ndarray) -> Self:
        self.prepare_ = Prepare(matrix.categorical, self.scale, self.keep, matrix.texts).fit(matrix.values, labels)
        self.prepare_.texts = None  # so that the model does not hold its training texts
        self.sources_ = matrix.names[self.prepare_.sources_]
        return self

    def transform(self, X: pd.DataFrame) -> np.ndarray:
        matrix = self.written.matrix(X)
        return self.prepare_.transform(matrix.values, matrix.texts)


def _estimator_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class WithLabels(ClassifierMixin, BaseEstimator):
    """Fits an estimator on class numbers, as it was measured, and answers in labels.

    `labels` gives the classes in the order of their numbers. `classes_` is sorted, as in scikit-learn.
    """

    def __init__(self, estimator: Any, labels: Any = ()) -> None:
        self.estimator = estimator
        self.labels = labels

    def fit(self, X: Any, y: Any) -> Self:
        places, self.classes_ = pd.factorize(np.ravel(y), sort=True)
        if (places < 0).any():
            raise ValueError("y has missing labels. Remove those rows.")
        numbers = pd.Index(self.labels).get_indexer(self.classes_)
        self.order_ = np.arange(len(numbers)) if (numbers < 0).any() else np.argsort(numbers)
        self.estimator_ = clone(self.estimator, safe=False)
        self.estimator_.fit(X, np.argsort(self.order_)[places])
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.order_[np.ravel(self.estimator_.predict(X)).astype(np.intp)]]

    @_estimator_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self.estimator_.predict_proba(X))[:, self._score_columns()]

    @_estimator_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        scores, columns = np.asarray(self.estimator_.decision_function(X)), self._score_columns()
        if scores.ndim == 1:
            return scores if columns[0] == 0 else -scores
        return scores[:, columns]

    def _score_columns(self) -> np.ndarray:
        """For each of `classes_`, its column in the estimator's scores, which follow the estimator's own `classes_`."""
        numbers = getattr(self.estimator_, "classes_", range(len(self.order_)))
        return np.argsort(self.order_[np.asarray(numbers, dtype=np.intp)])


def _find_columns(X: Any, written: TableFormat) -> dict[str, pd.Series]:
    """By name, or by position if either table has no column names."""
    frame, needed = as_frame(X).reset_index(drop=True), set(written.columns)
    names = [_own_name(name, written) for name in column_names(frame)]
    if not hasattr(X, "columns") and _are_numbered(names):  # an array
        names = _names_by_position(frame, written.layouts)
    elif not needed <= set(names):
        has_no_names = all(isinstance(name, int | np.integer) for name in getattr(X, "columns", names))
        if has_no_names or (_are_numbered(written.layouts[1]) and needed.isdisjoint(names)):
            names = _names_by_position(frame, written.layouts)
    places = {name: place for place, name in enumerate(names)}
    if lacking := [name for name in written.columns if name not in places]:
        raise ValueError(f"The model needs columns that the table lacks: {', '.join(lacking[:10])}.")
    return {name: frame.iloc[:, places[name]].rename(name) for name in written.columns}


def _own_name(name: str, written: TableFormat) -> str:
    """pandas makes up other names than ours for a column that has none, or the name of an earlier one."""
    if name in written.columns:
        return name
    name = unquoted(name)
    if blank := PANDAS_BLANK_NAME.fullmatch(name):
        return f"column_{blank[1]}"
    if (repeated := PANDAS_REPEATED_NAME.fullmatch(name)) and name not in written.layouts[1]:
        return f"{repeated[1]}_{int(repeated[2]) + 1}"
    return name


def _are_numbered(names: list[str]) -> bool:
    """Whether they are what we call the columns of an array, or of a file without a header."""
    return any(names == [f"{stem}{place}" for place in range(len(names))] for stem in ("x", "column_"))


def _names_by_position(frame: pd.DataFrame, layouts: list[list[str]]) -> list[str]:
    """An empty last column, from a separator at the end of each line, is allowed for."""
    width = frame.shape[1]
    if width > len(layouts[1]) and frame.iloc[:, -1].isna().all():
        width -= 1
    for layout in layouts:
        if len(layout) == width:
            return layout
    raise ValueError(
        f"Columns without names go by position, so the model needs all {len(layouts[0])} that its table "
        f"had besides the target. There are {frame.shape[1]}."
    )


def unquoted(cell: str) -> str:
    """pandas.read_csv leaves padding and single quotes in a cell."""
    cell = tidy(cell)
    return tidy(cell[1:-1]) if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"" else cell


def _read(column: pd.Series, written: ColumnFormat) -> pd.Series:
    """What the format reads in a new column, with a warning where the column does not look like the model's."""
    if written.kind == "category":
        return _read_categories(column, written)
    column = to_column(column)
    if column.dtype.kind == ("M" if written.kind == "date" else "f"):
        return written.read(column)
    text = respelled(to_text(column), unquoted)
    cells = pd.Index(distinct(text), dtype=object)
    if (
        written.kind == "date"
        and not (written.date_order or date_order(cells))
        and len(either := ambiguous_dates(cells))
    ):
        raise ValueError(
            f"Column {text.name!r} has {either[0]!r}, where the day or the month may come first. "
            "Convert it with pandas.to_datetime."
        )
    values = written.parse(cells)
    if unread := [cell for cell in cells[values.isna()] if not is_missing(cell) and cell != BLANK]:
        message = f"Column {text.name!r} holds {written.kind}s, so cells such as {unread[0][:40]!r} count as missing."
        warnings.warn(message, stacklevel=2)
    return written.read(text, values)


def _read_categories(column: pd.Series, written: ColumnFormat) -> pd.Series:
    known = set(written.categories)
    if written.nan_means:
        column = column.astype(object).where(column.notna(), written.nan_means)
    text = to_text(column)
    if column.dtype.kind in "iuf":
        # Among 01, 02 and A1, rows that have only the first two reach us as numbers.
        codes = {as_text(value): name for name in written.categories if (value := plain_number(name, ".")) is not None}
        text = respelled(text, lambda cell: cell if cell in known else codes.get(cell, cell))
    text = written.read(respelled(text, lambda cell: cell if cell in known else unquoted(cell)))
    filled = text[text != BLANK].dropna()
    if known and len(filled) >= FEWEST_ROWS_TO_DOUBT and known.isdisjoint(cells := distinct(filled)):
        message = f"Column {text.name!r} has only values that the model's table lacks, such as {cells[0][:40]!r}."
        warnings.warn(message, stacklevel=2)
    return text
