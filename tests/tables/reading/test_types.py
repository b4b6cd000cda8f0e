"""Column types and labels, from files and from memory."""

import datetime
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from suite.tables.model.table_format import TableFormat
from suite.tables.reading import Layout, find_column, from_memory, read_table
from suite.worker.errors import InputError

NAN = np.nan


def with_feature(cells):
    return "x;label\n" + "".join(f"{cell};{'ab'[n % 2]}\n" for n, cell in enumerate(cells))


def matrix(table):
    return TableFormat(table.formats, []).matrix(table.features).values


def with_labels(cells):
    return "x,label\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1 234,5", "1'000", "0,125"], [1234.5, 1000, 0.125]),
        (["1.234", "2.000"], [1.234, 2]),
        (["$5", "-$1,000.50", "(3)", "4-", "−2", "5 €"], [5, -1000.5, -3, -4, -2, 5]),
        (["50%", "2.5 %"], [0.5, 0.025]),
        (["1e3", "-inf", "1e999", "None", "unknown"], [1000, NAN, NAN, NAN, NAN]),
        (["9:30", "00:00:05"], [34200, 5]),
        (["9:30", "15:00:05"], [34200, 54005]),
        (["59:30", "1:00:07"], [3570, 3607]),
        (["3:30", "1:02:00"], [210, 3720]),
        (["1:30.5", "2:00"], [90.5, 120]),
        ([f"{n}.5 kg" for n in range(12)], np.arange(12) + 0.5),
        (["7"] * 250 + ["1.234", "2,5"], [7] * 250 + [1234, 2.5]),
        (["7"] * 250 + ["null"], [7] * 250 + [NAN]),
        (["", "?"], [NAN, NAN]),
    ],
)
def test_numbers(read, cells, expected):
    column = read(with_feature(cells)).features["x"]
    assert column.dtype == np.float64
    np.testing.assert_allclose(column, expected)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.linspace(-3, 3, 40), [-999]),
        (np.linspace(-3, 3, 40), [-9999, 9999, -99.9]),
        (np.linspace(0, 50_000, 40), [-999]),
        (np.arange(18, 90), [999]),
        ([1, 2, 3, 4, 5] * 4, [99]),
        (np.linspace(0, 12, 40), [-200] * 3),
        (np.linspace(600, 2000, 40), [-200] * 3),
        ([0, 1, 2, 3] * 10, [-9]),
        ([0, 1] * 10, [-9, -8, -7] * 3),
        ([1, 2, 3, 4, 5] * 4, [97, 98, 99] * 3),
        ([0, 1, 2] * 10, [9] * 3),
        (range(18, 90), [-1] * 3),
        (range(1950, 2000), [0] * 20),
        (range(20), [999] * 80),
        (range(0, 40_000, 1000), [99999] * 2),
        (np.linspace(100, 3000, 40), [50_000] * 5),
    ],
)
def test_codes_for_missing_are_marked(read, values, codes):
    cells = np.array([*values, *codes, NAN])
    table = read(with_feature(cells))
    np.testing.assert_allclose(table.features["x"], cells)
    marks = [cells == code for code in sorted(set(codes))]
    np.testing.assert_allclose(matrix(table).T, [[*values, *[NAN] * len(codes), NAN], *marks])
    assert len(table.notes) == len(set(codes))
    assert "count as missing" in table.notes[0]


@pytest.mark.parametrize(
    "values",
    [
        range(100),
        range(-1000, 1000),
        [199, 699, 999] * 5,
        [9.99, 59.99, 99.99] * 5,
        [-5, 0, 5, 10] * 5,
        [-2, -1, 0, 1, 2] * 5,
        [*[0, 1, 2] * 10, 9],
        [*range(50), -1, -1, -1],
        [*range(50), 5000],
    ],
)
def test_numbers_that_are_no_codes(read, values):
    assert matrix(read(with_feature(values))).T.tolist() == [list(values)]


def test_a_number_too_large_for_models(read):
    with pytest.raises(InputError, match=r"'x' has '-1e\+45' on line 4"):
        read(with_feature([1, 2, -1e45, 3]))


