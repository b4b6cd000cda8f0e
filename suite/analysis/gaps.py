"""The gaps between cases on one dataset, measured from their scores and stored predictions."""

from dataclasses import replace
from math import isfinite, nan

import numpy as np
from scipy import stats

from suite.analysis.cases import Part
from suite.analysis.intervals import Estimate, Gap, paired_gap
from suite.analysis.summary import CaseSummary
from suite.results.schema import IN_STRETCHES, Arrays, DatasetFacts
from suite.worker.metrics import METRICS, Answers, Average, Tally, tally

NEARLY_INDEPENDENT = 1.1
"""Rows per group. With more, single rows give only a bound on a score's variance, and the folds may give less."""

BATCHES = 40
FEWEST_PER_BATCH = 3
PIECES_OF_A_STRETCH = 5


class Gaps:
    """Reads each case's predictions once, however many comparisons it is in."""

    def __init__(self, part: Part, dataset: str) -> None:
        self._part, self._dataset = part, dataset
        self._scheme, self._facts = part.scheme(dataset), part.dataset(dataset)
        self._known: dict[tuple[CaseSummary, str], list[np.ndarray]] = {}

    def lead(self, first: CaseSummary, second: CaseSummary, metric: str) -> Gap:
        """How much better the first case is than the second."""
        if self._part.sign(metric) < 0:
            first, second = second, first
        gaps = self._part.values(first, metric) - self._part.values(second, metric)
        own, other = self._influences(first, metric), self._influences(second, metric)
        terms = [a - b for a, b in zip(own, other, strict=True)] if len(own) == len(other) else []
        return min(self._tests(first, metric, gaps, terms), key=lambda gap: gap.p)

    def score(self, case: CaseSummary, metric: str) -> Estimate:
        """The case's own 95% interval, from the same variance that its gaps are tested with."""
        terms = self._influences(case, metric)
        is_exact = metric == "accuracy" and (self._scheme == "fixed" or case.count(metric) == 1)
        if (is_exact and self._scheme not in IN_STRETCHES) or not terms:
            return case[metric]
        tests = self._tests(case, metric, self._part.values(case, metric), terms)
        value, low, high = min((test.interval() for test in tests), key=lambda interval: interval.high)
        floor, ceiling = self._part.bounds(metric)
        return Estimate(value, max(low, floor), min(high, ceiling))

    def _tests(self, case: CaseSummary, metric: str, gaps: np.ndarray, terms: list[np.ndarray]) -> list[Gap]:
        """The valid tests. The first always is, so it stands where the other has no p-value."""
        gaps, n_test = gaps[np.isfinite(gaps)], float(self._part.values(case, "n_test").mean())
        if not len(gaps):
            return [Gap(nan, nan, nan)]
        if terms and self._scheme in IN_STRETCHES:
            # The rows of a lone stretch depend on their neighbours, so its pieces stand in for splits.
            pieces = np.array([piece.sum() for piece in np.array_split(terms[0], PIECES_OF_A_STRETCH)])
            gaps, n_test, terms = gaps + len(pieces) * (pieces - pieces.mean()), n_test / len(pieces), []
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
        if self._scheme in ("draws", *IN_STRETCHES) and case.count(metric) > 1:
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


def rows_per_group(facts: DatasetFacts) -> float:
    """How many rows, on average, are copies of one another or share a group."""
    return facts.rows / facts.groups if facts.rows and facts.groups else 1


def class_scores(arrays: Arrays) -> np.ndarray | None:
    return arrays.get("probabilities" if "probabilities" in arrays else "decisions")


def against_the_rest(arrays: Arrays, average: Average) -> list[tuple[np.ndarray, np.ndarray]]:
    """For the positive class or else for each one: which rows are in it, and their scores for it."""
    labels, scores = arrays.get("labels"), class_scores(arrays)
    if labels is None or scores is None:
        return []
    classes = np.unique(labels).tolist() if isinstance(average, str) else [average]
    return [(labels == number, scores[:, number]) for number in classes]


