"""Whole checks, with real interpreters on each side."""

import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import suite
from suite.report.findings import findings
from suite.worker.errors import InputError
from tests.scratch import CASE, MODELS, define, found, kinds, summary

FLAT = {"flat.py": MODELS.format(knobs="knobs"), "knobs.py": "CHANGED = False"}


def test_a_commit_runs_its_own_code_and_definitions_and_bad_estimators_cost_only_their_rows(scratch):
    names = ["Wrong", "Raises", "Exits", "Crashes", "Hangs", "Floods", "Shapeless", "Good"]
    study = f"{CASE}timeout = 1\n{define('flat', *names)}"
    tuned = '[algorithm.Redefined]\nestimator = "flat:Good"\nparams = { flip = %s }\n'
    scratch.commit(FLAT | {"clfbench.toml": study + tuned % "true"})
    scratch.write({"knobs.py": "CHANGED = True", "flat_new.py": "from flat import Good as Added"})
    scratch.write({"clfbench.toml": study + tuned % "false" + define("flat_new", "Added")})
    before = scratch.git("status", "--porcelain")

    checked = scratch.check(scores_only=True)

    broken = dict.fromkeys(["Raises", "Exits", "Crashes", "Hangs", "Shapeless"], "broken")
    others = {"Wrong": "worse", "Floods": "same", "Good": "same", "Redefined": "better", "Added": "new"}
    assert kinds(checked) == broken | others
    notes = {name: verdict.note for name, verdict in found(checked).items()}
    assert "exit code 3" in notes["Exits"] and "signal 11" in notes["Crashes"] and "time limit" in notes["Hangs"]
    assert (found(checked, "f1")["Wrong"].changed, found(checked, "f1")["Good"].changed) == (4000, 0)
    assert (checked.exit_code, checked.verdicts[0].kind) == (1, "broken")
    assert scratch.git("status", "--porcelain") == before
    assert (scratch.out / "check.md").read_text().splitlines()[0] == (
        "**Failed: 4 of 10 cases compared (1 worse, 1 better, 2 same). Not compared: Crashes, Exits, Hangs, Raises and "
        "Shapeless (broken); Added (new); time and memory (--scores-only).**"
    )
    raised = next(row for row in scratch.table("rows.csv") if (row["side"], row["algorithm"]) == ("head", "Raises"))
    assert 'def misbehave(self): raise ValueError("no")' in raised["traceback"]


def test_an_own_algorithm_that_ran_on_neither_side_exits_2(scratch):
    scratch.commit(FLAT | {"clfbench.toml": CASE + define("flat", "Good", "Never")})
    checked = scratch.check(scores_only=True)
    assert checked.exit_code == 2
    assert "Never ran on neither side: ValueError: never" in summary(checked)


KILLED = """
import os, pathlib, signal
from flat import Wrong
from knobs import CHANGED

class Always(Wrong):
    def fit(self, X, y):
        if not CHANGED:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)

class Once(Wrong):
    def fit(self, X, y):
        marker = pathlib.Path({marker!r})
        if not CHANGED and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)
"""


def test_a_killed_base_is_run_again_and_is_never_called_fixed(scratch, tmp_path):
    study = CASE.replace("splits = 2", "splits = 1") + define("killed", "Always", "Once")
    scratch.commit(FLAT | {"killed.py": KILLED.format(marker=str(tmp_path / "marker")), "clfbench.toml": study})
    scratch.write({"knobs.py": "CHANGED = True"})
    checked = scratch.check(scores_only=True)
    assert (tmp_path / "marker").exists()
    assert kinds(checked) == {"Once": "worse", "Always": "inconclusive"}
    assert "of Always (inconclusive)" in summary(checked).splitlines()[0]


def test_code_that_only_one_side_imports_is_not_called_unused(scratch):
    study = CASE + '[algorithm.mine]\nestimator = "%s"\n'
    scratch.commit({"clfbench.toml": study % "sklearn.naive_bayes:GaussianNB"})
    scratch.write(FLAT | {"clfbench.toml": study % "flat:Good"})
    assert scratch.check(scores_only=True).unused == []


