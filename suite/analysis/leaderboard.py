"""A ranking as rows of text, for the terminal and the report."""

from dataclasses import dataclass

from suite.analysis.cases import Case, Part, has, parts
from suite.analysis.ranking import BASELINE, Ranking, Standing, rankings
from suite.analysis.wording import UNKNOWN, amount, counted, heading, label, signed, span
from suite.results.schema import Run

INCOMPLETE = "†"


@dataclass(frozen=True)
class Board:
    title: str
    header: list[str]
    rows: list[list[str]]


def leaderboards(run: Run) -> list[Board]:
    """One for each dataset of the main part, at its largest size and dimension."""
    return [board(part, ranking) for part in parts(run)[:1] for ranking in rankings(part)]


def cell(case: Case, column: str) -> str:
    return amount(column, case[column].value) + INCOMPLETE * case.incomplete(column)


def board(part: Part, ranking: Ranking, scores: tuple[str, ...] = ()) -> Board:
    """With a further column for each of `scores`."""
    cases = part.largest[ranking.dataset]
    columns = [name for name in scores if name != part.metric and has(cases, name)] + ["fit_seconds", "predict_seconds"]
    baseline = any(standing.over_baseline for standing in ranking.standings)
    other_metric = f" ({label(ranking.baseline_metric)})" * (ranking.baseline_metric != part.metric)

    def row(case: Case, interval: str, against_best: str, against_baseline: str) -> list[str]:
        verdicts = [against_best, *[against_baseline] * baseline]
        return [case.algorithm, cell(case, part.metric), interval, *verdicts, *(cell(case, name) for name in columns)]

    rows = [row(s.case, span(s.score), _against_best(ranking, s), _against_baseline(s)) for s in ranking.standings]
    rows += [row(case, UNKNOWN, _why_unranked(part, case), "") for case in ranking.unranked]
    header = ["Algorithm", heading(part.metric), "95% interval", "Against the best"]
    header += [f"Against {BASELINE}{other_metric}"] * baseline + [heading(name) for name in columns]
    size = f"{counted(cases[0].n_features, 'dimension')}, {counted(cases[0].n_samples, 'training row')}"
    return Board(f"{ranking.dataset}: {size}, {counted(cases[0].planned, 'split')}", header, rows)


def _against_best(ranking: Ranking, standing: Standing) -> str:
    if standing.behind is None:
        return "highest" if ranking.at_chance else "best"
    return "untested" if not standing.behind.tested else "worse" if standing.behind.differs else "cannot tell"


def _against_baseline(standing: Standing) -> str:
    over = standing.over_baseline
    if over is None:
        return ""
    verdict = "better" if standing.beats_baseline else "worse" if over.differs else "cannot tell"
    return f"{verdict if over.tested else 'untested'} ({signed(over.gap.mean)})"


def _why_unranked(part: Part, case: Case) -> str:
    if case.status == "ok":
        return "incomplete" if case.count(part.metric) else f"no {label(part.metric)}"
    return f"incomplete: {len(case.done)} of {case.planned}, {case.status}" if len(case.done) else case.status
