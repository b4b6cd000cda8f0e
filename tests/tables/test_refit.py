"""The saved Pipeline is the preparation and the estimator that were measured."""

import os
import pickle
import pickletools
import subprocess
import sys
import time
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner
from uv import find_uv_bin

import suite
from suite.cli.commands import app
from suite.runner.refit import refit, require_one_model
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.tables.model.model_file import save_model
from suite.tables.model.steps import WithLabels
from suite.worker.errors import InputError
from suite.worker.trial import measure

ROWS = 200


@pytest.fixture
def customers(tmp_path):
    """A file with every kind of column that reading gives a meaning to."""
    random = np.random.default_rng(0)
    left = random.random(ROWS) < 0.4

    def some(values, instead, share=0.1):
        return np.where(random.random(ROWS) < share, instead, np.asarray(values, dtype=object))

    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=ROWS), "D")
    table = {
        "customer_id": [f"C{number:05}" for number in random.permutation(ROWS)],
        " age ": some(random.normal(40 + 5 * left, 10).round(1), -999),
        "total": some(random.gamma(2, 500, ROWS).round(2), " "),
        "price": [f"${value:,.2f}" for value in random.gamma(2, 900, ROWS)],
        "weight": [f"{value:.1f} kg" for value in random.normal(70, 9, ROWS)],
        "plan": some(random.choice(["Basic", "BASIC", "Gold", "?"], ROWS), None),
        "add_on": random.choice(["None", "Phone", "TV"], ROWS),
        "branch": random.choice(["01", "02", "A1"], ROWS),
        "member": random.choice(["TRUE", "false"], ROWS),
        "tick": some([1] * ROWS, None, 0.5),
        "flag": some(["x"] * ROWS, None, 0.5),
        "joined": some(days.strftime("%m/%d/%Y"), None),
        "note": some([" ".join(f"word{n}x" for n in random.zipf(1.3, 9) % 60 + 3 * each) for each in left], None),
        "left": np.where(left, "Yes", "No"),
    }
    pd.DataFrame(table).to_csv(tmp_path / "customers.csv", index=False)
    return tmp_path / "customers.csv"


def plan_of(source, name, target="left", **settings):
    table = {"data": source} if isinstance(source, tuple) else {"path": str(source), "target": target}
    return open_study(load_study(None, algorithms=[name], dataset={"t": table}, **settings))


def assert_reproduces(model, plan, X, y):
    """Fitted on the first split's training rows, it gives that row's features, labels and scores to the last bit."""
    trial = next(trial for trial in reversed(plan.trials) if trial.split == 0)
    split = plan.split(trial)
    stored = measure(trial.recipe, split, trial.settings).arrays
    rows = getattr(X, "iloc", X)
    again = clone(model).fit(rows[split.train_rows], np.asarray(y)[split.train_rows])
    test, labels = rows[split.test_rows], plan.datasets["t"].labels
    if isinstance(split.X_test, np.ndarray):
        np.testing.assert_array_equal(again[:-1].transform(test), split.X_test)
    np.testing.assert_array_equal(again.predict(test), labels[stored["predicted"]])
    np.testing.assert_array_equal(again.predict_proba(test), stored["probabilities"][:, np.argsort(labels)])


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [("logistic", {}), ("tree", {"scale": False}), ("c45", {"dimensions": [6]})],
)
def test_fitted_on_a_splits_rows_it_gives_that_rows_predictions(customers, tmp_path, algorithm, settings):
    plan = plan_of(customers, algorithm, extras=[], **settings)
    assert plan.datasets["t"].matrix.texts and "customer_id" in plan.datasets["t"].facts.dropped
    save_model(refit(plan, "t", algorithm), tmp_path / "model.joblib")
    model, table = joblib.load(tmp_path / "model.joblib"), pd.read_csv(customers)
    assert type(model) is Pipeline
    assert_reproduces(model, plan, table, table["left"])


