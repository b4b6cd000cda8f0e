"""How much a score owes to the luck of the test rows, from stored predictions."""

from collections.abc import Mapping

import numpy as np
from scipy import stats

from suite.results.schema import DatasetFacts
from suite.worker.metrics import METRICS, Answers, Average, Tally, tally

BATCHES = 40
FEWEST_PER_BATCH = 3


def rows_per_group(facts: DatasetFacts) -> float:
    """How many rows, on average, are copies of one another or share a group."""
    return facts.rows / facts.groups if facts.rows and facts.groups else 1


def scores_of(arrays: Mapping[str, np.ndarray]) -> np.ndarray | None:
    return arrays.get("probabilities" if "probabilities" in arrays else "decisions")


def influence(arrays: Mapping[str, np.ndarray], metric: str, facts: DatasetFacts) -> np.ndarray | None:
    """Terms whose squares sum to the score's variance over test sets. None if the arrays cannot give them.

    Two models' terms line up, so their difference does the same for the gap between the scores.
    """
    if "labels" not in arrays or "predicted" not in arrays or len(arrays["labels"]) < 2:
        return None
    labels, predicted = arrays["labels"].astype(np.intp), arrays["predicted"].astype(np.intp)
    n_classes = max(len(facts.classes), int(labels.max()) + 1, int(predicted.max()) + 1)
    if metric not in METRICS:
        return None
    if metric == "average_precision":
        return _of_average_precision(labels, scores_of(arrays), facts.average)
    if metric == "auc":
        return _of_auc(labels, scores_of(arrays), facts.average)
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


def _of_auc(labels: np.ndarray, scores: np.ndarray | None, average: Average) -> np.ndarray | None:
    """DeLong's method: a row's part in the AUC is the share of the other side's rows that it outscores."""
    classes = np.unique(labels).tolist() if isinstance(average, str) else [average]
    if scores is None:
        return None
    terms = np.zeros(len(labels))
    for number in classes:
        is_positive, ranks = labels == number, stats.rankdata(scores[:, number])
        for side, sign in ((is_positive, 1), (~is_positive, -1)):
            if (rows := side.sum()) < 2:
                return None
            outscored = (ranks[side] - stats.rankdata(scores[side, number])) / max(len(labels) - rows, 1)
            terms[side] += sign * (outscored - outscored.mean()) / np.sqrt(rows * (rows - 1))
    return terms / len(classes)


def _of_average_precision(labels: np.ndarray, scores: np.ndarray | None, average: Average) -> np.ndarray | None:
    """The derivative by each row's weight. A row counts in the precision at every positive that it does not trail."""
    classes = np.unique(labels).tolist() if isinstance(average, str) else [average]
    if scores is None:
        return None
    terms = np.zeros(len(labels))
    for number in classes:
        is_positive, score = labels == number, scores[:, number]
        positives = np.sort(score[is_positive])
        if not 1 < len(positives) < len(labels):
            return None
        flagged = len(labels) - np.sort(score).searchsorted(positives)
        precision = (len(positives) - positives.searchsorted(positives)) / flagged
        passed = positives.searchsorted(score, "right")
        as_hit, as_flagged = (np.append(0, np.cumsum(part / flagged))[passed] for part in (1, precision))
        own = precision[passed - 1] - precision.mean()
        terms += (is_positive * (own + as_hit) - as_flagged) / (len(positives) - 1)
    return terms / len(classes)


def _by_batch(
    labels: np.ndarray,
    predicted: np.ndarray,
    arrays: Mapping[str, np.ndarray],
    metric: str,
    n_classes: int,
    average: Average,
) -> np.ndarray | None:
    """Scores on batches of rows that each hold every class, which costs one pass where the jackknife costs many."""
    scores, counts = scores_of(arrays), np.bincount(labels)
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
