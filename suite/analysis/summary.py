"""One case's numbers over its splits, and a dataset's cases laid out by dimension and size."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.analysis.intervals import Estimate

type TableRow = dict[Hashable, Any]
"""A DataFrame's row."""

BASELINE = "majority"
AXES = ("n_features", "n_samples")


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
    prefitted: bool = False
    """Whether its algorithm was fitted beforehand. It may have seen the test rows, so no comparison includes it."""
    contradictory: bool = False
    """Whether on some split its class scores contradicted its predictions. It then counts as having none on any."""
    threaded: bool = False
    """Whether on some split it used more than the one thread that it was given."""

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

    def is_threaded(self, column: str) -> bool:
        """Whether the column is a time that cannot be compared with those on one thread."""
        return self.threaded and column.endswith("_seconds")

    @property
    def is_contender(self) -> bool:
        """Whether findings about rows, dimensions and overtaking may be about it."""
        return self.algorithm != BASELINE and not self.prefitted

    @property
    def seconds(self) -> float:
        return self["fit_seconds"].value + self["predict_seconds"].value


def grouped[Item, Key: Hashable](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def by_dataset(table: pd.DataFrame) -> dict[str, list[TableRow]]:
    return grouped(table.to_dict("records"), lambda row: row["dataset"])


def has(cases: Iterable[CaseSummary], column: str) -> bool:
    return any(case.count(column) for case in cases)


class Point(NamedTuple):
    """A place in a sweep."""

    n_features: int
    n_samples: int


type Grid = dict[Point, list[CaseSummary]]
type Lines = dict[str, list[CaseSummary]]
"""Each algorithm's cases along one axis."""


def other_axis(axis: str) -> str:
    return "n_samples" if axis == "n_features" else "n_features"


def grid_of(cases: list[CaseSummary], is_table: bool) -> Grid:
    """The cases that ran, the smallest first.

    More rows hold more of a table's rare categories. Its full width counts as one dimension at every size.
    """
    widths = {case: case.n_features for case in cases}
    if is_table:
        fullest = max(widths.values())
        for same in grouped(cases, lambda case: case.n_samples).values():
            widest = max(case.n_features for case in same)
            widths |= {case: fullest for case in same if case.n_features == widest}
    grid = grouped((case for case in cases if len(case.done)), lambda case: Point(widths[case], case.n_samples))
    return {point: grid[point] for point in sorted(grid)}


def lines_along(grid: Grid, axis: str) -> dict[int, Lines]:
    """By the value of the other axis. The first is the one to show by default: the longest, at the largest value."""
    slices = grouped(grid, lambda point: getattr(point, other_axis(axis)))
    found = {}
    for held in sorted(slices, key=lambda held: (len(slices[held]), held), reverse=True):
        if len(slices[held]) > 1:
            cases = (case for point in slices[held] for case in grid[point])
            found[held] = grouped(cases, lambda case: case.algorithm)
    return found