def test_a_row_is_read_alone_as_it_is_among_the_others(customers):
    prepare = refit(plan_of(customers, "lda"), "t", "lda")[:-1]
    together = prepare.transform(pd.read_csv(customers))
    for row in range(12):
        alone = pd.read_csv(customers, skiprows=range(1, row + 1), nrows=1)
        np.testing.assert_allclose(prepare.transform(alone)[0], together[row], atol=1e-12)


def test_new_rows_may_have_unseen_and_missing_values_and_other_columns(customers):
    model, table = refit(plan_of(customers, "lda"), "t", "lda"), pd.read_csv(customers)
    new = table.drop(columns=["left", "customer_id"])[:3].iloc[:, ::-1].astype(object).assign(extra=1)
    new.loc[0, ["plan", "note"]] = "Platinum", "nothing known"
    new.loc[1] = np.nan
    new.loc[2, "plan"] = "gold"
    features = pd.DataFrame(model[:-1].transform(new), columns=model["prepare"].sources_)
    assert features["plan"].tolist() == [0, 0, 1]
    assert features["age"].iloc[1, 0] == 0  # the mean, beside the mark of -999
    assert set(model.predict(new)) <= {"Yes", "No"}
    with pytest.raises(ValueError, match="lacks: total"):
        model.predict(table.drop(columns="total"))
    with pytest.warns(UserWarning, match="'total' holds numbers.*'lots'"):
        model.predict(table.assign(total=["lots", *table["total"][1:]]))
    with pytest.warns(UserWarning, match="'plan' has only values"):
        model.predict(table.assign(plan="premium"))


@pytest.mark.parametrize("names", [[-1, 1], [True, False], ["10", "9"], [0.5, 2.5], ["c", "a", "b"]])
def test_arrays_give_their_own_labels_back(names):
    random = np.random.default_rng(0)
    numbers = random.integers(len(names), size=90)
    X, y = random.normal(size=(90, 3)) + 9 * numbers[:, None], np.array(names)[numbers]
    plan = plan_of((X, y), "logistic")
    model = refit(plan, "t", "logistic")
    assert model.predict(X).tolist() == y.tolist()
    assert model.classes_.tolist() == sorted(names)
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()
    if len(names) == 2:
        assert ((model.decision_function(X) > 0) == (y == max(names))).all()
    assert_reproduces(model, plan, X, y)
    with pytest.raises(ValueError, match="needs all 3"):
        model.predict(X[:, :2])


def test_a_file_without_a_header_goes_by_position(tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=60) * 2 + 2
    np.savetxt(tmp_path / "t.csv", np.column_stack([labels, random.random(60), labels + random.random(60)]), "%g", ",")
    model, table = (
        refit(plan_of(tmp_path / "t.csv", "tree", 0), "t", "tree"),
        pd.read_csv(tmp_path / "t.csv", header=None),
    )
    for rows in (table, table.drop(columns=0), table.to_numpy()[:, 1:]):
        assert model.predict(rows).tolist() == labels.tolist()
    assert model.classes_.dtype.kind == "i"


@pytest.mark.parametrize("cell", [" {}", "'{}'"])
def test_padding_and_quotes_that_pandas_leaves_are_read_and_given_back(tmp_path, cell):
    random = np.random.default_rng(0)
    rows = [(random.random(), *random.choice([("red", "stop"), ("green", "go")])) for _ in range(60)]
    lines = [",".join(map(cell.format, row)) for row in [("size", "light", "left"), *rows]]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    model, table = refit(plan_of(tmp_path / "t.csv", "tree"), "t", "tree"), pd.read_csv(tmp_path / "t.csv")
    assert model.score(table, table.iloc[:, -1]) == 1
    save_model(model, tmp_path / "model.joblib")
    plan = plan_of(tmp_path / "t.csv", "kept", algorithm={"kept": {"saved": str(tmp_path / "model.joblib")}})
    trial = plan.trials[0]
    assert measure(trial.recipe, plan.split(trial), trial.settings).values["accuracy"] == 1


