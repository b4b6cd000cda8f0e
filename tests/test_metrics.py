import numpy as np
import pytest
from sklearn import metrics as oracle

from suite.metrics import METRICS, Answers, f1, tally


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
    }
    assert {name: float(metric.compute(said)) for name, metric in METRICS.items()} == pytest.approx(expected)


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
