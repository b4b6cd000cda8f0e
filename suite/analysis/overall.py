"""Algorithms over several datasets: mean ranks, Friedman's test, and Wilcoxon's test of each pair."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from suite.analysis.cases import BASELINE, Part
from suite.analysis.intervals import ALPHA
from suite.analysis.ranking import Ranking

FEWEST_DATASETS = 3
PAIR_COLUMNS = ["algorithm", "against", "wins", "ties", "losses", "median_lead", "p", "p_holm", "verdict"]


@dataclass(frozen=True, eq=False)
class Overall:
    gains: pd.DataFrame
    """Datasets × algorithms, the best mean rank first: the scores, negated where lower is better."""
    metrics: list[str]
    unranked: dict[str, list[str]]
    """The algorithms that are left out, each with the datasets on which it has no rank."""
    has_baseline: bool
    conditions: dict[str, str] = field(default_factory=dict)
    """For each of the tables that can be read in two ways, when its leading reading holds."""

    @cached_property
    def ranks(self) -> pd.Series:
        return mean_ranks(self.gains)

    @cached_property
    def friedman_p(self) -> float:
        """NaN for two algorithms, which Wilcoxon's test alone compares."""
        if self.gains.shape[1] < 3:
            return np.nan
        if not np.ptp(self.gains.to_numpy(), axis=1).any():  # SciPy has no p-value where every dataset is one tie
            return 1.0
        return float(stats.friedmanchisquare(*self.gains.to_numpy().T).pvalue)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """Every pair once, the better mean rank first."""
        return compare(self.gains, list(combinations(self.gains, 2)))

    def against_the_others(self, algorithms: list[str]) -> pd.DataFrame:
        """Algorithms that were chosen beforehand, each against every other. Fewer tests need less correction."""
        chosen = [name for name in algorithms if name in self.gains]
        pairs = [
            (one, other) for place, one in enumerate(chosen) for other in self.gains if other not in chosen[: place + 1]
        ]
        return compare(self.gains, pairs)

    @cached_property
    def cliques(self) -> list[tuple[str, str]]:
        """The first and last of each longest run of neighbours in rank of which no two are told apart."""
        names = list(self.gains)
        differing = self.pairs[self.pairs["p_holm"] < ALPHA]
        apart = set(zip(differing["algorithm"], differing["against"], strict=True))
        found, reached = [], 0
        for first in range(len(names)):
            last = first
            while last + 1 < len(names) and not any((one, names[last + 1]) in apart for one in names[first : last + 1]):
                last += 1
            if last > max(first, reached):
                found.append((names[first], names[last]))
                reached = last
        return found


def overall(part: Part, rankings: list[Ranking]) -> Overall | None:
    """Over one dataset per source, for the algorithms ranked on all of them.

    The baseline is left out: that it comes last would pass for a difference among the others.
    """
    by_source: dict[str, Ranking] = {}
    for ranking in rankings:
        if ranking.standings:
            by_source.setdefault(part.dataset(ranking.dataset).source or ranking.dataset, ranking)
    scores = {
        ranking.dataset: {one.case.algorithm: part.sign(ranking.metric) * one.score.value for one in ranking.standings}
        for ranking in by_source.values()
    }
    tried = dict.fromkeys(case.algorithm for dataset in scores for case in part.largest[dataset])
    lacking = {name: [dataset for dataset in scores if name not in scores[dataset]] for name in tried}
    lacking.pop(BASELINE, None)
    names = [name for name, datasets in lacking.items() if not datasets]
    if len(scores) < FEWEST_DATASETS or len(names) < 2:
        return None
    gains = pd.DataFrame.from_dict(scores, orient="index")[names].round(12)  # so that equal scores tie
    return Overall(
        gains=gains[mean_ranks(gains).sort_values(kind="stable").index],
        metrics=list(dict.fromkeys(ranking.metric for ranking in by_source.values())),
        unranked={name: datasets for name, datasets in lacking.items() if datasets},
        has_baseline=BASELINE in tried,
        conditions={dataset: condition for dataset in scores if (condition := part.condition(dataset))},
    )


def mean_ranks(gains: pd.DataFrame) -> pd.Series:
    return gains.rank(axis=1, ascending=False).mean()


def compare(gains: pd.DataFrame, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    """Wins, ties and losses over the datasets, and Wilcoxon's signed-rank test with Holm's correction."""
    rows = []
    for one, other in pairs:
        leads = (gains[one].to_numpy() - gains[other].to_numpy()).round(12)
        untied = leads[leads != 0]
        p = float(stats.wilcoxon(untied).pvalue) if len(untied) else 1.0
        direction = "better" if np.sign(untied) @ stats.rankdata(np.abs(untied)) > 0 else "worse"
        counts = [int((leads > 0).sum()), len(leads) - len(untied), int((leads < 0).sum())]
        rows.append([one, other, *counts, float(np.median(leads)), p, np.nan, direction])
    table = pd.DataFrame(rows, columns=PAIR_COLUMNS)
    table["p_holm"] = holm_adjusted(table["p"].to_numpy(float))
    table["verdict"] = table["verdict"].where(table["p_holm"] < ALPHA, "cannot tell")
    return table


def holm_adjusted(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def score_spreads(part: Part, rankings: list[Ranking]) -> pd.DataFrame:
    """Each ranked algorithm's mean and standard deviation over the splits of each dataset."""
    rows = []
    for ranking in rankings:
        for one in ranking.standings:
            values = part.values(one.case, ranking.metric)
            values = values[np.isfinite(values)]
            spread = values.std(ddof=1) if len(values) > 1 else np.nan
            is_best = round(one.score.value - ranking.standings[0].score.value, 12) == 0
            rows.append(
                [ranking.dataset, ranking.metric, one.case.algorithm, one.score.value, spread, is_best, one.case.raced]
            )
    return pd.DataFrame(rows, columns=["dataset", "metric", "algorithm", "mean", "sd", "best", "raced"])
