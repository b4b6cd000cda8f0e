"""A dataset's cases laid out by dimension and size, and the lines through them."""

from typing import NamedTuple

from suite.analysis.summary import CaseSummary, grouped

AXES = ("n_features", "n_samples")


class Point(NamedTuple):
    """A place in a sweep."""

    n_features: int
    n_samples: int


Grid = dict[Point, list[CaseSummary]]
Lines = dict[str, list[CaseSummary]]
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
