"""Algorithms over several datasets: mean ranks, Friedman's test and Nemenyi's critical difference."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr

from suite.analysis.cases import Part
from suite.analysis.intervals import ALPHA
from suite.analysis.ranking import BASELINE, Ranking

FEWEST = 3
"""Of datasets and of algorithms."""


@dataclass(frozen=True)
class MeanRanks:
    datasets: list[str]
    ranks: dict[str, float]
    """By algorithm, the best first."""
    p: float
    critical_difference: float


def mean_ranks(part: Part, rankings: list[Ranking]) -> MeanRanks | None:
    """Over one dataset per source, for the algorithms ranked on all of them.

    The baseline is left out: that it comes last would pass for a difference among the others.
    """
    by_source: dict[str, Ranking] = {}
    for ranking in rankings:
        if ranking.standings:
            by_source.setdefault(part.dataset(ranking.dataset).source or ranking.dataset, ranking)
    scores = [{one.case.algorithm: one.score.value for one in ranking.standings} for ranking in by_source.values()]
    if len(scores) < FEWEST:
        return None
    names = [name for name in scores[0] if name != BASELINE and all(name in others for others in scores)]
    if len(names) < FEWEST:
        return None
    ranks = np.array([ranks_of(-part.sign * np.array([row[name] for name in names]).round(12)) for row in scores])
    means = sorted(zip(names, ranks.mean(axis=0).tolist(), strict=True), key=lambda pair: pair[1])
    datasets = [ranking.dataset for ranking in by_source.values()]
    return MeanRanks(datasets, dict(means), friedman(ranks), critical_difference(*ranks.shape))


def ranks_of(values: np.ndarray) -> np.ndarray:
    """From 1 for the smallest. Equal values share their mean rank."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right") + 1) / 2


def friedman(ranks: np.ndarray) -> float:
    """The p-value for ranks of datasets × algorithms, allowing for ties."""
    algorithms = ranks.shape[1]
    centred = ranks - (algorithms + 1) / 2
    spread = (centred**2).sum()
    return (
        float(chdtrc(algorithms - 1, (algorithms - 1) * (centred.sum(axis=0) ** 2).sum() / spread)) if spread else 1.0
    )


def critical_difference(datasets: int, algorithms: int) -> float:
    # The distribution of the range of normal values, integrated here because scipy.stats is slow to import.
    least, step = np.linspace(-8, 8, 161, retstep=True)
    widths = np.linspace(2, 10, 401)
    density = np.exp(-(least**2) / 2) / np.sqrt(2 * np.pi)
    below = algorithms * step * (ndtr(least + widths[:, None]) - ndtr(least)) ** (algorithms - 1) @ density
    return float(np.interp(1 - ALPHA, below, widths) * np.sqrt(algorithms * (algorithms + 1) / (12 * datasets)))
