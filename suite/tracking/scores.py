"""Benchmarks for the metrics that a study names, beside the usual three."""

from collections.abc import Callable
from typing import Any

from suite.results import custom_metric, tracked
from suite.results.schema import MetricFacts
from suite.runner.provenance import digest
from suite.study.metrics import named_metrics
from suite.study.spec import Study
from suite.tracking.cases import StudySource, study_of
from suite.worker.metrics import METRICS


def track_metrics(benchmarks: type, study: StudySource) -> None:
    """Adds a `track_metric_NAME` method to a class of benchmarks for each metric that the study names.

    These are the study's [metric.NAME] tables, the metric that it ranks by, and any under [check.metric]. One that the
    class tracks already is left as it is. No function of the user's is imported until a benchmark runs.

    Parameters
    ----------
    benchmarks : type
        A class of asv benchmarks, which is changed in place. Its `setup` must set `self.model` and `self.data` from
        `load_case(..., fitted=True)`.
    study : str, Path or dict
        The path of a study file, or a dict of a study's keys.
    """
    loaded = study_of(study)
    for name in named_metrics(loaded):
        if not hasattr(benchmarks, f"track_{name}_error"):
            method: Any = _method(name)
            method.__name__ = tracked.STUDY_METRIC + name
            method.unit = tracked.unit_of(name, _facts(name, loaded))
            # asv hides the older results when this changes.
            method.version = digest(getattr(benchmarks, "version", ""), method.unit, _definition(name, loaded))
            setattr(benchmarks, method.__name__, method)


def _method(name: str) -> Callable[..., float]:
    def track(self: Any, *case: Any) -> float:
        return self.data.error(self.model, name)

    return track


def _facts(name: str, study: Study) -> MetricFacts:
    if spec := study.own_metrics.get(name):
        return MetricFacts(label=name, higher_is_better=spec.greater_is_better, high=spec.high)
    return MetricFacts.of(METRICS[name]) if name in METRICS else custom_metric.by_name(name).facts


def _definition(name: str, study: Study) -> list[Any]:
    spec = study.own_metrics.get(name)
    return [getattr(spec.function, "__name__", spec.function), spec.params, spec.methods] if spec else []
