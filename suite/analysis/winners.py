"""Who leads at each dimension and size, and where one algorithm overtakes another."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from math import comb
from typing import Any

import pandas as pd

from suite.analysis.cases import BASELINE, Part
from suite.analysis.comparisons import Comparison
from suite.analysis.gaps import Gaps
from suite.analysis.grids import AXES
from suite.analysis.ranking import rank
from suite.analysis.summary import CaseSummary

WINNER_COLUMNS = ["dataset", "metric", "n_features", "n_samples", "winner", "score", "outcome", "tied"]
CROSSOVER_COLUMNS = [
    *("dataset", "metric", "axis", "n_features", "n_samples"),
    *("overtaker", "overtaken", "behind_at", "deficit", "ahead_at", "lead"),
]


def winners(part: Part, metrics: Mapping[str, str]) -> pd.DataFrame:
    """The leaderboard's verdict at every point of each sweep.

    `outcome` is "clear", "tied" if the algorithms in `tied` are not shown to be worse, or "chance" if none is shown to
    beat the baseline.
    """
    rows = []
    for dataset, grid in part.grids.items():
        if len(grid) < 2:
            continue
        for point, cases in grid.items():
            ranking = rank(part, dataset, cases, metrics[dataset])
            if len(ranking.standings) < 2 or ranking.passed_over:
                continue
            best, *others = ranking.standings
            tied = [one.case.algorithm for one in others if not one.is_worse]
            outcome = "chance" if ranking.at_chance else "tied" if tied else "clear"
            rows.append([dataset, ranking.metric, *point, best.case.algorithm, best.score.value, outcome, tied])
    return pd.DataFrame(rows, columns=WINNER_COLUMNS)


def crossovers(part: Part, metrics: Mapping[str, str]) -> pd.DataFrame:
    """Pairs of which one is shown to be behind at one point of a dataset's main line, and ahead at a later one."""
    rows = []
    for dataset in part.grids:
        gaps, metric = Gaps(part, dataset), metrics[dataset]
        for axis in AXES:
            lines = {
                name: {getattr(case, axis): case for case in line if case.complete(metric)}
                for name, line in part.main_lines(dataset, axis).items()
                if name != BASELINE and name not in part.facts.saved
            }
            for one, other in combinations(lines.values(), 2):
                pairs = [(one[place], other[place]) for place in one if place in other]
                found = _crossings(gaps, pairs, metric, axis, n_pairs=comb(len(lines), 2))
                rows += [[dataset, metric, axis, *row] for row in found]
    return pd.DataFrame(rows, columns=CROSSOVER_COLUMNS)


def _crossings(
    gaps: Gaps, pairs: list[tuple[CaseSummary, CaseSummary]], metric: str, axis: str, n_pairs: int
) -> Iterator[list[Any]]:
    if len({one[metric].value > other[metric].value for one, other in pairs}) < 2:
        return
    # Two that never cross seem to only if a gap is shown with the wrong sign, so each test counts on one side.
    family = n_pairs * len(pairs) / 2
    shown = None
    for one, other in pairs:
        lead = Comparison(gaps.lead(one, other, metric), family)
        if not lead.differs:
            continue
        ahead, behind = (one, other) if lead.positive else (other, one)
        if shown and shown[0].algorithm != ahead.algorithm:
            earlier, deficit = shown
            names = [ahead.algorithm, behind.algorithm]
            places = [getattr(earlier, axis), deficit, getattr(ahead, axis), abs(lead.gap.mean)]
            yield [ahead.n_features, ahead.n_samples, *names, *places]
        shown = ahead, abs(lead.gap.mean)
