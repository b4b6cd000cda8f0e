"""X and y as given in Python: arrays, lists of rows, sparse matrices and data frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from suite.tables.reading.formats import NEEDS_PYARROW
from suite.tables.reading.limits import check_shape
from suite.worker.errors import InputError


def paired(X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series]:
    """X and y in pandas, with as many rows each, in the same order."""
    frame, labels = as_frame(X), _series(y)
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


def as_frame(X: Any) -> pd.DataFrame:
    if len(shape := getattr(X, "shape", ())) == 2:
        check_shape(*shape)
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):  # Polars and Arrow
        try:
            return pd.DataFrame(X.to_pandas())
        except ImportError:
            raise InputError(f"Reading a {type(X).__module__.partition('.')[0]} table {NEEDS_PYARROW}") from None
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
    return frame.add_prefix("x") if isinstance(frame.columns, pd.RangeIndex) else frame


def _series(y: Any) -> pd.Series:
    if isinstance(y, pd.Series):
        return y
    if y is None or isinstance(y, str | Mapping) or np.isscalar(y):
        raise InputError(f"y must hold one label per row, not {y!r:.60}.")
    frame = as_frame(y) if not isinstance(y, pd.Categorical) else pd.DataFrame({"x0": y})
    if frame.shape[1] > 1:
        raise InputError(f"y has {frame.shape[1]} columns. It must hold one label per row.")
    labels = frame.iloc[:, 0] if frame.shape[1] else pd.Series([], dtype=object)
    return labels if isinstance(y, pd.DataFrame) else labels.rename(None)
