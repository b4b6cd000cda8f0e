"""95% intervals for means over splits, for one further split, and for a proportion."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special, stats

ALPHA = 0.05


class Estimate(NamedTuple):
    """A value and its range. What is unknown is NaN."""

    value: float
    low: float = np.nan
    high: float = np.nan


def t_margin(error: Any, freedom: Any, alpha: float = ALPHA) -> Any:
    """Half the width of Student's interval, for a standard error. NaN without a degree of freedom."""
    return -special.stdtrit(freedom, alpha / 2) * error  # stats.t does the same, with far more overhead


def mean_variance(variance: Any, splits: Any, overlap: Any) -> Any:
    """The variance of a mean over splits, with Nadeau and Bengio's correction for the rows they share.

    `overlap` is the ratio of test rows to other rows, or 0 for independent draws.
    """
    return variance * (1 / splits + overlap)


def resolved(variance: Any, n_test: Any) -> Any:
    """A variance between splits, of at least half a test row. Small test sets often give equal scores by chance."""
    return np.where(np.isnan(variance), np.nan, np.fmax(variance, (0.5 / np.maximum(n_test, 1)) ** 2))


def single_split_range(values: np.ndarray, n_test: float) -> Estimate:
    """The mean, and the range in which one more split would fall."""
    mean, splits = float(values.mean()), len(values)
    if splits < 2:
        return Estimate(mean)
    margin = float(t_margin(np.sqrt(resolved(values.var(ddof=1), n_test) * (1 + 1 / splits)), splits - 1))
    return Estimate(mean, mean - margin, mean + margin)


def binomial(share: Any, rows: Any) -> tuple[Any, Any]:
    """Clopper and Pearson's interval for a share of some rows."""
    hits = share * rows
    low = np.where(share <= 0, 0.0, stats.beta.ppf(ALPHA / 2, hits, rows - hits + 1))
    high = np.where(share >= 1, 1.0, stats.beta.isf(ALPHA / 2, hits + 1, rows - hits))
    return low, high