@pytest.mark.parametrize("values", [[1, 2, 3, 99], [1, 2, 3, 1e45]])
def test_a_column_set_aside_keeps_its_numbers(tmp_path, values):
    path = tmp_path / "table.csv"
    path.write_text(with_feature(values))
    table = read_table([path], "label", Layout(), set_aside=["X", None, "absent"])
    np.testing.assert_allclose(matrix(table).T, [values])


def test_comma_that_could_be_either(read):
    content = with_feature(["12", "1,234"])
    with pytest.raises(InputError, match=r"'1,234' on line 3 .*--decimal"):
        read(content)
    assert read(content, decimal=",").features["x"][1] == 1.234
    assert read(content, decimal="point").features["x"][1] == 1234


@pytest.mark.parametrize("form", ["{};7;{}", "{},0.5,{}", "{} €\t7\t{}"])
@pytest.mark.parametrize("amounts", [[987, 1018, 2596], [5, 1200, -3500], [950, 2000, 15000], range(700, 1100)])
def test_points_that_may_be_thousands(read, form, amounts):
    rows = [form.format(f"{amount:,}".replace(",", "."), "ab"[n % 2]) for n, amount in enumerate(amounts)]
    content = "\n".join([re.sub("7|0.5", "z", form).replace(" €", "").format("x", "label"), *rows, ""])
    with pytest.raises(InputError, match=r"'x' has '\d\.\d{3}.*point may mark .*--decimal comma"):
        read(content)
    table = read(content, decimal="comma")
    assert table.features["x"].tolist() == list(amounts)
    assert table.features["z"][0] in (7, 0.5)
    assert read(content, decimal="point").features["x"].max() < 1000


@pytest.mark.parametrize(
    "cells", [["1", "1.333", "1.667", "2"], ["0", "1.250", "2.125"], ["987", "1.018", "1.5"], ["1987", "1.018", "5"]]
)
def test_points_that_are_decimals(read, cells):
    assert read(with_feature(cells)).features["x"].tolist() == list(map(float, cells))


def test_other_columns_settle_the_decimal_mark(read):
    assert read("x;y;label\n1.234;0,5;a\n2.000;1,5;b\n").features["x"].tolist() == [1234, 2000]


def test_a_stray_word_among_numbers_is_noted(read):
    table = read(with_feature([*range(300), "about 5", 7]))
    np.testing.assert_array_equal(table.features["x"], [*range(300), NAN, 7])
    assert "'about 5' on line 302" in table.notes[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2", "3"] * 10 + ["4+"], ["1", "2", "3", "4+"]),
        (["brick", "None", "NA", "?", " brick "], ["None", "brick"]),
        (["EU", "NA", "AS"], ["AS", "EU", "NA"]),
        (["+", "-"], ["+", "-"]),
        (["Female", "Female", "FEMALE", "female.", "Male"], ["Female", "Male"]),
        (["AABB", "AaBb", "aabb", "A", "a"], ["A", "AABB", "AaBb", "a", "aabb"]),
        (["TRUE", "false", "true", "None"], ["False", "True"]),
        (["x", "", "x"], ["(blank)", "x"]),
        (["asthma", "", "asthma", "NA"], ["(blank)", "asthma"]),
        (["5", ""] * 5, ["(blank)", "5"]),
        (["120/80", "130/85"], ["120/80", "130/85"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["10-19", "20-29"], ["10-19", "20-29"]),
    ],
)
def test_categories(read, cells, expected):
    assert read(with_feature(cells)).features["x"].cat.categories.tolist() == expected


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y", "%m/%d/%Y %I:%M %p"],
)
def test_dates(read, form):
    days = [datetime.datetime(2024, 2, 1), datetime.datetime(1999, 12, 31)]
    column = read(with_feature([*(day.strftime(form) for day in days), "n/a"])).features["x"]
    assert column.tolist() == [*days, pd.NaT]


def test_zones_become_utc(read):
    cells = ["2024-01-01T12:00:00+02:00", "2024-01-01 10:00", "2024-01-01T10:00:00Z", "2024-01-01 05:00:00 -0500"]
    assert read(with_feature(cells)).features["x"].tolist() == [pd.Timestamp("2024-01-01 10:00")] * 4


