"""A saved row of the user's estimator is served only while it is true."""

import importlib
import os
import shutil
import sys
import time

import pytest
from sklearn.datasets import make_moons
from sklearn.dummy import DummyClassifier

import suite
from suite.runner import staleness, sweep
from suite.runner.store import Store
from suite.study import catalogue
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.worker.audit import ABSENT, UNSTEADY, Audit, Opened, hash_of

MODEL = """
import os, pathlib
from sklearn.dummy import DummyClassifier

class Mine(DummyClassifier):
    def fit(self, X, y):
        self.answer_ = int({})
        return super().fit(X, y)

    def predict(self, X):
        return super().predict(X) * 0 + self.answer_
"""
STUDY = (
    'datasets = ["breast_cancer"]\nsplits = 2\nsamples = [40, 400]\nextras = []\nalgorithm.mine.estimator = "mine:Mine"'
)
BESIDE = "pathlib.Path(__file__).with_name('{}')"


@pytest.fixture(autouse=True)
def no_bytecode(monkeypatch):
    """Python trusts a cached module whose source has the same size and second."""
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)


def project(folder, answer):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(MODEL.format(answer))
    (folder / "study.toml").write_text(STUDY)


def run(folder, **changes):
    return suite.run(folder / "study.toml", out=folder / "out", report=False, workers=1, **changes)


def answers(rows):
    """Class 0 is the positive one, so recall tells a constant answer."""
    return (1 - rows["recall"]).tolist()


def test_a_file_that_only_the_larger_fits_read_is_watched_also_in_a_copy(tmp_path):
    project(tmp_path / "a", f"len(X) > 100 and {BESIDE.format('answer.txt')}.read_text()")
    (tmp_path / "a/answer.txt").write_text("0")
    before = run(tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "b/answer.txt").write_text("1")
    after = run(tmp_path / "b")
    assert answers(after) == [0, 0, 1, 1]
    assert after["fit_seconds"][:2].equals(before["fit_seconds"][:2])
    assert answers(suite.load(tmp_path / "b/out/earlier/1").rows) == [0, 0, 0, 0]


def test_a_changed_variable_is_caught_even_if_the_next_run_is_cut_off(tmp_path, monkeypatch):
    project(tmp_path, "os.environ['ANSWER']")
    monkeypatch.setenv("ANSWER", "0")
    run(tmp_path)
    monkeypatch.setenv("ANSWER", "1")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sweep.Progress, "count", interrupt)
        run(tmp_path)
    assert answers(suite.load(tmp_path / "out").rows.query("status == 'ok'")) == [1]
    assert answers(run(tmp_path)) == [1] * 4


def test_rows_of_two_earlier_runs_are_each_checked(tmp_path, monkeypatch):
    project(tmp_path, "os.environ['ANSWER']")
    for answer, samples in (("0", [400]), ("1", [40])):
        monkeypatch.setenv("ANSWER", answer)
        run(tmp_path, samples=samples)
    assert answers(run(tmp_path)) == [1] * 4


def test_a_module_that_a_notebooks_class_imports_is_watched(tmp_path, monkeypatch):
    class InNotebook(DummyClassifier):
        def predict(self, X):
            return super().predict(X) * 0 + importlib.import_module("knob" + "s").ANSWER

    monkeypatch.syspath_prepend(tmp_path)
    study = {"algorithms": {"mine": InNotebook()}, "datasets": ["breast_cancer"], "splits": 2, "workers": 1}
    for answer in (0, 1):
        (tmp_path / "knobs.py").write_text(f"ANSWER = {answer}")
        assert answers(suite.run(**study, out=tmp_path / "out", report=False)) == [answer] * 2


def test_an_edit_that_changes_no_answer_reruns_both_users_of_a_module(tmp_path):
    project(tmp_path, "0")
    (tmp_path / "study.toml").write_text(STUDY + '\nalgorithm.twin.estimator = "mine:Mine"')
    before = run(tmp_path)
    project(tmp_path, "sum(range(1000)) * 0")
    assert not run(tmp_path)["fit_seconds"].isin(before["fit_seconds"]).any()


def test_an_unseeded_estimator_that_keeps_a_log_still_resumes(tmp_path):
    project(tmp_path, f"{BESIDE.format('log')}.open('a').write('fit') * 0")
    noisy = (
        "\n    def predict(self, X):\n        return __import__('numpy').random.default_rng().integers(2, size=len(X))"
    )
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text() + noisy)
    assert run(tmp_path)["fit_seconds"].equals(run(tmp_path)["fit_seconds"])


def test_neither_stored_tables_nor_memory_readings_count_as_inputs(tmp_path, monkeypatch):
    """Both are files that a worker opens, and that are different in the next run."""
    monkeypatch.setattr(catalogue, "HELD_BYTES", 0)
    project(tmp_path, "0")
    tables = {name: make_moons(60, noise=0.3, random_state=0) for name in ("held", "stored")}
    first, second = (run(tmp_path, datasets=tables, extras=["memory"]) for _ in range(2))
    assert set(first["status"]) == {"ok"} and set(first["dataset"]) == set(tables)
    assert second["fit_seconds"].equals(first["fit_seconds"])


@pytest.fixture
def audit(monkeypatch):
    """An audit whose hook the test calls, since a real one would stay for the rest of the tests."""
    hooks, made = [], Audit()
    monkeypatch.setattr(sys, "addaudithook", hooks.append)
    made.start()
    return made, lambda path, flags=0: hooks[0]("open", (path, None, flags))


def test_a_file_edited_after_it_was_read_matches_nothing(audit, tmp_path):
    (watching, opens), early, late, steady = audit, *(tmp_path / name for name in "abc")
    for path in (early, late, steady):
        path.write_text("1")
        opens(path)
    early.write_text("22")
    watching.settle()
    late.write_text("22")
    opens(late)
    assert watching.settle().files == {str(early): UNSTEADY, str(late): UNSTEADY, str(steady): hash_of(steady)}


def test_a_missing_file_is_an_input_but_not_a_temporary_or_rewritten_one(audit, tmp_path):
    watching, opens = audit
    (tmp_path / "temporary").touch()
    for path in (tmp_path / "settings", tmp_path / "temporary", 3, pytest.__file__, "/proc/self/status"):
        opens(path)
    (tmp_path / "counter").touch()
    opens(tmp_path / "counter")
    opens(tmp_path / "counter", os.O_WRONLY)
    (tmp_path / "temporary").unlink()
    assert watching.settle().files == {str(tmp_path / "settings"): ABSENT}


def test_a_worker_with_another_copy_of_a_module_is_refused(tmp_path, monkeypatch):
    project(tmp_path, "0")
    monkeypatch.setattr(staleness, "time", lambda: time.time() + 60)
    inputs = staleness.Inputs(open_study(load_study(tmp_path / "study.toml")), Store())
    module = str(tmp_path / "mine.py")
    inputs.note(0, Opened({module: hash_of(module)}, []))
    with pytest.raises(suite.InputError, match=r"does not see the same .*mine\.py"):
        inputs.note(1, Opened({module: "another hash"}, []))


def test_a_library_that_the_users_module_imports_is_recorded(tmp_path):
    project(tmp_path, "__import__('tabulate') and 0")
    run(tmp_path)
    assert "tabulate" in suite.load(tmp_path / "out").facts.versions
