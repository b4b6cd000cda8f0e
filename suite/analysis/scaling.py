"""How cost grows with rows and dimensions, and what it buys."""

from collections.abc import Sequence

import numpy as np

from suite.analysis.cases import Case
from suite.analysis.intervals import Estimate, t_margin

FORECAST_FACTOR = 10
FORECAST_FROM = 3
"""Only this many of the largest sizes shape a forecast, since fixed costs flatten the smallest."""


def exponent(cases: Sequence[Case], axis: str, column: str) -> Estimate:
    """The slope of log median time on log `axis`, with an interval from three points on."""
    points = [(getattr(case, axis), case[column].value) for case in cases if case[column].value > 0]
    if len(points) < 2:
        return Estimate(np.nan)
    x, y = (values - values.mean() for values in np.log(points).T)
    slope, freedom = float(x @ y / (x @ x)), len(points) - 2
    margin = t_margin(np.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x)), freedom) if freedom else np.nan
    return Estimate(slope, slope - margin, slope + margin)


def forecast(cases: Sequence[Case]) -> tuple[float, float]:
    """Fit time at ten times the rows of the last of these cases, which rise in size: by the trend, and if linear.

    Fixed costs make a trend flatter than linear, which it cannot stay. The second is never below the first.
    """
    slope = exponent(cases[-FORECAST_FROM:], "n_samples", "fit_seconds").value
    by_trend, if_linear = cases[-1]["fit_seconds"].value * FORECAST_FACTOR ** np.maximum(slope, [0, 1])
    return float(by_trend), float(if_linear)


def pareto(costs: Sequence[float], gains: Sequence[float]) -> list[int]:
    """The points that nothing as cheap beats, cheapest first."""
    front: list[int] = []
    for index in sorted(range(len(costs)), key=lambda index: (costs[index], -gains[index])):
        if not front or gains[index] > gains[front[-1]]:
            front.append(index)
    return front