def test_day_or_month_first(read):
    content = with_feature(["01/01/2024", "01/02/2024"])
    with pytest.raises(InputError, match=r"'01/02/2024' on line 3 .*--dates"):
        read(content)
    assert read(content, dates="day-first").features["x"][1].month == 2
    assert read(content, dates="month-first").features["x"][1].month == 1
    with pytest.raises(InputError, match="against --dates"):
        read(with_feature(["01/01/2024", "13/02/2024"]), dates="month-first")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["None", "NA", "flu", "", "?"], ["None", "NA", "flu"]),
        (["1.0", "NA", "0", "None", "1"], ["1", "0", "1"]),
        (["TRUE", "NA", "false", "true"], ["True", "False", "True"]),
        (["Yes", "No", "None", "yes", "Yes"], ["Yes", "No", "Yes", "Yes"]),
        (["0.5", "1.5", "0.5"], ["0.5", "1.5", "0.5"]),
        (["<script>", "a|b", "$x_1$", "50%", "=1+1"], ["<script>", "a|b", "$x_1$", "50%", "=1+1"]),
        (["007", "7", "07"], ["007", "7", "07"]),
        (["3.1", "3.10", "4.0"] * 2, ["3.1", "3.10", "4"] * 2),
        (["0.50", "1.50", ".50"], ["0.5", "1.5", "0.5"]),
        (["low", "high", "low.", "\uff4cow", "etc."], ["low", "high", "low", "low", "etc."]),
        (["50%", "75%"], ["50%", "75%"]),
    ],
)
def test_labels(read, cells, expected):
    table = read(with_labels(cells))
    assert table.labels.tolist() == expected
    assert table.unlabelled == len(cells) - len(expected)
    assert table.features["x"].tolist() == table.positions.tolist()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (np.linspace(0, 1, 50), "continuous"),
        (np.random.default_rng(0).normal(150, 20, 500).round(), "continuous"),
        ([f"name{n}" for n in range(50)], "does not hold classes"),
        (["a", "a", ""], "single class"),
        (["", ""], "no row has a label"),
    ],
)
def test_targets_without_classes(read, cells, message):
    with pytest.raises(InputError, match=message):
        read(with_labels(cells))


@pytest.mark.parametrize("codes", [["250", "250.0", "401"], ["1", "1.0"], ["250.0", "250.00", "250.01"]])
def test_labels_that_are_equal_as_numbers(read, codes):
    labels = codes * 3
    for table in (read(with_labels(f'"{label}"' for label in labels)), from_memory(np.arange(len(labels)), labels)):
        assert table.labels.tolist() == labels
        assert "different classes" in table.notes[0]
    unquoted = read(with_labels([*labels, "7"]))
    assert unquoted.labels[0] == unquoted.labels[1]
    assert "put them in quotes" in unquoted.notes[0]


@pytest.mark.parametrize(
    ("classes", "lost"),
    [
        (["negative", "positive"], 4),
        (["10", "20"], 1),
        (["0.5", "2.75"], 1),
        (["否定", "肯定"], 3),
    ],
)
def test_a_file_cut_inside_its_last_label(read, classes, lost):
    content = with_labels(classes * 10).encode()[:-1]
    assert read(content).labels.tolist() == classes * 10
    table = read(content[:-lost])
    assert table.labels.tolist() == (classes * 10)[:-1]
    assert "line 21: the file seems to be cut off" in table.notes[0]


def test_a_file_cut_inside_a_character(read):
    with pytest.raises(InputError, match="cut off inside a character on line 21"):
        read(with_labels(["thé", "café"] * 10).encode()[:-2])


def test_a_last_label_that_begins_another_may_be_whole(read):
    assert read(with_labels(["AB", "A"] * 5).strip()).labels.tolist() == ["AB", "A"] * 5
    assert read(with_labels(["AB", "B"] * 5 + ["A"])).labels.iloc[-1] == "A"


def test_repeated_labels_keep_their_zeros(read):
    assert read(with_labels(["01", "1", "02"] * 30)).labels.tolist() == ["01", "1", "02"] * 30


