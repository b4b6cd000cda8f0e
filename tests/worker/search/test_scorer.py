"""MetricScorer against scikit-learn's metrics."""

import pickle

import numpy as np
import pytest
from sklearn import metrics
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from suite.worker.errors import InputError
from suite.worker.metrics import METRICS
from suite.worker.search import MetricScorer


def test_values(table):
    X, y = table(0, classes=3)
    model = GaussianNB().fit(X, y)
    predicted, probabilities = model.predict(X), model.predict_proba(X)
    expected = {
        MetricScorer("accuracy"): metrics.accuracy_score(y, predicted),
        MetricScorer("f1", 2): metrics.f1_score(y == 2, predicted == 2),
        MetricScorer("f1", "weighted"): metrics.f1_score(y, predicted, average="weighted"),
        MetricScorer("auc"): metrics.roc_auc_score(y, probabilities, multi_class="ovr"),
        MetricScorer("cross_entropy"): -metrics.log_loss(y, probabilities),
    }
    for scorer, value in expected.items():
        assert pickle.loads(pickle.dumps(scorer))(model, X, y) == pytest.approx(value)


def test_decision_values_give_an_auc_but_no_loss(table):
    X, y = table(0)
    model = SVC().fit(X, y)
    assert MetricScorer("auc", 0)(model, X, y) == pytest.approx(metrics.roc_auc_score(y, model.decision_function(X)))
    assert np.isnan(MetricScorer("mse")(model, X, y))


def test_a_class_the_model_never_saw(table):
    X, y = table(0, classes=3)
    model = GaussianNB().fit(X[y != 1], y[y != 1])
    assert MetricScorer("auc", 1)(model, X, y) == 0.5
    expected = metrics.roc_auc_score(y == 2, model.predict_proba(X)[:, 1])
    assert MetricScorer("auc", 2)(model, X, y) == pytest.approx(expected)


@pytest.mark.parametrize("average", [0, "macro", "weighted"])
def test_every_metric_takes_shortcuts(same, table, average):
    scoring = {name: MetricScorer(name, average) for name in METRICS}
    same(KNeighborsClassifier(), {"n_neighbors": [1, 4]}, *table(0, "lattice", 3), "knn", scoring=scoring)


@pytest.mark.parametrize("classes", [2, 3])
def test_further_scorers_take_shortcuts(same, table, classes):
    scoring = ["matthews_corrcoef", "neg_log_loss"] + (["average_precision", "neg_brier_score"] if classes == 2 else [])
    same(KNeighborsClassifier(), {"n_neighbors": [1, 4]}, *table(0, "lattice", classes), "knn", scoring=scoring)


def test_bad_input(table):
    with pytest.raises(InputError, match="Did you mean 'accuracy'"):
        MetricScorer("acuracy")
    with pytest.raises(InputError, match="average must be"):
        MetricScorer("f1", "micro")
    X, y = table(0, names=True)
    with pytest.raises(InputError, match="class numbers"):
        MetricScorer("f1")(GaussianNB().fit(X, y), X, y)
