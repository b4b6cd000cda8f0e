"""What a check finds: a verdict on one measure of one case."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from suite.metrics import METRICS
from suite.results.schema import MAIN

VERDICTS = ["broken", "missing", "worse", "inconclusive", "fixed", "new", "better", "same"]
"""Worst first."""
FAILING = {"broken", "missing", "worse"}
COSTS = {"fit_seconds": "fit time", "predict_seconds": "predict time", "memory_bytes": "memory"}
STATUS = "status"
"""The measure of a finding that lists a case which fails on both sides."""


class Case(NamedTuple):
    part: str
    dataset: str
    algorithm: str
    varied: str
    n_features: int
    n_samples: int

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Case":
        return cls(*(row[name] for name in cls._fields))

    def __str__(self) -> str:
        varied = "".join(f" {name}={value}" for name, value in json.loads(self.varied or "{}").items())
        part = "" if self.part == MAIN else f" ({self.part})"
        return f"{self.algorithm}{varied} on {self.dataset} {self.n_samples}×{self.n_features}{part}"


@dataclass(frozen=True)
class Finding:
    case: Case
    measure: str
    verdict: str
    base: float | None = None
    head: float | None = None
    tolerance: float | None = None
    ratio: float | None = None
    """Head over base, for a cost, with its interval and the pairs of processes behind it."""
    low: float | None = None
    high: float | None = None
    pairs: int | None = None
    changed: int | None = None
    """How many of `n_test` predictions differ. None if some do but a side holds only their digest."""
    n_test: int | None = None
    note: str = ""

    @property
    def compared(self) -> bool:
        return self.base is not None and self.head is not None

    @property
    def loss(self) -> float:
        """How much worse the head is: a fraction of a cost, or a difference of scores."""
        if self.ratio is not None:
            return self.ratio - 1
        if self.base is None or self.head is None:
            return 0
        return self.base - self.head if METRICS[self.measure].higher_is_better else self.head - self.base


def worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (VERDICTS.index(f.verdict), f.measure in COSTS, -f.loss, f.case))


def exit_code(findings: list[Finding], strict: bool) -> int:
    """A case that broke is a regression even if it was the only one. New and missing cases alone compare nothing."""
    verdicts = {finding.verdict for finding in findings}
    if "broken" not in verdicts and not any(finding.compared for finding in findings):
        return 2
    return int(bool(verdicts & FAILING) or (strict and "inconclusive" in verdicts))