def test_many_numbered_classes(read):
    assert read(with_labels([*range(100)] * 3)).labels.nunique() == 100


@pytest.mark.parametrize(("wanted", "name"), [(" AGE ", "Age"), (-1, "x"), ("0", "Age"), ("2", "2"), ("X", "X")])
def test_find_column(wanted, name):
    assert find_column(["Age", "2", "X", "x"], wanted) == name


@pytest.mark.parametrize(("wanted", "message"), [("agee", "Did you mean 'Age'"), (3, "0 to 2"), ("AB", "exact name")])
def test_column_not_found(wanted, message):
    with pytest.raises(InputError, match=message):
        find_column(["Age", "ab", "Ab"], wanted)


@pytest.mark.parametrize("form", [np.array, list, tuple, sparse.csr_matrix, sparse.coo_array, np.ma.masked_invalid])
def test_matrices(form):
    table = from_memory(form([[1, 0], [0, np.inf], [3, 4]]), np.array([[1.0], [0.0], [NAN]]))
    np.testing.assert_array_equal(table.features[["x0", "x1"]], [[1, 0], [0, NAN]])
    assert (table.labels.tolist(), table.unlabelled) == (["1", "0"], 1)


def test_every_dtype():
    days = pd.to_datetime(["2024-01-01", None, "2024-01-03"])
    numbers = {
        "nullable": pd.array([1, None, 3], dtype="Int8"),
        "half": np.array([1, NAN, 3], dtype=np.float16),
        "decimal": [Decimal(1), None, Decimal(3)],
        "written": ["1", "NA", 3],
        "sparse": pd.arrays.SparseArray([1, NAN, 3]),
        "duration": pd.to_timedelta([1, None, 3], unit="s"),
    }
    dates = {
        "zoned": days.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        "period": days.to_period("D"),
        "date": days.date,
    }
    categories = {
        "codes": (pd.Categorical([1, None, 3], categories=[1, 2, 3]), ["1", "3"]),
        "flag": (pd.array([True, None, False], dtype="boolean"), ["True", "False"]),
        "string": (pd.array(["a", None, "b"], dtype="string"), ["a", "b"]),
        "bytes": ([b"a", None, b"b"], ["a", "b"]),
        "lists": ([[1], None, [2]], ["[1]", "[2]"]),
        "bins": (pd.cut([1, NAN, 3], [0, 2, 4]), ["(0, 2]", "(2, 4]"]),
        "long": (pd.array([2**60, None, 2**60 + 1], dtype="Int64"), [str(2**60), str(2**60 + 1)]),
    }
    frame = pd.DataFrame(numbers | dates | {name: given for name, (given, _) in categories.items()}, index=[7, 7, 2])
    before = frame.astype(str)
    features = from_memory(frame, pd.Series([True, False, True])).features
    assert features.index.equals(pd.RangeIndex(3))
    assert features.iloc[1].isna().all()
    for name in numbers:
        assert (features[name].dtype, features[name].dropna().tolist()) == (np.float64, [1, 3])
    for name in dates:
        assert features[name].tolist() == days.tolist()
    for name, (_, expected) in categories.items():
        assert features[name].dropna().tolist() == expected
        assert features[name].cat.categories.tolist() == sorted(expected)
    assert frame.astype(str).equals(before)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((3, 2)), [0, 1], "3 rows, but y has 2"),
        (np.ones((2, 2, 2)), [0, 1], "must be a table"),
        ([[1, 2], [3]], [0, 1], "differ in length"),
        (np.ones((2, 2)), np.eye(2), "2 columns"),
        (np.ones((2, 2)), "label", "one label per row"),
        (np.ones((2, 2), dtype=complex), [0, 1], "complex"),
        (np.ones((2, 0)), [0, 1], "no columns"),
        ([], [], "no rows"),
        (sparse.coo_matrix((100_000, 50_000)), [0, 1], "limits"),
    ],
)
def test_bad_data_in_memory(X, y, message):
    with pytest.raises(InputError, match=message):
        from_memory(X, y)
