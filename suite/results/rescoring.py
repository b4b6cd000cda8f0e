"""A finished run under another metric, from its stored predictions. Nothing is fitted."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import pandas as pd
from msgspec import structs

from suite.results.schema import PENDING, DatasetFacts, PartFacts, Row, Run, frame
from suite.results.scores import OTHER_ROWS, in_metric, with_scores, without_other_importance
from suite.worker.errors import InputError
from suite.worker.metrics import METRICS, Metric, column_of
lazy from suite.results import custom_metric  # which imports scikit-learn, and so takes longer than all the rest

IN_THE_PARTS_METRIC = [*OTHER_ROWS, "cv_score"]


def ranked_by(run: Run, metric: str | Callable, parts: Collection[str] | None = None) -> Run:
    """The run with every part ranked by a metric. The run itself is not changed.

    metric: the name of a built-in metric, of a scikit-learn scorer or of one of the run's own; or a scorer or a
        function of (y_true, y_pred). No code that the run names is imported.
    parts: the only parts to rank by it.

    Searches keep their choices, and `PartFacts.tuned_by` says what they maximized. Training and dev scores are computed
    again where the metric needs only predicted classes. Otherwise they are left empty, like `cv_score` and importance.
    """
    before = {part: run.facts.identity(facts.metric) for part, facts in run.facts.parts.items()}
    name = column_of(metric) if isinstance(metric, str) else ""
    if name in METRICS:
        computed = METRICS[name]
    elif name in run.facts.metrics and (run.facts.metrics[name].digest or not run.arrays):
        computed = None  # Its column is there, and its code is not.
    else:
        name, found = _custom(metric, run)
        run, computed = with_metric(run, name, found), found.metric
    if not run.arrays and run.rows[name].isna().all() and not run.rows["reason"].eq(PENDING).all():
        raise InputError(f"These results hold no {name}, and no predictions to compute it from.")
    chosen = [part for part in run.facts.parts if parts is None or part in parts]
    second = run.second and ranked_by(run.second, metric, parts)
    return replace(_ranked(run, name, computed, chosen, before), second=second)


def _custom(metric: str | Callable, run: Run) -> tuple[str, custom_metric.CustomMetric]:
    if isinstance(metric, str):
        custom_metric.require_known(metric, run.facts.metrics)
        return metric, custom_metric.by_name(metric)
    if not callable(metric):
        raise InputError(f"metric must be a name, a scikit-learn scorer or a function, not {metric!r}.")
    name = custom_metric.name_of(metric)
    return name, custom_metric.defined(name, custom_metric.MetricSpec(**custom_metric.keys_of(metric)))


def with_metric(run: Run, name: str, found: custom_metric.CustomMetric) -> Run:
    """The run with a custom metric's column, from its stored predictions."""
    found.try_out(name, run.facts.datasets)
    rows = _rows_to_rescore(run)
    for row in rows:
        if row["key"] in run.arrays:
            row |= with_scores(row, run.arrays[row["key"]], run.facts.datasets[row["dataset"]], {name: found.metric})
        else:
            row[name] = None
    facts = structs.replace(run.facts, metrics=run.facts.metrics | {name: found.facts})
    changed = _with_columns(run.rows, rows, {name: float, "warnings": str, "measured_by": str})
    return replace(run, rows=changed, facts=facts)


def _ranked(run: Run, name: str, metric: Metric | None, chosen: Collection[str], before: dict[str, str]) -> Run:
    """`before` holds the identity of the metric that each part has had."""
    rows, identity = _rows_to_rescore(run), run.facts.identity(name)
    for row in rows:
        if row["part"] in chosen and before[row["part"]] != identity:
            dataset = run.facts.datasets.get(row["dataset"], DatasetFacts(checksum=""))
            row |= in_metric(row, run.arrays.get(row["key"], {}), dataset, metric)
    tuned = {row["part"] for row in rows if row["best_params"]}
    parts = run.facts.parts | {part: _ranked_part(run.facts.parts[part], name, part in tuned) for part in chosen}
    facts = structs.replace(run.facts, parts=parts)
    changed = _with_columns(run.rows, rows, dict.fromkeys(IN_THE_PARTS_METRIC, float) | {"measured_by": str})
    return replace(run, rows=changed, facts=facts, arrays=without_other_importance(rows, run.arrays, facts))


def _ranked_part(part: PartFacts, name: str, tuned: bool) -> PartFacts:
    if part.metric == name:
        return structs.replace(part, default_metric=False)
    published = []
    for claim in part.published:
        scores = {column: value for column, value in claim.scores.items() if column not in IN_THE_PARTS_METRIC}
        published.append(structs.replace(claim, scores=scores))
    tuned_by = part.tuned_by or part.metric
    if not tuned or tuned_by == name:
        tuned_by = ""
    return structs.replace(part, metric=name, default_metric=False, published=published, tuned_by=tuned_by)


def _rows_to_rescore(run: Run) -> list[Row]:
    """The columns that rescoring reads or writes. A row from format 1 was measured by its part's metric."""
    names = ["part", "dataset", "key", "status", "warnings", "best_params", "measured_by", *IN_THE_PARTS_METRIC]
    rows: list[Any] = run.rows[names].to_dict("records")
    for row in rows:
        if row["status"] == "ok" and not row["measured_by"] and row["part"] in run.facts.parts:
            row["measured_by"] = run.facts.identity(run.facts.parts[row["part"]].metric)
    return rows


def _with_columns(table: pd.DataFrame, rows: list[Row], columns: dict[str, type]) -> pd.DataFrame:
    return table.assign(**frame(rows, columns).set_axis(table.index))
