"""What a sweep shows: who leads where, the rows and columns that a score takes, and how time grows."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from suite.analysis.cases import Part
from suite.analysis.gaps import Gaps
from suite.analysis.intervals import ALPHA, Comparison, Estimate, t_margin
from suite.analysis.ranking import Ranking, rank
from suite.analysis.summary import AXES, CaseSummary
from suite.results.schema import CALL_TIMES
from suite.worker.errors import InputError

WINNER_COLUMNS = ["dataset", "metric", "n_features", "n_samples", "winner", "score", "outcome", "tied"]
CROSSOVER_COLUMNS = [
    *("dataset", "metric", "axis", "n_features", "n_samples"),
    *("overtaker", "overtaken", "behind_at", "deficit", "ahead_at", "lead"),
]

SMALL_LOSS = 0.01
ROWS_COLUMNS = [
    *("dataset", "metric", "target", "algorithm", "n_features"),
    *("rows", "low", "high", "smallest_size", "largest_size"),
]
FEWEST_COLUMNS = ["dataset", "metric", "algorithm", "n_features", "of", "loss", "most_loss", "shown", "columns"]
LOSS_COLUMNS = ["dataset", "metric", "algorithm", "n_samples", "few", "many", "score_with_few", "score_with_many"]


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
                if line[0].is_contender
            }
            for one, other in combinations(lines.values(), 2):
                pairs = [(one[place], other[place]) for place in one if place in other]
                found = _crossings(gaps, pairs, metric, axis, n_pairs=comb(len(lines), 2))
                rows += [[dataset, metric, axis, *row] for row in found]
    return pd.DataFrame(rows, columns=CROSSOVER_COLUMNS)


def _crossings(
    gaps: Gaps, pairs: list[tuple[CaseSummary, CaseSummary]], metric: str, axis: str, n_pairs: int
) -> Iterator[list[object]]:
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


def rows_needed(part: Part, metrics: Mapping[str, str], target: float | None = None) -> pd.DataFrame:
    """The training rows with which each algorithm reaches a score, at each dimension.

    They are read between the measured sizes, never past them: 0 means that the smallest size is enough, and infinity
    that the largest is not. `low` and `high` are where the ends of the score's interval reach the target.
    """
    rows = []
    for dataset in part.grids:
        metric, sign = metrics[dataset], part.sign(metrics[dataset])
        floor, ceiling = part.bounds(metric)
        if target is not None and not floor <= target <= ceiling:
            raise InputError(f"--reach must be a value of {metric}, from {floor:g} to {ceiling:g}, not {target:g}.")
        curves = {}
        for dimension, lines in sorted(part.lines(dataset, "n_samples").items()):
            for algorithm, line in lines.items():
                whole = [case for case in line if case.complete(metric)]
                if line[0].is_contender and len(whole) > 1:
                    gains = sign * np.array([case[metric] for case in whole])
                    curves[algorithm, dimension] = np.array([case.n_samples for case in whole]), gains
        level = _telling_level([gains[:, 0] for _, gains in curves.values()]) if target is None else sign * target
        if level is None:
            continue
        for key, (sizes, gains) in curves.items():
            needed, *ends = (crossing(sizes, column, level) for column in gains.T)
            rows.append([dataset, metric, sign * level, *key, needed, min(ends), max(ends), sizes[0], sizes[-1]])
    return pd.DataFrame(rows, columns=ROWS_COLUMNS)


def crossing(sizes: np.ndarray, gains: np.ndarray, level: float) -> float:
    """The size from which a curve stays at or above a level, along straight lines in the logarithm of the size."""
    if np.isnan(gains).any():
        return np.nan
    below = np.flatnonzero(gains < level)
    if not len(below):
        return 0
    last = below[-1]
    if last == len(sizes) - 1:
        return np.inf
    return float(np.exp(np.interp(level, gains[last : last + 2], np.log(sizes[last : last + 2]))))


def _telling_level(curves: Sequence[np.ndarray]) -> float | None:
    """The score, in two significant digits, that the most learning curves start below and end above."""
    if not curves:
        return None
    starts, ends = np.array([curve[0] for curve in curves]), np.array([curve[-1] for curve in curves])
    levels = sorted({float(f"{value:.2g}") for value in np.concatenate(curves)}, reverse=True)
    levels = [level for level in levels if level >= (starts.min() + ends.max()) / 2]  # A poor score is no aim.
    crossed = {level: np.count_nonzero((starts < level) & (level <= ends)) for level in levels}
    return max(crossed, key=crossed.__getitem__) if any(crossed.values()) else None


def fewest_columns(part: Part, rankings: list[Ranking]) -> pd.DataFrame:
    """For the best algorithm on each table, what each smaller dimension loses against the largest.

    `most_loss` is a one-sided 95% bound. `shown` marks those whose bound is within SMALL_LOSS, from the widest down to
    the first that fails: tests in a fixed order need no correction.
    """
    rows = []
    for ranking in rankings:
        dataset, metric = ranking.dataset, ranking.metric
        if part.dataset(dataset).generated or not ranking.standings or ranking.at_chance:
            continue
        best, gaps, shown = ranking.best, Gaps(part, dataset), True
        line = part.lines(dataset, "n_features").get(best.n_samples, {}).get(best.algorithm, [])
        for case in reversed(line):
            if case.n_features < best.n_features and case.complete(metric):
                loss, _, most = gaps.lead(best, case, metric).interval(2 * ALPHA)
                shown = shown and bool(most <= small_loss(part, dataset, metric))
                sizes = [case.n_features, best.n_features]
                rows.append([dataset, metric, best.algorithm, *sizes, loss, most, shown, _columns_kept(part, case)])
    return pd.DataFrame(rows, columns=FEWEST_COLUMNS)


def small_loss(part: Part, dataset: str, metric: str) -> float:
    return float(f"{SMALL_LOSS * part.unit(dataset, metric):.2g}")


def _columns_kept(part: Part, case: CaseSummary) -> list[str]:
    """Those that most splits chose. Each split chooses on its own training rows."""
    names, splits = part.dataset(case.dataset).columns, part.arrays(case)
    every = np.arange(len(names))
    if not any("columns" in arrays for arrays in splits):
        return []
    times = Counter(int(column) for arrays in splits for column in arrays.get("columns", every))
    return [names[column] for column in sorted(times) if 2 * times[column] > len(splits)]


def dimension_losses(part: Part, metrics: Mapping[str, str]) -> pd.DataFrame:
    """The algorithms that are shown to score worse with the most dimensions than with the fewest."""
    rows = []
    for dataset in part.grids:
        gaps, metric = Gaps(part, dataset), metrics[dataset]
        lines = {name: line for name, line in part.main_lines(dataset, "n_features").items() if not line[0].prefitted}
        for algorithm, line in lines.items():
            whole = [case for case in line if case.complete(metric)]
            if len(whole) > 1 and Comparison(gaps.lead(whole[0], whole[-1], metric), len(lines)).positive:
                few, many = whole[0], whole[-1]
                scores = [few[metric].value, many[metric].value]
                rows.append([dataset, metric, algorithm, many.n_samples, few.n_features, many.n_features, *scores])
    return pd.DataFrame(rows, columns=LOSS_COLUMNS)


def exponent(cases: Sequence[CaseSummary], axis: str, column: str) -> Estimate:
    """The slope of log median time on log `axis`, with an interval from three points on."""
    points = [(getattr(case, axis), case[column].value) for case in cases if case[column].value > 0]
    if len(points) < 2:
        return Estimate(np.nan)
    x, y = (values - values.mean() for values in np.log(points).T)
    slope, freedom = float(x @ y / (x @ x)), len(points) - 2
    margin = t_margin(np.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x)), freedom) if freedom else np.nan
    return Estimate(slope, slope - float(margin), slope + float(margin))


def time_exponents(part: Part) -> pd.DataFrame:
    """For each dataset and algorithm, the power of the rows and of the dimensions at which each time grows."""
    found: dict[tuple[str, str], dict[str, Any]] = defaultdict(lambda: {"threaded": False})
    for dataset, axis in product(part.grids, AXES):
        for (algorithm, line), column in product(part.main_lines(dataset, axis).items(), CALL_TIMES):
            name = f"{column}_by_{axis}"
            power, low, high = exponent(line, axis, column)
            found[dataset, algorithm] |= {name: power, f"{name}_low": low, f"{name}_high": high}
            found[dataset, algorithm]["threaded"] |= any(case.threaded for case in line)
    return pd.DataFrame([{"dataset": key[0], "algorithm": key[1], **powers} for key, powers in found.items()])


def pareto(costs: Sequence[float], gains: Sequence[float]) -> list[int]:
    """The points that nothing as cheap beats, cheapest first."""
    front: list[int] = []
    for index in sorted(range(len(costs)), key=lambda index: (costs[index], -gains[index])):
        if not front or gains[index] > gains[front[-1]]:
            front.append(index)
    return front
