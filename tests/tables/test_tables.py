import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import suite
from suite.worker.errors import InputError

TABLES = Path(__file__).parents[3] / "shared" / "data" / "tables"


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": random.normal(40, 10, 300),
            "plan": random.choice(["basic", "plus", "gold"], 300),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(1000, size=300), "D"),
            "shop": random.integers(30, size=300).astype(str),
        }
    )
    return frame, np.where(frame["plan"] == "gold", "left", "stayed")


def splits(data, **options):
    settings = {"algorithms": ["majority"], "datasets": {"t": data}} | options
    return [(row, suite.split_of(row, **settings)) for _, row in suite.run(**settings).iterrows()]


def test_categories_and_dates_are_used(people):
    frame, by_plan = people
    by_date = frame["joined"] > "2021-05-01"
    rows = suite.run(algorithms=["tree"], datasets={"plan": (frame, by_plan), "date": (frame, by_date)})
    assert rows["accuracy"].min() > 0.95


def test_sizes_and_dimensions_past_the_table_collapse():
    rows = suite.run(
        algorithms=["majority"], datasets=["wine"], dimensions=[2, 16, 64], samples=[50, 500, 900], extras=[]
    )
    cases = rows.groupby(["n_features", "n_samples"]).size().to_dict()
    assert cases == {(2, 50): 5, (2, 142): 5, (13, 50): 5, (13, 142): 5}


def test_smaller_training_sets_nest_and_are_never_overstated(people):
    found = splits(people, samples=[20, 100, 1000], splits=2, extras=[])
    for row, split in found:
        assert row["n_samples"] <= len(split.X_train)
        assert row["n_features"] <= split.X_train.shape[1]
    small, middle, whole = (split for row, split in found if row["split"] == 1)
    assert set(small.train_rows) < set(middle.train_rows) < set(whole.train_rows)
    assert small.test_rows.tolist() == whole.test_rows.tolist()


def test_a_named_group_and_a_time_order_are_respected(people):
    frame, _ = people
    for _, split in splits(people, dataset={"t": {"group": "shop"}}):
        assert not set(frame["shop"][split.train_rows]) & set(frame["shop"][split.test_rows])
    for _, split in splits(people, dataset={"t": {"order": "Joined"}}):
        assert frame["joined"][split.train_rows].max() < frame["joined"][split.test_rows].min()
    with pytest.raises(InputError, match="cannot be repeated"):
        splits(people, dataset={"t": {"order": "Joined"}}, repeats=2)


@pytest.mark.parametrize("drop", [[], ["patient_id"]])
def test_rows_that_share_an_id_stay_together_unasked(people, drop):
    rows, crossed = np.arange(300), np.random.default_rng(1).integers(25, size=300)
    frame = people[0].assign(visit_id=rows % 100 + 1000, patient_id=rows % 50 + 1000, product_id=crossed)
    for _, split in splits((frame, people[1]), dataset={"t": {"drop": drop}}):
        assert len(split.train_rows) > 200
        assert not set(split.train_rows % 50) & set(split.test_rows % 50)


def test_positions_count_the_target_and_ones_among_blanks_are_ticks(tmp_path):
    (tmp_path / "t.csv").write_text(
        "y,a,b,tick\n" + "".join(f"{i % 2},{i / 7},{i % 5 / 3},{i % 2 or ''}\n" for i in range(40))
    )
    dataset = {"t": {"path": str(tmp_path / "t.csv"), "target": 0, "drop": [1]}}
    rows = suite.run(algorithms=["tree"], dataset=dataset, out=tmp_path / "out", report=False)
    assert suite.load(tmp_path / "out").facts.datasets["t"].dropped == {"a": "named in drop"}
    assert rows["accuracy"].min() == 1


def test_sizes_make_a_curve_though_larger_ones_hold_more_categories(people, tmp_path):
    frame = people[0].assign(shop=np.random.default_rng(0).choice(list("abcdefghijklmnopqrst"), 300))
    rows = suite.run(algorithms=["lda"], datasets={"t": (frame, people[1])}, samples=[15, 40, 200], out=tmp_path)
    assert rows["n_features"].nunique() > 1
    assert "forecast" in (tmp_path / "report.md").read_text("utf-8").lower()


@pytest.mark.parametrize("tune", [False, True])
def test_shuffled_labels_stay_at_chance_though_every_row_appears_three_times(tune):
    random = np.random.default_rng(0)
    data = np.repeat(random.normal(size=(300, 5)), 3, axis=0), np.repeat(random.integers(2, size=300), 3)
    rows = suite.run(algorithms=["knn", "tree"], datasets={"t": data}, tune=tune, dimensions=[2, 5], extras=[])
    assert rows["accuracy"].mean() == pytest.approx(0.5, abs=0.05)
    assert not (rows["cv_score"] > 0.65).any()


