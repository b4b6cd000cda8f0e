"""Folds that the user gives, as a column or a scikit-learn splitter. They are used exactly as given."""

from typing import Any

import numpy as np
import pandas as pd

from suite.datasets.folds import Fold, Strata
from suite.datasets.labelled import LabelledTable
from suite.datasets.spec import DatasetSpec
from suite.results.schema import Scheme
from suite.tables.keys import feature_name, named_values
from suite.tables.reading.spellings import as_text
from suite.worker.errors import InputError

NEVER_TESTED = ("-1", "train", "training")
MOST_LISTED_ROWS = 250_000_000


def own_folds(table: LabelledTable, spec: DatasetSpec, labels: np.ndarray) -> list[Fold]:
    if spec.test is not None or spec.order is not None or spec.as_published:
        raise InputError("Your own folds already say how to split, so they take no test, order or as_published.")
    if spec.folds_column is not None:
        return _of_column(table.features[feature_name(table, spec.folds_column)])
    return _of_splitter(spec.folds, table, labels, spec.group)


def scheme_of(folds: list[Fold], rows: int) -> Scheme:
    """Which kind of splits these are, for the statistics. Holdouts get the most cautious test."""
    if len(folds) == 1:
        return "fixed"
    times_tested = np.bincount(np.concatenate([fold.test for fold in folds]), minlength=rows)
    if np.isin(times_tested, [0, len(folds)]).all():
        return "fixed"
    if times_tested.min() == times_tested.max():
        return "folds"
    if times_tested.max() == 1 and all(fold.train.max() < fold.test.min() for fold in folds):
        return "time"
    return "holdout"


def fold_notes(folds: list[Fold], strata: Strata) -> list[str]:
    notes = [f"The splits are your own ({len(folds):,}), so the rows are not tested for dependence."]
    if any(len(strata.apart_from(fold.train, fold.test)) < len(fold.train) for fold in folds):
        notes.append("Your splits put copies, or rows of one group, on both sides. That can flatter the scores.")
    return notes


def _of_column(column: pd.Series) -> list[Fold]:
    """Each value names the test rows of one fold, as in scikit-learn's PredefinedSplit."""
    if column.hasnans:
        raise InputError(
            f"The folds column {column.name!r} is blank in {column.isna().sum():,} rows. "
            "Give each row its fold, or -1 if it is never tested."
        )
    codes, values = pd.factorize(column, sort=True)
    names = [as_text(value).lower() for value in values]
    tested = [code for code, name in enumerate(names) if name not in NEVER_TESTED]
    if len(names) < 2 or not tested:
        raise InputError(f"The folds column {column.name!r} must tell test rows from others, but holds only {names}.")
    if len(tested) > 1 and any(name.isalpha() and name in NEVER_TESTED for name in names):
        raise InputError(
            f"The folds column {column.name!r} holds {', '.join(names[:10])}. Beside train it may hold one value, "
            "for the test rows. For dev rows too, give three files: TABLE --dev FILE --test FILE."
        )
    _require_size(len(tested), len(codes))
    return [Fold(np.flatnonzero(codes != code), np.flatnonzero(codes == code)) for code in tested]


def _of_splitter(splitter: Any, table: LabelledTable, labels: np.ndarray, group: str | int | None) -> list[Fold]:
    from sklearn.model_selection import check_cv

    if table.unlabelled:
        raise InputError(
            f"A splitter counts every row, and {table.unlabelled:,} have no label. Remove those rows first."
        )
    groups = None if group is None else np.asarray(named_values(table, group).values)
    folds: list[Fold] = []
    try:
        for train, test in check_cv(splitter).split(table.features, labels, groups):
            folds.append(Fold(_positions(train, len(labels)), _positions(test, len(labels))))
            _require_size(len(folds), len(labels))
    except (ValueError, TypeError, IndexError) as error:
        hint = " Name the column of groups with group." if group is None and "groups" in str(error) else ""
        raise InputError(f"The splitter {splitter!r:.80} cannot split this table: {error}{hint}") from None
    if not folds:
        raise InputError(f"The splitter {splitter!r:.80} gives no splits.")
    for number, (train, test) in enumerate(folds):
        if shared := len(np.intersect1d(train, test)):
            raise InputError(f"Split {number} of your splitter tests on {shared:,} rows that it trains on.")
    return folds


def _positions(rows: Any, count: int) -> np.ndarray:
    """Positions or a mask, as scikit-learn takes either."""
    if not len(rows):
        raise ValueError("a split has no training rows, or no test rows.")
    return np.arange(count)[np.asarray(rows)]


def _require_size(splits: int, rows: int) -> None:
    if splits * rows > MOST_LISTED_ROWS:
        raise InputError(f"{splits:,} or more splits of {rows:,} rows are too many. Use fewer folds.")
