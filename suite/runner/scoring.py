"""Applying a study's metrics to the rows of a run, as they finish and as they are reused."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from suite.results.schema import RunFacts
from suite.results.scores import OTHER_ROWS, Arrays, in_metric, with_scores
from suite.results.shards import Row
from suite.study.plan import Plan
from suite.study.trial import Trial
from suite.worker.metrics import metric_of
from suite.worker.scorers import Scorer


def settings_keys(plan: Plan) -> list[str]:
    """For each trial, what its row depends on among its settings. Only a search's choice depends on the metric."""

    @cache
    def metric_key(part: str, dataset: str) -> str:
        name = plan.parts[part].metric
        if name not in plan.metrics:
            return name
        # Its scores also show what its source cannot, such as a file of costs that it reads.
        metric = plan.metrics[name]
        return repr((metric.digest or name, metric.trial_scores(plan.datasets[dataset].facts)))

    return [
        repr(replace(trial.settings, metric=metric_key(trial.part, trial.dataset) if trial.recipe.grid else ""))
        for trial in plan.trials
    ]


def finished_row(row: Row, arrays: Arrays, plan: Plan, facts: RunFacts) -> Row:
    """A row that was just measured, with all the scores."""
    if row["status"] != "ok":
        return row
    return _with_further(row, arrays, plan, facts) | {"measured_by": facts.identity(facts.parts[row["part"]].metric)}


def reused_row(row: Row, trial: Trial, saved: Mapping[str, Arrays], plan: Plan, facts: RunFacts) -> Row:
    """A saved row under the metrics that the study has now. Its predictions are read only if they are needed."""
    if row["status"] != "ok":
        return row
    if plan.metrics:
        row = _with_further(row, saved[row["key"]], plan, facts)
    identity = facts.identity(facts.parts[trial.part].metric)
    if trial.recipe.grid:  # Its key vouches for the metric, whatever that is called now.
        return row | {"measured_by": identity}
    metric = metric_of(trial.settings.metric)
    may_have_changed = isinstance(metric.compute, Scorer) and not metric.needs_scores
    if (row.get("measured_by") != identity or may_have_changed) and row.keys() & OTHER_ROWS:
        row = in_metric(row, saved[row["key"]], facts.datasets[trial.dataset], metric)
    return row


def _with_further(row: Row, arrays: Arrays, plan: Plan, facts: RunFacts) -> Row:
    metrics = {name: each.metric for name, each in plan.metrics.items()}
    return with_scores(row, arrays, facts.datasets[row["dataset"]], metrics)
