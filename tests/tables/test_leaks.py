"""The detectors find what leaks, and leave honest tables alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from suite.tables.leaks.copies import copy_groups
from suite.tables.leaks.giveaways import giveaways
from suite.tables.leaks.ids import useless_columns

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public tables are not beside this checkout")
ROWS = 300


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def matrix(frame):
    return np.column_stack([pd.factorize(column)[0] for _, column in frame.items()]).astype(float)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("shuffled", [False, True])
def test_useless_columns(rng, copies, shuffled):
    customers = rng.integers(0, 60, ROWS)
    useless = {
        "counter": np.arange(ROWS) + 1000.0,
        "gappy": np.sort(rng.choice(400, ROWS, replace=False)).astype(float),
        "Ticket ID": rng.choice(10**9, ROWS, replace=False).astype(float),
        "title": pd.Categorical([f"t{n}" for n in range(ROWS)]),
        "customerid": customers.astype(float),
        "email": pd.Categorical([f"{n}@example.org" for n in customers]),
        "same": np.ones(ROWS),
        "nothing": np.full(ROWS, np.nan),
    }
    useful = {
        "weight": rng.normal(size=ROWS),
        "area": rng.choice(np.arange(500.0, 3000), ROWS, replace=False),
        "day": pd.date_range("2024-01-01", periods=ROWS),
        "age": rng.integers(18, 80, ROWS).astype(float),
        "paid": rng.integers(0, 500, ROWS).astype(float),
        "region_id": rng.integers(0, 6, ROWS).astype(float),
        "town": pd.Categorical(rng.integers(0, 100, ROWS).astype(str)),
    }
    frame = pd.concat([pd.DataFrame(useless | useful)] * copies)
    frame = (frame.sample(frac=1, random_state=0) if shuffled else frame).reset_index(drop=True)
    frame["fresh"] = np.arange(len(frame), dtype=float)
    assert list(useless_columns(frame)) == [*useless, "fresh"]


def test_a_category_that_alone_tells_rows_apart_is_kept(rng):
    town = rng.integers(0, 30, 1000)
    frame = pd.DataFrame({"town": pd.Categorical(town.astype(str)), "coastal": town % 2.0})
    assert useless_columns(frame) == {}


def test_copies_are_grouped_as_pandas_groups_them(rng):
    values = rng.normal(size=(ROWS, 3)).round(2)
    values[rng.random(values.shape) < 0.02] = np.nan
    values = values[rng.integers(0, ROWS, 500)]
    expected = pd.DataFrame(values).groupby([0, 1, 2], dropna=False, sort=False).ngroup()
    np.testing.assert_array_equal(copy_groups(values), pd.factorize(expected)[0])


def test_no_repeats(rng):
    assert copy_groups(rng.normal(size=(ROWS, 2))) is None


@pytest.mark.parametrize(("columns", "levels"), [(1, 50), (3, 2), (4, 3), (6, 3), (10, 2)])
def test_chance_repeats(rng, columns, levels):
    for _ in range(5):
        assert copy_groups(rng.integers(0, levels, (1000, columns)).astype(float), rng.integers(0, 2, 1000)) is None


def test_one_hot_columns_are_not_copies(rng):
    assert copy_groups(np.hstack([np.eye(3)[rng.integers(0, 3, 900)] for _ in range(4)])) is None


@pytest.mark.parametrize("columns", [3, 4, 7])
def test_tripled_table_with_few_values(rng, columns):
    order = rng.permutation(np.repeat(np.arange(ROWS), 3))
    values, labels = rng.integers(0, 3, (ROWS, columns)).astype(float)[order], rng.integers(0, 2, ROWS)[order]
    assert pd.Series(copy_groups(values)).groupby(order).nunique().max() == 1
    groups = copy_groups(values, labels)
    assert groups.max() > ROWS / 2
    assert (pd.DataFrame(np.c_[values, labels, groups]).value_counts() % 3 == 0).all()


def test_copies_among_chance_repeats(rng):
    values = rng.integers(0, 3, (1000, 7)).astype(float)
    groups = copy_groups(np.vstack([values, values[:300]]))
    np.testing.assert_array_equal(groups[1000:], groups[:300])


def test_a_common_row_of_zeros_is_no_giant_group(rng):
    values = rng.normal(size=(ROWS, 8))
    groups = copy_groups(np.vstack([values, values[:50], np.zeros((200, 8))]))
    np.testing.assert_array_equal(groups[ROWS : ROWS + 50], groups[:50])
    assert np.bincount(groups).max() == 2


def test_copied_records_are_counted_and_common_profiles_are_not(rng):
    staff = np.column_stack(
        [rng.random((2000, 2)).round(2), rng.integers(100, 300, 2000), rng.integers(0, 5, (2000, 4))]
    )
    staff = np.vstack([staff, staff[:250], staff[:250]])
    assert len(staff) - len(set(copy_groups(staff))) == 500
    shares = [[0.25, 0.2, 0.55], [0.35, 0.65], [0.2, 0.1, 0.7], [0.68, 0.23, 0.05, 0.04], [0.76, 0.14, 0.1]]
    passengers = np.column_stack([rng.choice(len(each), 900, p=each) for each in shares]).astype(float)
    survived = (rng.random(900) < np.where(passengers[:, 1], 0.2, 0.75)).astype(int)
    for columns in (4, 5):
        assert copy_groups(passengers[:, :columns], survived) is None


@needs_data
def test_published_copies_and_chance():
    employees = pd.read_csv(DATA / "tables" / "employee.csv").drop(columns="left")
    assert len(employees) - len(set(copy_groups(matrix(employees)))) == 3008
    titanic = pd.read_csv(DATA / "papers" / "titanic_train.csv")
    for columns in (["Pclass", "Sex", "Embarked", "SibSp"], ["Pclass", "Sex", "Embarked", "SibSp", "Parch"]):
        assert copy_groups(matrix(titanic[columns]), titanic["Survived"].to_numpy()) is None


@pytest.mark.parametrize(("rows", "share"), [(200, 0.5), (2000, 0.3), (50_000, 0.002)])
def test_giveaways(rng, rows, share):
    labels = (rng.random(rows) < share).astype(int)
    columns = [
        labels * 5 + rng.integers(0, 5, rows),  # codes
        labels + rng.random(rows) * 0.9,  # a threshold
        np.where(labels, rng.normal(size=rows), np.nan),  # filled in for one class only
        labels + rng.normal(size=rows),  # useful, no more
        rng.normal(size=rows),
        np.arange(rows),
    ]
    found = giveaways(np.column_stack(columns), np.array([1, 0, 0, 0, 0, 1], dtype=bool), labels)
    assert list(found) == [(0,), (1,), (2,)]
    assert min(found.values()) > 0.98


def test_giveaway_with_a_few_wrong_labels(rng):
    values = rng.normal(size=(4000, 1))
    labels = (values[:, 0] > 0.3) ^ (rng.random(4000) < 0.015)
    assert giveaways(values, np.array([False]), labels.astype(int))[0,] == pytest.approx(0.985, abs=0.015)


def test_copied_rows_make_no_giveaway(rng):
    values, labels = np.tile(rng.normal(size=(100, 3)), (10, 1)), np.tile(rng.integers(0, 2, 100), 10)
    assert giveaways(values, np.zeros(3, dtype=bool), labels) == {}
