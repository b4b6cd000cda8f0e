"""An open table, and the splits that a design makes of it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix, issparse

from suite.datasets.dataset import UNPREPARED, Cut, Shape, View
from suite.datasets.folds import Design, Fold, interleaved
from suite.datasets.splits import prepare_split
from suite.results.schema import DatasetFacts, Scheme
from suite.tables.model.table_format import Matrix, TableFormat
from suite.tables.splitting import Division
from suite.worker.errors import InputError
from suite.worker.prepare import levels
from suite.worker.split import Split

CONTINUOUS_FROM = 20
"""The outlier rule leaves alone columns with fewer distinct values: counts and grades."""


@dataclass(frozen=True, eq=False)
class TableDataset:
    facts: DatasetFacts
    written: TableFormat
    """What turned the table into the matrix, and does the same for a saved model's new rows."""
    matrix: Matrix
    division: Division
    labels: np.ndarray
    """Each class as the user has it, by class number."""
    positions: np.ndarray
    """Each row's position among the data rows, some of which may have had no label."""
    raw: pd.DataFrame | csr_matrix | None = None
    """The DataFrame with all its columns, or the sparse matrix, if an algorithm asks for it."""
    outliers: float | None = None
    """Training rows more than this many interquartile ranges outside the quartiles are left out."""
    only_raw: str = ""
    """Why its rows cannot be prepared, if they cannot."""
    other: TableDataset | None = None
    _folds: dict[Design, list[Fold]] = field(default_factory=dict)

    @property
    def bytes_held(self) -> int:
        """About how much memory the table takes."""
        strata = self.division.strata
        arrays = [self.matrix.values, self.positions, strata.labels, *strata.groupings]
        arrays += [*fold for fold in self.division.own_folds or []]
        arrays += [*(text["counts"], text["words"]) for text in self.matrix.texts.values()]
        own = sum(array.nbytes for array in arrays) + (0 if self.raw is None else 8 * self.raw.size)
        return own + (self.other.bytes_held if self.other else 0)

    def scheme(self, design: Design) -> Scheme:
        return self.division.scheme(design)

    def count(self, design: Design) -> int:
        return self.division.count(design)

    def shapes(self, design: Design, sizes: list[int] | None, dimensions: list[int] | None) -> list[Shape]:
        most = min(len(fold.train) for fold in self._all_folds(design))
        if not most:
            raise InputError("No training rows are left once the test rows' copies and groups are set aside.")
        found = []
        for n in sorted({min(n, most) for n in sizes or [most]}):
            size = n if n < most else None
            width = min(self._width(design, index, size) for index in range(self.count(design)))
            kept = sorted({min(d, width) for d in dimensions or [width]})
            found += [Shape(size, d if d < width else None, n, d) for d in kept]
        return found

    def test_rows(self, cut: Cut) -> np.ndarray:
        return self.positions[self._all_folds(cut.design)[cut.index].test]

    def split(self, cut: Cut) -> Split:
        train = self.every_row() if cut.all_rows else self._train(cut.design, cut.index, cut.size)
        test, dev = self._all_folds(cut.design)[cut.index].test, self.division.dev
        strata, matrix = self.division.strata, self.matrix
        split = Split(
            X_train=self._values(train, cut.view),
            y_train=strata.labels[train],
            X_test=self._values(test, cut.view),
            y_test=strata.labels[test],
            X_dev=None if dev is None else self._values(dev, cut.view),
            y_dev=None if dev is None else strata.labels[dev],
            n_classes=len(self.facts.classes),
            classes=tuple(self.facts.classes),
            average=self.facts.average,
            seed=cut.design.seed_of(cut.index),
            sources=self._sources,
            n_columns=len(self.written.columns),
            train_rows=self.positions[train],
            test_rows=self.positions[test],
        )
        return prepare_split(split, cut, strata.take(train), matrix.categorical, matrix.texts)

    def every_row(self) -> np.ndarray:
        """The rows that a model to keep is trained on."""
        return self._without_outliers(np.arange(len(self.positions)))

    @cached_property
    def _sources(self) -> np.ndarray:
        """For each column of the matrix, the number of the table's column that it came from."""
        return pd.factorize(self.matrix.names)[0]

    def _values(self, rows: np.ndarray, view: View) -> Any:
        if view not in UNPREPARED:
            return self.matrix.values[rows]
        assert self.raw is not None, "a table is opened for the views that will be asked of it"
        if issparse(self.raw):
            return self.raw[rows]
        frame = self.raw[self.facts.columns] if view == "raw" else self._in_plain_types
        return frame.iloc[rows].reset_index(drop=True)

    @cached_property
    def _in_plain_types(self) -> pd.DataFrame:
        """As pandas reads a file, which is most likely what a saved model was fitted on."""
        assert isinstance(self.raw, pd.DataFrame)
        numbers = self.raw.select_dtypes(float)
        whole = numbers.columns[((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()]
        return self.raw.astype(dict.fromkeys(whole, int) | dict.fromkeys(self.raw.select_dtypes("category"), object))

    def _width(self, design: Design, index: int, size: int | None) -> int:
        """How many features a split has once it is prepared."""
        if self.only_raw and self.raw is not None:
            return self.raw.shape[1]
        values, categorical = self.matrix.values, self.matrix.categorical
        width = values.shape[1] - len(categorical) + sum(text["topics"] - 1 for text in self.matrix.texts.values())
        if categorical:
            train = self._train(design, index, size)
            width += sum(len(levels(values[train, column])) for column in categorical)
        return width

    def _train(self, design: Design, index: int, size: int | None) -> np.ndarray:
        train = self._all_folds(design)[index].train
        if size is None:
            return train
        return np.sort(train[interleaved(self.division.strata.labels[train], design.seed_of(index))[:size]])

    def _all_folds(self, design: Design) -> list[Fold]:
        if design not in self._folds:
            try:
                divided = self.division.folds(design)
            except InputError as error:
                way_out = self.facts.dependence and f" {self.facts.dependence} To shuffle them, give --split random."
                raise InputError(f"{error}{way_out}") from None
            self._folds[design] = [Fold(self._without_outliers(train), test) for train, test in divided]
        return self._folds[design]

    def _without_outliers(self, train: np.ndarray) -> np.ndarray:
        if self.outliers is None:
            return train
        outlying = np.zeros(len(train), dtype=bool)
        for column in self.matrix.values[train][:, ~self.matrix.coded].T:
            if len(np.unique(column)) >= CONTINUOUS_FROM:
                low, high = np.nanpercentile(column, [25, 75])
                reach = self.outliers * (high - low)
                outlying |= (column < low - reach) | (column > high + reach)
        return train[~outlying]
