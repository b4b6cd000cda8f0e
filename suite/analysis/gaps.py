"""The gaps between cases on one dataset, measured from their scores and stored predictions."""

from dataclasses import replace
from math import isfinite, nan

import numpy as np

from suite.analysis.cases import Part
from suite.analysis.influence import influence, rows_per_group
from suite.analysis.intervals import Estimate
from suite.analysis.paired import Gap, paired_gap
from suite.analysis.summary import CaseSummary
from suite.worker.metrics import METRICS

NEARLY_INDEPENDENT = 1.1
"""Rows per group. With more, single rows give only a bound on a score's variance, and the folds may give less."""


class Gaps:
    """Reads each case's predictions once, however many comparisons it is in."""

    def __init__(self, part: Part, dataset: str) -> None:
        self._part, self._dataset = part, dataset
        self._scheme, self._facts = part.scheme(dataset), part.dataset(dataset)
        self._known: dict[tuple[CaseSummary, str], list[np.ndarray]] = {}

    def lead(self, first: CaseSummary, second: CaseSummary, metric: str) -> Gap:
        """How much better the first case is than the second."""
        if not self._part.run.facts.metric(metric).higher_is_better:
            first, second = second, first
        gaps = self._part.values(first, metric) - self._part.values(second, metric)
        own, other = self._influences(first, metric), self._influences(second, metric)
        terms = [a - b for a, b in zip(own, other, strict=True)] if len(own) == len(other) else []
        return min(self._tests(first, metric, gaps, terms), key=lambda gap: gap.p)

    def score(self, case: CaseSummary, metric: str) -> Estimate:
        """The case's own 95% interval, from the same variance that its gaps are tested with."""
        terms = self._influences(case, metric)
        is_exact = metric == "accuracy" and (self._scheme == "fixed" or case.count(metric) == 1)
        if is_exact or not terms:
            return case[metric]
        tests = self._tests(case, metric, self._part.values(case, metric), terms)
        value, low, high = min((test.interval() for test in tests), key=lambda interval: interval.high)
        bounds = self._part.run.facts.metric(metric)
        return Estimate(
            value,
            low if bounds.low is None else max(low, bounds.low),
            high if bounds.high is None else min(high, bounds.high),
        )

    def _tests(self, case: CaseSummary, metric: str, gaps: np.ndarray, terms: list[np.ndarray]) -> list[Gap]:
        """The valid tests. The first always is, so it stands where the other has no p-value."""
        gaps, n_test = gaps[np.isfinite(gaps)], float(self._part.values(case, "n_test").mean())
        if not len(gaps):
            return [Gap(nan, nan, nan)]
        overlap = self._part.overlap(self._dataset, n_test, case.n_samples)
        design = self._scheme, overlap, n_test * self._evenness(metric)
        unit = self._part.unit(self._dataset, metric)
        tests = [paired_gap(gaps / unit, *design, terms, is_auc=metric == "auc")]
        if rows_per_group(self._facts) >= NEARLY_INDEPENDENT:
            tests.append(paired_gap(gaps / unit, *design))
        return [replace(test, mean=test.mean * unit, error=test.error * unit) for test in tests]

    def _evenness(self, metric: str) -> float:
        """Where two classes weigh the same, a row of the rarer is worth as much as in a smaller, balanced table."""
        counts = [count for count in self._facts.classes.values() if count]
        if metric in ("auc", "balanced_accuracy") and len(counts) == 2:
            return 2 * min(counts) / sum(counts)
        return 1

    def _influences(self, case: CaseSummary, metric: str) -> list[np.ndarray]:
        """One for each split with a score, or none where the splits' scores alone are to be used."""
        if metric not in METRICS:  # A user's metric is not at hand to apply to parts of the rows.
            return []
        if self._scheme in ("draws", "time") and case.count(metric) > 1:
            return []
        if metric == "balanced_accuracy" and self._dataset in self._part.pooled:
            return []
        if (case, metric) not in self._known:
            # What groups of geometric sizes, each of identical rows, would do to a standard error.
            inflation = (2 * rows_per_group(self._facts) - 1) ** 0.5
            scored = zip(self._part.arrays(case), self._part.values(case, metric), strict=True)
            found = [influence(arrays, metric, self._facts) for arrays, value in scored if isfinite(value)]
            usable = [terms * inflation for terms in found if terms is not None]
            self._known[case, metric] = usable if len(usable) == len(found) else []
        return self._known[case, metric]
