"""The data of one measurement."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from suite.worker.metrics import Average


class Tuning(NamedTuple):
    """The training rows before preparation, which a search repeats inside each of its folds."""

    values: Any
    prepare: dict[str, Any] | None
    """The arguments of `Prepare`; None for an estimator that takes the raw DataFrame."""
    folds: list[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Split:
    """Prepared features, with labels as class numbers."""

    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray
    n_classes: int
    average: Average
    seed: int
    """The `random_state` of estimators that leave theirs unset."""
    classes: tuple[str, ...] = ()
    """The label of each class number."""
    X_dev: Any = None
    y_dev: np.ndarray | None = None
    sources: np.ndarray | None = None
    """For each feature, which of the dataset's `n_columns` columns it came from."""
    n_columns: int = 0
    tuning: Tuning | None = None
    train_rows: np.ndarray | None = None
    """Positions among a table's data rows, from 0."""
    test_rows: np.ndarray | None = None

    @cached_property
    def known(self) -> np.ndarray:
        """The classes that have training rows."""
        return np.flatnonzero(np.bincount(self.y_train))

    @cached_property
    def y_fit(self) -> np.ndarray:
        """Training labels renumbered without gaps, as some libraries demand."""
        return self.known.searchsorted(self.y_train)
