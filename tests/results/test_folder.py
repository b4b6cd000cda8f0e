import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import suite
from suite.report import write_report
from suite.results import shards
from suite.results.baseline import read_baseline, write_baseline
from suite.results.files import csv_bytes, unprotected
from suite.worker.errors import InputError

FORMAT_1 = Path(__file__).parent / "format_1"
"""Written by the first release. Never regenerate it: every later release must open it as it is."""


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(FORMAT_1 / "run", tmp_path / "run"))


def test_format_1_opens_whole(tmp_path):
    run, plain = suite.load(FORMAT_1 / "run"), pd.read_csv(FORMAT_1 / "run" / "results.csv")
    numbers = plain.dropna(axis=1, how="all").select_dtypes("number")
    pd.testing.assert_frame_equal(run.rows[numbers.columns], numbers, check_dtype=False)
    assert run.rows["status"].value_counts().to_dict() == {"ok": 10, "skipped": 2}
    for row in run.rows.query("status == 'ok'").itertuples():
        arrays = run.arrays[row.key]
        assert np.mean(arrays["labels"] == arrays["predicted"]) == row.accuracy
    write_baseline(run, tmp_path / "renewed.json")
    stored, renewed = (read_baseline(path).rows for path in (FORMAT_1 / "baseline.json", tmp_path / "renewed.json"))
    assert set(renewed) - set(stored) == {"mcc", "average_precision"} and stored["accuracy"].notna().sum() == 10
    pd.testing.assert_frame_equal(stored, renewed[stored.columns])
    assert "knn" in write_report(run, tmp_path).read_text("utf-8").lower()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("run.json", lambda text: json.dumps(json.loads(text) | {"format": 99}), "format 99.*Upgrade clfbench"),
        ("run.json", lambda text: text[:200], r"run\.json is damaged"),
        ("run.json", lambda text: "[]", "no format number"),
        ("results.csv", lambda text: text[:-40], r"results\.csv is damaged"),
        ("results.csv", lambda text: "".join(text.splitlines(True)[:5]), "4 of the run's 12 rows"),
        ("results.csv", lambda text: text.replace("accuracy", "acc", 1), "no column 'accuracy'"),
    ],
)
def test_a_newer_or_damaged_file_gets_a_clear_message(folder, name, damage, message):
    (folder / name).write_text(damage((folder / name).read_text()))
    with pytest.raises(InputError, match=message):
        suite.load(folder)


def test_any_damage_to_predictions_gives_a_message_or_changes_nothing(folder):
    path, random = shards.paths(folder)[0], np.random.default_rng(0)
    whole, original, refused = dict(suite.load(folder).arrays), path.read_bytes(), 0
    keys = set(whole)
    for place in [
        *range(0, 130, 2),
        *range(len(original) - 130, len(original)),
        *random.integers(len(original), size=50),
    ]:
        damaged = bytearray(original)
        damaged[place] ^= random.integers(1, 256)
        path.write_bytes(damaged)
        try:
            np.testing.assert_equal(dict(shards.StoredArrays(folder, keys)), whole)
        except InputError as error:
            assert f"{path} is damaged" in str(error)
            refused += 1
    assert refused > 50


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("inside_npz", [False, True])
def test_opening_results_unpickles_nothing(folder, inside_npz):
    path, trap = shards.paths(folder)[0], Trap(folder / "sprung")
    if inside_npz:
        np.savez(path, index=np.array([trap], dtype=object))
    else:
        path.write_bytes(pickle.dumps(trap))
    with pytest.raises(InputError, match="is damaged"):
        len(suite.load(folder).arrays)
    assert not trap.path.exists()


def test_text_is_protected_from_spreadsheets_and_comes_back(tmp_path):
    texts = ["=1+1", "+a", "-a", "@a", "'=1", "'a", "-0.5", "a,b", 'a"b', "a\nb"]
    (tmp_path / "t.csv").write_bytes(csv_bytes(["text", "number"], [[text, float("nan")] for text in texts]))
    table = pd.read_csv(tmp_path / "t.csv", keep_default_na=False)
    assert table["text"][:5].tolist() == ["'=1+1", "'+a", "'-a", "'@a", "''=1"]
    assert [unprotected(cell) for cell in table["text"]] == texts
    assert set(table["number"]) == {""}
