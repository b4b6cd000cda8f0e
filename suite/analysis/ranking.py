"""Which algorithm is best on a dataset, which cannot be told apart from it, and which beat the baseline."""

from dataclasses import dataclass, field

import numpy as np

from suite.analysis.cases import BASELINE, Part
from suite.analysis.gaps import Gaps
from suite.analysis.intervals import Comparison, Estimate, Gap, holm, with_the_best
from suite.analysis.race import Stop, first_splits, stops_among
from suite.analysis.summary import CaseSummary
from suite.results.schema import DatasetFacts, PartFacts

LABEL_METRIC = "balanced_accuracy"
"""What algorithms are compared by where the ranking's metric cannot serve."""
TOLERATED_LOSS = 0.02
CHEAPER = 2
"""How many times as fast an algorithm must be to count as cheaper, so that noise in the clock recommends nothing."""
_AT_CHANCE_WHEN_CONSTANT = ("accuracy", "balanced_accuracy", "auc", "mcc")


@dataclass(frozen=True)
class Standing:
    case: CaseSummary
    score: Estimate
    behind: Comparison | None = None
    """How far behind the best it is. None for the best. For one that a race stopped, how far behind `stop.rival`."""
    over_baseline: Comparison | None = None
    stop: Stop | None = None
    """Why a race measured it no further. Its verdicts are then those of the splits up to that point."""

    @property
    def splits(self) -> int:
        """How many its score is from."""
        return len(self.case.done)

    @property
    def is_worse(self) -> bool:
        return self.behind is not None and self.behind.positive

    @property
    def beats_baseline(self) -> bool:
        return self.over_baseline is not None and self.over_baseline.positive


@dataclass(frozen=True)
class Ranking:
    dataset: str
    metric: str
    standings: list[Standing] = field(default_factory=list)
    """The best first. Those that a race stopped are among them, by the score of the splits that they had."""
    label_only: list[Standing] = field(default_factory=list)
    """In a ranking by AUC, those without usable class scores. Their scores and gaps are in LABEL_METRIC."""
    unranked: list[CaseSummary] = field(default_factory=list)
    unit: float = 1
    """Of the metric, as in `Part.unit`."""

    @property
    def passed_over(self) -> list[CaseSummary]:
        """Those that a race by another metric stopped, and that could be the best by this one."""
        return [case for case in self.unranked if case.raced and not case.prefitted]

    @property
    def best(self) -> CaseSummary:
        return self.standings[0].case

    @property
    def baseline_metric(self) -> str:
        return _baseline_metric(self.metric)

    @property
    def stopped(self) -> list[Standing]:
        return [standing for standing in self.standings if standing.stop]

    @property
    def tied(self) -> list[Standing]:
        return [other for other in self.standings if other.behind and other.behind.tested and not other.behind.differs]

    @property
    def has_winner(self) -> bool:
        """Whether the best beats all the others that are ranked."""
        return len(self.standings) > 1 and all(other.is_worse for other in self.standings[1:])

    @property
    def at_chance(self) -> bool:
        """Whether ranked algorithms were tested against the baseline and none beat it."""
        tested = any(standing.over_baseline and standing.over_baseline.tested for standing in self.standings)
        return tested and not any(standing.beats_baseline for standing in self.standings)

    @property
    def cheaper(self) -> Standing | None:
        """The fastest algorithm that is much faster than the best, and is shown to lose little and to beat chance."""
        good = [
            other
            for other in self.standings
            if other.behind
            and not other.stop
            and other.behind.interval.high <= TOLERATED_LOSS * self.unit
            and other.case.seconds * CHEAPER <= self.best.seconds
            and other.case.algorithm != BASELINE
            and (other.over_baseline is None or other.beats_baseline)
        ]
        return min(good, key=lambda other: other.case.seconds, default=None)


def rankings(part: Part) -> list[Ranking]:
    """One per dataset, at its largest size and dimension."""
    return [rank(part, dataset, cases, _metric(part, dataset, cases)) for dataset, cases in part.largest.items()]


def prefers_auc(part: Part, dataset: str) -> bool:
    return part.metric != "auc" and preferred_metric(part.facts, part.dataset(dataset)) == "auc"


def preferred_metric(part: PartFacts, dataset: DatasetFacts) -> str:
    """AUC for a table of two classes, if nobody named a metric. Otherwise the part's.

    With a rare class, scores of labels mostly show where each model's threshold happens to lie. AUC does not.
    """
    return "auc" if part.default_metric and len(dataset.classes) == 2 and not dataset.generated else part.metric


