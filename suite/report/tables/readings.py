"""The leaderboards of a table's two readings, side by side."""

from math import isfinite

from suite.analysis.answers import Analysis
from suite.analysis.cases import BASELINE
from suite.analysis.intervals import Estimate
from suite.analysis.readings import UNFINISHED, Answer, Doubt
from suite.report.document import Column, Table
from suite.report.tables import ALGORITHM
from suite.report.wording import heading, with_range

_FIELDS = ["verdict", "score", "low", "high", "against_baseline"]


def side_by_side(analysis: Analysis) -> list[Table]:
    return [_table(doubt) for doubt in analysis.doubts.values() if doubt.other]


def _table(doubt: Doubt) -> Table:
    """In the leading reading's order."""
    lead, other = (
        each.leaderboard.set_index("algorithm")[_FIELDS].add_prefix(f"{each.reading.kind}_") for each in doubt.answers
    )
    data = lead.join(other).fillna({f"{doubt.answers[1].reading.kind}_verdict": UNFINISHED}).reset_index()
    columns = [ALGORITHM, *map(_column, doubt.answers)]
    return Table(f"readings {doubt.dataset}", f"{doubt.dataset}, read in two ways", data, columns)


def _column(answer: Answer) -> Column:
    metric = answer.ranking.metric

    def text(verdict: str, score: float, low: float, high: float, against_baseline: str) -> str:
        if verdict == UNFINISHED or not isfinite(score):
            return verdict
        beats = f", beats {BASELINE}" if against_baseline == "better" else ""
        return f"{with_range(metric, Estimate(score, low, high))}: {verdict}{beats}"

    fields = [f"{answer.reading.kind}_{name}" for name in _FIELDS]
    return Column(f"{heading(metric)} {answer.reading.condition}", fields, text)
