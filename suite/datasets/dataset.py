"""The interface of a dataset, generated or read, and how one of its splits is asked for."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from suite.datasets.folds import Design
from suite.results.schema import DatasetFacts, Scheme
from suite.worker.split import Split

type View = Literal["scaled", "unscaled", "raw", "whole"]
"""`raw` is the table's usable columns as they were read. `whole` has the dropped ones too, for a saved model."""
UNPREPARED = {"raw", "whole"}


@dataclass(frozen=True)
class Cut:
    """Which rows and columns of a dataset a trial sees, and in what form."""

    design: Design
    index: int
    size: int | None
    """Training rows; None for all of a table's."""
    dimension: int | None
    view: View = "scaled"
    inner_splits: int = 0
    """The folds of a search, if there is one."""
    all_rows: bool = False
    """Train on a table's every row, for a model to keep. The test rows are then among them."""


class Shape(NamedTuple):
    """A size and dimension to cut, and the numbers that results report for them."""

    size: int | None
    dimension: int | None
    n_samples: int
    n_features: int


class Dataset(Protocol):
    @property
    def facts(self) -> DatasetFacts: ...

    @property
    def only_raw(self) -> str:
        """Why its rows cannot be prepared, if they cannot."""

    @property
    def other(self) -> Dataset | None:
        """The second reading of a table whose scores depend on how it is read. This one leads."""

    def scheme(self, design: Design) -> Scheme: ...

    def count(self, design: Design) -> int:
        """How many splits there are."""

    def shapes(self, design: Design, sizes: list[int] | None, dimensions: list[int] | None) -> list[Shape]:
        """The distinct cases, smallest first."""

    def test_rows(self, cut: Cut) -> np.ndarray:
        """Their positions among a table's data rows. Empty for a generator, which draws each split afresh."""

    def split(self, cut: Cut) -> Split:
        """The rows and features that an estimator gets. Nothing else here fits anything."""
