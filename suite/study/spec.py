"""The keys of a study file, with their types and defaults."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from suite.datasets.dataset import View
from suite.datasets.spec import DatasetSpec
from suite.results.schema import Published
from suite.worker.algorithms.catalogue import ALGORITHMS
from suite.worker.metrics import column_of
from suite.worker.scorers import MetricSpec

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Values = Annotated[list[Any], Meta(min_length=1)]
Extra = Literal["train", "latency", "memory", "importance", "epochs", "stages", "boundary"]
Allowance = Annotated[float, Meta(ge=0)]

ALWAYS_JUDGED = ["accuracy", "balanced_accuracy", "f1", "auc"]
CROSS_ENTROPY_FACTOR = 5
"""Its usual tolerance, as a multiple of the other scores'. It has no upper bound, and moves more than they do."""
LATENCY_FLOOR_SHARE = 0.05
"""Latency's floor, as a share of `time_floor_ms`. One row often takes less than that, even when it is far slower."""


class AlgorithmSpec(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    estimator: Any = None
    """A class or factory as module:name, a built-in's name, or in Python an estimator."""
    saved: str | None = None
    """The file of a fitted model, which is never refitted and is given the raw table."""
    params: dict[str, Any] = {}
    grid: dict[str, Values] | list[dict[str, Values]] | None = None
    budget: Count | None = None
    vary: dict[str, Values] = {}
    raw: bool = False
    scale: bool | None = None
    """Overrides the study's `scale` for this algorithm."""

    def __post_init__(self) -> None:
        if self.saved and (self.estimator or self.params or self.grid or self.vary or self.scale):
            raise ValueError("a saved model is used as it is, so it takes no estimator, params, grid, vary or scale")


class Sweep(Struct, kw_only=True, forbid_unknown_fields=True):
    """Algorithms × datasets × dimensions × samples, and how to measure them."""

    title: str = ""
    notes: list[str] = []
    algorithms: Annotated[list[str], Meta(min_length=1)] | None = None
    datasets: Annotated[list[str], Meta(min_length=1)] | None = None
    dimensions: Annotated[list[Count], Meta(min_length=1)] | None = None
    samples: Annotated[list[Annotated[int, Meta(ge=2)]], Meta(min_length=1)] | None = None
    splits: Count | None = None
    repeats: Count = 1
    test_size: Annotated[float, Meta(gt=0, lt=1)] | None = None
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0
    metric: str | None = None
    """The name of the metric to rank and tune by."""
    extras: list[Extra] | None = None
    scale: bool = True
    tune: bool | None = None
    race: bool = False
    budget: Count | None = None
    inner_splits: Annotated[int, Meta(ge=2)] = 5
    params_from: list[str] | str = []
    """Parts whose searches choose this one's parameters."""
    algorithm: dict[str, AlgorithmSpec] = {}
    published: list[Published] = []

    @property
    def names(self) -> list[str]:
        """The algorithms to run."""
        return list(dict.fromkeys(self.algorithms or self.algorithm or ALGORITHMS))

    @property
    def measured_by(self) -> str:
        """The metric of searches and of training scores."""
        return "balanced_accuracy" if self.metric is None else column_of(self.metric)

    def view(self, algorithm: str) -> View:
        spec = self.algorithm.get(algorithm, AlgorithmSpec())
        if spec.saved:
            return "whole"
        if spec.raw:
            return "raw"
        scale = self.scale if spec.scale is None else spec.scale
        return "scaled" if scale else "unscaled"

    @property
    def searches(self) -> list[str]:
        return [self.params_from] if isinstance(self.params_from, str) else self.params_from


class Overrides(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What [check.algorithm.NAME] sets for one algorithm."""

    tolerance: Allowance | None = None
    metric: dict[str, Allowance] = {}
    time: Allowance | None = None
    memory: Allowance | None = None


class Tolerances(Struct, kw_only=True, forbid_unknown_fields=True):
    """The [check] table: how much worse a case may get."""

    tolerance: Allowance = 0.01
    """For scores, in their own units."""
    metric: dict[str, Allowance] = {}
    time: Allowance = 0.10
    """A fraction of the base's time."""
    time_floor_ms: Allowance = 1.0
    memory: Allowance = 0.20
    memory_floor_mb: Allowance = 2.0
    patience: Allowance = 60.0
    """Seconds of sampling after which a case that is still open is left inconclusive."""
    algorithm: dict[str, Overrides] = {}

    @property
    def named_metrics(self) -> list[str]:
        """The columns of the metrics that have a tolerance of their own."""
        tables = [self.metric, *(own.metric for own in self.algorithm.values())]
        return [column_of(name) for table in tables for name in table]

    def for_scores(self, algorithm: str, *metrics: str) -> dict[str, float]:
        """The judged metrics with their tolerances: the usual ones, the study's `metrics`, and any named here."""
        own = self.algorithm.get(algorithm, Overrides())
        judged = dict.fromkeys([*ALWAYS_JUDGED, *metrics], self.tolerance) | _by_column(self.metric)
        if own.tolerance is not None:
            judged = dict.fromkeys(judged, own.tolerance)
        return judged | _by_column(own.metric)

    def for_probabilities(self, algorithm: str) -> float:
        """The tolerance of cross-entropy, where the study gives it none."""
        own = self.algorithm.get(algorithm, Overrides())
        return CROSS_ENTROPY_FACTOR * (self.tolerance if own.tolerance is None else own.tolerance)

    def for_costs(self, algorithm: str) -> dict[str, tuple[float, float]]:
        """By column of results: the tolerance as a fraction, and the floor in the column's unit."""
        own = self.algorithm.get(algorithm, Overrides())
        time = (self.time if own.time is None else own.time, self.time_floor_ms / 1e3)
        memory = (self.memory if own.memory is None else own.memory, self.memory_floor_mb * 1e6)
        return {
            "fit_seconds": time,
            "predict_seconds": time,
            "search_seconds": time,
            "latency_seconds": (time[0], LATENCY_FLOOR_SHARE * time[1]),
            "memory_bytes": memory,
            "predict_memory_bytes": memory,
        }


def _by_column(tolerances: dict[str, float]) -> dict[str, float]:
    return {column_of(name): tolerance for name, tolerance in tolerances.items()}


class Study(Sweep, kw_only=True):
    """A main sweep, and further parts that inherit its settings."""

    name: str = "study"
    file: str = ""
    folder: str = "."
    """Where the study's paths start and its estimators can be imported from."""
    own_metrics: dict[str, MetricSpec] = {}
    """The [metric.NAME] tables."""
    dataset: dict[str, DatasetSpec] = {}
    part: dict[str, Sweep] = {}
    timeout: Positive = 600
    memory_limit_mb: Positive | None = None
    threads: Count = 1
    check: Tolerances = field(default_factory=Tolerances)
