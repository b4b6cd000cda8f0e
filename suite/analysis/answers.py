"""Every answer about one part of a run, each computed when it is first asked for."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from suite.analysis import forecast, leaderboard, needs, ranks, thresholds, winners
from suite.analysis.cases import Part, parts
from suite.analysis.ranking import Ranking, rankings
from suite.results.schema import Run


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
        return leaderboard.leaderboard(self.part, self.rankings)

    @cached_property
    def overall(self) -> ranks.Overall | None:
        return ranks.overall(self.part, self.rankings)

    @cached_property
    def own_algorithms(self) -> list[str]:
        names = dict.fromkeys(case.algorithm for case in self.part.cases)
        return [name for name in names if not self.part.built_in(name)]

    @cached_property
    def winners(self) -> pd.DataFrame:
        return winners.winners(self.part, self.metrics)

    @cached_property
    def crossovers(self) -> pd.DataFrame:
        return winners.crossovers(self.part, self.metrics)

    @cached_property
    def rows_needed(self) -> pd.DataFrame:
        return needs.rows_needed(self.part, self.metrics, self.reach)

    @cached_property
    def fewest_columns(self) -> pd.DataFrame:
        return needs.fewest_columns(self.part, self.rankings)

    @cached_property
    def dimension_losses(self) -> pd.DataFrame:
        return needs.dimension_losses(self.part, self.metrics)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        return forecast.forecasts(self.part, self.metrics)

    @cached_property
    def _thresholds(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        return thresholds.thresholds(self.part)

    @property
    def threshold_curves(self) -> pd.DataFrame:
        return self._thresholds[0]

    @property
    def chosen_thresholds(self) -> pd.DataFrame:
        return self._thresholds[1]


def analyse(run: Run, reach: float | None = None) -> list[Analysis]:
    """One for each part, the main one first."""
    return [Analysis(part, reach) for part in parts(run)]
