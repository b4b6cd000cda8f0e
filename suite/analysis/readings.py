"""The two readings of a table side by side, and what holds in both."""

from dataclasses import dataclass

import pandas as pd

from suite.analysis.cases import Part
from suite.analysis.ranking import Ranking
from suite.results.schema import Reading

COLUMNS = ["dataset", "reading", "lead", "algorithm", "score", "low", "high", "verdict"]
"""Those of readings.csv."""
ALL_COLUMNS = [*COLUMNS, "condition", "metric"]
UNFINISHED = "unfinished"
"""The verdict on every algorithm of a reading that still lacks rows."""


@dataclass(frozen=True, eq=False)
class Answer:
    """What one reading of a table found."""

    reading: Reading
    part: Part
    ranking: Ranking
    leaderboard: pd.DataFrame
    finished: bool


@dataclass(frozen=True, eq=False)
class Doubt:
    """A table that can be read in two ways."""

    dataset: str
    lead: Answer
    other: Answer | None
    """None where the results hold only the leading reading, as asv's do."""

    @property
    def answers(self) -> list[Answer]:
        return [self.lead, self.other] if self.other else [self.lead]

    @property
    def finished(self) -> bool:
        """Whether both readings were measured in full. Until then they agree on nothing."""
        return self.other is not None and self.lead.finished and self.other.finished

    @property
    def first_in_both(self) -> str | None:
        """The algorithm with the best score in both readings, if there is one."""
        rankings = [answer.ranking for answer in self.answers]
        if not self.finished or any(each.passed_over or not each.standings for each in rankings):
            return None
        firsts = {each.best.algorithm for each in rankings}
        return firsts.pop() if len(firsts) == 1 else None

    @property
    def above_baseline_in_both(self) -> list[str]:
        if not self.finished:
            return []
        first, second = (
            [one.case.algorithm for one in (*each.ranking.standings, *each.ranking.label_only) if one.beats_baseline]
            for each in self.answers
        )
        return [name for name in first if name in second]

    @property
    def table(self) -> pd.DataFrame:
        """Both leaderboards, one below the other."""
        boards = [
            answer.leaderboard.assign(reading=answer.reading.kind, lead=int(answer is self.lead))
            for answer in self.answers
        ]
        return pd.concat(boards, ignore_index=True)[ALL_COLUMNS]
