"""`suite.benchmark`, and the object that it and `suite.load` return."""

import inspect

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, roc_auc_score, zero_one_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import suite

QUICK = {"splits": 3, "workers": 1}


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    labels = random.choice(["stays", "leaves"], 400, p=[0.7, 0.3])
    features = {"spend": random.normal(size=400) + 1.5 * (labels == "leaves"), "plan": random.choice([*"abc"], 400)}
    return pd.DataFrame(features), pd.Series(labels)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("run")


@pytest.fixture(scope="module")
def results(table, folder):
    trees = [DecisionTreeClassifier(), DecisionTreeClassifier(max_depth=1)]
    algorithms = [make_pipeline(StandardScaler(), LogisticRegression()), *trees, "majority"]
    return suite.benchmark(*table, algorithms=algorithms, out=folder, report=False, **QUICK)


def test_a_plain_list_of_estimators_gets_a_leaderboard(results):
    board = results.leaderboard().set_index("algorithm")
    assert set(board.index) == {"LogisticRegression", "DecisionTreeClassifier", "DecisionTreeClassifier_2", "majority"}
    assert board["verdict"][["LogisticRegression", "majority"]].tolist() == ["best", "worse"]
    assert board["score"].to_dict() == pytest.approx(results.rows.groupby("algorithm")["auc"].mean().to_dict())


def test_stored_results_are_the_same_object(results, folder):
    loaded = suite.load(folder)
    assert type(loaded) is type(results) is suite.Results
    assert loaded.findings() == results.findings()
    pd.testing.assert_frame_equal(loaded.leaderboard(), results.leaderboard())
    with pytest.raises(suite.InputError, match="no data to fit on"):
        loaded.model()


def test_it_displays_what_it_offers_as_data(results):
    assert len(repr(results)) < 2000
    for shown in (repr(results), results._repr_html_()):
        assert "LogisticRegression is best" in shown and "DecisionTreeClassifier_2" in shown
    assert "data:image/svg+xml" in results._repr_html_() and "<script" not in results._repr_html_()
    [panel] = results.chart()["concat"]
    drawn = {record["name"]: record["x"] for record in panel["data"]["values"]}
    scores = results.scores().set_index("algorithm")["auc"].drop("majority")
    assert drawn == pytest.approx(scores.to_dict(), abs=1e-4)


def test_a_cost_ranks_the_lowest_first_and_is_not_clipped(results, tmp_path):
    ranked = results.ranked_by(make_scorer(zero_one_loss, greater_is_better=False, normalize=False))
    board = ranked.leaderboard()
    assert board["score"].is_monotonic_increasing
    assert ((board["low"] > 1) & (board["low"] < board["score"]) & (board["score"] < board["high"])).all()
    assert "A lower zero_one_loss is better" in (ranked.report(tmp_path).parent / "report.md").read_text()
    assert results.leaderboard()["metric"].eq("auc").all()


def test_the_best_model_is_refitted_and_saved(results, table, tmp_path):
    model = results.model(save=tmp_path / "model.joblib")
    assert (model.predict(table[0]) == table[1]).mean() > 0.75
    assert (joblib.load(tmp_path / "model.joblib").predict(table[0]) == model.predict(table[0])).all()
    assert set(results.model("majority").predict(table[0])) == {"stays"}


def test_mistaken_calls_name_the_cause(table):
    with pytest.raises(suite.InputError, match="y is missing"):
        suite.benchmark(table[0])
    with pytest.raises(suite.InputError, match="y must be the labels themselves"):
        suite.benchmark(table[0], "plan")


@pytest.mark.parametrize("name", [name for name in suite.__all__ if name not in ("InputError", "Results")])
def test_help_describes_every_parameter(name):
    public = getattr(suite, name)
    described = inspect.getdoc(public).partition("Parameters\n----------")[2]
    assert all(parameter in described for parameter in inspect.signature(public).parameters)


def test_a_metric_of_scores_is_not_given_labels(results):
    with pytest.raises(suite.InputError, match="takes scores"):
        results.ranked_by(roc_auc_score)
    ranked = results.ranked_by(make_scorer(roc_auc_score, response_method="predict_proba"))
    assert ranked.rows["roc_auc_score"].tolist() == pytest.approx(results.rows["auc"].tolist())


def test_a_cost_that_would_rank_mistakes_first_is_refused(results):
    with pytest.raises(suite.InputError, match="greater_is_better = false"):
        results.ranked_by(zero_one_loss)


def test_the_baseline_is_never_saved_as_the_best(table):
    with pytest.raises(suite.InputError, match="No ranked algorithm scored above majority"):
        suite.benchmark(*table, algorithms=["majority"], **QUICK).model()