def test_a_category_that_pandas_cannot_tell_from_a_blank_gets_a_warning(customers):
    customers.write_text(customers.read_text().replace(",TV,", ",,", 3))
    plan = plan_of(customers, "logistic")
    with pytest.warns(UserWarning, match="'add_on'.*keep_default_na=False"):
        model = refit(plan, "t", "logistic")
    with pytest.raises(ValueError, match=r"'add_on' has NaN.*keep_default_na=False"):
        model.predict(pd.read_csv(customers))
    table = pd.read_csv(customers, keep_default_na=False)
    assert_reproduces(model, plan, table, table["left"])


def test_a_search_is_made_again_on_all_rows():
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 4))
    y = (X[:, 0] + random.normal(size=120) > 0.7).astype(int)
    grid, weights = {"C": [1e-4, 0.01, 10]}, {0: 1, 1: 2}
    own = {"own": {"estimator": LogisticRegression(class_weight=weights), "grid": grid}}
    model = refit(plan_of((X, y), "own", algorithm=own), "t", "own")
    oracle = GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("model", LogisticRegression(class_weight=weights))]),
        {"model__C": grid["C"]},
        scoring="balanced_accuracy",
        cv=StratifiedKFold(5, shuffle=True, random_state=0),
    ).fit(X, y)
    assert oracle.best_params_["model__C"] == model["model"].estimator_.C != 1e-4
    np.testing.assert_allclose(model.predict_proba(X), oracle.predict_proba(X), atol=1e-9)


def test_a_raw_algorithm_gets_the_table_or_the_sparse_matrix(customers):
    own = make_pipeline(make_column_transformer((OneHotEncoder(), ["plan", "add_on"])), LogisticRegression())
    plan, table = plan_of(customers, "own", algorithm={"own": {"estimator": own, "raw": True}}), pd.read_csv(customers)
    assert_reproduces(refit(plan, "t", "own"), plan, table, table["left"])
    X, y = scipy.sparse.random(80, 50, 0.2, "csr", random_state=0), np.array(["a", "b"] * 40)
    plan = plan_of((X, y), "logistic", algorithm={"logistic": {"raw": True}})
    assert_reproduces(refit(plan, "t", "logistic"), plan, X, y)


WITHOUT_CLFBENCH = """
import sys
sys.modules.update(dict.fromkeys(["suite", "msgspec", "chardet", "clevercsv"]))
import joblib, pandas
model = joblib.load(sys.argv[1])
joblib.dump(model, "again.joblib")
print(*model.predict(pandas.read_csv("customers.csv")))
"""


def test_it_loads_without_clfbench_and_can_be_saved_again(customers, tmp_path):
    model = refit(plan_of(customers, "c45"), "t", "c45")
    save_model(model, tmp_path / "model.joblib")
    for file in ("model.joblib", "again.joblib"):
        printed = subprocess.check_output([sys.executable, "-c", WITHOUT_CLFBENCH, file], cwd=tmp_path, text=True)
        assert printed.split() == model.predict(pd.read_csv(customers)).tolist()


SAVING = """
import numpy, pandas, sklearn, suite
assert sklearn.__version__ == "1.9.1"
own = {"aliased": {"estimator": "suite.algorithms.c45:C45Classifier"}, "rda": {}, "logistic": {}, "random_forest": {}}
table = {"t": {"path": "customers.csv", "target": "left"}}
results = suite.benchmark(algorithms=list(own), algorithm=own, dataset=table, splits=1, workers=1)
for name in own:
    model = results.model(name, save=f"{name}.joblib")
    numpy.save(name, model.predict_proba(pandas.read_csv("customers.csv")))
"""
LOADING = """
import importlib.util, pathlib, sys, joblib, numpy, pandas
assert sys.version_info[:2] == (3, 11) and not importlib.util.find_spec("suite")
table = pandas.read_csv("customers.csv")
for file in sorted(pathlib.Path().glob("*.joblib")):
    model, expected = joblib.load(file), numpy.load(file.with_suffix(".npy"))
    numpy.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-9)
    assert (model.predict(table) == model.classes_[expected.argmax(axis=1)]).all()
    print(file.stem)
"""


