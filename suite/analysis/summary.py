"""One case's numbers over its splits."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from suite.analysis.intervals import Estimate


@dataclass(frozen=True, eq=False, slots=True)
class CaseSummary:
    dataset: str
    algorithm: str
    varied: str
    n_features: int
    n_samples: int
    status: str
    """The worst of its splits'."""
    planned: int
    done: np.ndarray
    """Where its `ok` rows are among the part's."""
    summary: np.ndarray
    """Measures × (value, low, high, splits with a value)."""
    places: Mapping[str, int]
    """Each measure's row in `summary`."""
    raced: bool = False
    """Whether a race stopped it before its last split."""

    def __getitem__(self, column: str) -> Estimate:
        """A score's mean and 95% interval, or a cost's median and range."""
        return Estimate(*self.summary[self.places[column], :3].tolist())

    def count(self, column: str) -> int:
        return int(self.summary[self.places[column], 3])

    def incomplete(self, column: str) -> bool:
        return 0 < self.count(column) < self.planned

    def complete(self, column: str) -> bool:
        return self.count(column) == self.planned

    def drawable(self, column: str) -> bool:
        """Complete, or short only of the splits that a race did not need."""
        return self.complete(column) or (self.raced and self.count(column) == len(self.done) > 0)

    @property
    def seconds(self) -> float:
        return self["fit_seconds"].value + self["predict_seconds"].value


def grouped[Item, Key: Hashable](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def has(cases: Iterable[CaseSummary], column: str) -> bool:
    return any(case.count(column) for case in cases)
