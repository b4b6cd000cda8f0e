"""Published numbers beside ours, with a verdict on each."""

from dataclasses import dataclass
from math import isfinite, nan

import numpy as np
import pandas as pd

from suite.analysis.cases import COSTS, Part
from suite.analysis.intervals import Estimate, binomial, single_split_range
from suite.analysis.summary import CaseSummary
from suite.results.schema import Published

NEEDS_A_CAUSE = 0.05
COLUMNS = ["dataset", "algorithm", "metric", "published", "measured", "low", "high", "verdict", "cause"]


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
            return "the spread between single splits" if wide else ""
        return self.claim.cause or ("unexplained" if wide else "")


def replications(part: Part) -> list[Replication]:
    cases = {(case.dataset, case.algorithm): case for largest in part.largest.values() for case in largest}
    found = []
    for claim in part.facts.published:
        case = cases.get((claim.dataset, claim.algorithm))
        for column, published in claim.scores.items():
            whole = case and column in part.measures and case.complete(column)
            measured = _measured(part, case, column) if case and whole else Estimate(nan)
            if not claim.comparable or not isfinite(measured.low):
                verdict = "not comparable"
            else:
                verdict = "replicates" if measured.low - 1e-9 <= published <= measured.high + 1e-9 else "differs"
            found.append(Replication(claim, column, measured, verdict))
    return found


def _measured(part: Part, case: CaseSummary, column: str) -> Estimate:
    if column in COSTS:
        return Estimate(case[column].value)
    floor, ceiling = part.bounds(column)
    is_loss = column in ("mse", "mae") or (column.endswith("_score") and part.sign(part.metric) < 0)
    is_share = (floor, ceiling) == (0, 1) and not is_loss
    values = part.values(case, column)
    rows = case.n_samples if column.startswith(("train", "cv")) else part.values(case, "n_test").mean()
    if is_share and (part.scheme(case.dataset) == "fixed" or len(values) == 1):
        return Estimate(float(values.mean()), *map(float, binomial(values.mean(), rows)))
    mean, low, high = single_split_range(values, rows)
    return Estimate(mean, float(np.maximum(low, floor)), float(np.minimum(high, ceiling)))


def replication_table(part: Part) -> pd.DataFrame:
    rows = [
        [one.claim.dataset, one.claim.algorithm, one.column, one.published, *one.measured, one.verdict, one.cause]
        for one in replications(part)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(["published", "measured", "low", "high"], float))
    return table.assign(part=part.name)
