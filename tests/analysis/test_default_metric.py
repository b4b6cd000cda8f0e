"""What real runs are ranked by: with a rare class, with models that give only labels, and with folds of one class."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

import suite
from suite.analysis.answers import analyse
from suite.analysis.cases import need_pooling, parts, pooled_over_splits
from suite.analysis.ranking import rankings
from suite.report.findings import findings
from suite.report.tables.rankings import leaderboards

USUAL = ["logistic", "tree", "majority"]


class LabelsOnly(ClassifierMixin, BaseEstimator):
    def __init__(self, alpha=1.0):
        self.alpha = alpha

    def fit(self, X, y):
        self.model_ = LogisticRegression(alpha=self.alpha, class_weight="balanced").fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)


def rare_class():
    random = np.random.default_rng(0)
    y = (random.permutation(2000) < 120).astype(int)
    return random.normal(size=(2000, 4)) + 0.5 * y[:, None], y


@pytest.fixture
def ran(tmp_path):
    def run(table=None, algorithms=USUAL, columns=None, **settings):
        if columns:
            table.to_csv(tmp_path / "t.csv", index=False)
            settings["dataset"] = {"t": {"path": str(tmp_path / "t.csv"), "target": "label", **columns}}
        elif table:
            settings["datasets"] = {"t": table}
        suite.run(algorithms=algorithms, out=tmp_path / "out", report=False, workers=1, **settings)
        return suite.load(tmp_path / "out")

    return run


def by_algorithm(run):
    [board] = leaderboards(analyse(run)[0], scores=())
    return {row[0]: dict(zip(board.header, row, strict=True)) for row in board.rows}


def test_a_rare_class_is_ranked_by_auc(ran):
    run = ran(rare_class())
    assert "logistic is best, with AUC" in findings(run)[0]
    assert {"AUC", "Balanced accuracy", "F1"} <= by_algorithm(run)["tree"].keys()


def test_a_named_metric_stands(ran):
    assert (
        leaderboards(analyse(ran(rare_class(), metric="balanced_accuracy"))[0], scores=())[0].header[1]
        == "Balanced accuracy"
    )


def test_a_run_stored_without_the_default_keeps_its_metric(ran, tmp_path):
    ran(rare_class())
    path = tmp_path / "out" / "run.json"
    facts = json.loads(path.read_text())
    del facts["parts"]["main"]["default_metric"]
    path.write_text(json.dumps(facts))
    assert leaderboards(analyse(suite.load(tmp_path / "out"))[0], scores=())[0].header[1] == "Balanced accuracy"


def test_each_dataset_has_its_own_default(ran):
    run = ran(datasets=["breast_cancer", "wine", "gaussians"], algorithms=["lda", "tree", "naive_bayes"], extras=[])
    assert [one.metric for one in rankings(parts(run)[0])] == ["auc", "balanced_accuracy", "balanced_accuracy"]
    assert any("by its own metric: AUC or balanced accuracy" in text for text in findings(run))


def test_a_model_with_only_labels_is_tuned_and_compared(ran):
    algorithms = {"logistic": "logistic", "mine": LabelsOnly(), "majority": "majority"}
    run = ran(rare_class(), algorithms, algorithm={"mine": {"grid": {"alpha": [0.1, 1]}}})
    mine = by_algorithm(run)["mine"]
    assert (mine["AUC"], mine["Against the best"]) == ("–", "better by balanced accuracy")
    assert "mine gives only labels" in findings(run)[0] and "is best" not in findings(run)[0]


def test_where_no_model_has_an_auc_the_ranking_says_so(ran):
    [answer] = findings(ran(rare_class(), {"mine": LabelsOnly(), "majority": "majority"}))
    assert "mine is best, with balanced accuracy" in answer and "give only labels" in answer


@pytest.mark.parametrize("metric", [None, "balanced_accuracy"])
def test_a_stretch_of_time_with_one_class_leaves_majority_at_chance(ran, metric):
    random, time = np.random.default_rng(0), np.arange(600)
    label = (random.random(600) < 0.3) & (time // 100 != 3)
    table = pd.DataFrame({"t": time, "x": random.normal(size=600) + 3 * label, "label": label})
    run = ran(table, columns={"order": "t"}, metric=metric)
    rows = by_algorithm(run)
    assert rows["majority"]["Balanced accuracy"] == "0.500"
    assert rows["logistic"]["Against majority"].startswith("better")
    assert "missing from 1 of 5 test sets" in findings(run)[1]


@pytest.mark.parametrize(("classes", "chance"), [("aabbbb", "0.500"), ("aaabbb", "0.500"), ("aabbcccccc", "0.333")])
def test_groups_of_one_class_leave_majority_at_chance(ran, classes, chance):
    site = np.arange(20 * len(classes)) // 20
    noise = np.random.default_rng(0).normal(size=len(site))
    run = ran(
        pd.DataFrame({"site": site, "x": noise, "label": np.array(list(classes))[site]}), columns={"group": "site"}
    )
    assert by_algorithm(run)["majority"]["Balanced accuracy"] == chance
    assert "no algorithm is shown to beat majority" in findings(run)[0]


def test_pooling_equal_test_sets_is_scikit_learns_score_on_all_their_rows():
    labels = np.array([0, 0, 1, 2, 2]).repeat(10).reshape(5, 10)
    predicted = np.random.default_rng(0).integers(3, size=(5, 10))
    rows = np.array([np.bincount(split, minlength=3) for split in labels])
    hits = rows.astype(bool) * (labels == predicted).sum(axis=1, keepdims=True)
    assert need_pooling(rows)
    assert pooled_over_splits(hits, rows).mean() == pytest.approx(
        balanced_accuracy_score(labels.ravel(), predicted.ravel())
    )
    assert not need_pooling(np.array([[50, 50, 1], [50, 50, 0], [50, 50, 0]]))
    assert np.isnan(pooled_over_splits(hits[:2], rows[:2])).all()


def test_a_model_that_never_predicts_a_rare_class_still_beats_majority_in_average_precision():
    random = np.random.default_rng(0)
    labels = 1 * (random.random(4000) < 0.03)
    features = random.normal(size=(4000, 2)) + 0.6 * labels[:, None]
    results = suite.benchmark(features, labels, algorithms=["lda", "majority"], metric="average_precision", workers=1)
    assert results.rows["recall"].max() == 0
    assert results.leaderboard()[["verdict", "against_baseline"]].values.tolist() == [["best", "better"], ["worse", ""]]
