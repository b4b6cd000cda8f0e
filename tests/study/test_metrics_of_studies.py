"""A user's own metrics and scikit-learn's scorers, from a study to the rows."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import suite
from suite.results.rescoring import ranked_by
from suite.results.schema import MetricFacts
from suite.runner import sources
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.worker.errors import InputError
from suite.worker.labels import typed_labels

QUICK = {"splits": 2, "workers": 1, "scale": False, "report": False}
COSTS = """
from pathlib import Path

Path("imported").touch()
MISS = {miss}

def cost(y_true, y_pred, alarm=1):
    return (MISS * ((y_true == "ill") & (y_pred != "ill")) + alarm * ((y_true != "ill") & (y_pred == "ill"))).mean()
"""
STUDY = """
algorithms = ["naive_bayes", "knn"]
splits = 2
extras = ["train", "importance"]
{top}
[dataset.table]
path = "table.csv"
target = "y"

[metric.cost]
function = "costs:cost"
params = {{ alarm = 2 }}
greater_is_better = false
low = 0
"""


def table(labels, seed=0):
    random = np.random.default_rng(seed)
    shares = np.arange(1, len(labels) + 1)
    numbers = random.choice(len(labels), 120, p=shares / shares.sum())
    return random.normal(size=(120, 3)) + 0.6 * numbers[:, None], np.array(labels)[numbers]


def cost(y_true, y_pred, miss=5, alarm=1):
    return (miss * ((y_true == "ill") & (y_pred != "ill")) + alarm * ((y_true != "ill") & (y_pred == "ill"))).mean()


def refitted(model, X, y, row, **settings):
    """The model as scikit-learn fits it on the row's training rows, and the row's split."""
    split = suite.split_of(row, **settings)
    return model.fit(X[split.train_rows], y[split.train_rows]), split


@pytest.fixture(autouse=True)
def forked_workers(request, monkeypatch):
    """A user's metric gets fresh interpreters, which take a second each. One test of that is enough."""
    if "without_its_code" not in request.node.name:
        monkeypatch.setattr(sources, "recipe_of", lambda metric: None)


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    X, y = table(["ill", "well"])
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("table.csv", index=False)

    def write(top="", miss=5, more=""):
        Path("costs.py").write_text(COSTS.format(miss=miss))
        Path("study.toml").write_text(STUDY.format(top=top) + more)
        return "study.toml"

    return write


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ([0, 1], ["f1_macro", "recall_weighted", "precision_micro", "jaccard", "neg_brier_score"]),
        ([10, 9, 2], ["f1_macro", "precision_macro", "roc_auc_ovo", "top_k_accuracy", "neg_mean_absolute_error"]),
        (["b", "a", "C"], ["recall_macro", "jaccard_weighted", "roc_auc_ovr_weighted"]),
    ],
)
def test_scikit_learns_names_mean_what_they_do_there(tmp_path, labels, names):
    X, y = table(labels)
    settings = {"algorithms": ["naive_bayes"], "datasets": {"table": (X, y)}, "splits": 2, "scale": False}
    rows = suite.run(**settings, metric=names[0], out=tmp_path, workers=1, report=False)
    model, split = refitted(GaussianNB(), X, y, rows.iloc[0], **settings)
    assert names[0] in pd.read_csv(tmp_path / "results.csv")
    for name in names:
        run = ranked_by(suite.load(tmp_path), name)
        expected = metrics.get_scorer(name)(model, X[split.test_rows], y[split.test_rows])
        assert run.rows[name][0] == pytest.approx(expected), name
        assert run.facts.parts["main"].metric == name and run.facts.metric(name).higher_is_better


@pytest.mark.parametrize(
    ("name", "column"), [("roc_auc", "auc"), ("matthews_corrcoef", "mcc"), ("neg_log_loss", "cross_entropy")]
)
def test_its_names_for_built_in_metrics_add_no_column(name, column):
    plan = open_study(load_study(None, datasets=["wine"], algorithms=["lda"], metric=name))
    assert (plan.parts["main"].metric, plan.metrics) == (column, {})


@pytest.mark.parametrize(
    ("labels", "scorer", "column"),
    [
        (["ill", "well"], metrics.make_scorer(cost, greater_is_better=False, miss=9), "cost"),
        ([0, 1], metrics.make_scorer(metrics.fbeta_score, beta=2), "fbeta_score"),
        (["0", "1"], metrics.make_scorer(lambda true, said: np.mean((true == "1") & (said == "1"))), "score"),
        ([False, True], metrics.make_scorer(lambda true, said: np.mean(true & said)), "score"),
        (
            ["x", "B"],
            metrics.make_scorer(lambda true, p: p[true == "x"].mean(), response_method="predict_proba"),
            "score",
        ),
    ],
)
def test_a_scorer_sees_the_original_labels(labels, scorer, column):
    X, y = table(labels)
    settings = {"algorithms": ["naive_bayes"], "datasets": {"table": (X, y)}, "splits": 2, "scale": False}
    rows = suite.run(**settings, metric=scorer, workers=1)
    model, split = refitted(GaussianNB(), X, y, rows.iloc[0], **settings)
    assert rows[column][0] == pytest.approx(abs(scorer(model, X[split.test_rows], y[split.test_rows])))
    assert rows[column][0] > 0