def test_a_base_that_cannot_import_its_estimator_stops_the_check(scratch):
    scratch.commit(FLAT | {"knobs.py": "import left_out", "clfbench.toml": CASE + define("flat", "Wrong")})
    scratch.write({"knobs.py": "CHANGED = True"})
    with pytest.raises(InputError, match=r"(?s)git:main .* cannot import .*knobs.py.*No module named 'left_out'"):
        scratch.check()


def test_sleeping_child_processes_and_memory_are_caught_and_explained_in_a_src_layout(scratch):
    study = CASE + define("packaged.models", "Good", "Sleeps", "Delegates", "Hoards")
    study += "[check]\ntime_floor_ms = 10\n[check.algorithm.Hoards]\ntime = 1e6\n"
    files = {"__init__.py": "", "models.py": MODELS.format(knobs=".knobs"), "knobs.py": "CHANGED = False"}
    scratch.commit({f"src/packaged/{name}": text for name, text in files.items()} | {"clfbench.toml": study})
    scratch.write({"src/packaged/knobs.py": "CHANGED = True"})

    checked = scratch.check()

    assert {"Good": "same", "Sleeps": "worse", "Delegates": "worse"}.items() <= kinds(checked, "fit_seconds").items()
    if sys.platform == "linux":
        assert [name for name, kind in kinds(checked, "memory_bytes").items() if kind == "worse"] == ["Hoards"]
        assert found(checked, "memory_bytes")["Delegates"].note.startswith("not measured on the head")
    assert set(kinds(checked).values()) == {"same"}
    assert "src/packaged/models.py" in (scratch.out / "index.html").read_text()
    sleeps = found(checked, "fit_seconds")["Sleeps"]
    assert "native code called by Sleeps.misbehave (packaged.models)" in sleeps.why
    kept = [
        row for row in scratch.table("pairs.csv") if (row["algorithm"], row["measure"]) == ("Sleeps", "fit_seconds")
    ]
    assert np.median([float(row["head"]) for row in kept]) == sleeps.head


SUBTLE = """
import time
import numpy as np
from sklearn.linear_model import LogisticRegression
from knobs import CHANGED

class Squashes(LogisticRegression):
    def predict_proba(self, X):
        chances = super().predict_proba(X)
        return 0.5 + (chances - 0.5) / 10 if CHANGED else chances

class Lags(LogisticRegression):
    def predict(self, X):
        for _ in range(15 if CHANGED and len(X) == 1 else 1):
            predicted = super().predict(X)
        return predicted

class Swells(LogisticRegression):
    def predict(self, X):
        if CHANGED and len(X) > 1:
            np.ones(30 * 10**6, dtype=np.uint8)
        return super().predict(X)
"""


def test_squashed_probabilities_one_row_latency_and_the_memory_of_predict_are_judged(scratch):
    study = CASE + define("subtle", "Squashes", "Lags", "Swells") + "[check.algorithm.Swells]\ntime = 1e6\n"
    scratch.commit({"subtle.py": SUBTLE, "knobs.py": "CHANGED = False", "clfbench.toml": study})
    scratch.write({"knobs.py": "CHANGED = True"})
    checked = scratch.check()
    worse = {(one.case.algorithm, one.measure) for one in checked.verdicts if one.kind == "worse"}
    memory = {("Swells", "predict_memory_bytes")} if sys.platform == "linux" else set()
    assert worse == {("Squashes", "cross_entropy"), ("Lags", "latency_seconds")} | memory
    assert "Probabilities moved by up to 0.45, though the labels held, for Squashes." in summary(checked)


def test_a_commit_that_reaches_into_the_working_tree_is_refused(scratch):
    knobs = f"import sys\nsys.path.insert(0, {str(scratch.folder)!r})\nfrom reached import CHANGED"
    scratch.commit(
        FLAT | {"knobs.py": knobs, "reached.py": "CHANGED = 0", "clfbench.toml": CASE + define("flat", "Good")}
    )
    with pytest.raises(InputError, match=r"imported reached from .* the working tree's code"):
        scratch.check(scores_only=True)


