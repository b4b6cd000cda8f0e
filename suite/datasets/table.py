"""A table as it was read, whether from a file, from memory or from a paper."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

if TYPE_CHECKING:  # tables/ is the layer above
    from suite.tables.model.table_format import ColumnFormat


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that have a label, in typed columns. Nothing is imputed, scaled or otherwise learnt across rows."""

    features: pd.DataFrame
    """Columns of float64, category or datetime64."""
    labels: pd.Series
    """As text."""
    test: np.ndarray | None = None
    """The positions of a fixed test set: a test file's rows, or a paper's."""
    dev: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    # Of a user's table:
    positions: np.ndarray | None = None
    """Each row's position among the data rows, counted on through several files."""
    unlabelled: int = 0
    """How many rows were left out for having no label."""
    header: tuple[str, ...] = ()
    """A file's columns in order, with the target among them."""
    formats: dict[str, ColumnFormat] = field(default_factory=dict)
    """The format that read each feature."""
    index: dict[str, pd.Series] = field(default_factory=dict)
    """The levels of a DataFrame's index. They can tie rows together, and are never learnt from."""
    given_labels: dict[str, object] = field(default_factory=dict)
    """For data in memory, each label as it stands in y."""

    # Of a built-in table:
    classes: list[str] | None = None
    """In the order of their numbers, where that is not the sorted one."""
    positive: str | None = None
    groups: np.ndarray | None = None
    """Rows with the same value describe the same thing, so no split may separate them."""
    dropped: dict[str, str] | None = None
    """The source's columns that were left out, each with the reason. None where that is still to be decided."""
    source: str = ""
    credit: str = ""

    def take(self, rows: np.ndarray) -> Self:
        """Some rows of a user's table that has no test file."""
        return replace(
            self,
            features=self.features.iloc[rows].reset_index(drop=True),
            labels=self.labels.iloc[rows].reset_index(drop=True),
            positions=rows if self.positions is None else self.positions[rows],
            index={name: level.iloc[rows].reset_index(drop=True) for name, level in self.index.items()},
        )