@pytest.mark.slow
@pytest.mark.network
def test_it_predicts_the_same_on_python_3_11(customers, tmp_path):
    def uv(*arguments):
        subprocess.run([find_uv_bin(), *arguments, "--quiet"], cwd=tmp_path, check=True)

    install = ["pip", "install", "--only-binary", ":all:", "scikit-learn==1.9.1"]
    uv(*install, "--python", sys.executable, "--no-deps", "--target", "older")
    uv("venv", "--python", "3.11", "elsewhere")
    uv(*install, "pandas", "--python", "elsewhere")
    older = os.environ | {"PYTHONPATH": str(tmp_path / "older")}
    subprocess.run([sys.executable, "-c", SAVING], cwd=tmp_path, env=older, check=True)
    loaded = subprocess.check_output([tmp_path / "elsewhere/bin/python", "-I", "-c", LOADING], cwd=tmp_path, text=True)
    assert loaded.split() == ["aliased", "logistic", "random_forest", "rda"]


def test_the_file_holds_only_the_source_that_it_needs_and_no_bytecode(customers, tmp_path):
    save_model(refit(plan_of(customers, "lda"), "t", "lda"), tmp_path / "model.joblib")
    content = (tmp_path / "model.joblib").read_bytes()
    words = {word for _, word, _ in pickletools.genops(content) if isinstance(word, str) and len(word) < 60}
    embedded = {word.removeprefix("suite.").removeprefix("tables.") for word in words if word.startswith("suite.")}
    assert embedded == {
        *("model.bundle", "model.cells", "model.steps", "model.table_format", "worker.errors", "worker.prepare")
    }
    assert not [word for word in words if word.startswith(("cloudpickle", "pandas", "frozendict"))]


class Backwards(LogisticRegression):
    """Lists its classes, and so its scores, from the last to the first."""

    def fit(self, X, y):
        self.sorted_ = LogisticRegression().fit(X, y)
        self.classes_ = self.sorted_.classes_[::-1]
        return self

    def predict(self, X):
        return self.sorted_.predict(X)

    def predict_proba(self, X):
        return self.sorted_.predict_proba(X)[:, ::-1]

    def decision_function(self, X):
        scores = self.sorted_.decision_function(X)
        return -scores if scores.ndim == 1 else scores[:, ::-1]


@pytest.mark.parametrize("names", [["10", "9"], ["a", "b"], ["10", "9", "8"]])
def test_scores_follow_the_estimators_own_order_of_classes(names):
    random = np.random.default_rng(0)
    numbers = random.integers(len(names), size=90)
    X, y = random.normal(size=(90, 3)) + numbers[:, None], np.array(names)[numbers]
    model, oracle = WithLabels(Backwards(), sorted(names, reverse=True)).fit(X, y), LogisticRegression().fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), oracle.predict_proba(X), atol=1e-3)
    np.testing.assert_allclose(model.decision_function(X), oracle.decision_function(X), atol=1e-3)
    model = WithLabels(Backwards(), names).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X), oracle.predict_proba(X), atol=1e-3)


STALLING = f"""
import time
from sklearn.linear_model import LogisticRegression

class Stalling(LogisticRegression):
    def fit(self, X, y):
        if len(y) == {ROWS}:
            time.sleep(3600)
        return super().fit(X, y)
"""


def test_the_commands_refit_stops_at_the_timeout_and_writes_no_file(customers, tmp_path, clfbench):
    (tmp_path / "stalling.py").write_text(STALLING)
    study = '[algorithm.own]\nestimator = "stalling:Stalling"\n[dataset.t]\npath = "customers.csv"\ntarget = "left"\n'
    (tmp_path / "study.toml").write_text(study)
    done = clfbench("run", "study.toml", "--splits", 1, "--timeout", 5, "--no-report", "--save-model", "m.joblib")
    assert done.returncode == 2
    assert "own could not be refitted on all of t: stopped at the time limit of 5 s" in done.stderr
    assert not (tmp_path / "m.joblib").exists()


