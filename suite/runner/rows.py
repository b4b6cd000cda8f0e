"""A trial's row: under which key it is saved, when a saved one is reused, and what is added when it finishes."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache

from suite.results.schema import PENDING, Arrays, Row, RunFacts
from suite.results.scores import OTHER_ROWS, in_metric, with_scores
from suite.runner import provenance, sources
from suite.runner.store import Store
from suite.study.plan import Plan
from suite.study.trial import Trial
from suite.worker.audit import digest
from suite.worker.metrics import metric_of
from suite.worker.scorers import Scorer


def starting_rows(
    plan: Plan, facts: RunFacts, store: Store, stale_among: Callable[[dict[int, Row]], set[int]]
) -> list[Row]:
    """For each trial, its saved row if that still holds, and otherwise a row that is pending or skipped."""
    keys = _keys(plan)
    saved = {}
    for number, key in enumerate(keys):
        if key in store.saved and _can_reuse(store.saved[key], plan.trials[number], facts):
            saved[number] = store.saved[key]
    stale = stale_among(saved)

    rows = []
    for number, trial in enumerate(plan.trials):
        if number in saved and number not in stale:
            rows.append(_reused_row(saved[number], trial, store.arrays, plan, facts))
        else:
            rows.append(trial.row() | {"key": keys[number], "status": "skipped", "reason": trial.skip or PENDING})
    return rows


def _keys(plan: Plan) -> list[str]:
    """A digest, per trial, of everything that its row depends on but the machine."""
    shared = digest(sources.own_code(), provenance.versions(), plan.study.threads)
    code = cache(sources.recipe_digest)
    data = {
        name: (dataset.facts.checksum, dataset.facts.positive, getattr(dataset, "outliers", None))
        for name, dataset in plan.datasets.items()
    }
    own_keys = [
        digest(shared, code(trial.recipe), data[trial.dataset], trial.row(), repr(trial.cut), settings)
        for trial, settings in zip(plan.trials, _settings_keys(plan), strict=True)
    ]
    keys = list(own_keys)
    for number, search in plan.searches.items():
        keys[number] = digest(own_keys[number], own_keys[search])
    return keys


def _can_reuse(saved: Row, trial: Trial, facts: RunFacts) -> bool:
    """A row skipped for another's failure has no machine, so it is tried again, as failures are."""
    return not trial.skip and saved["status"] in ("ok", "skipped") and saved.get("machine") in facts.machines


def _settings_keys(plan: Plan) -> list[str]:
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


def _reused_row(row: Row, trial: Trial, saved: Mapping[str, Arrays], plan: Plan, facts: RunFacts) -> Row:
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
