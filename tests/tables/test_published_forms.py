"""Made-up tables, in the forms in which people publish theirs, run with only a target."""

import numpy as np
import pandas as pd
import pytest

import suite

ROWS = 60
RANDOM = np.random.default_rng(0)
SIZES = RANDOM.normal(50, 10, (ROWS, 2)).round(3)
TABLE = pd.DataFrame({"area": SIZES[:, 0], "width": SIZES[:, 1], "kind": RANDOM.permutation(["a"] * 40 + ["b"] * 20)})
KEYS = [f"{number:04}-{''.join(RANDOM.choice(list('BCDFGH'), 5))}" for number in RANDOM.permutation(9000)[:ROWS]]
RARE = ["c", "c", *["a"] * 38, *["b"] * 20]


def semicolons_and_quotes(path):
    TABLE.to_csv(path, sep=";", quoting=2, index=False)


def spaces_for_missing_numbers(path):
    TABLE.assign(customerID=KEYS, width=[" ", " ", *SIZES[2:, 1]]).to_csv(path, index=False)


def comma_after_the_header(path):
    text = TABLE.assign(id=RANDOM.permutation(10**6)[:ROWS]).to_csv(index=False)
    path.write_text(text.replace("\n", ",\n", 1))


def arff_with_an_empty_column(path):
    head = "@relation t\n@attribute area real\n@attribute width real\n@attribute kind {a,b,c}\n@attribute tbg real\n"
    path.write_text(f"{head}@data\n" + TABLE.assign(kind=RARE, tbg="?").to_csv(index=False, header=False))


def sorted_workbook_with_two_sheets(path):
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
        TABLE.sort_values("kind").to_excel(book, sheet_name="Data", index=False)
        pd.DataFrame({"Citation": ["Please cite us."]}).to_excel(book, sheet_name="About", index=False)


def runs_of_spaces_without_a_header(path):
    path.write_text(TABLE.assign(kind=RARE).set_axis(KEYS).to_string(header=False))


def decimal_commas_and_a_byte_order_mark(path):
    table = TABLE.replace({"kind": {"a": "Çiçek", "b": "Üzüm"}})
    table.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig", index=False)


def a_class_called_none(path):
    TABLE.replace({"kind": {"a": "None"}}).rename_axis("Person ID").to_csv(path)


def an_id_that_gives_the_label_away(path):
    TABLE.sort_values("kind").assign(Id=range(1, ROWS + 1)).to_csv(path, index=False)


@pytest.mark.parametrize(
    ("write", "target", "classes", "dropped"),
    [
        (semicolons_and_quotes, "kind", {"a": 40, "b": 20}, []),
        (spaces_for_missing_numbers, "kind", {"a": 40, "b": 20}, ["customerID"]),
        (comma_after_the_header, "kind", {"a": 40, "b": 20}, ["id"]),
        (arff_with_an_empty_column, "kind", {"a": 38, "b": 20, "c": 2}, ["tbg"]),
        (sorted_workbook_with_two_sheets, "kind", {"a": 40, "b": 20}, []),
        (runs_of_spaces_without_a_header, -1, {"a": 38, "b": 20, "c": 2}, ["column_0"]),
        (decimal_commas_and_a_byte_order_mark, "kind", {"Çiçek": 40, "Üzüm": 20}, []),
        (a_class_called_none, "kind", {"None": 40, "b": 20}, ["Person ID"]),
        (an_id_that_gives_the_label_away, "kind", {"a": 40, "b": 20}, ["Id"]),
    ],
)
def test_it_runs_with_only_a_target(tmp_path, write, target, classes, dropped):
    write(tmp_path / "table")
    dataset = {"t": {"path": str(tmp_path / "table"), "target": target}}
    rows = suite.run(algorithms=["lda", "qda"], dataset=dataset, out=tmp_path / "out", report=False, workers=1)
    facts = suite.load(tmp_path / "out").facts.datasets["t"]
    assert set(rows["status"]) <= {"ok", "skipped"}
    assert (facts.classes, list(facts.dropped)) == (classes, dropped)
    assert set(rows["n_features"]) == {2}  # as categories, the two numbers would be many
