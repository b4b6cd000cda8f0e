"""Intervals and tests: of a mean over splits, of the gap between two algorithms, and of several gaps at once."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb, isfinite
from typing import NamedTuple, Self

import numpy as np
from scipy import special, stats

from suite.results.schema import Scheme

type Numbers = float | np.ndarray
"""One number, or one for each of many cases at once."""

ALPHA = 0.05

FINEST_ROWS = 1.5
"""No standard error is below the worth of this many test rows. Two models that agree on all n rows may still differ
by 3/n (the rule of three), and folds that happen to give equal gaps prove no more than the rows can."""

STRETCH_OVERLAP = 0.5
"""The share of Nadeau and Bengio's correction that stretches of rows get. Their scores differ mostly by what happens
within each stretch, which they do not share. With none of it, intervals hold a drifting score as little as 85% of the
time, and with all of it a steady one 99%. It was chosen by simulation (benchmarks/compare/ranking.py)."""


class Estimate(NamedTuple):
    """A value and its range. What is unknown is NaN."""

    value: float
    low: float = np.nan
    high: float = np.nan


def t_margin(error: Numbers, freedom: Numbers, alpha: float = ALPHA) -> np.ndarray:
    """Half the width of Student's interval, for a standard error. NaN without a degree of freedom."""
    return -special.stdtrit(freedom, alpha / 2) * error  # stats.t does the same, with far more overhead


def mean_variance[N: (float, np.ndarray)](variance: N, splits: N, overlap: N) -> N:
    """The variance of a mean over splits, with Nadeau and Bengio's correction for the rows they share.

    `overlap` is the ratio of test rows to other rows, or 0 for independent draws.
    """
    return variance * (1 / splits + overlap)


def resolved(variance: Numbers, n_test: Numbers) -> np.ndarray:
    """A variance between splits, of at least half a test row. Small test sets often give equal scores by chance."""
    return np.where(np.isnan(variance), np.nan, np.fmax(variance, (0.5 / np.maximum(n_test, 1)) ** 2))


def single_split_range(values: np.ndarray, n_test: float) -> Estimate:
    """The mean, and the range in which one more split would fall."""
    mean, splits = float(values.mean()), len(values)
    if splits < 2:
        return Estimate(mean)
    margin = float(t_margin(np.sqrt(resolved(values.var(ddof=1), n_test) * (1 + 1 / splits)), splits - 1))
    return Estimate(mean, mean - margin, mean + margin)


def binomial(share: Numbers, rows: Numbers) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's interval for a share of some rows."""
    hits = share * rows
    low = np.where(share <= 0, 0.0, stats.beta.ppf(ALPHA / 2, hits, rows - hits + 1))
    high = np.where(share >= 1, 1.0, stats.beta.isf(ALPHA / 2, hits + 1, rows - hits))
    return low, high


@dataclass(frozen=True)
class Gap:
    mean: float
    error: float
    """The standard error; NaN when the gap cannot be tested."""
    freedom: float
    continuity: float = 0.0
    """What is taken off the gap before it is tested, since a count of rows moves in whole steps."""

    @cached_property
    def p(self) -> float:
        """Two-sided."""
        return float(2 * stats.t.sf(max(abs(self.mean) - self.continuity, 0) / self.error, self.freedom))

    def interval(self, alpha: float = ALPHA) -> Estimate:
        """It leaves out zero exactly when p is under alpha."""
        margin = float(t_margin(self.error, self.freedom, alpha)) + self.continuity
        return Estimate(self.mean, self.mean - margin, self.mean + margin)


def paired_gap(
    gaps: np.ndarray,
    scheme: Scheme,
    overlap: float,
    n_test: float,
    influences: Sequence[np.ndarray] = (),
    is_auc: bool = False,
) -> Gap:
    """Test the gaps, one per split.

    `overlap` is the ratio of test rows to the others, and `n_test` the number of rows that a test set is worth.
    `influences` holds, for every split or none, the difference of the two models' `influence`.
    """
    splits, continuity = len(gaps), 0.0
    between = float(gaps.var(ddof=1)) if splits > 1 else 0.0
    if scheme == "fixed" or splits == 1:
        if not influences:
            return Gap(float(gaps.mean()), np.nan, np.nan)
        over_seeds = np.mean(influences, axis=0)
        terms = [_of_rows([over_seeds], n_test), (between / splits, splits - 1)]
        distinct_rows, continuity = n_test, float(np.abs(over_seeds).max())
    else:
        terms = [(mean_variance(between, splits, overlap), splits - 1)]
        if influences and scheme in ("folds", "holdout"):
            factor = _row_factor(splits, overlap, scheme, is_auc)
            terms = _sharpened(between, splits, overlap, factor, *_of_rows(influences, n_test))
        distinct_rows = n_test * (min(splits, 1 + 1 / overlap) if overlap else splits)
    measured = sum(term for term, _ in terms)
    variance = np.fmax(measured, (FINEST_ROWS / max(distinct_rows, 1)) ** 2)
    # Satterthwaite's degrees of freedom for a sum of variances. What the floor adds is known from the rows.
    terms.append((variance - measured, np.fmax(distinct_rows - 1, 1)))
    doubt = sum(term**2 / freedom for term, freedom in terms if term)
    if not doubt:
        return Gap(float(gaps.mean()), np.nan, np.nan)
    return Gap(float(gaps.mean()), float(np.sqrt(variance)), float(variance**2 / doubt), continuity)


