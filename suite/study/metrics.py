"""A study's metrics: how its file or keywords give them, and which of them become further columns."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from suite.results import custom_metric
from suite.results.custom_metric import CustomMetric
from suite.results.schema import DatasetFacts
from suite.study.spec import Study, Sweep
from suite.worker.errors import InputError, unknown
from suite.worker.metrics import METRICS, VARIANTS, Metric, column_of
from suite.worker.scorers import MetricSpec, keys_of, require_known


def with_own_metrics(keys: dict[str, Any]) -> dict[str, Any]:
    """A study's keys, with `metric` as the name of the one that ranks, and any definitions under `own_metrics`."""
    keys = dict(keys)
    given, rank_by = keys.get("metric"), keys.pop("rank_by", None)
    if callable(given):
        given = {custom_metric.name_of(given): given}
    elif isinstance(given, Mapping) and "function" in given and not isinstance(given["function"], Mapping):
        raise InputError("[metric] needs a name for its column, as in [metric.cost].")
    if isinstance(given, Mapping) and given:
        keys["own_metrics"] = {name: _checked(name, each) for name, each in given.items()}
        keys["metric"] = next(iter(given))
    if rank_by is not None:
        keys["metric"] = rank_by
    return keys


def toml_hint(path: Path) -> str:
    """For a file that TOML refuses, advice if it has `metric` as both a name and a table."""
    text = path.read_text("utf-8-sig", errors="replace")
    if re.search(r"(?ms)^metric\s*=.*^\[metric\.", text):
        return '. Beside [metric.NAME], write rank_by = "NAME" in place of metric = "NAME".'
    return ""


def _checked(name: str, given: Any) -> dict[str, Any]:
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)):
        raise InputError(f"[metric.{name}]: a metric's name is a letter, and then letters, digits and underscores.")
    if name in custom_metric.TAKEN:
        raise InputError(f"[metric.{name}]: clfbench uses that name already. Choose another.")
    keys = keys_of(given)
    for key in keys:
        if key not in MetricSpec.__dataclass_fields__:
            raise InputError(f"[metric.{name}]: {unknown('key', key, MetricSpec.__dataclass_fields__)}")
    try:
        msgspec.convert(keys, MetricSpec)
    except msgspec.ValidationError as error:
        raise InputError(f"[metric.{name}]: {str(error).replace('`', '').replace('$.', '')}") from None
    return keys


def named_metrics(study: Study) -> list[str]:
    """The columns of all the metrics that the study defines, ranks by or gives a tolerance. Refuses an unknown name."""
    ranking = [column_of(sweep.metric) for sweep in (study, *study.part.values()) if sweep.metric is not None]
    for name in ranking:
        require_known(name, study.own_metrics)
    for name in study.check.named_metrics:
        try:
            require_known(name, study.own_metrics)
        except InputError as error:
            raise InputError(f"[check]: {error}") from None
    return list(dict.fromkeys([*ranking, *study.own_metrics, *study.check.named_metrics]))


def custom_metrics(study: Study) -> dict[str, CustomMetric]:
    """Those of the study's metrics that are not always columns. This imports the user's functions."""
    names = [name for name in named_metrics(study) if name not in METRICS]
    text_labels = _text_labels(study) if names else frozenset()
    found = {}
    for name in names:
        if name in study.own_metrics:
            found[name] = custom_metric.defined(name, study.own_metrics[name], study.folder, text_labels)
        else:
            found[name] = custom_metric.by_name(name, text_labels)
    return found


def try_out_all(metrics: Mapping[str, CustomMetric], datasets: Mapping[str, DatasetFacts]) -> None:
    for name, each in metrics.items():
        each.try_out(name, datasets)


def metric_for(sweep: Sweep, metrics: Mapping[str, CustomMetric]) -> str | Metric:
    """What a part's trials are tuned by: a name where a worker knows the metric by it, and else the metric itself."""
    name = sweep.measured_by
    if name in METRICS or metrics[name].metric is VARIANTS.get(name):
        return name
    return metrics[name].metric


def _text_labels(study: Study) -> frozenset[str]:
    """The labels that were given in Python as text."""
    labels: set[str] = set()
    for spec in study.dataset.values():
        if isinstance(spec.data, tuple | list) and len(spec.data) == 2:
            labels.update(label for label in np.asarray(spec.data[1], dtype=object).flat if isinstance(label, str))
    return frozenset(labels)