def test_without_a_label_1_the_positive_class_is_the_datasets():
    X, y = table(["ill", "well"])
    rows = suite.run(algorithms=["lda"], datasets={"t": (X, y)}, metric=metrics.make_scorer(metrics.f1_score), **QUICK)
    assert rows["f1_score"].tolist() == pytest.approx(rows["f1"].tolist())


@pytest.mark.parametrize("classes", ["0.5 1", "-1 1", "01 02", "1 1e3", "False True", "1 one", f"{2**60} {2**60 + 1}"])
def test_labels_have_the_type_that_pandas_reads(classes):
    read = pd.read_csv(io.StringIO(classes.replace(" ", "\n")), header=None)[0]
    assert pd.Series(typed_labels(classes.split())).equals(read)


def test_labels_that_would_merge_as_numbers_stay_text():
    assert typed_labels(["01", "1"]) == ["01", "1"]


@pytest.mark.parametrize(
    ("metric", "sign"),
    [
        ("mcc", 1),
        ("average_precision", 1),
        ("f1_macro", 1),
        ("neg_brier_score", 1),
        (metrics.make_scorer(metrics.zero_one_loss, greater_is_better=False, normalize=False), -1),
    ],
)
def test_a_search_maximizes_it_as_grid_search_cv_does(metric, sign):
    X, y = table([1, 0])
    grid = {"n_neighbors": [1, 3, 7, 15]}
    settings = {"algorithm": {"knn": {"grid": grid}}, "datasets": {"table": (X, y)}, "splits": 1, "scale": False}
    row = suite.run(**settings, metric=metric, workers=1).iloc[0]
    split = suite.split_of(row, **settings)
    scorer = "matthews_corrcoef" if metric == "mcc" else metric
    search = GridSearchCV(KNeighborsClassifier(), grid, scoring=scorer, cv=split.tuning.folds)
    search.fit(X[split.train_rows], y[split.train_rows])
    assert row["cv_score"] == pytest.approx(sign * search.best_score_)
    assert row["best_params"] == f'{{"n_neighbors": {search.best_params_["n_neighbors"]}}}'


def test_a_function_in_a_study_is_a_column_that_opens_without_its_code(study):
    file = study(more="[algorithm.knn]\ngrid = { n_neighbors = [1, 9] }")
    rows = suite.run(file, out="out", workers=1, report=False)
    assert "costs" not in sys.modules
    Path("imported").unlink()
    run = ranked_by(ranked_by(suite.load("out"), "mcc"), "cost")
    assert not Path("imported").exists()
    facts = run.facts.metric("cost")
    assert facts == MetricFacts(label="cost", higher_is_better=False, low=0, digest=facts.digest)
    labels = np.array(list(run.facts.datasets["table"].classes))
    for row in run.rows.itertuples():
        arrays = run.arrays[row.key]
        assert row.cost == pytest.approx(cost(labels[arrays["labels"]], labels[arrays["predicted"]], alarm=2))
    assert rows["train_score"].notna().all() and rows["cv_score"].notna().sum() == 2


def test_another_metric_refits_only_what_was_tuned(study):
    def run(**settings):
        return suite.run("study.toml", workers=1, report=False, **settings)

    tuned = "[algorithm.knn]\ngrid = { n_neighbors = [1, 9] }"
    study('rank_by = "mcc"', more=tuned)
    first = run(out="out")
    for metric, miss in [("cost", 5), ("cost", 70), ("auc", 70)]:
        study(miss=miss, more=tuned)
        again, stored = run(out="out", metric=metric), suite.load("out")
        assert (again["fit_seconds"] == first["fit_seconds"]).tolist() == [True, True, False, False]
        assert ["importance" in stored.arrays[key] for key in stored.rows["key"]] == [False, False, True, True]
        assert again["cost"].tolist() == stored.rows["cost"].tolist()
        if miss == 70:
            assert (again["cost"][:2] > first["cost"][:2]).all()
    assert stored.rows["train_score"].isna().tolist() == [True, True, False, False]
    back = run(out="out", metric="mcc")
    pd.testing.assert_frame_equal(back.drop(columns="cost"), first.drop(columns="cost"))
    assert all("importance" in arrays for arrays in suite.load("out").arrays.values())