@pytest.mark.parametrize(("named", "positive"), [(None, "left"), ("STAYED", "stayed")])
def test_f1_is_about_the_named_class_or_else_the_rarer(people, tmp_path, named, positive):
    settings = {"algorithms": ["majority"], "datasets": {"t": people}, "dataset": {"t": {"positive": named}}}
    row = suite.run(**settings, out=tmp_path, report=False).iloc[0]
    truth = people[1][suite.split_of(row, **settings).test_rows]
    assert json.loads((tmp_path / "run.json").read_text())["datasets"]["t"]["positive"] == positive
    assert row["f1"] == pytest.approx(f1_score(truth, ["stayed"] * len(truth), pos_label=positive))


def test_a_pipeline_can_ask_for_the_raw_dataframe(people):
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["plan"])), LogisticRegression())
    spec = {"raw": True, "grid": {"logisticregression__C": [1e-6, 1]}}
    rows = suite.run(algorithms={"own": model}, algorithm={"own": spec}, datasets={"t": people}, extras=["importance"])
    assert rows["accuracy"].tolist() == [1] * 5


def test_ready_made_files_are_used_as_given_without_their_copies(people, tmp_path):
    table = people[0].assign(label=people[1])
    pd.concat([table[:200], table[290:]]).to_csv(tmp_path / "train.csv", index=False)
    table[200:240].to_csv(tmp_path / "dev.csv", index=False)
    table[240:].to_csv(tmp_path / "test.csv", index=False)
    files = {
        name: str(tmp_path / f"{stem}.csv") for name, stem in [("path", "train"), ("dev", "dev"), ("test", "test")]
    }
    rows = suite.run(algorithms=["tree"], dataset={"t": {**files, "target": "label"}})
    assert rows[["n_samples", "n_test", "accuracy", "dev_accuracy"]].to_numpy().tolist() == [[200, 60, 1, 1]]


def test_a_search_always_trains_on_a_class_of_one_row(people):
    labels = np.where(np.arange(300) < 2, "rare", people[1])
    for _, split in splits((people[0], labels), algorithms=["tree"], tune=True, budget=1, splits=2):
        assert [len(set(split.y_train[train])) for train, _ in split.tuning.folds] == [3] * 5


def test_outliers_leave_the_training_rows_only():
    values = np.append(np.linspace(0, 1, 95), [50.5, 60.5, 70.5, 80.5, 90.5])[:, None]
    found = splits((values, np.arange(100) % 2), dataset={"t": {"outliers": 1.5}})
    assert max(split.train_rows.max() for _, split in found) == 94
    assert sum(len(split.test_rows) for _, split in found) == 100


def test_a_table_with_nothing_to_learn_from_is_refused():
    with pytest.raises(InputError, match="No column is left"):
        suite.run(datasets={"t": (np.ones((20, 2)), np.arange(20) % 2)})


@pytest.mark.skipif(not TABLES.is_dir(), reason="the public tables are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "target", "classes", "dropped"),
    [
        ("bank.csv", "y", [4000, 521], []),
        ("Telco-Customer-Churn.csv", "Churn", [5174, 1869], ["customerID"]),
        ("breast_cancer_data.csv", "diagnosis", [357, 212], ["id"]),
        ("hypothyroid.arff", "Class", [3481, 194, 95, 2], ["TBG"]),
        ("Raisin_Dataset.xlsx", "Class", [450, 450], []),
        ("ecoli.data", -1, [143, 77, 52, 35, 20, 5, 2, 2], ["column_0"]),
        ("Pumpkin_Seeds_Dataset.csv", "Class", [1300, 1200], []),
        ("Sleep_health_and_lifestyle_dataset.csv", "Sleep Disorder", [219, 78, 77], ["Person ID"]),
        ("Iris.csv", "Species", [50, 50, 50], ["Id"]),
        ("employee.csv", "left", [11428, 3571], []),
    ],
)
def test_public_tables_run_with_only_a_target(tmp_path, name, target, classes, dropped):
    dataset = {"t": {"path": str(TABLES / name), "target": target}}
    rows = suite.run(algorithms=["lda", "qda", "tree"], dataset=dataset, out=tmp_path, report=False)
    facts = suite.load(tmp_path).facts.datasets["t"]
    assert set(rows["status"]) <= {"ok", "skipped"}
    assert sorted(facts.classes.values(), reverse=True) == classes
    assert set(dropped) <= set(facts.dropped)