def _of_rows(influences: Sequence[np.ndarray], n_test: float) -> tuple[float, float]:
    """The variance that its test rows give one split's gap, and the degrees of freedom behind it."""
    total = sum(float(terms @ terms) for terms in influences)
    # The rows of each of two classes are measured from their own mean.
    freedom = sum(max(min(len(terms), n_test) - 2, 1) for terms in influences)
    return total / len(influences), freedom


def _row_factor(splits: int, overlap: float, scheme: Scheme, is_auc: bool) -> float:
    """From the variance that its test rows give one split to the variance that they give the mean."""
    share, corrected = overlap / (1 + overlap), mean_variance(1.0, splits, overlap)
    if scheme != "folds":
        return corrected
    if is_auc:
        # A chance pattern lifts the AUC of every fold at once, which can double the variance of independent rows.
        return max(corrected, 2 * share)
    # The variance of the independent rows that these folds test, raised by the share of them that each fit trains on.
    return min(corrected, max(share, 1 / splits) + share * (1 - share))


def _sharpened(
    between: float, splits: int, overlap: float, factor: float, of_rows: float, freedom: float
) -> list[tuple[float, float]]:
    """The corrected resampled t-test's variance, in the part that the rows explain and the rest.

    Five folds estimate a variance with four degrees of freedom, which wastes most of the test's power. The part that
    comes from the test rows is known far better from the rows themselves. For J splits whose gaps have the variance s²,
    with the overlap r, the `factor` c, the rows' part v and the excess e = max(s² − v, 0), the variance of the mean is

        c·v + e·(1/J + r·(e/s²)²)

    This rests on simulation (benchmarks/compare/ranking.py), not on proof.
    """
    excess = max(between - of_rows, 0.0)
    # A little excess is the noise in `between`. Where it dominates, this is the corrected test again.
    weight = (excess / between) ** 2 if excess else 0.0
    repeats = max(splits * overlap / (1 + overlap), 1)
    return [(of_rows * factor, freedom / repeats), (mean_variance(excess, splits, overlap * weight), splits - 1)]


@dataclass(frozen=True)
class Comparison:
    """A gap tested at the level ALPHA / family. Its p, interval and verdict all follow from that, so they agree."""

    gap: Gap
    family: float = 1

    @property
    def tested(self) -> bool:
        return isfinite(self.gap.p)

    @property
    def p(self) -> float:
        return min(self.gap.p * self.family, 1.0)

    @property
    def interval(self) -> Estimate:
        return self.gap.interval(ALPHA / self.family)

    @property
    def differs(self) -> bool:
        return self.p < ALPHA

    @property
    def positive(self) -> bool:
        """Whether the gap is shown to be above zero."""
        return self.differs and self.gap.mean > 0

    @property
    def verdict(self) -> str:
        """On the algorithm whose lead this is."""
        if not self.tested:
            return "untested"
        if not self.differs:
            return "cannot tell"
        return "better" if self.positive else "worse"

    def reversed(self) -> Self:
        return replace(self, gap=replace(self.gap, mean=-self.gap.mean))


def with_the_best[Key: Hashable](gaps: Mapping[Key, Gap], unequal: bool = False) -> dict[Key, Comparison]:
    """Hsu's multiple comparisons with the best, given each other algorithm's gap to the highest score.

    The truly best algorithm is called worse only if one of its rivals beats it by luck, so each rival gets an equal
    share of ALPHA, on one side. Two algorithms get the two-sided test, since either could win by luck.

    Among many equal algorithms that would often call some worse. So until they are known to be `unequal`, or a gap
    shows it, Bonferroni's method over all pairs stands in.
    """
    among_all_pairs = {key: Comparison(gap, comb(len(gaps) + 1, 2)) for key, gap in gaps.items()}
    if not unequal and not any(comparison.differs for comparison in among_all_pairs.values()):
        return among_all_pairs
    return {key: Comparison(gap, max(len(gaps) / 2, 1)) for key, gap in gaps.items()}


def holm[Key: Hashable](gaps: Mapping[Key, Gap]) -> dict[Key, Comparison]:
    """Holm's method: from the clearest gap down, each one that is shown leaves a smaller family for the rest."""
    found = {key: Comparison(gap) for key, gap in gaps.items()}
    tested = [key for key, comparison in found.items() if comparison.tested]
    family = len(tested)
    for key in sorted(tested, key=lambda key: gaps[key].p):
        found[key] = Comparison(gaps[key], family)
        if found[key].differs:
            family -= 1
    return found