def test_a_refit_in_python_gives_the_estimators_class_and_warnings_and_obeys_the_timeout(tmp_path):
    class Moody(ClassifierMixin, BaseEstimator):
        def __init__(self, stalls=False):
            self.stalls = stalls

        def fit(self, X, y):
            if len(y) == 178:
                warnings.warn("all the wine", stacklevel=1)
                time.sleep(3600 * self.stalls)
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            return np.zeros(len(X), dtype=int)

    algorithms = {"quick": Moody(), "slow": Moody(stalls=True)}
    results = suite.benchmark(algorithms=algorithms, datasets=["wine"], splits=1, timeout=3, workers=1)
    with pytest.warns(UserWarning, match="all the wine"):
        assert type(results.model("quick")["model"].estimator_) is Moody
    with pytest.raises(InputError, match=r"slow could not be refitted.*time limit of 3 s"):
        results.model("slow", save=tmp_path / "model.joblib")
    assert not (tmp_path / "model.joblib").exists()


def test_the_timeout_holds_for_each_fit_of_a_search_and_not_for_their_sum():
    class Slow(DummyClassifier):
        def fit(self, X, y):
            time.sleep(0.5)
            return super().fit(X, y)

    own = {"own": {"estimator": Slow(), "grid": {"strategy": ["prior", "uniform"]}}}
    plan = open_study(load_study(None, algorithms=["own"], algorithm=own, datasets=["wine"], timeout=4))
    assert refit(plan, "wine", "own")["model"].estimator_.n_classes_ == 3


def test_each_study_is_refitted_with_its_own_module_of_one_name(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    plans = {}
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        code = f"from sklearn.dummy import DummyClassifier\nclass Own(DummyClassifier):\n    study = {name!r}\n"
        (tmp_path / name / "namesake.py").write_text(code)
        (tmp_path / name / "study.toml").write_text('datasets = ["wine"]\n[algorithm.own]\nestimator = "namesake:Own"')
        plans[name] = open_study(load_study(tmp_path / name / "study.toml"))
    assert refit(plans["first"], "wine", "own")["model"].estimator_.study == "first"


def test_only_our_own_file_is_replaced(tmp_path):
    model = refit(open_study(load_study(None, algorithms=["lda"], datasets=["wine"])), "wine", "lda")
    for _ in range(2):
        save_model(model, tmp_path / "new" / "model.joblib")
    theirs = pickle.dumps(LogisticRegression())
    (tmp_path / "theirs.joblib").write_bytes(theirs)
    with pytest.raises(InputError, match="not a model that clfbench saved"):
        save_model(model, tmp_path / "theirs.joblib")
    assert (tmp_path / "theirs.joblib").read_bytes() == theirs


@pytest.mark.parametrize(("datasets", "cause"), [(["wine", "breast_cancer"], "one table"), (["noisy"], "a generator")])
def test_a_study_without_one_best_model_is_refused(datasets, cause):
    with pytest.raises(InputError, match=cause):
        require_one_model(open_study(load_study(None, algorithms=["lda"], datasets=datasets)))


def test_the_model_is_fitted_on_the_rows_that_were_measured_even_if_the_file_has_changed(customers):
    plan, table = plan_of(customers, "lda"), pd.read_csv(customers)
    with threadpool_limits(1):  # as in the refit, since threads change the last bits of a sum
        again = clone(refit(plan, "t", "lda")).fit(table, table["left"])
    expected = again.predict_proba(table)
    customers.write_text(customers.read_text().replace("Gold", "Basic"))
    np.testing.assert_array_equal(refit(plan, "t", "lda").predict_proba(table), expected)


def test_the_command_saves_the_best_and_a_study_can_score_it(customers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "run customers.csv --target left --algorithms majority,lda --splits 2 --no-report --save-model model.joblib"
    assert "(lda, refitted" in CliRunner().invoke(app, line.split(), catch_exceptions=False).output
    plan = plan_of(customers, "kept", algorithm={"kept": {"saved": "model.joblib"}})
    trial, model = plan.trials[0], joblib.load("model.joblib")
    split = plan.split(trial)
    expected = model.predict_proba(pd.read_csv(customers).iloc[split.test_rows])
    np.testing.assert_array_equal(measure(trial.recipe, split, trial.settings).arrays["probabilities"], expected)
