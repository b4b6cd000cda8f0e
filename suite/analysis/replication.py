"""Published numbers beside ours, with a verdict on each."""

from dataclasses import dataclass
from math import isfinite, nan

import numpy as np

from suite.analysis.cases import COSTS, MEASURES, Case, Part
from suite.analysis.intervals import Estimate, binomial, single_split_range
from suite.metrics import METRICS
from suite.results.schema import Published

NEEDS_A_CAUSE = 0.05


@dataclass(frozen=True)
class Replication:
    claim: Published
    column: str
    measured: Estimate
    """Our mean, and the 95% range of a single split. For a time, the median alone."""
    verdict: str

    @property
    def published(self) -> float:
        return self.claim.scores[self.column]

    @property
    def cause(self) -> str:
        if self.verdict == "not comparable":
            return "" if self.column in COSTS else self.claim.cause
        wide = abs(self.measured.value - self.published) > NEEDS_A_CAUSE
        if self.verdict == "replicates":
            return "the spread between single splits" * wide
        return self.claim.cause or "unexplained" * wide


def replications(part: Part) -> list[Replication]:
    cases = {(case.dataset, case.algorithm): case for largest in part.largest.values() for case in largest}
    found = []
    for claim in part.facts.published:
        case = cases.get((claim.dataset, claim.algorithm))
        for column, published in claim.scores.items():
            whole = case and column in MEASURES and case.count(column) == case.planned
            measured = _measured(part, case, column) if case and whole else Estimate(nan)
            if not claim.comparable or not isfinite(measured.low):
                verdict = "not comparable"
            else:
                verdict = "replicates" if measured.low - 1e-9 <= published <= measured.high + 1e-9 else "differs"
            found.append(Replication(claim, column, measured, verdict))
    return found


def _measured(part: Part, case: Case, column: str) -> Estimate:
    if column in COSTS:
        return Estimate(case[column].value)
    is_share = METRICS[column if column in METRICS else part.metric].higher_is_better or column.endswith("accuracy")
    values = part.values(case, column)
    rows = case.n_samples if column.startswith(("train", "cv")) else part.values(case, "n_test").mean()
    if is_share and (part.scheme(case.dataset) == "fixed" or len(values) == 1):
        return Estimate(float(values.mean()), *map(float, binomial(values.mean(), rows)))
    mean, low, high = single_split_range(values, rows)
    return Estimate(mean, float(np.maximum(low, 0)), float(np.minimum(high, 1 if is_share else np.inf)))
