import numpy as np
import pytest
from sklearn import metrics as oracle

from suite.worker.metrics import METRICS, Answers, average_precision, f1, mcc, tally


def random_answers(seed, n_classes):
    random = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(n_classes), random.integers(n_classes, size=40)])
    scores = random.integers(1, 5, (len(labels), n_classes)).astype(float)  # few values, so that there are ties
    scores /= scores.sum(axis=1, keepdims=True)
    predicted = random.integers(max(n_classes - seed % 2, 1), size=len(labels))  # sometimes a class is never predicted
    average = seed % 2 if n_classes == 2 else "macro"
    return Answers(labels, tally(labels, predicted, n_classes), average, scores, True), predicted


@pytest.mark.parametrize("n_classes", [2, 3, 6])
@pytest.mark.parametrize("seed", range(6))
def test_every_metric_agrees_with_scikit_learn(seed, n_classes):
    said, predicted = random_answers(seed, n_classes)
    labels, scores = said.labels, said.scores
    how = {"pos_label": said.average} if n_classes == 2 else {"average": "macro"}
    true_class = scores[np.arange(len(labels)), labels]
    averaged = [said.average] if n_classes == 2 else range(n_classes)
    expected = {
        "accuracy": oracle.accuracy_score(labels, predicted),
        "balanced_accuracy": oracle.balanced_accuracy_score(labels, predicted),
        "f1": oracle.f1_score(labels, predicted, zero_division=0, **how),
        "precision": oracle.precision_score(labels, predicted, zero_division=0, **how),
        "recall": oracle.recall_score(labels, predicted, zero_division=0, **how),
        "f1_weighted": oracle.f1_score(labels, predicted, average="weighted", zero_division=0),
        "precision_weighted": oracle.precision_score(labels, predicted, average="weighted", zero_division=0),
        "auc": oracle.roc_auc_score(labels, scores[:, 1] if n_classes == 2 else scores, multi_class="ovr"),
        "mse": oracle.mean_squared_error(np.ones(len(labels)), true_class),
        "mae": oracle.mean_absolute_error(np.ones(len(labels)), true_class),
        "cross_entropy": oracle.log_loss(labels, scores),
        "mcc": oracle.matthews_corrcoef(labels, predicted),
        "average_precision": np.mean([oracle.average_precision_score(labels == c, scores[:, c]) for c in averaged]),
    }
    assert {name: float(metric.compute(said)) for name, metric in METRICS.items()} == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:A single label was found")
def test_mcc_and_average_precision_agree_on_tiny_lopsided_and_tied_rows():
    random = np.random.default_rng(0)
    for _ in range(150):
        rows, n_classes = random.integers(1, 30), random.integers(2, 5)
        labels, predicted = (random.choice(n_classes, rows, p=random.dirichlet([0.5] * n_classes)) for _ in range(2))
        assert mcc(tally(labels, predicted, n_classes)) == pytest.approx(oracle.matthews_corrcoef(labels, predicted))
        scores = random.normal(size=rows).round(random.integers(3))
        both_kinds = 0 < (labels == 0).sum() < rows
        expected = oracle.average_precision_score(labels == 0, scores) if both_kinds else np.nan
        assert average_precision(labels == 0, scores) == pytest.approx(expected, nan_ok=True)


def test_mcc_does_not_overflow_on_many_rows():
    labels, predicted = np.random.default_rng(0).random((2, 300_000)) < [[0.5], [0.4]]
    assert mcc(tally(labels, predicted, 2)) == pytest.approx(oracle.matthews_corrcoef(labels, predicted))


def test_many_models_are_scored_at_once():
    random = np.random.default_rng(0)
    labels, predicted = random.integers(3, size=50), random.integers(3, size=(7, 50))
    expected = [oracle.f1_score(labels, each, average="macro") for each in predicted]
    assert f1(tally(labels, predicted, 3), "macro") == pytest.approx(expected)


def test_auc_is_unknown_without_scores_or_without_both_classes():
    ones = np.ones(5, dtype=int)
    assert np.isnan(METRICS["auc"].compute(Answers(ones, tally(ones, ones, 2), 1, np.full((5, 2), 0.5))))
    mixed = np.arange(6) % 2
    assert np.isnan(METRICS["auc"].compute(Answers(mixed, tally(mixed, mixed, 2), 1)))
