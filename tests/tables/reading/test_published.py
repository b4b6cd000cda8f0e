"""Files as people publish them, read with only a target."""

from pathlib import Path

import pytest

from suite.tables.leaks.ids import useless_columns
from suite.tables.reading import Layout, read_table

TABLES = Path(__file__).parents[4] / "shared" / "data" / "tables"
pytestmark = pytest.mark.skipif(not TABLES.is_dir(), reason="the public tables are not beside this checkout")


@pytest.mark.parametrize(
    ("file", "target", "classes", "numbers", "dropped"),
    [
        ("bank.csv", "y", [4000, 521], 7, []),
        ("Telco-Customer-Churn.csv", "Churn", [5174, 1869], 4, ["customerID"]),
        ("breast_cancer_data.csv", "diagnosis", [357, 212], 31, ["id"]),
        ("hypothyroid.arff", "Class", [3481, 194, 95, 2], 7, ["TBG measured", "TBG"]),
        ("Raisin_Dataset.xlsx", "Class", [450, 450], 7, []),
        ("ecoli.data", "-1", [143, 77, 52, 35, 20, 5, 2, 2], 7, ["column_0"]),
        ("Pumpkin_Seeds_Dataset.csv", "Class", [1300, 1200], 12, []),
        ("Sleep_health_and_lifestyle_dataset.csv", "Sleep Disorder", [219, 78, 77], 8, ["Person ID"]),
        ("Iris.csv", "Species", [50, 50, 50], 5, ["Id"]),
        ("employee.csv", "left", [11428, 3571], 7, []),
    ],
)
def test_table(file, target, classes, numbers, dropped):
    table = read_table([TABLES / file], target, Layout())
    assert table.labels.value_counts().tolist() == classes
    assert table.features.select_dtypes(float).shape[1] == numbers
    assert list(useless_columns(table.features)) == dropped
