"""The [check] table of a study: how much worse a case may get."""

from typing import Annotated

from msgspec import Meta, Struct

from suite.worker.metrics import column_of

Allowance = Annotated[float, Meta(ge=0)]

ALWAYS_JUDGED = ["accuracy", "balanced_accuracy", "f1", "auc"]
CROSS_ENTROPY_FACTOR = 5
"""Its usual tolerance, as a multiple of the other scores'. It has no upper bound, and moves more than they do."""
LATENCY_FLOOR_SHARE = 0.05
"""Latency's floor, as a share of `time_floor_ms`. One row often takes less than that, even when it is far slower."""


class Overrides(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What [check.algorithm.NAME] sets for one algorithm."""

    tolerance: Allowance | None = None
    metric: dict[str, Allowance] = {}
    time: Allowance | None = None
    memory: Allowance | None = None


class Tolerances(Struct, kw_only=True, forbid_unknown_fields=True):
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
