import errno
import os
import random
import signal
import time

import pandas as pd
import pytest

import suite
from suite.results import shards
from suite.runner import provenance, sources, store

SMALL = {"algorithms": ["knn", "tree"], "datasets": ["noisy"], "samples": [60], "splits": 2, "extras": []}
TIMES = ["fit_seconds", "predict_seconds"]


@pytest.fixture
def run(tmp_path):
    return lambda **changes: suite.run(**SMALL | changes, out=tmp_path / "out", report=False)


def reused(before, after):
    """A measured time never repeats to the nanosecond, so it tells a saved row from a new one."""
    return after["fit_seconds"].isin(before["fit_seconds"].dropna())


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_run_killed_at_20_random_moments_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SAVE_SECONDS", 0.02)
    study = SMALL | {"splits": 400, "dimensions": [4], "report": False}
    unbroken, moments, kept = suite.run(**study), random.Random(0), {}
    for _ in range(20):
        if not (pid := os.fork()):
            try:
                suite.run(**study, out=tmp_path)
            finally:
                os._exit(0)
        time.sleep(moments.uniform(0.02, 0.3))
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        kept = {key: row["fit_seconds"] for key, row in shards.saved_rows(tmp_path).items()} | kept
    rows = suite.run(**study, out=tmp_path)
    pd.testing.assert_frame_equal(rows.drop(columns=TIMES), unbroken.drop(columns=TIMES))
    assert kept.items() <= dict(zip(rows["key"], rows["fit_seconds"], strict=True)).items()
    assert len(suite.load(tmp_path).arrays) == len(unbroken)


def test_a_study_that_grows_does_only_what_is_new(run, tmp_path):
    before, after = run(), run(algorithms=["knn", "tree", "lda"], samples=[60, 90])
    assert reused(before, after).tolist() == after.eval("algorithm != 'lda' and n_samples == 60").tolist()
    assert not (tmp_path / "out" / "earlier").exists()


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"scale": False},
        {"extras": ["train"]},
        {"threads": 2},
        {"algorithm": {"knn": {"params": {"p": 1}}, "tree": {"grid": {"max_depth": [2]}}}},
        {"dataset": {"noisy": {"source": "hyperplane"}}},
    ],
)
def test_a_changed_study_reuses_nothing_and_keeps_the_earlier_run(run, tmp_path, change):
    before = run()
    assert not reused(before, run(**change)).any()
    earlier = suite.load(tmp_path / "out" / "earlier" / "1")
    pd.testing.assert_frame_equal(earlier.rows, before)
    assert len(earlier.arrays) == len(before)


@pytest.mark.parametrize(
    ("module", "name", "other"),
    [
        (provenance, "versions", {"numpy": "0"}),
        (provenance, "machine", {"id": "other"}),
        (sources, "own_code", "other"),
    ],
)
def test_other_libraries_machines_or_code_reuse_nothing(run, monkeypatch, module, name, other):
    before = run()
    monkeypatch.setattr(module, name, lambda *_: other)
    assert not reused(before, run()).any()


def test_an_edit_to_an_imported_module_reruns_that_estimator_only(clfbench, tmp_path):
    maker = (
        "from sklearn.tree import DecisionTreeClassifier as Tree\ndef make():\n    {}\n    return Tree(max_depth=DEPTH)"
    )
    (tmp_path / "knobs").mkdir()
    (tmp_path / "knobs" / "__init__.py").write_text("from .depth import DEPTH")
    (tmp_path / "knobs" / "depth.py").write_text("DEPTH = 1")
    (tmp_path / "mine.py").write_text(maker.format("from knobs import DEPTH"))
    (tmp_path / "other.py").write_text(maker.format("DEPTH = 2"))
    (tmp_path / "clfbench.toml").write_text(
        'datasets = ["wine"]\n[algorithm]\nknn = {}\nmine.estimator = "mine:make"\nother.estimator = "other:make"'
    )

    def rows():
        assert clfbench("run", "--out", "out", "--no-report", "--workers", 1).returncode == 0
        return suite.load(tmp_path / "out").rows

    before = rows()
    (tmp_path / "knobs" / "depth.py").write_text("DEPTH = 10")
    after = rows()
    assert reused(before, after).tolist() == (after["algorithm"] != "mine").tolist()
    assert after["accuracy"].mean() > before["accuracy"].mean()


def test_what_timed_out_is_tried_again(run):
    slow = {"algorithms": ["mlp"], "algorithm": {"mlp": {"params": {"max_iter": 1500, "n_iter_no_change": 1500}}}}
    assert run(**slow, splits=1, timeout=0.001)["status"].tolist() == ["timeout"]
    assert run(**slow, splits=1)["status"].tolist() == ["ok"]


def test_a_full_disk_loses_no_saved_row(run, monkeypatch, tmp_path):
    def half_written(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    before = run()
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(type(tmp_path), "write_bytes", half_written)
        run(samples=[60, 90])
    pd.testing.assert_frame_equal(suite.load(tmp_path / "out").rows, before)
    assert reused(before, run(samples=[60, 90])).sum() == len(before)


def test_rows_whose_predictions_are_damaged_are_redone(run, tmp_path):
    run()
    for path in shards.paths(tmp_path / "out"):
        path.write_bytes(path.read_bytes()[:100])
    assert len(run()) == len(suite.load(tmp_path / "out").arrays)
