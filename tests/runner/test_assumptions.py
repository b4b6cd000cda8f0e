"""Estimators that do not behave as scikit-learn's own do, and that would get a wrong number with the status ok."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline

import suite
from suite.worker import clock
from suite.worker.recipe import Recipe
from suite.worker.trial import Settings, measure

TWO = make_classification(300, 6, flip_y=0.1, weights=[0.6], random_state=0)
THREE = load_wine(return_X_y=True)


def rows_of(algorithms, data=TWO, **settings):
    rows = suite.run(algorithms=algorithms, datasets={"table": data}, splits=2, workers=1, **settings)
    assert set(rows["status"]) == {"ok"}, rows["reason"].tolist()
    return rows.set_index("algorithm")


def first_split():
    settings = {"algorithms": ["lda"], "datasets": {"table": TWO}, "splits": 2}
    row = {"part": "main", "dataset": "table", "algorithm": "lda", "n_features": 6, "n_samples": 150, "split": 0}
    return suite.split_of(row, **settings)


class Unsorted(ClassifierMixin, BaseEstimator):
    """Keeps its classes in another order. Unless `honest`, its `classes_` does not say so."""

    def __init__(self, method="predict_proba", honest=True, alpha=1.0):
        self.method, self.honest, self.alpha = method, honest, alpha

    def fit(self, X, y):
        self.inner_ = LogisticRegression(alpha=self.alpha).fit(X, y)
        self.classes_ = np.roll(self.inner_.classes_, self.honest)
        return self

    def predict(self, X):
        return self.inner_.predict(X)

    def __getattr__(self, name):
        if name != vars(self).get("method"):
            raise AttributeError(name)

        def scores(X):
            values = getattr(self.inner_, name)(X)
            return -values if values.ndim == 1 else np.roll(values, 1, axis=1)

        return scores


@pytest.mark.parametrize("data", [TWO, THREE])
def test_scores_follow_the_estimators_classes(data):
    unsorted = {name: Unsorted(name) for name in ("predict_proba", "decision_function")}
    grids = {name: {"grid": {"alpha": [1.0]}} for name in ("plain", "predict_proba")}
    rows = rows_of({"plain": LogisticRegression(alpha=1.0), **unsorted}, data, metric="auc", algorithm=grids)
    for column in ("auc", "cross_entropy", "cv_score"):
        assert rows.loc["predict_proba", column].tolist() == pytest.approx(rows.loc["plain", column].tolist())
    assert rows.loc["decision_function", "auc"].tolist() == pytest.approx(rows.loc["plain", "auc"].tolist(), abs=0.01)
    assert set(rows["caveat"]) == {""}


@pytest.mark.parametrize("data", [TWO, THREE])
def test_scores_that_contradict_the_predictions_are_not_used(data):
    rows = rows_of({"plain": LogisticRegression(alpha=1.0), "wrong": Unsorted(honest=False)}, data)
    assert rows.loc["wrong", "caveat"].tolist() == ["contradictory"] * 2
    assert rows.loc["wrong", ["auc", "cross_entropy", "average_precision"]].isna().all(axis=None)
    assert rows.loc["wrong", "accuracy"].tolist() == rows.loc["plain", "accuracy"].tolist()


def test_a_threshold_of_its_own_is_no_contradiction():
    split = first_split()
    cautious = FixedThresholdClassifier(LogisticRegression(alpha=1.0), threshold=0.01)
    outcome, plain = (measure(Recipe(each), split, Settings()) for each in (cautious, cautious.estimator))
    assert np.mean(outcome.arrays["predicted"] != plain.arrays["predicted"]) > 0.5
    assert (outcome.values["caveat"], outcome.values["auc"]) == ("", plain.values["auc"])


def test_scores_that_say_nothing_contradict_nothing():
    class Guessing(DummyClassifier):
        def predict(self, X):
            guesses = np.full(len(X), self.class_prior_.argmin())
            guesses[0] = self.class_prior_.argmax()
            return guesses

    outcome = measure(Recipe(Guessing()), first_split(), Settings())
    assert (outcome.values["caveat"], outcome.values["auc"]) == ("", 0.5)


class Wrapper:
    """It has no `get_params`, so it can only be copied."""

    def __init__(self, model, on_fit):
        self.given, self.on_fit = model, on_fit

    def fit(self, X, y):
        self.model = self.on_fit(self.given, X, y)

    def predict(self, X):
        return self.model.predict(X)


class Rule:
    def fit(self, X, y):
        pass

    def predict(self, X):
        return (X[:, 0] > 0).astype(int)


FITTED = RandomForestClassifier(5, random_state=0).fit(*TWO)


class Global(Rule):
    def predict(self, X):
        return FITTED.predict(X)


@pytest.mark.parametrize(
    ("estimator", "caveat"),
    [
        (FrozenEstimator(FITTED), "prefitted"),
        (CalibratedClassifierCV(FrozenEstimator(FITTED)), "prefitted"),
        (make_pipeline(FrozenEstimator(SelectKBest(k=2).fit(*TWO)), LogisticRegression()), "prefitted"),
        (Wrapper(FITTED, lambda model, X, y: model), "prefitted"),
        (Wrapper(FITTED, lambda model, X, y: model.set_params(warm_start=True, n_estimators=6).fit(X, y)), "prefitted"),
        (Global(), "prefitted"),
        (FITTED, ""),
        (Wrapper(FITTED, lambda model, X, y: model.fit(X, y)), ""),
        (Wrapper(FITTED, lambda model, X, y: clone(model).fit(X, y)), ""),
        (Rule(), ""),
    ],
)
def test_an_estimator_that_answers_from_an_earlier_fit_is_noticed(estimator, caveat):
    assert measure(Recipe(estimator), first_split(), Settings()).values["caveat"] == caveat


@pytest.mark.parametrize("fewest_rows", [0, 100])
def test_what_the_first_call_compiles_is_in_no_time_whatever_the_extras(monkeypatch, fewest_rows):
    """The clock is the test's."""
    machine = SimpleNamespace(now=0.0, compiled=set())
    for name in ("perf_counter", "thread_time", "process_time"):
        monkeypatch.setattr(clock, name, lambda: machine.now)
    monkeypatch.setattr(clock, "_queued", lambda: 0)

    def work(name):
        machine.now += 0.004 if name in machine.compiled else 1
        machine.compiled.add(name)

    class Compiling(Rule):
        def fit(self, X, y):
            assert len(X) > fewest_rows
            work("fit")

        def predict(self, X):
            work("predict")
            return super().predict(X)

    values = measure(Recipe(Compiling), first_split(), Settings(extras=())).values
    assert [values["fit_seconds"], values["predict_seconds"]] == pytest.approx([0.004, 0.004])


