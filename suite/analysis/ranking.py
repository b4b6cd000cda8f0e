"""Which algorithm is best on a dataset, which cannot be told apart from it, and which beat the baseline."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from math import comb, isfinite, nan

import numpy as np

from suite.analysis.cases import Case, Part
from suite.analysis.influence import influence, rows_per_group
from suite.analysis.intervals import ALPHA, Estimate
from suite.analysis.paired import Gap, holm, paired_gap

BASELINE = "majority"
TOLERATED_LOSS = 0.02
CHEAPER = 2
"""How many times as fast an algorithm must be to count as cheaper, so that noise in the clock recommends nothing."""
NEARLY_INDEPENDENT = 1.1
"""Rows per group. With more, single rows give only a bound on a score's variance, and the folds may give less."""
_AT_CHANCE_WHEN_CONSTANT = ("accuracy", "balanced_accuracy", "auc")


@dataclass(frozen=True)
class Comparison:
    gap: Gap
    p: float
    """Corrected for the other comparisons of its kind."""

    @property
    def tested(self) -> bool:
        return isfinite(self.p)

    @property
    def differs(self) -> bool:
        return self.p < ALPHA


@dataclass(frozen=True)
class Standing:
    case: Case
    score: Estimate
    behind: Comparison | None = None
    """How far behind the best it is. None for the best."""
    over_baseline: Comparison | None = None

    @property
    def beats_baseline(self) -> bool:
        return self.over_baseline is not None and self.over_baseline.differs and self.over_baseline.gap.mean > 0


@dataclass(frozen=True)
class Ranking:
    dataset: str
    baseline_metric: str
    standings: list[Standing] = field(default_factory=list)
    """The best first."""
    unranked: list[Case] = field(default_factory=list)

    @property
    def tied(self) -> list[Standing]:
        return [other for other in self.standings if other.behind and other.behind.tested and not other.behind.differs]

    @property
    def has_winner(self) -> bool:
        return len(self.standings) > 1 and all(other.behind and other.behind.differs for other in self.standings[1:])

    @property
    def at_chance(self) -> bool:
        """Whether algorithms were tested against the baseline and none beat it."""
        tested = any(standing.over_baseline and standing.over_baseline.tested for standing in self.standings)
        return tested and not any(standing.beats_baseline for standing in self.standings)

    @property
    def cheaper(self) -> Standing | None:
        """The fastest algorithm that is much faster than the best and is shown to lose little."""
        good = [
            other
            for other in self.standings
            if other.behind
            and other.behind.gap.estimate.high <= TOLERATED_LOSS
            and other.case.seconds * CHEAPER <= self.standings[0].case.seconds
            and other.case.algorithm != BASELINE
        ]
        return None if self.at_chance else min(good, key=lambda other: other.case.seconds, default=None)


def rankings(part: Part) -> list[Ranking]:
    """One per dataset, at its largest size and dimension."""
    return [_rank(part, dataset, cases) for dataset, cases in part.largest.items()]


def _rank(part: Part, dataset: str, cases: list[Case]) -> Ranking:
    metric = part.metric
    # A coin has a better F1 than a constant answer, so beating that answer on F1 would show nothing.
    baseline_metric = metric if metric in _AT_CHANCE_WHEN_CONSTANT else "balanced_accuracy"
    ranked = sorted(_comparable(part, cases), key=lambda case: -part.sign * case[metric].value)
    kept = set(ranked)
    unranked = [case for case in cases if case not in kept]
    if not ranked:
        return Ranking(dataset, baseline_metric, [], unranked)

    gap, best = _tester(part, dataset), ranked[0]
    gaps = {case: gap(best, case, metric) if part.sign > 0 else gap(case, best, metric) for case in ranked[1:]}
    behind = _corrected(
        gaps, family=comb(len(ranked), 2)
    )  # the scores chose the best, so any pair might have been tested
    baseline = next((case for case in ranked if case.algorithm == BASELINE and case.count(baseline_metric)), None)
    over = _corrected({case: gap(case, baseline, baseline_metric) for case in ranked if baseline not in (case, None)})

    def score(case: Case) -> Estimate:
        if isfinite(case[metric].low):
            return case[metric]
        value, low, high = gap(case, None, metric).estimate
        return Estimate(value, max(low, 0), high if metric == "cross_entropy" else min(high, 1))

    standings = [Standing(case, score(case), behind.get(case), over.get(case)) for case in ranked]
    return Ranking(dataset, baseline_metric, standings, unranked)


def _comparable(part: Part, cases: list[Case]) -> list[Case]:
    """Those with a score on every split on which the metric is defined. A rare class can leave a split without AUC."""
    planned = max(case.planned for case in cases)
    whole = [case for case in cases if len(case.done) == planned]
    defined = np.any([np.isfinite(part.values(case, part.metric)) for case in whole], axis=0).sum()
    return [case for case in whole if case.count(part.metric) == defined > 0]


def _corrected(gaps: dict[Case, Gap], family: int | None = None) -> dict[Case, Comparison]:
    corrected = holm([gap.p for gap in gaps.values()], family)
    return {case: Comparison(gap, p) for (case, gap), p in zip(gaps.items(), corrected, strict=True)}


def _tester(part: Part, dataset: str) -> Callable[[Case, Case | None, str], Gap]:
    """A test of one case's score less another's, or less nothing, that reads each case's predictions once."""
    scheme, facts = part.scheme(dataset), part.dataset(dataset)
    bunching = rows_per_group(facts)
    # What groups of geometric sizes, each of identical rows, would do to a standard error.
    inflation = (2 * bunching - 1) ** 0.5

    @cache
    def influences(case: Case, metric: str) -> list[np.ndarray]:
        if scheme in ("draws", "time") and case.count(metric) > 1:
            return []
        scored = zip(part.arrays(case), part.values(case, metric), strict=True)
        found = [influence(arrays, metric, facts) for arrays, value in scored if isfinite(value)]
        usable = [terms * inflation for terms in found if terms is not None]
        return usable if len(usable) == len(found) else []

    def gap(first: Case, second: Case | None, metric: str) -> Gap:
        gaps, terms = part.values(first, metric), influences(first, metric)
        if second:
            gaps, others = gaps - part.values(second, metric), influences(second, metric)
            terms = [own - other for own, other in zip(terms, others, strict=True)] if len(terms) == len(others) else []
        gaps, n_test = gaps[np.isfinite(gaps)], float(part.values(first, "n_test").mean())
        if not len(gaps):
            return Gap(nan, nan, nan)
        test = partial(paired_gap, gaps, scheme, part.overlap(dataset, n_test, first.n_samples), n_test)
        # Without the rows a single test set has no p-value, and the comparison keeps the first.
        return min([test(terms), test()], key=lambda one: one.p) if bunching >= NEARLY_INDEPENDENT else test(terms)

    return gap