def test_a_search_is_made_again_when_a_file_that_its_metric_reads_has_changed(tmp_path):
    def priced(y_true, y_pred):
        return -cost(y_true, y_pred, miss=int((tmp_path / "price").read_text()))

    keys = {"algorithm": {"knn": {"grid": {"n_neighbors": [1, 9]}}}, "datasets": {"t": table(["ill", "well"])}}
    scores = []
    for price in "19":
        (tmp_path / "price").write_text(price)
        scores.append(suite.run(**keys, **QUICK, metric=priced, out=tmp_path / "out")["cv_score"])
    assert (scores[1] < scores[0]).all()


def test_training_scores_under_another_metric_are_those_of_a_fresh_run(tmp_path):
    settings = {"algorithms": ["lda"], "datasets": ["gaussians"], "dataset": {"gaussians": {"dev_rows": 40}}}
    settings |= QUICK | {"samples": [60], "extras": ["train"]}
    suite.run(**settings, out=tmp_path)
    columns = ["train_score", "dev_score"]
    fresh = suite.run(**settings, metric="mcc")[columns]
    assert fresh.notna().all(axis=None)
    pd.testing.assert_frame_equal(ranked_by(suite.load(tmp_path), "mcc").rows[columns], fresh)
    pd.testing.assert_frame_equal(suite.run(**settings, out=tmp_path, metric="mcc")[columns], fresh)


def test_a_metric_that_fails_on_one_split_costs_only_its_own_score():
    def picky(y_true, y_pred):
        return 1 / len(set(y_pred) - {"well"})

    rows = suite.run(algorithms=["majority", "lda"], datasets={"t": table(["ill", "well"])}, metric=picky, **QUICK)
    assert rows["picky"].isna().tolist() == [True, True, False, False] and set(rows["status"]) == {"ok"}
    assert "The metric picky failed: ZeroDivisionError" in rows["warnings"][0]


def test_a_model_without_the_method_has_no_score():
    X, y = table([0, 1])
    algorithms = {"svc": "svc", "logistic": LogisticRegression()}
    rows = suite.run(algorithms=algorithms, datasets={"t": (X, y)}, metric="neg_brier_score", **QUICK)
    assert rows["neg_brier_score"].isna().tolist() == [True, True, False, False] and not rows["warnings"][0]


def test_a_study_may_name_a_scorer(study):
    study()
    scorer = "from sklearn.metrics import make_scorer\nscorer = make_scorer(cost, greater_is_better=False)\n"
    Path("costs.py").write_text(COSTS.format(miss=5) + scorer)
    with Path("study.toml").open("a") as file:
        file.write('[metric.same]\nfunction = "costs:scorer"\nparams = { alarm = 2 }\n')
    with pytest.raises(InputError, match="its scorer has greater_is_better = false"):
        open_study(load_study("study.toml"))
    with Path("study.toml").open("a") as file:
        file.write("greater_is_better = false\n")
    rows = suite.run("study.toml", workers=1, extras=[])
    assert rows["same"].tolist() == rows["cost"].tolist()


@pytest.mark.parametrize(
    ("top", "more", "message"),
    [
        ('metric = "auc"', "", "write rank_by"),
        ('rank_by = "cots"', "", "Did you mean 'cost'"),
        ('rank_by = "f1_samples"', "", "'f1_samples' cannot score table"),
        ("", "lower = 1", r"\[metric.cost\]: Unknown key 'lower'"),
        ("", "high = -1", "low must be less than high"),
        ("", '[metric.auc]\nfunction = "costs:cost"', "uses that name already"),
        ("", '[metric."a b"]\nfunction = "costs:cost"', "a metric's name is"),
        ("", "[metric.other]\nlow = 0", "missing required field function"),
        ("", '[metric.other]\nfunction = "cost"', "must be .module:name"),
        ("", '[metric.other]\nfunction = "costs:nothing"', "cannot be imported. AttributeError"),
        ("", '[metric.other]\nfunction = "costs.py:cost"', "name a module, not a file"),
        ("", '[metric.other]\nfunction = "sklearn.metrics:confusion_matrix"', "must return one number"),
        ("", "[check.metric]\ncots = 1", r"\[check\]: Unknown metric 'cots'"),
    ],
)
def test_mistakes_are_refused_before_anything_is_fitted(study, top, more, message):
    with pytest.raises(InputError, match=message):
        open_study(load_study(study(top, more=more)))


def test_tuning_says_what_it_left_untuned():
    tables = {"mine": {"estimator": GaussianNB()}, "majority": {}, "knn": {}}
    keys = {"datasets": ["wine"], "algorithm": tables}
    plan = open_study(load_study(None, **keys, tune=True))
    assert plan.parts["main"].untuned.keys() == {one.algorithm for one in plan.trials if not one.recipe.grid}
    assert plan.parts["main"].untuned["mine"] == "it has no grid under [algorithm.mine]"
    assert not open_study(load_study(None, **keys)).parts["main"].untuned
