"""The papers' tables, against figures known from their sources, and on small files written here."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
import pytest

from suite.datasets import papers
from suite.datasets.papers import PAPER_TABLES

DATA = Path(__file__).parents[3] / "shared" / "data" / "papers"


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    monkeypatch.setattr(pooch, "retrieve", lambda url, *_, **__: pytest.fail(f"tried to download {url}"))


@pytest.fixture
def real(monkeypatch):
    if not DATA.is_dir():
        pytest.skip("the papers' data files are not beside the checkout")
    monkeypatch.setenv("CLFBENCH_DATA", str(DATA))


@pytest.mark.parametrize(
    ("name", "file", "width", "classes"),
    [
        ("nasa", "nasa.csv", 17, {"safe": 3932, "hazardous": 755}),
        ("wine_quality", "WineQT.csv", 11, {"3": 6, "4": 33, "5": 483, "6": 462, "7": 143, "8": 16}),
        ("titanic", "titanic_train.csv", 7, {"died": 809, "survived": 500}),
        ("titanic_extracted", "titanic_train.csv", 11, {"died": 809, "survived": 500}),
        ("college", "go_to_college.csv", 10, {"college": 500, "no college": 500}),
    ],
)
def test_each_table_is_typed_and_accounts_for_every_column(real, name, file, width, classes):
    table = PAPER_TABLES[name]()
    assert table.features.shape == (sum(classes.values()), width)
    assert table.labels.value_counts().to_dict() == classes
    assert table.positive in (classes if len(classes) == 2 else [None])
    assert {str(dtype) for dtype in table.features.dtypes} <= {"float64", "category"}
    header = set(pd.read_csv(DATA / file, nrows=0))
    kept = {column for column in header if papers.TITANIC_FEATURES.get(column, column) in table.features}
    assert header - kept == {*table.dropped, table.labels.name}


def test_nasa_groups_by_asteroid_and_keeps_each_quantity_once(real):
    table = PAPER_TABLES["nasa"]()
    assert len(np.unique(table.groups)) == 3692
    assert np.triu(table.features.corr().abs(), 1).max() < 0.9999


def test_wine_keeps_its_copied_rows(real):
    assert PAPER_TABLES["wine_quality"]().features.duplicated().sum() == 125


def test_women_survive_gets_its_known_kaggle_score(real):
    table = PAPER_TABLES["titanic"]()
    assert table.test.tolist() == list(range(891, 1309))
    survived, women = table.labels[table.test] == "survived", table.features["sex"][table.test] == "female"
    assert survived.sum() == 158
    assert (survived == women).mean() == pytest.approx(0.76555, abs=5e-6)
    assert table.features.isna().sum()[lambda n: n > 0].to_dict() == {"age": 263, "fare": 1, "port": 2}


@pytest.fixture
def table_of(tmp_path, monkeypatch):
    """Reads a built-in table from a file with these columns. Its every column must be used, or dropped for a reason."""
    monkeypatch.setattr(papers, "fetch", tmp_path.joinpath)

    def read(name, file, target, columns):
        pd.DataFrame(columns).to_csv(tmp_path / file, index=False)
        table = PAPER_TABLES[name]()
        assert set(columns) == {*table.features, *table.dropped, target}
        assert {str(dtype) for dtype in table.features.dtypes} <= {"float64", "category"}
        assert table.positive in (None, *table.labels)
        return table

    return read


def test_a_small_nasa_file(table_of):
    names = [f"Est Dia in {unit}({end})" for unit in ("KM", "M", "Miles", "Feet") for end in ("min", "max")]
    names += ["Relative Velocity km per sec", "Relative Velocity km per hr", "Miles per hour"]
    names += [f"Miss Dist.({unit})" for unit in ("Astronomical", "lunar", "kilometers", "miles")]
    names += ["Name", "Orbit ID", "Orbiting Body", "Equinox", "Close Approach Date", "Epoch Date Close Approach"]
    names += ["Orbit Determination Date", "Epoch Osculation", "Perihelion Time"]
    columns = {name: [1, 2, 3] for name in names} | {"Neo Reference ID": [7, 8, 7], "Hazardous": [True, False, True]}
    table = table_of("nasa", "nasa.csv", "Hazardous", columns)
    assert list(table.features) == ["Est Dia in KM(min)", "Relative Velocity km per sec", "Miss Dist.(Astronomical)"]
    assert table.groups.tolist() == [7, 8, 7]
    assert table.labels.tolist() == ["hazardous", "safe", "hazardous"]


def test_a_small_wine_file(table_of):
    columns = {"alcohol": [9.5, 9.5, 11], "quality": [5, 5, 7], "Id": [0, 1, 2]}
    table = table_of("wine_quality", "WineQT.csv", "quality", columns)
    assert table.features.to_dict("list") == {"alcohol": [9.5, 9.5, 11]}
    assert table.labels.tolist() == ["5", "5", "7"]


def test_a_small_college_file(table_of):
    columns = {"grade": [80, 90], "parent_was_in_college": [True, False], "will_go_to_college": [False, True]}
    table = table_of("college", "go_to_college.csv", "will_go_to_college", columns)
    assert table.features["parent_was_in_college"].tolist() == ["yes", "no"]
    assert table.labels.tolist() == ["no college", "college"]


def test_titanic_joins_on_ticket_and_name_and_extracts_row_by_row(tmp_path, monkeypatch):
    columns = "Pclass,Name,Sex,Age,SibSp,Parch,Ticket,Fare,Cabin,Embarked"
    files = {
        "titanic_train.csv": f'PassengerId,Survived,{columns}\n1,1,1,"Ash, Mlle. Eve",female,,1,2,A 1,9,B7,C\n',
        "titanic_test.csv": f"PassengerId,{columns}\n"
        '2,3,"Oak, Mr. Al (Bo"")""",male,30,0,0,A 2,7,,S\n3,3,"Oak, Mr. Al (Bo)",male,40,1,0,3,7,,\n'
        '4,2,"Elm, Rev. J. Cy",male,50,0,0,4,8,,Q\n',
        "titanic3.csv": 'survived,name,ticket,boat\n0,"Elm, Rev. J. Cy",4,?\n0,"Oak, Mr. Al (Bo)",3,?\n'
        "1,\"Oak, Mr. Al ('Bo')\",A 2,5\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(papers, "fetch", tmp_path.joinpath)

    plain, extracted = PAPER_TABLES["titanic"](), PAPER_TABLES["titanic_extracted"]()
    assert plain.labels.tolist() == ["survived", "survived", "died", "died"]
    assert plain.test.tolist() == [1, 2, 3]
    assert list(plain.features) == ["class", "sex", "age", "siblings", "parents", "fare", "port"]
    pd.testing.assert_frame_equal(extracted.features.iloc[:, :7], plain.features)
    assert extracted.features.iloc[:, 7:].to_dict("list") == {
        "title": ["Miss", "Mr", "Mr", "other"],
        "family_size": [4, 1, 2, 1],
        "alone": [0, 1, 0, 1],
        "deck": ["B", "unknown", "unknown", "unknown"],
    }


def test_listing_the_names_imports_nothing_heavy():
    code = "import sys, suite.study.catalogue; print(*{'pandas', 'pooch', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
