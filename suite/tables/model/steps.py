"""The steps of a saved Pipeline. Each calls the code that the measured splits went through.

New rows come as pandas.read_csv gives them, so `ReadColumns` first undoes what that does to a file's names and cells.
Where that cannot be undone, it raises an error that names the column.
"""

import re
import warnings
from collections import defaultdict
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils.metaestimators import available_if

from suite.tables.model.cells import (
    MISSING_TO_PANDAS,
    TRUTH,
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
from suite.tables.model.table_format import BLANK, MOST_STRAY_SHARE, ColumnFormat, Matrix, TableFormat, other_decimal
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
        if self.written.layouts[0] != self.written.layouts[1]:  # It was learnt from a file.
            for name, written in self.columns_.items():
                _require_words_like_blanks(found[name], written)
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
    """What the format reads in a new column."""
    if written.kind == "category":
        return _read_categories(column, written)
    typed = to_column(column)
    if typed.dtype.kind == ("M" if written.kind == "date" else "f"):
        if column.infer_objects().dtype.kind not in "iu":
            _require_no_thousands(typed, written)
        return written.read(typed)
    text = respelled(to_text(typed), unquoted)
    cells = pd.Index(distinct(text), dtype=object)
    values = written.parse(cells)
    if written.kind == "date":
        _require_date_order(text, cells, written)
    else:
        # pandas types a long file in pieces, so some cells may be numbers already, whose point is a decimal.
        numbers = pd.Series(_numbers_among(column), name=column.name, dtype=float)
        _require_no_thousands(numbers[numbers % 1 > 0], written)
        spelled = [as_text(number) for number in numbers.tolist()]
        values.update(pd.Series(numbers.to_numpy(), spelled).groupby(level=0).first())
        _require_same_decimal(text, cells.difference(spelled, sort=False), written)
    _check_unread(text, values, written)
    return written.read(text, values)


def _numbers_among(column: pd.Series) -> list[Any]:
    """The distinct cells that are numbers and not text."""
    if column.dtype.kind not in "iufO" or pd.api.types.infer_dtype(column) == "string":
        return []
    cells = column.dropna().tolist()
    return list(dict.fromkeys(cell for cell in cells if isinstance(cell, Real) and not isinstance(cell, bool)))


def _require_no_thousands(numbers: pd.Series, written: ColumnFormat) -> None:
    if written.grouping and len(misread := written.grouping.misread(numbers)):
        raise ValueError(
            f"Column {numbers.name!r} has {misread.iloc[0]:.3f}, and in the model's table a point marks thousands. "
            "Read it as text, with dtype=str."
        )


def _require_same_decimal(text: pd.Series, cells: pd.Index, written: ColumnFormat) -> None:
    """A cell such as 1,234 is read as in training, unless the other cells show that the mark has changed."""
    own, other = (written.numbers(cells, mark) for mark in (written.decimal, other_decimal(written.decimal)))
    if other.count() > own.count() and len(either := cells[(own - other).abs() > 0]):
        raise ValueError(
            f"Column {text.name!r} has {either[0]!r} beside {cells[own.isna() & other.notna()][0]!r}, but in the "
            f"model's table {written.decimal!r} marks decimals. Convert it to numbers."
        )


def _require_date_order(text: pd.Series, cells: pd.Index, written: ColumnFormat) -> None:
    if not (written.date_order or date_order(cells)) and len(either := ambiguous_dates(cells)):
        raise ValueError(
            f"Column {text.name!r} has {either[0]!r}, where the day or the month may come first. "
            "Convert it with pandas.to_datetime."
        )


def _check_unread(text: pd.Series, values: pd.Series, written: ColumnFormat) -> None:
    """A few words count as missing, as in training. Many, or one with digits, are values in an unknown form."""
    expected = {BLANK, *map(unquoted, written.strays)}
    unread = [cell for cell in values.index[values.isna()] if not is_missing(cell) and cell not in expected]
    if not unread:
        return
    holds = f"Column {text.name!r} holds {written.kind}s"
    with_digits = [cell for cell in unread if re.search(r"\d", cell)]
    if with_digits or text.isin(unread).sum() > MOST_STRAY_SHARE * text.count():
        raise ValueError(
            f"{holds}, and {(with_digits or unread)[0][:40]!r} is not written as those of the model's table. "
            "Convert such cells, or leave them blank."
        )
    warnings.warn(f"{holds}, so cells such as {unread[0][:40]!r} count as missing.", stacklevel=2)


def _require_words_like_blanks(column: pd.Series, written: ColumnFormat) -> None:
    """Where the model's table had both blanks and a category such as None, pandas.read_csv makes NaN of both.

    It gives strings or floats. A column of objects was made in another way, as those of a study's splits are.
    """
    words = [word for word in MISSING_TO_PANDAS if word in written.categories]
    if not words or written.nan_means or column.dtype in (object, "category"):
        return
    if column.hasnans and not column.isin(words).any():
        raise ValueError(
            f"Column {column.name!r} has NaN, which may be a blank or the category {words[0]!r}. "
            'Read it with keep_default_na=False, or write a blank as "".'
        )


def _read_categories(column: pd.Series, written: ColumnFormat) -> pd.Series:
    known = set(written.categories)
    codes = _codes(column, written)
    if written.nan_means:
        column = column.astype(object).where(column.notna(), written.nan_means)
    text = respelled(to_text(column), lambda cell: codes.get(cell) or (cell if cell in known else unquoted(cell)))
    if written.is_boolean:
        for cell in distinct(text):
            if cell.lower() not in TRUTH and not is_missing(cell) and cell != BLANK:
                raise ValueError(f"Column {text.name!r} holds True and False, and cannot have {cell[:40]!r}.")
    text = written.read(text)
    filled = text[text != BLANK].dropna()
    if known and len(filled) >= FEWEST_ROWS_TO_DOUBT and known.isdisjoint(cells := distinct(filled)):
        message = f"Column {text.name!r} has only values that the model's table lacks, such as {cells[0][:40]!r}."
        warnings.warn(message, stacklevel=2)
    return text


def _codes(column: pd.Series, written: ColumnFormat) -> dict[str, str]:
    """The category that each number stands for. Among 01, 02 and A1, pandas makes numbers of the first two."""
    numbers = _numbers_among(column)
    if not numbers or not written.categories:
        return {}
    spellings = defaultdict(list)
    for name in written.categories:
        if (value := plain_number(name.replace(",", "."), ".")) is not None:
            spellings[value].append(name)
    if not spellings and len(numbers) == column.nunique():
        raise ValueError(
            f"Column {column.name!r} has numbers such as {as_text(numbers[0])}, but in the model's table it has "
            f"categories such as {written.categories[0][:40]!r}. Give it as text."
        )
    codes = {}
    for number in numbers:
        names = spellings[float(number)]
        if not isinstance(number, float):  # an integer keeps all the digits of a long code
            names = [name for name in names if not name.isdecimal() or int(name) == number]
        if len(names) > 1:
            raise ValueError(
                f"Column {column.name!r} has the number {as_text(number)}, which may be the category {names[0]!r} or "
                f"{names[1]!r}. Read it as text, with dtype=str."
            )
        if names:
            codes[as_text(number)] = names[0]
    return codes
