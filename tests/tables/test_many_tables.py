"""Several tables are one study, and only a few are held in memory."""

import gc
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import suite
from suite.datasets.dataset import Cut
from suite.datasets.folds import Design
from suite.datasets.stored import for_other_machines
from suite.study import catalogue
from suite.study.load import load_study, study_of_tables
from suite.study.plan import open_study
from suite.tables.finding import find_tables
from suite.worker.errors import InputError


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def tables(count, rows=60):
    random = np.random.default_rng(0)
    return {f"t{number}": (random.normal(size=(rows, 5)), random.integers(2, size=rows)) for number in range(count)}


def test_a_folder_gives_its_tables_and_says_what_it_passed_over(tmp_path):
    others = ["LICENSE", "README.txt", "iris.names", "notes.md", "old/iris.csv", "study.toml"]
    touch(tmp_path, "iris.data", "wine.csv.gz", "licenses_sold.csv", "index.csv", ".DS_Store", "~$open.xlsx", *others)
    found, passed_over = find_tables([tmp_path])
    assert list(found) == ["index", "iris", "licenses_sold", "wine"]
    assert {path.name for path in passed_over} == {name.partition("/")[0] for name in others}
    assert list(find_tables([tmp_path / "README.txt"])[0]) == ["README"]


def test_like_names_are_told_apart_and_a_file_counts_once(tmp_path):
    touch(tmp_path, "a/data.csv", "b/data.csv", "a/iris.csv", "a/iris.arff", "b/glass.csv")
    found, _ = find_tables([tmp_path / "a", tmp_path / "b", tmp_path / "a" / ".." / "b" / "glass.csv"])
    assert list(found) == ["a/data.csv", "iris.arff", "iris.csv", "b/data.csv", "glass"]


def test_datasets_chooses_among_the_tables_or_adds_built_ins(tmp_path):
    touch(tmp_path, "uci/a.csv", "uci/b.csv")
    for wanted, chosen in [(None, None), (["b"], ["b"]), (["wine"], ["a", "b", "wine"])]:
        study, _ = study_of_tables([str(tmp_path / "uci")], {"target": -1}, datasets=wanted)
        assert (study.name, list(study.dataset), study.datasets) == ("uci", ["a", "b"], chosen)
    with pytest.raises(InputError, match="belongs to one table"):
        study_of_tables([str(tmp_path / "uci")], {"target": -1, "test": "c.csv"})
    with pytest.raises(InputError, match="no tables in"):
        study_of_tables([str(tmp_path)], {"target": -1})


def test_a_mistake_names_its_table():
    with pytest.raises(InputError, match="Dataset 'flat': No column is left"):
        suite.run(datasets=tables(1) | {"flat": (np.ones((20, 2)), np.arange(20) % 2)})


def test_tables_that_wait_in_files_give_the_same_rows(monkeypatch):
    settings = {"algorithms": ["lda", "tree"], "datasets": tables(3), "splits": 2, "workers": 1}
    held = suite.run(**settings)
    monkeypatch.setattr(catalogue, "HELD_BYTES", 0)
    columns = ["dataset", "algorithm", "key", "status", "cross_entropy"]
    assert suite.run(**settings)[columns].equals(held[columns])


def test_a_worker_is_not_sent_them_and_another_machine_is(monkeypatch):
    monkeypatch.setattr(catalogue, "HELD_BYTES", 0)
    data = tables(5, rows=2000)
    specs = {name: {"data": each, "split": "random"} for name, each in data.items()}
    plan = open_study(load_study(None, algorithms=["lda"], dataset=specs))
    assert len(pickle.dumps(plan.datasets)) < len(pickle.dumps(for_other_machines(plan.datasets))) / 3
    sent, file = pickle.dumps(for_other_machines(plan.datasets)), Path(plan.datasets["t2"].file.path)
    del plan
    gc.collect()
    assert not file.exists()
    split = pickle.loads(sent)["t2"].split(Cut(Design(), 0, None, None, "unscaled"))
    np.testing.assert_array_equal(split.X_test, data["t2"][0][split.test_rows])


@pytest.mark.parametrize("ending", ["pass", "os.killpg(0, signal.SIGKILL)"])
def test_no_file_outlasts_its_process(ending, tmp_path, eventually):
    code = f"""
import os, signal
from suite.datasets.stored import TemporaryTable
tables = [TemporaryTable(b"rows") for _ in range(3)]
print(len(os.listdir(tables[0].path.parent)), tables[0].path.parents[1], flush=True)
{ending}
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, start_new_session=True)
    assert done.stdout.decode().strip() == f"3 {tmp_path}"
    assert done.returncode == (0 if ending == "pass" else -signal.SIGKILL)
    eventually(lambda: not any(tmp_path.iterdir()))