def influence(arrays: Arrays, metric: str, facts: DatasetFacts) -> np.ndarray | None:
    """Terms whose squares sum to the score's variance over test sets. None if the arrays cannot give them.

    Two models' terms line up, so their difference does the same for the gap between the scores.
    """
    if "labels" not in arrays or "predicted" not in arrays or len(arrays["labels"]) < 2:
        return None
    labels, predicted = arrays["labels"].astype(np.intp), arrays["predicted"].astype(np.intp)
    n_classes = max(len(facts.classes), int(labels.max()) + 1, int(predicted.max()) + 1)
    if of_class := {"auc": _of_auc, "average_precision": _of_average_precision}.get(metric):
        found = [of_class(*problem) for problem in against_the_rest(arrays, facts.average)]
        usable = [terms for terms in found if terms is not None]
        return np.mean(usable, axis=0) if 0 < len(usable) == len(found) else None
    if METRICS[metric].needs_scores:
        return _by_batch(labels, predicted, arrays, metric, n_classes, facts.average)
    return _by_row(labels, predicted, metric, n_classes, facts.average)


def _by_row(labels: np.ndarray, predicted: np.ndarray, metric: str, n_classes: int, average: Average) -> np.ndarray:
    """The jackknife. Rows in one cell of the confusion matrix are alike, so each cell is left out once."""
    cells, cell_of_row = np.unique(labels * n_classes + predicted, return_inverse=True)
    actual, called = (numbers[:, None] == np.arange(n_classes) for numbers in np.divmod(cells, n_classes))
    whole = tally(labels, predicted, n_classes)
    without = Tally(whole.hits - (actual & called), whole.actual - actual, whole.called - called)
    scores = np.asarray(METRICS[metric].compute(Answers(labels, without, average)))[cell_of_row]
    return (scores.mean() - scores) * np.sqrt(1 - 1 / len(labels))


def _of_auc(is_positive: np.ndarray, scores: np.ndarray) -> np.ndarray | None:
    """DeLong's method: a row's part in the AUC is the share of the other side's rows that it outscores."""
    terms, ranks = np.zeros(len(scores)), stats.rankdata(scores)
    for side, sign in ((is_positive, 1), (~is_positive, -1)):
        if (rows := side.sum()) < 2:
            return None
        outscored = (ranks[side] - stats.rankdata(scores[side])) / max(len(scores) - rows, 1)
        terms[side] = sign * (outscored - outscored.mean()) / np.sqrt(rows * (rows - 1))
    return terms


def _of_average_precision(is_positive: np.ndarray, scores: np.ndarray) -> np.ndarray | None:
    """The derivative by each row's weight. A row counts in the precision at every positive that it does not trail."""
    positives = np.sort(scores[is_positive])
    if not 1 < len(positives) < len(scores):
        return None
    flagged = len(scores) - np.sort(scores).searchsorted(positives)
    precision = (len(positives) - positives.searchsorted(positives)) / flagged
    passed = positives.searchsorted(scores, "right")
    as_hit, as_flagged = (np.append(0, np.cumsum(part / flagged))[passed] for part in (1, precision))
    own = precision[passed - 1] - precision.mean()
    return (is_positive * (own + as_hit) - as_flagged) / (len(positives) - 1)


def _by_batch(
    labels: np.ndarray, predicted: np.ndarray, arrays: Arrays, metric: str, n_classes: int, average: Average
) -> np.ndarray | None:
    """Scores on batches of rows that each hold every class, which costs one pass where the jackknife costs many."""
    scores, counts = class_scores(arrays), np.bincount(labels)
    batches = min(BATCHES, int(counts[counts > 0].min()) // FEWEST_PER_BATCH)
    if scores is None or batches < 2:
        return None
    order = np.argsort(labels, kind="stable")
    values = np.empty(batches)
    for batch in range(batches):
        rows = order[batch::batches]
        counted = tally(labels[rows], predicted[rows], n_classes)
        values[batch] = METRICS[metric].compute(
            Answers(labels[rows], counted, average, scores[rows], "probabilities" in arrays)
        )
    return (values - values.mean()) / np.sqrt(batches * (batches - 1)) if np.isfinite(values).all() else None
