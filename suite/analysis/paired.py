"""The paired test of a gap between two algorithms, fitted to how the splits were made. See docs/statistics.md."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from suite.analysis.intervals import Estimate, mean_variance, t_margin
from suite.results.schema import Scheme

FINEST_ROWS = 1.5
"""No standard error is below the worth of this many test rows. Two models that agree on all n rows may still differ
by 3/n (the rule of three), and folds that happen to give equal gaps prove no more than the rows can."""


@dataclass(frozen=True)
class Gap:
    mean: float
    error: float
    """The standard error; NaN when the gap cannot be tested."""
    freedom: float

    @property
    def p(self) -> float:
        """Two-sided."""
        return float(2 * stdtr(self.freedom, -abs(self.mean) / self.error))

    @property
    def estimate(self) -> Estimate:
        margin = float(t_margin(self.error, self.freedom))
        return Estimate(self.mean, self.mean - margin, self.mean + margin)


def paired_gap(
    gaps: np.ndarray, scheme: Scheme, overlap: float, n_test: float, influences: Sequence[np.ndarray] = ()
) -> Gap:
    """Test the gaps, one per split.

    `overlap` is the ratio of test rows to the others. `influences` holds, for every split or none, the difference of
    the two models' `influence`.
    """
    splits = len(gaps)
    between = float(gaps.var(ddof=1)) if splits > 1 else 0.0
    if scheme == "fixed" or splits == 1:
        terms = [_of_rows([np.mean(influences, axis=0)]), (between / splits, splits - 1)] if influences else []
        distinct_rows = n_test
    else:
        terms = [(mean_variance(between, splits, overlap), splits - 1)]
        if influences and scheme in ("folds", "holdout"):
            terms = _sharpened(between, splits, overlap, scheme, *_of_rows(influences))
        distinct_rows = n_test * (min(splits, 1 + 1 / overlap) if overlap else splits)
    if not terms:
        return Gap(float(gaps.mean()), np.nan, np.nan)
    variance, floor = sum(term for term, _ in terms), np.fmax((FINEST_ROWS / max(distinct_rows, 1)) ** 2, 1e-24)
    # Satterthwaite's degrees of freedom for a sum of variances.
    doubt = sum(term**2 / freedom for term, freedom in terms if term)
    freedom = variance**2 / doubt if variance > 1e-24 else np.fmax(distinct_rows - 1, 1)
    return Gap(float(gaps.mean()), float(np.sqrt(max(variance, floor))), float(freedom))


def _of_rows(influences: Sequence[np.ndarray]) -> tuple[float, float]:
    """The variance that its test rows give one split's gap, and the degrees of freedom behind it.

    Only rows that move the gap count as evidence: for accuracy, those on which just one model is right.
    """
    squares = np.concatenate(influences) ** 2
    total = float(squares.sum())
    telling = total**2 / (squares**2).sum() if total > 1e-24 else len(squares)
    return total / len(influences), max(telling - 1, 1)


def _sharpened(
    between: float, splits: int, overlap: float, scheme: Scheme, of_rows: float, freedom: float
) -> list[tuple[float, float]]:
    """The corrected resampled t-test's variance, in the part that the rows explain and the rest.

    Five folds estimate a variance with four degrees of freedom, which wastes most of the test's power. The part that
    comes from the test rows is known far better from the rows themselves.
    """
    share = overlap / (1 + overlap)
    factor = mean_variance(1.0, splits, overlap)
    if scheme == "folds":
        # Folds test every row: the variance of independent rows, raised by the share of them that each fit trains on.
        factor = min(factor, share * (2 - share))
    excess = max(between - of_rows, 0.0)
    # A little excess is the noise in `between`. Where it dominates, this is the corrected test again.
    weight = (excess / between) ** 2 if excess else 0.0
    repeats = max(splits * share, 1)
    return [(of_rows * factor, freedom / repeats), (mean_variance(excess, splits, overlap * weight), splits - 1)]


def holm(p: Sequence[float], family: int | None = None) -> list[float]:
    """P-values corrected for being several, or for being the smallest of a larger family. An untested one stays NaN."""
    order = np.argsort(p)
    corrected = np.empty(len(p))
    corrected[order] = np.maximum.accumulate(
        np.asarray(p, dtype=float)[order] * ((family or len(p)) - np.arange(len(p)))
    )
    return corrected.clip(max=1).tolist()
