"""How the benchmarks' numbers become columns of results, for the readers of asv's and pytest-benchmark's files."""

import ast
import contextlib
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from suite.results.schema import MAIN, DatasetFacts, MetricFacts, PartFacts
from suite.worker.metrics import DIGITS, METRICS, best_of

AXES = ["algorithm", "dataset", "dimension", "samples"]
LEAST_SAMPLES = 7
"""With fewer timing samples a side, asv can call no difference significant."""

SEARCH = "search"
COLUMN_OF = {
    "time_fit": "fit_seconds",
    "time_predict": "predict_seconds",
    "time_search": "search_seconds",
    "track_search_error": "accuracy",
    "track_fit_memory": "memory_bytes",
    **{f"track_{name}_error": name for name, metric in METRICS.items() if metric.higher_is_better},
}
"""By the name of a benchmark's method."""
STUDY_METRIC = "track_metric_"
"""The prefix of the method for a metric that a study names. Its unit says how the number came from the score."""

_STANDARD = re.compile(r"classifiers\.(Fit|Predict|Score|Memory)\.\w+|search\.(Search|Tuned)\.\w+")


def is_standard(benchmark: str, param_names: Iterable[str]) -> bool:
    """Whether its numbers are a column of results. Those of any other, such as a copy or a subclass, are kept apart."""
    if not _STANDARD.fullmatch(benchmark) or list(param_names) != AXES:
        return False
    return column_of(method_of(benchmark)) != ""


def method_of(benchmark: str) -> str:
    """Such as "time_fit" for "classifiers.Fit.time_fit"."""
    return benchmark.rpartition(".")[2]


def column_of(method: str) -> str:
    """Empty for a method whose numbers are no column of results."""
    return method.removeprefix(STUDY_METRIC) if method.startswith(STUDY_METRIC) else COLUMN_OF.get(method, "")


def unit_of(name: str, metric: MetricFacts) -> str:
    """How a benchmark's number comes from a score, such as "cost" or "1 - f1_macro"."""
    return f"{best_of(metric.high):.15g} - {name}" if metric.higher_is_better else name


def metrics_of_units(units: Mapping[str, str]) -> dict[str, MetricFacts]:
    """The metrics that are not built in, from the unit of each method."""
    return {
        column_of(method): MetricFacts(label=column_of(method), higher_is_better=" - " in unit)
        for method, unit in units.items()
        if method.startswith(STUDY_METRIC) and column_of(method) not in METRICS
    }


def literal(text: str) -> str | int | float:
    """A parameter's value from its `repr`, if it is a number or a text. Any other stays as its `repr`."""
    with contextlib.suppress(ValueError, SyntaxError):
        if isinstance(value := ast.literal_eval(text), str | int | float):
            return value
    return text


def settings(params: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={literal(value)}" for name, value in params.items())


def cell(method: str, value: float | None, unit: str = "") -> dict[str, float]:
    """A benchmark's number under its column, with an error turned back into a score. Empty if it is unknown."""
    if value is None or math.isnan(value):
        return {}
    column = column_of(method)
    if method.startswith(STUDY_METRIC):
        best, is_error, _ = unit.partition(" - ")
        return {column: round(float(best) - value, DIGITS) if is_error else value}
    return {column: round(1 - value, DIGITS) if column in METRICS else value}


def part_of(method: str) -> str:
    return SEARCH if SEARCH in method and not method.startswith(STUDY_METRIC) else MAIN


def identity(method: str, case: Iterable[Any]) -> dict[str, Any]:
    """The columns that say which row a benchmark's number belongs to."""
    algorithm, dataset, dimension, samples = case
    part = part_of(method)
    return {"part": part, "dataset": dataset, "algorithm": algorithm, "n_features": dimension, "n_samples": samples}


def finished(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row with the columns that are the same for all benchmarks."""
    return {"split": 0, "varied": "", "status": "ok", **row}


def describe(
    rows: list[dict[str, Any]], known: Mapping[str, Any], notes: Iterable[str] = ()
) -> tuple[dict[str, DatasetFacts], dict[str, PartFacts]]:
    """The facts of the rows' datasets and parts. `known` is what the benchmarks recorded about the datasets."""
    datasets = {
        row["dataset"]: msgspec.convert(known.get(row["dataset"], {"checksum": ""}), DatasetFacts) for row in rows
    }
    parts = {
        MAIN: PartFacts(metric="accuracy", notes=["Every case was measured on its first split only.", *notes]),
        SEARCH: PartFacts(metric="accuracy", title="Hyper-parameter search"),
    }
    present = {row["part"] for row in rows}
    return datasets, {name: facts for name, facts in parts.items() if name in present}
