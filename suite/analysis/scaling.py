"""How cost grows with rows and dimensions, and what it buys."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from suite.analysis.cases import Part
from suite.analysis.grids import AXES
from suite.analysis.intervals import Estimate, t_margin
from suite.analysis.summary import CaseSummary
from suite.results.schema import CALL_TIMES


def exponent(cases: Sequence[CaseSummary], axis: str, column: str) -> Estimate:
    """The slope of log median time on log `axis`, with an interval from three points on."""
    points = [(getattr(case, axis), case[column].value) for case in cases if case[column].value > 0]
    if len(points) < 2:
        return Estimate(np.nan)
    x, y = (values - values.mean() for values in np.log(points).T)
    slope, freedom = float(x @ y / (x @ x)), len(points) - 2
    margin = t_margin(np.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x)), freedom) if freedom else np.nan
    return Estimate(slope, slope - margin, slope + margin)


def exponents(part: Part) -> pd.DataFrame:
    """For each dataset and algorithm, the power of the rows and of the dimensions at which each time grows."""
    found: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for dataset, axis in product(part.grids, AXES):
        for (algorithm, line), column in product(part.main_lines(dataset, axis).items(), CALL_TIMES):
            name = f"{column}_by_{axis}"
            power, low, high = exponent(line, axis, column)
            found[dataset, algorithm] |= {name: power, f"{name}_low": low, f"{name}_high": high}
    return pd.DataFrame([{"dataset": key[0], "algorithm": key[1], **powers} for key, powers in found.items()])


def pareto(costs: Sequence[float], gains: Sequence[float]) -> list[int]:
    """The points that nothing as cheap beats, cheapest first."""
    front: list[int] = []
    for index in sorted(range(len(costs)), key=lambda index: (costs[index], -gains[index])):
        if not front or gains[index] > gains[front[-1]]:
            front.append(index)
    return front
