"""Rankings as DataFrames: each algorithm's verdict, and the gaps behind the verdicts."""

from typing import Any

import pandas as pd

from suite.analysis.cases import BASELINE, HEADLINE, Part
from suite.analysis.comparisons import Comparison
from suite.analysis.ranking import LABEL_METRIC, Ranking, Standing
from suite.analysis.summary import CaseSummary
from suite.results.schema import CALL_TIMES

COLUMNS = [
    *("dataset", "algorithm", "verdict", "metric", "score", "low", "high", "verdict_metric", "against_baseline"),
    *("lead_over_baseline", "n_features", "n_samples", "splits", "planned_splits"),
]
BESIDE = [*HEADLINE, LABEL_METRIC, *CALL_TIMES]
GAP_COLUMNS = ["dataset", "algorithm", "against", "metric", "lead", "low", "high", "p", "verdict"]


def verdict(lead: Comparison) -> str:
    """On an algorithm, given its lead over another."""
    if not lead.tested:
        return "untested"
    if not lead.differs:
        return "cannot tell"
    return "better" if lead.positive else "worse"


def leaderboard(part: Part, rankings: list[Ranking]) -> pd.DataFrame:
    """A row for each dataset and algorithm, the best first. `score` is in the dataset's `metric`."""
    rows = []
    for ranking in rankings:
        for one in ranking.standings:
            interval = {"low": one.score.low, "high": one.score.high, "verdict_metric": ranking.metric}
            rows.append(_measured(one.case, ranking.metric) | _verdicts(ranking, one) | interval)
            if one.stop:  # It needs no more splits than it has.
                rows[-1]["incomplete"] = ""
        for one in ranking.label_only:
            by_labels = {"verdict_metric": LABEL_METRIC}
            rows.append(_measured(one.case, ranking.metric) | _verdicts(ranking, one) | by_labels)
        for case in ranking.unranked:
            rows.append(_measured(case, ranking.metric) | {"verdict": _why_unranked(part, case, ranking.metric)})
    return pd.DataFrame(rows, columns=[*COLUMNS, *BESIDE, "incomplete"])


def _measured(case: CaseSummary, metric: str) -> dict[str, Any]:
    row = {name: getattr(case, name) for name in ("dataset", "algorithm", "n_features", "n_samples")}
    row |= {"metric": metric, "score": case[metric].value, "splits": len(case.done), "planned_splits": case.planned}
    row |= {name: case[name].value for name in BESIDE} | {"verdict_metric": "", "against_baseline": ""}
    return row | {"incomplete": " ".join(filter(case.incomplete, dict.fromkeys([metric, *BESIDE])))}


def _verdicts(ranking: Ranking, standing: Standing) -> dict[str, Any]:
    found: dict[str, Any] = {"verdict": "highest" if ranking.at_chance or ranking.passed_over else "best"}
    if standing.behind:
        found["verdict"] = verdict(standing.behind.reversed())
    if standing.over_baseline:
        found["against_baseline"] = verdict(standing.over_baseline)
        found["lead_over_baseline"] = standing.over_baseline.gap.mean
    return found


def _why_unranked(part: Part, case: CaseSummary, metric: str) -> str:
    if case.raced:
        return "stopped by the race"
    if case.status == "ok" and case.algorithm in part.facts.saved:
        return "saved, not ranked"
    if case.status == "ok" and not case.count(metric):
        return "no score"
    if case.status == "ok":
        return "incomplete"
    return f"incomplete, {case.status}" if len(case.done) else case.status


def gaps(rankings: list[Ranking]) -> pd.DataFrame:
    """Every test behind a verdict: each algorithm's lead over the best, and over the baseline."""

    def tested(lead: Comparison) -> list[Any]:
        return [*lead.interval, lead.p, verdict(lead)]

    rows = []
    for ranking in rankings:
        ranked = [(one, ranking.metric, ranking.baseline_metric) for one in ranking.standings]
        label_only = [(one, LABEL_METRIC, LABEL_METRIC) for one in ranking.label_only]
        for one, metric, baseline_metric in ranked + label_only:
            case = [ranking.dataset, one.case.algorithm]
            best = one.stop.rival if one.stop else ranking.standings[0].case.algorithm
            if one.behind and one.behind.tested and (best != BASELINE or metric != baseline_metric):
                rows.append([*case, best, metric, *tested(one.behind.reversed())])
            if one.over_baseline and one.over_baseline.tested:
                rows.append([*case, BASELINE, baseline_metric, *tested(one.over_baseline)])
    return pd.DataFrame(rows, columns=GAP_COLUMNS)
