"""A saved model reads new rows as it read its table, or raises an error that names the column."""

import io

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from suite.datasets.spec import DatasetSpec
from suite.runner.refit import refit
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.tables.model.model_file import save_model
from suite.tables.model.steps import ReadColumns
from suite.tables.opening import open_table
from suite.tables.reading import Layout, read_table
from suite.worker.trial import measure

AMOUNTS = ["369", "5.733", "2.000", "12", "8.214", "950"]


def with_feature(cells):
    return "x;ratio;label\n" + "".join(f"{cell};0,{n + 1};{'ab'[n % 2]}\n" for n, cell in enumerate(cells))


def from_pandas(cells, **options):
    return pd.read_csv(io.StringIO(with_feature(cells)), sep=";", **options)["x"]


@pytest.fixture
def reader_of(tmp_path):
    """Gives what a model that was trained on some cells reads in a new column."""

    def reader_of(cells):
        (tmp_path / "t.csv").write_text(with_feature(cells * 3))
        table = read_table([tmp_path / "t.csv"], "label", Layout(encoding="utf-8"))
        step = ReadColumns(open_table(table, DatasetSpec(split="random"), raw=False).written).as_learnt()
        return lambda column: step.transform(pd.DataFrame({"x": column, "ratio": 0.5}))["x"].tolist()

    return reader_of


@pytest.mark.parametrize("new", [AMOUNTS, ["5.733"], ["2.000"], ["2.000", "369"], ["5.733", "?"]])
def test_thousands_that_pandas_took_for_decimals(reader_of, new):
    read = reader_of(AMOUNTS)
    with pytest.raises(ValueError, match=r"'x' has \d\.\d{3}.*thousands"):
        read(from_pandas(new, na_values="?"))
    expected = [float(cell.replace(".", "").replace("?", "nan")) for cell in new]
    np.testing.assert_array_equal(read(from_pandas(new, thousands=".", decimal=",", na_values="?")), expected)
    np.testing.assert_array_equal(read(from_pandas(new, dtype=str)), expected)


def test_real_floats_in_a_column_with_thousands(reader_of):
    read = reader_of(["1.234,50", "5.733", "12,25", "369"])
    assert read([12.25, 369.0]) == [12.25, 369]
    assert read(["1.234,50", 12.25, "5.733"]) == [1234.5, 12.25, 5733]
    for column in ([5.733], [2.0], ["12,25", 5.733]):
        with pytest.raises(ValueError, match=r"'x' has .*thousands"):
            read(column)


def test_the_first_thousand_in_a_column_of_hundreds(reader_of):
    read = reader_of(["369", "950", "12"])
    assert read([150.5, 12.0]) == [150.5, 12]
    with pytest.raises(ValueError, match=r"'x' has 1.200.*thousands"):
        read(from_pandas(["1.200", "800"]))


def test_numbers_among_text_keep_their_point(reader_of):
    assert reader_of(["1,203", "0,562"])(["0,562", 1.203]) == [0.562, 1.203]


@pytest.mark.parametrize(
    ("cells", "new"),
    [
        (["1,203", "0,562"], ["1.203", "0.562"]),
        ([f"{n} kg" for n in range(12)], ["3 kg"] * 20 + ["7 lb"]),
        (["1", "2", "3"], ["low", "high"]),
        (["0", "1"], [True, False]),
        (["31/01/2024", "01/02/2024"], ["01/31/2024"]),
        (["2024-01-31", "2024-02-01"], [20240131]),
        (["true", "false"], [1, 0]),
        (["true", "false"], ["yes"]),
        (["north", "south"], [1, 2]),
        (["01", "1", "A"], [1]),
        (["250", "250.0", "V45"], [250.0]),
        (["3.1", "3.10", "beta"], ["beta", 3.1]),
        ([str(2**60), str(2**60 + 1), "A"], [float(2**60)]),
    ],
)
def test_what_cannot_be_read_as_in_training_is_an_error(reader_of, cells, new):
    read = reader_of(cells)
    with pytest.raises(ValueError, match="Column 'x'"):
        read(new)


@pytest.mark.parametrize(
    "cells", [["01", "02"], ["1.10", "2.50"], ["1E5", "2E3"], [str(2**60), str(2**60 + 1)], ["007", ""]]
)
def test_codes_that_pandas_turned_into_numbers(reader_of, cells):
    read, numbers = reader_of([*cells, "A1", "B2"]), from_pandas(cells)
    assert numbers.dtype.kind in "if"
    assert pd.Series(read(numbers)).fillna("").tolist() == cells
    assert read([numbers[0], "A1"]) == [cells[0], "A1"]


@pytest.mark.parametrize(("cells", "expected"), [(["1\x002", "7"], [12, 7]), (["U\0lm", "Bonn\0"], ["Ulm", "Bonn"])])
def test_a_nul_byte_is_left_out_as_in_training(reader_of, cells, expected):
    assert reader_of(cells)(from_pandas(cells)) == expected


def test_the_stray_words_of_its_own_table_count_as_missing(reader_of):
    np.testing.assert_array_equal(reader_of([*map(str, range(20)), "<5"])(["<5", "7"]), [np.nan, 7])


@pytest.mark.parametrize("code", [50_000, -9])
def test_what_a_code_for_missing_tells_reaches_every_model(tmp_path, code):
    random = np.random.default_rng(0)
    coded = random.random(200) < 0.3
    table = pd.DataFrame({"claim": np.where(coded, code, random.uniform(100, 3000, 200).round(2)), "y": coded})
    table.assign(age=random.normal(size=200)).to_csv(tmp_path / "t.csv", index=False)
    table = pd.read_csv(tmp_path / "t.csv")
    dataset = {"t": {"path": str(tmp_path / "t.csv"), "target": "y", "split": "random"}}

    def plan_of(name, **spec):
        return open_study(load_study(None, algorithms=[name], algorithm={name: spec}, dataset=dataset))

    def accuracy(plan):
        trial = plan.trials[0]
        return measure(trial.recipe, plan.split(trial), trial.settings).values["accuracy"]

    model = refit(plan := plan_of("logistic"), "t", "logistic")
    assert accuracy(plan) == model.score(table, coded) == 1
    assert model["prepare"].sources_.tolist() == ["claim", "claim", "age"]
    assert accuracy(plan_of("tree", raw=True)) == 1
    save_model(model, tmp_path / "ours.joblib")
    joblib.dump(DecisionTreeClassifier().fit(table[["claim"]], coded), tmp_path / "theirs.joblib")
    for file in ("ours.joblib", "theirs.joblib"):
        plan = plan_of("kept", saved=str(tmp_path / file))
        assert (plan.split(plan.trials[0]).X_test["claim"] == code).any()
        assert accuracy(plan) == 1
