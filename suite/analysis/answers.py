"""Every answer about one part of a run, each computed when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from suite.analysis import curves, forecast, readings, sweeps
from suite.analysis.cases import BASELINE, HEADLINE, Part, parts
from suite.analysis.intervals import Comparison
from suite.analysis.overall import Overall, overall
from suite.analysis.ranking import LABEL_METRIC, Ranking, Standing, rankings
from suite.analysis.readings import UNFINISHED, Answer, Doubt
from suite.analysis.replication import replications
from suite.analysis.summary import CaseSummary
from suite.results.files import csv_bytes
from suite.results.schema import CALL_TIMES, MAIN, PENDING, Run

LEADERBOARD_COLUMNS = [
    *("dataset", "algorithm", "verdict", "metric", "score", "low", "high", "verdict_metric", "against_baseline"),
    *("lead_over_baseline", "n_features", "n_samples", "splits", "planned_splits"),
]
BESIDE = [*HEADLINE, LABEL_METRIC, *CALL_TIMES]
GAP_COLUMNS = ["dataset", "algorithm", "against", "metric", "lead", "low", "high", "p", "verdict"]


@dataclass(frozen=True, eq=False)
class Analysis:
    part: Part
    reach: float | None = None
    """The score for which to count the rows needed. Without one, each dataset gets one that its curves cross."""

    @cached_property
    def rankings(self) -> list[Ranking]:
        return rankings(self.part)

    @cached_property
    def metrics(self) -> dict[str, str]:
        """What each dataset is ranked by."""
        return {ranking.dataset: ranking.metric for ranking in self.rankings}

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return _leaderboard(self.part, self.rankings)

    @cached_property
    def overall(self) -> Overall | None:
        return overall(self.part, self.rankings)

    @cached_property
    def doubts(self) -> dict[str, Doubt]:
        """By table that can be read in two ways. Only the main part is measured in both."""
        second = self.part.run.second
        other = analyse(second)[0] if second and self.part.name == MAIN else None
        return {
            dataset: Doubt(dataset, lead, other._answer(dataset, self.part) if other else None)
            for dataset in self.metrics
            if (lead := self._answer(dataset, self.part))
        }

    def _answer(self, dataset: str, leading: Part) -> Answer | None:
        reading = self.part.dataset(dataset).reading
        if reading is None or dataset not in self.metrics:
            return None
        rows, board = self.part.rows[self.part.rows["dataset"] == dataset], self.leaderboard
        # Runs that were merged may not all have had both readings.
        has_all = {case.algorithm for case in leading.largest[dataset]} <= set(rows["algorithm"])
        finished = has_all and not rows["reason"].eq(PENDING).any()
        board = board[board["dataset"] == dataset]
        ranking = next(each for each in self.rankings if each.dataset == dataset)
        return Answer(reading, self.part, ranking, board if finished else board.assign(verdict=UNFINISHED), finished)

    @cached_property
    def readings(self) -> pd.DataFrame:
        tables = [doubt.table for doubt in self.doubts.values() if doubt.other]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=readings.ALL_COLUMNS)

    @cached_property
    def overall_in_other_readings(self) -> Overall | None:
        others = {name: doubt.other.ranking for name, doubt in self.doubts.items() if doubt.other and doubt.finished}
        if not others or len(others) < len(self.doubts):
            return None
        return overall(self.part, [others.get(ranking.dataset, ranking) for ranking in self.rankings])

    @cached_property
    def own_algorithms(self) -> list[str]:
        names = dict.fromkeys(case.algorithm for case in self.part.cases)
        return [name for name in names if not self.part.built_in(name)]

    @cached_property
    def winners(self) -> pd.DataFrame:
        return sweeps.winners(self.part, self.metrics)

    @cached_property
    def crossovers(self) -> pd.DataFrame:
        return sweeps.crossovers(self.part, self.metrics)

    @cached_property
    def rows_needed(self) -> pd.DataFrame:
        return sweeps.rows_needed(self.part, self.metrics, self.reach)

    @cached_property
    def fewest_columns(self) -> pd.DataFrame:
        return sweeps.fewest_columns(self.part, self.rankings)

    @cached_property
    def dimension_losses(self) -> pd.DataFrame:
        return sweeps.dimension_losses(self.part, self.metrics)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        return forecast.forecasts(self.part, self.metrics)

    @cached_property
    def replications(self) -> pd.DataFrame:
        return replications(self.part)

    @cached_property
    def _thresholds(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return curves.thresholds(self.part)

    @property
    def threshold_curves(self) -> pd.DataFrame:
        return self._thresholds[0]

    @property
    def chosen_thresholds(self) -> pd.DataFrame:
        return self._thresholds[1]


def analyse(run: Run, reach: float | None = None) -> list[Analysis]:
    """One for each part, the main one first."""
    return [Analysis(part, reach) for part in parts(run)]


def readings_csv(analysis: Analysis) -> bytes:
    return csv_bytes(readings.COLUMNS, analysis.readings[readings.COLUMNS].itertuples(index=False))


def _leaderboard(part: Part, rankings: list[Ranking]) -> pd.DataFrame:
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
    table = pd.DataFrame(rows, columns=[*LEADERBOARD_COLUMNS, *BESIDE, "incomplete", "threaded"])
    return table.assign(condition=table["dataset"].map(part.condition))


def _measured(case: CaseSummary, metric: str) -> dict[str, object]:
    row = {name: getattr(case, name) for name in ("dataset", "algorithm", "n_features", "n_samples")}
    row |= {"metric": metric, "score": case[metric].value, "splits": len(case.done), "planned_splits": case.planned}
    row |= {name: case[name].value for name in BESIDE} | {"verdict_metric": "", "against_baseline": ""}
    row["threaded"] = case.threaded
    return row | {"incomplete": " ".join(filter(case.incomplete, dict.fromkeys([metric, *BESIDE])))}


def _verdicts(ranking: Ranking, standing: Standing) -> dict[str, object]:
    found: dict[str, object] = {"verdict": "highest" if ranking.at_chance or ranking.passed_over else "best"}
    if standing.behind:
        found["verdict"] = standing.behind.reversed().verdict
    if standing.over_baseline:
        found["against_baseline"] = standing.over_baseline.verdict
        found["lead_over_baseline"] = standing.over_baseline.gap.mean
    return found


def _why_unranked(part: Part, case: CaseSummary, metric: str) -> str:
    if case.status == "ok" and case.prefitted:
        return "saved, not ranked" if case.algorithm in part.facts.saved else "prefitted, not ranked"
    if case.raced:
        return "stopped by the race"
    if case.status == "ok" and not case.count(metric):
        return "no score"
    if case.status == "ok":
        return "incomplete"
    return f"incomplete, {case.status}" if len(case.done) else case.status


def gap_table(rankings: list[Ranking]) -> pd.DataFrame:
    """Every test behind a verdict: each algorithm's lead over the best, and over the baseline."""

    def tested(lead: Comparison) -> list[object]:
        return [*lead.interval, lead.p, lead.verdict]

    rows = []
    for ranking in rankings:
        ranked = [(one, ranking.metric, ranking.baseline_metric) for one in ranking.standings]
        label_only = [(one, LABEL_METRIC, LABEL_METRIC) for one in ranking.label_only]
        for one, metric, baseline_metric in ranked + label_only:
            case = [ranking.dataset, one.case.algorithm]
            best = one.stop.rival if one.stop else ranking.best.algorithm
            if one.behind and one.behind.tested and (best != BASELINE or metric != baseline_metric):
                rows.append([*case, best, metric, *tested(one.behind.reversed())])
            if one.over_baseline and one.over_baseline.tested:
                rows.append([*case, BASELINE, baseline_metric, *tested(one.over_baseline)])
    return pd.DataFrame(rows, columns=GAP_COLUMNS)
