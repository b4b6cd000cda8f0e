"""Published numbers beside ours, with a verdict on each."""

from math import isfinite, nan

import numpy as np
import pandas as pd

from suite.analysis.cases import COSTS, Part
from suite.analysis.intervals import Estimate, binomial, single_split_range
from suite.analysis.summary import CaseSummary
from suite.results.schema import Published

NEEDS_A_CAUSE = 0.05
COLUMNS = ["dataset", "algorithm", "metric", "published", "measured", "low", "high", "verdict", "cause"]


def replications(part: Part) -> pd.DataFrame:
    """`measured` is our mean, and `low` to `high` the 95% range of a single split. A time has only its median."""
    cases = {(case.dataset, case.algorithm): case for largest in part.largest.values() for case in largest}
    rows = []
    for claim in part.facts.published:
        case = cases.get((claim.dataset, claim.algorithm))
        for column, published in claim.scores.items():
            whole = case and column in part.measures and case.complete(column)
            ours = _measured(part, case, column) if case and whole else Estimate(nan)
            rows.append([claim.dataset, claim.algorithm, column, published, *ours, *_verdict(claim, column, ours)])
    table = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(["published", "measured", "low", "high"], float))
    return table.assign(part=part.name)


def _verdict(claim: Published, column: str, ours: Estimate) -> tuple[str, str]:
    """With the cause of a wide gap."""
    if not claim.comparable or not isfinite(ours.low):
        return "not comparable", "" if column in COSTS else claim.cause
    wide = abs(ours.value - claim.scores[column]) > NEEDS_A_CAUSE
    if ours.low - 1e-9 <= claim.scores[column] <= ours.high + 1e-9:
        return "replicates", "the spread between single splits" if wide else ""
    return "differs", claim.cause or ("unexplained" if wide else "")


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