SETTINGS = """
import os, sklearn
from sklearn.dummy import DummyClassifier

class Changes(DummyClassifier):
    def fit(self, X, y):
        sklearn.set_config(working_memory=1)
        os.environ["CHANGED"] = "1"
        return super().fit(X, y)

class Looks(DummyClassifier):
    def fit(self, X, y):
        assert sklearn.get_config()["working_memory"] == {usual} and "CHANGED" not in os.environ
        return super().fit(X, y)
"""


def test_no_algorithm_changes_a_setting_for_another(tmp_path):
    (tmp_path / "settings.py").write_text(SETTINGS.format(usual=sklearn.get_config()["working_memory"]))
    (tmp_path / "on_import.py").write_text(
        "import os\nfrom sklearn.dummy import DummyClassifier\nos.environ['CHANGED'] = '1'"
    )
    names = {"first": "settings:Looks", "fits": "settings:Changes", "imports": "on_import:DummyClassifier"}
    tables = [f'algorithm.{name}.estimator = "{each}"' for name, each in (names | {"last": "settings:Looks"}).items()]
    (tmp_path / "study.toml").write_text("\n".join(['datasets = ["wine", "noisy"]\nsplits = 2', *tables]))
    try:
        rows = suite.run(tmp_path / "study.toml", workers=1)
    finally:
        del sys.modules["on_import"]
    assert set(rows["status"]) == {"ok"}, rows["reason"].tolist()


@pytest.mark.parametrize(
    "source",
    [
        "lazy from prices import MISS\ndef cost(y_true, y_pred): return MISS * (y_true != y_pred).sum()",
        "lazy import prices\ndef cost(y_true, y_pred): return prices.MISS * (y_true != y_pred).sum()",
        "def cost(y_true, y_pred):\n    import prices\n    return prices.MISS * (y_true != y_pred).sum()",
    ],
)
def test_a_metric_may_import_a_sibling_only_when_it_is_called(tmp_path, source):
    (tmp_path / "prices.py").write_text("MISS = 7")
    (tmp_path / "costs.py").write_text(source)
    study = 'algorithms = ["tree"]\ndatasets = ["wine"]\nsplits = 2\n'
    (tmp_path / "study.toml").write_text(study + '[metric.cost]\nfunction = "costs:cost"\ngreater_is_better = false')
    rows = suite.run(tmp_path / "study.toml", workers=1)
    assert rows["cost"].tolist() == pytest.approx((7 * (1 - rows["accuracy"]) * rows["n_test"]).tolist())
    assert not {"costs", "prices"} & sys.modules.keys()