def test_data_that_git_ignores_is_read_by_both_sides(scratch):
    files = {"knobs.py": "CHANGED = open('data/knob').read() == 'on'", ".gitignore": "data", "data/knob": "off"}
    scratch.commit(FLAT | files | {"clfbench.toml": CASE + define("flat", "Wrong")})
    assert kinds(scratch.check(scores_only=True)) == {"Wrong": "same"}


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("main", "write git:main"),
        ("baseline.json", "not a run's folder"),
        ("git:nowhere", "not a commit"),
        ("git:--all", "not a commit"),
        ("python:/no/such/python", "neither an interpreter"),
        ("clfbench==0.1", "cannot be a requirement"),
        ("clfbench.toml", "not a baseline"),
        ("no-such-package==1", "(?s)could not be built.*no-such-package"),
        (".", "no run.json"),
    ],
)
def test_a_bad_side_is_refused_before_anything_is_written(scratch, side, message):
    scratch.commit({"clfbench.toml": CASE})
    with pytest.raises(InputError, match=message):
        scratch.check(side)
    assert not scratch.out.exists()


@pytest.mark.parametrize("scale", ["true", "false"])
def test_a_commit_sees_the_features_that_a_run_does_and_its_warnings_are_kept(scratch, scale):
    tables = "[algorithm.knn]\n[algorithm.logistic]\nparams = { max_iter = 1 }"
    study = f'algorithms = ["knn", "svc", "logistic"]\ndatasets = ["wine"]\nsplits = 2\nscale = {scale}\n{tables}'
    scratch.commit({"clfbench.toml": study})
    suite.run("clfbench.toml", out="stored", report=False)
    said = summary(scratch.check("stored", "git:main"))
    assert "No test prediction changed" in said
    assert "this repository's code (imported by no case)" in said.splitlines()[0]
    assert "Increase the number of iterations" in (scratch.out / "index.html").read_text()


def test_a_saved_model_gets_the_raw_table_and_is_never_refitted(scratch):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"size": random.normal(size=200), "kind": random.choice(["a", "b", "c"], 200)})
    table["label"] = np.where(table["size"] + (table["kind"] == "a") + random.normal(size=200) > 1, "Yes", "No")
    table.assign(id=range(200)).to_csv("table.csv", index=False)
    table["id"] = range(200)  # which clfbench drops, and this model was fitted with
    encoding = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", ["size"]))
    backwards = table["label"].map({"Yes": "No", "No": "Yes"})  # which a refit would put right
    model = make_pipeline(encoding, LogisticRegression()).fit(table[["kind", "size", "id"]], backwards)
    joblib.dump(model, "model.joblib")
    study = '[dataset.table]\npath = "table.csv"\ntarget = "label"\n[algorithm.kept]\nsaved = "model.joblib"\n'
    scratch.commit({"clfbench.toml": study})

    row = suite.run("clfbench.toml").iloc[0]
    test = table.iloc[suite.split_of(row, "clfbench.toml").test_rows]
    assert row["accuracy"] == (model.predict(test[["kind", "size", "id"]]) == test["label"]).mean() < 0.5
    chances = model.predict_proba(test[["kind", "size", "id"]])[:, 1]
    assert row["auc"] == pytest.approx(roc_auc_score(test["label"], chances))
    assert np.isnan(row["fit_seconds"])
    suite.run("clfbench.toml", algorithms=["kept", "majority"], out=scratch.out, report=False)
    assert "a saved model may have been fitted on these test rows: kept" in findings(suite.load(scratch.out))[0]

    joblib.dump(model.fit(table[["kind", "size", "id"]], table["label"]), "model.joblib")
    checked = scratch.check()
    assert (found(checked)["kept"].kind, found(checked)["kept"].changed) == ("better", 200)
    assert "fit_seconds" not in {one.measure for one in checked.verdicts}
    assert found(checked, "latency_seconds")["kept"].compared