def _metric(part: Part, dataset: str, cases: list[CaseSummary]) -> str:
    has_auc = any(case.count("auc") > case.planned / 2 for case in cases if case.is_contender)
    return "auc" if has_auc and prefers_auc(part, dataset) else part.metric


def _baseline_metric(metric: str) -> str:
    """A coin has a better F1 than a constant answer, so beating that answer on F1 would show nothing.

    It also has a slightly better average precision. AUC judges the same order of the rows, and gives both 0.5.
    """
    if metric == "average_precision":
        return "auc"
    return metric if metric in _AT_CHANCE_WHEN_CONSTANT else LABEL_METRIC


def rank(part: Part, dataset: str, cases: list[CaseSummary], metric: str) -> Ranking:
    ranked = _in_order(part, cases, metric)
    if not ranked:
        return Ranking(dataset, metric, unranked=cases)
    label_only = []
    if metric == "auc":
        label_only = [case for case in _in_order(part, cases, LABEL_METRIC) if not case.count("auc")]
    gaps, best = Gaps(part, dataset), ranked[0]
    baseline = next((case for case in ranked if case.algorithm == BASELINE), None)
    metrics = dict.fromkeys(ranked, _baseline_metric(metric)) | dict.fromkeys(label_only, LABEL_METRIC)
    stops = _stops(part, cases, metric)

    over: dict[CaseSummary, Comparison] = {}
    if baseline and baseline.count(metrics[baseline]):
        leads = {case: gaps.lead(case, baseline, name) for case, name in metrics.items() if case is not baseline}
        for case, stop in stops.items():
            leads[case] = _early_lead(part, case, baseline, stop.splits, metrics[baseline])
        over = holm(leads)

    # A pair that was just compared keeps that verdict, so that it cannot get two.
    behind: dict[CaseSummary, Comparison] = {}
    if best is baseline:
        comparable = [case for case in over if metrics.get(case) == metric or case in label_only]
        behind = {case: over[case].reversed() for case in comparable}
    elif baseline and metrics[baseline] == metric:
        behind = {baseline: over[best]}
    rivals = {case: gaps.lead(best, case, metric) for case in ranked[1:] if case not in behind}
    rivals |= {case: stop.behind.gap for case, stop in stops.items()}  # They count towards the family of tests.
    behind |= with_the_best(rivals, unequal=any(comparison.positive for comparison in over.values()))
    behind |= holm({case: gaps.lead(best, case, LABEL_METRIC) for case in label_only if case not in behind})
    behind |= {case: stop.behind for case, stop in stops.items()}

    def standings(cases: list[CaseSummary], metric: str) -> list[Standing]:
        return [
            Standing(case, gaps.score(case, metric), behind.get(case), over.get(case), stops.get(case))
            for case in cases
        ]

    listed = [best, *_by_score(part, [*ranked[1:], *stops], metric)]
    unranked = [case for case in cases if case not in metrics and case not in stops]
    return Ranking(
        dataset,
        metric,
        standings(listed, metric),
        standings(label_only, LABEL_METRIC),
        unranked,
        part.unit(dataset, metric),
    )


def _stops(part: Part, cases: list[CaseSummary], metric: str) -> dict[CaseSummary, Stop]:
    """The cases that a race cut short, if their rows show them to be worse by this metric too."""
    if not any(case.raced and not case.prefitted for case in cases):
        return {}
    stops = stops_among(part, cases, metric)
    return {case: stops[case.algorithm] for case in cases if case.algorithm in stops and case.status != "ok"}


def _early_lead(part: Part, first: CaseSummary, second: CaseSummary, splits: int, metric: str) -> Gap:
    """The first case's lead on the first splits."""
    early = first_splits(part, [first, second], splits)
    by_name = {case.algorithm: case for case in early.cases}
    return Gaps(early, first.dataset).lead(by_name[first.algorithm], by_name[second.algorithm], metric)


def _in_order(part: Part, cases: list[CaseSummary], metric: str) -> list[CaseSummary]:
    """Those with a score on every split on which the metric is defined, the best first."""
    planned = max(case.planned for case in cases)
    whole = [case for case in cases if len(case.done) == planned and not case.prefitted]
    defined = np.any([np.isfinite(part.values(case, metric)) for case in whole], axis=0).sum()
    return _by_score(part, [case for case in whole if case.count(metric) == defined > 0], metric)


def _by_score(part: Part, cases: list[CaseSummary], metric: str) -> list[CaseSummary]:
    if metric == "auc":
        # On an easy table several reach an AUC of 1, and their labels still differ.
        return sorted(cases, key=lambda case: (-round(case["auc"].value, 12), -case[LABEL_METRIC].value))
    return sorted(cases, key=lambda case: -part.sign(metric) * case[metric].value)
