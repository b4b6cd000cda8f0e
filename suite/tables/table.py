"""A table of labelled rows, and the splits that a design makes of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import issparse

from suite.datasets.dataset import UNPREPARED, Cut, Partition, Shape, Subset, View
from suite.datasets.folds import Design, Fold, Strata, folds, holdout, interleaved
from suite.results.schema import DatasetFacts, Scheme
from suite.tables.columns import Encoding
from suite.tables.own_folds import scheme_of
from suite.tables.table_format import TableFormat
from suite.worker.errors import InputError
from suite.worker.prepare import Words, levels

CONTINUOUS_FROM = 20
"""The outlier rule leaves alone columns with fewer distinct values: counts and grades."""


@dataclass(frozen=True, eq=False)
class TableDataset:
    facts: DatasetFacts
    values: np.ndarray
    """Numbers and category codes, with NaN for missing."""
    categorical: tuple[int, ...]
    origins: np.ndarray
    """For each column of the values, which of the table's own columns it came from."""
    strata: Strata
    positions: np.ndarray
    encoding: Encoding
    written: TableFormat
    """With the encoding, what a saved model needs to turn new rows into such values."""
    raw: Any = None
    """The DataFrame with all its columns, or the sparse matrix, if an algorithm asks for it."""
    test: np.ndarray | None = None
    dev: np.ndarray | None = None
    own_folds: list[Fold] | None = None
    outliers: float | None = None
    """Training rows more than this many interquartile ranges outside the quartiles are left out."""
    texts: dict[int, Words] = field(default_factory=dict)
    only_raw: str = ""
    """Why its rows cannot be prepared, if they cannot."""
    _folds: dict[Design, list[Fold]] = field(default_factory=dict)

    @property
    def bytes_held(self) -> int:
        """About how much memory the table takes."""
        arrays = [self.values, self.positions, self.strata.labels, *self.strata.groupings]
        arrays += [rows for fold in self.own_folds or [] for rows in fold]
        arrays += [array for text in self.texts.values() for array in (text["counts"], text["words"])]
        return sum(array.nbytes for array in arrays) + (0 if self.raw is None else 8 * self.raw.size)

    def scheme(self, design: Design) -> Scheme:
        if self.own_folds:
            return scheme_of(self.own_folds, len(self.values))
        if self.test is not None:
            return "fixed"
        if self.strata.times is not None:
            return "time"
        return "holdout" if design.test_size or design.splits == 1 else "folds"

    def count(self, design: Design) -> int:
        if self.own_folds:
            return len(self.own_folds)
        return self._usable_design(design).count(usual=5 if self.test is None else 1)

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

    def partition(self, cut: Cut) -> Partition:
        def take(rows: np.ndarray) -> Subset:
            values = self._unprepared(rows, cut.view) if cut.view in UNPREPARED else self.values[rows]
            return Subset(values, self.strata.labels[rows], self.positions[rows])

        train, test = self._train(cut.design, cut.index, cut.size), self._all_folds(cut.design)[cut.index].test
        if cut.all_rows:
            train = self._without_outliers(np.arange(len(self.values)))
        dev = None if self.dev is None else take(self.dev)
        return Partition(
            take(train), take(test), dev, self.strata.take(train), self.origins, self.categorical, self.texts
        )

    def _unprepared(self, rows: np.ndarray, view: View) -> Any:
        if issparse(self.raw):
            return self.raw[rows]
        frame = self.raw[self.facts.columns] if view == "raw" else self._in_plain_types
        return frame.iloc[rows].reset_index(drop=True)

    @cached_property
    def _in_plain_types(self) -> Any:
        """As pandas reads a file, which is most likely what a saved model was fitted on."""
        numbers = self.raw.select_dtypes(float)
        whole = numbers.columns[((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()]
        return self.raw.astype(dict.fromkeys(whole, int) | dict.fromkeys(self.raw.select_dtypes("category"), object))

    def _usable_design(self, design: Design) -> Design:
        """A time order that nobody asked for must not refuse a design that was meant for shuffled rows."""
        return replace(design, repeats=1, test_size=None) if self.strata.margin else design

    def _width(self, design: Design, index: int, size: int | None) -> int:
        """How many features a split has once it is prepared."""
        if self.only_raw:
            return self.raw.shape[1]
        width = self.values.shape[1] - len(self.categorical) + sum(text["topics"] - 1 for text in self.texts.values())
        if self.categorical:
            train = self._train(design, index, size)
            width += sum(len(levels(self.values[train, column])) for column in self.categorical)
        return width

    def _train(self, design: Design, index: int, size: int | None) -> np.ndarray:
        train = self._all_folds(design)[index].train
        if size is None:
            return train
        return np.sort(train[interleaved(self.strata.labels[train], design.seed_of(index))[:size]])

    def _all_folds(self, design: Design) -> list[Fold]:
        if design not in self._folds:
            try:
                divided = self._divide(self._usable_design(design))
            except InputError as error:
                raise InputError(f"{error} {self.facts.dependence}".strip()) from None
            self._folds[design] = [Fold(self._without_outliers(train), test) for train, test in divided]
        return self._folds[design]

    def _divide(self, design: Design) -> list[Fold]:
        everything, count = np.arange(len(self.values)), self.count(design)
        if self.own_folds:
            if design.splits not in (None, count) or design.repeats > 1 or design.test_size:
                raise InputError(f"It has {count:,} splits of your own, so it takes no splits, repeats or test_size.")
            return self.own_folds
        if self.test is not None:
            held = self.test if self.dev is None else np.union1d(self.test, self.dev)
            return [Fold(self.strata.apart_from(np.setdiff1d(everything, held), held), self.test)] * count
        if self.scheme(design) == "time" and (design.repeats > 1 or design.test_size):
            raise InputError("Splits in time order cannot be repeated or drawn by test_size. Ask for more splits.")
        if self.scheme(design) == "holdout":
            return [holdout(self.strata, design.test_size or 0.2, design.seed_of(index)) for index in range(count)]
        repeated = []
        for repeat in range(design.repeats):
            repeated += folds(self.strata, count // design.repeats, design.seed_of(repeat))
        return repeated

    def _without_outliers(self, train: np.ndarray) -> np.ndarray:
        if self.outliers is None:
            return train
        outlying = np.zeros(len(train), dtype=bool)
        for column in np.delete(self.values[train], [*self.categorical, *self.texts], axis=1).T:
            if len(np.unique(column)) >= CONTINUOUS_FROM:
                low, high = np.nanpercentile(column, [25, 75])
                reach = self.outliers * (high - low)
                outlying |= (column < low - reach) | (column > high + reach)
        return train[~outlying]
