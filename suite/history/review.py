"""What changed along a history, by the study's tolerances: lasting steps, drift, and suspects."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from suite.analysis import history
from suite.analysis.history import Series
from suite.history.changes import Change
from suite.history.costs import cost_changes
from suite.history.scores import score_changes, value_changes
from suite.results.schema import Run
from suite.study.tolerances import Tolerances
from suite.worker.metrics import METRICS, column_of


@dataclass(frozen=True, eq=False)
class Review:
    """A series, and what changed along it."""

    series: Series
    about: str
    """ "scores", "costs", or "values" for those of a user's own `track_` benchmarks."""
    changes: list[Change]
    metrics: Sequence[str] = ()
    """Those that were looked at, in a review of scores."""


def review(run: Run) -> list[Review]:
    """Scores across machines, then each machine's costs. It is empty for a run that is no history."""
    tolerances = msgspec.convert(run.facts.study.get("check", {}), Tolerances)
    ranking = column_of(run.facts.study.get("metric") or "accuracy")
    custom = run.facts.metrics
    others = run.rows.iloc[:0] if run.others is None else run.others
    reviews = []
    for series in history.series(run.rows, by_machine=False):
        changes = score_changes(series, tolerances, ranking, custom)
        reviews.append(Review(series, "scores", changes, [*METRICS, *custom]))
    for series in history.series(others, by_machine=False):
        reviews.append(Review(series, "values", value_changes(series, tolerances)))
    timed = history.series(run.rows) + history.series(others)
    for series in timed:
        reviews.append(Review(series, "costs", cost_changes(series, tolerances, len(timed))))
    return reviews
