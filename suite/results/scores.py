"""Applying metrics to a row's stored predictions."""

import contextlib
import math
from collections.abc import Iterator, Mapping

import numpy as np

from suite.results.schema import Arrays, DatasetFacts, Row, RunFacts
from suite.worker.errors import InputError
from suite.worker.metrics import METRICS, Answers, Metric, attempt, tally

OTHER_ROWS = {"train_score": "train_confusion", "dev_score": "dev_confusion"}
"""The scores on other rows than the test's, each with the array that it can be computed from."""


def answers_of(arrays: Arrays, dataset: DatasetFacts) -> Answers:
    labels, predicted = arrays["labels"].astype(np.intp), arrays["predicted"].astype(np.intp)
    probabilities = "probabilities" in arrays
    scores = arrays.get("probabilities" if probabilities else "decisions")
    counts = tally(labels, predicted, len(dataset.classes))
    return Answers(labels, counts, dataset.average, scores, probabilities, predicted, tuple(dataset.classes))


def with_scores(row: Row, arrays: Arrays, dataset: DatasetFacts, metrics: Mapping[str, Metric]) -> Row:
    """The row with a column for each metric. One that raises on these predictions is NaN, and adds a warning."""
    if not metrics or "predicted" not in arrays:
        return row
    row, answers = dict(row), answers_of(arrays, dataset)
    for name, metric in metrics.items():
        row[name], failure = attempt(metric, answers)
        prefix = f"The metric {name} failed: "
        warnings = [line for line in row.get("warnings", "").splitlines() if not line.startswith(prefix)]
        if failure:
            warnings.append(prefix + failure)
        row["warnings"] = "\n".join(warnings)
    return row


def with_built_in_scores(row: Row, arrays: Arrays, dataset: DatasetFacts) -> Row:
    """The row with the built-in metrics that are newer than the clfbench that measured it."""
    return with_scores(row, arrays, dataset, {name: metric for name, metric in METRICS.items() if name not in row})


def completed(rows: list[Row], arrays: Mapping[str, Arrays], facts: RunFacts) -> list[Row]:
    """Stored rows with every built-in metric. Predictions are read only if a row lacks one that is always defined."""
    always = {name for name, metric in METRICS.items() if not metric.needs_scores}
    rows = list(rows)
    with contextlib.suppress(InputError):  # The rows of a run whose predictions are damaged still open.
        for place, row in enumerate(rows):
            if row["status"] == "ok" and not always <= row.keys() and row["dataset"] in facts.datasets:
                rows[place] = with_built_in_scores(row, arrays.get(row["key"], {}), facts.datasets[row["dataset"]])
    return rows


def in_metric(row: Row, arrays: Arrays, dataset: DatasetFacts, metric: Metric | None) -> Row:
    """A row that was measured by another metric, with its training and dev scores in this one, or else NaN.

    Only predicted classes are stored for those rows. `metric` is None where its code is not at hand.
    """
    row = row | {"cv_score": math.nan}
    for column, name in OTHER_ROWS.items():
        row[column] = math.nan
        if name in arrays and metric and not metric.needs_scores:
            labels, predicted, repeats = arrays[name].astype(np.intp).T
            expanded = {"labels": labels.repeat(repeats), "predicted": predicted.repeat(repeats)}
            row[column], _ = attempt(metric, answers_of(expanded, dataset))
    return row


def without_other_importance(rows: list[Row], arrays: Mapping[str, Arrays], facts: RunFacts) -> Mapping[str, Arrays]:
    """The rows' arrays, less the importance that was measured in another metric than its part's."""
    wanted = {name: facts.identity(part.metric) for name, part in facts.parts.items()}
    stale = {row["key"] for row in rows if row.get("measured_by") not in (None, "", wanted.get(row["part"]))}
    return _WithoutImportance(arrays, stale) if stale else arrays


def same_metrics(one: RunFacts, other: RunFacts) -> bool:
    """Whether two runs of the same trials have the same scores and rankings."""
    first, second = ([(part.metric, part.default_metric) for part in facts.parts.values()] for facts in (one, other))
    return first == second and one.metrics == other.metrics


class _WithoutImportance(Mapping[str, Arrays]):
    """A view, so that stored arrays are still read only when asked for."""

    def __init__(self, arrays: Mapping[str, Arrays], keys: set[str]) -> None:
        self._arrays, self._keys = arrays, keys

    def __getitem__(self, key: str) -> Arrays:
        arrays = self._arrays[key]
        return {name: each for name, each in arrays.items() if name != "importance"} if key in self._keys else arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)
