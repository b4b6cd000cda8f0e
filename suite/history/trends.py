"""Telling steps and drift from noise, in a cost that was measured once at each of several commits."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import stats
lazy from asv.step_detect import detect_steps

RISK = 0.05
"""The chance of any finding in a history in which nothing changed."""
LEAST_NOISE = 0.01
UNKNOWN_NOISE = 0.1
"""The spread of a cost's logarithm where there are too few measurements to tell, as is usual on a shared machine."""
FEWEST_FOR_NOISE = 4
FEWEST_FOR_DRIFT = 4
STEP_EVIDENCE = 3
"""How much better than a straight line steps must fit, for each of them, in multiples of the noise."""


@dataclass(frozen=True)
class Shift:
    """A change of level somewhere between two places in a series of logarithms."""

    shape: str
    """ "step", "drift", or "suspect" for a level that was seen only once."""
    before: int
    after: int
    old: float
    new: float


def noise_of(values: np.ndarray) -> float:
    """The spread of one measurement, from the changes between neighbours. A step or a drift hardly moves it."""
    if len(values) < FEWEST_FOR_NOISE:
        return np.nan
    return float(stats.median_abs_deviation(np.diff(values), scale="normal") / np.sqrt(2))


def shifts(values: np.ndarray, usual_noise: float, tolerance: float, n_series: int, since: int = 0) -> list[Shift]:
    """What moved by more than the tolerance and the noise. Drift is looked for from the start, and from `since`.

    `usual_noise` is that of the history's other series, and the risk of a false finding is shared among them all.
    """
    noise = np.nanmax([noise_of(values), usual_noise, LEAST_NOISE]) if np.isfinite(usual_noise) else UNKNOWN_NOISE
    risk = RISK / 2 / n_series
    found = _steps(values, noise, tolerance, risk)
    level = values.copy()
    for step in found:
        level[step.after :] -= step.new - step.old
    for start in dict.fromkeys([0, since]):
        found += _drift(level, values, start, noise, tolerance, risk / (2 if since else 1))
    if not any(one.after == len(values) - 1 and one.shape == "step" for one in found):
        found += _suspects(values, noise, tolerance, risk)
    return found


def _beyond_noise(change: float, error: float, risk: float) -> bool:
    return bool(abs(change) > stats.norm.isf(risk / 2) * error)


def _past_tolerance(change: float, error: float, tolerance: float) -> bool:
    """Its whole interval must be, as in a check, since a machine's own speed wanders by about the usual tolerance."""
    return bool(abs(change) - stats.norm.isf(RISK) * error > tolerance)


def _line(values: np.ndarray) -> np.ndarray:
    places = np.arange(len(values))
    slope = stats.theilslopes(values, places).slope
    return slope * places + np.median(values - slope * places)


def _steps(values: np.ndarray, noise: float, tolerance: float, risk: float) -> list[Shift]:
    """Of the steps that asv's own detection proposes, those that last and that a line does not explain."""
    if len(values) < 4:
        return []
    edges = _lasting_edges(values, noise, tolerance, risk)
    levels = [float(np.median(values[start:end])) for start, end in pairwise(edges)]
    misfit = np.abs(values - np.repeat(levels, np.diff(edges))).sum()
    if np.abs(values - _line(values)).sum() - misfit < STEP_EVIDENCE * noise * (len(levels) - 1):
        return []
    found = []
    for (start, edge, end), (old, new) in zip(_triples(edges), pairwise(levels), strict=True):
        # Every place that fits about as well could be the step, and none of them is to be blamed alone.
        misfits = {
            place: np.abs(values[start:place] - old).sum() + np.abs(values[place:end] - new).sum()
            for place in range(start + 1, end)
        }
        near = [place for place, each in misfits.items() if each <= misfits[edge] + 2 * noise]
        found.append(Shift("step", min(near) - 1, max(near), old, new))
    return found


def _lasting_edges(values: np.ndarray, noise: float, tolerance: float, risk: float) -> list[int]:
    """Where each level starts, and the end. The weakest of asv's steps is dropped until all that are left hold."""
    starts = [start for start, *_ in detect_steps(values.tolist())]
    edges = [start for start in starts if start == 0 or 2 <= start <= len(values) - 2] + [len(values)]

    def strength(start: int, edge: int, end: int) -> tuple[float, int]:
        """The step in multiples of its error, or 0 if it does not hold; and the length of its shorter level."""
        shorter = min(edge - start, end - edge)
        change = np.median(values[edge:end]) - np.median(values[start:edge])
        error = noise * np.sqrt(1 / (edge - start) + 1 / (end - edge))
        if (
            shorter > 1
            and _past_tolerance(change, error, tolerance)
            and _beyond_noise(change, error, risk / len(values))
        ):
            return float(abs(change) / error), shorter
        return 0, shorter

    while len(edges) > 2:
        strengths = {edge: strength(start, edge, end) for start, edge, end in _triples(edges)}
        weakest = min(strengths, key=lambda edge: strengths[edge])
        if strengths[weakest][0] > 0:
            break
        edges.remove(weakest)
    return edges


def _triples(edges: list[int]) -> list[tuple[int, int, int]]:
    """Each inner edge, between its two neighbours."""
    return list(zip(edges, edges[1:], edges[2:], strict=False))


def _drift(
    level: np.ndarray, values: np.ndarray, start: int, noise: float, tolerance: float, risk: float
) -> list[Shift]:
    """`level` is the values with their steps taken out."""
    count = len(level) - start
    if count < FEWEST_FOR_DRIFT:
        return []
    line = _line(level[start:])
    change = line[-1] - line[0]
    error = noise * np.sqrt(12 * (count - 1) / (count * (count + 1)))  # that of a fitted line's whole rise
    if not (_past_tolerance(change, error, tolerance) and _beyond_noise(change, error, risk)):
        return []
    old = line[0] + values[start] - level[start]
    return [Shift("drift", start, len(values) - 1, old, old + change)]


def _suspects(values: np.ndarray, noise: float, tolerance: float, risk: float) -> list[Shift]:
    """The newest measurement, if it stands apart from those just before. An older one has been measured again since."""
    last = len(values) - 1
    old = float(np.median(values[max(last - 3, 0) : last]))
    change = values[last] - old
    apart = min(abs(change), abs(values[last] - values[last - 1]))
    if apart > tolerance and _beyond_noise(apart, noise * np.sqrt(2), risk):
        return [Shift("suspect", last - 1, last, old, float(values[last]))]
    return []
