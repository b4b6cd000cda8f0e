"""However a table is laid out, it reads as the clean file does."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suite.tables.reading import Layout, read_table
from suite.tables.reading import cells as limits
from suite.worker.errors import InputError

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age": rng.integers(18, 80, 30).astype(float),
        "city": rng.choice(["Köln", "São Paulo", "Paris, TX", "n° 5"], 30),
        "income": np.where(np.arange(30) % 7 == 3, np.nan, rng.integers(1, 900_000, 30) / 100),
        "label": rng.choice(["stay", "go"], 30),
    }
)


def text(frame=FRAME, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def workbook(**sheets):
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return file.getvalue()


def assert_is_frame(table, names=True):
    features = table.features if names else table.features.set_axis(FRAME.columns[:3], axis=1)
    expected = FRAME.drop(columns="label").astype({"city": "category"})
    pd.testing.assert_frame_equal(features[expected.columns], expected, check_categorical=False)
    assert table.labels.tolist() == FRAME["label"].tolist()
    assert table.unlabelled == 0


CLEAN = text()
HEADER, *LINES = CLEAN.splitlines(keepends=True)
SPACED = text(sep=" ", na_rep="?")
LAYOUTS = {
    "clean": CLEAN,
    **{f"separator {mark!r}": text(sep=mark) for mark in ";\t|"},
    **{f"decimal comma {mark!r}": text(sep=mark, decimal=",", na_rep="NA") for mark in ",;\t "},
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    **{f"missing {word}": text(na_rep=word) for word in ("?", "NA", "n/a", "NULL", "None", "-", " ", "#N/A", "inf")},
    "spaces": SPACED,
    "runs of spaces": "".join(
        "  " + "  \t".join(line.split("|")) + " \n"
        for line in text(sep="|", na_rep="?", quoting=csv.QUOTE_NONNUMERIC).splitlines()
    ),
    "spaces with title and footer": "The survey of the year, all cities and ages\n\n"
    + SPACED
    + "\nSource: our own survey of many people\n",
    "spaces under a hash": "# " + SPACED,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "quoted": text(quoting=csv.QUOTE_ALL),
    "single quotes": text(quoting=csv.QUOTE_NONNUMERIC, quotechar="'"),
    "padded": text(sep=";").replace(";", "  ;  "),
    "title": "Customers\n\n" + CLEAN,
    "title padded with separators": "Customers,,,\n,,,\n" + CLEAN,
    "title with a comma": "Customers, 2024\n" + text(sep=";"),
    "title naming the target": "target,label\nrows,30\n" + CLEAN,
    "comments": "# made by hand, in a hurry, on a Monday, in May, 2024\n# it's fine\n" + CLEAN,
    "long preamble": "# a remark\n" * 300 + CLEAN,
    "ruled header": HEADER + "---,---,---,---\n" + "".join(LINES),
    "aligned columns": text(sep="|", na_rep="?").replace("|", "   "),
    "excel hint": "sep=;\n" + text(sep=";"),
    "group names": "person,,money,\n" + CLEAN,
    "units": HEADER + "years,,EUR,\n" + "".join(LINES),
    "blank rows": HEADER + "\n" + "".join(LINES[:9]) + "   \n,,,\n" + "".join(LINES[9:]) + "\n\n,,,\n",
    "joined files": HEADER + "".join(LINES[:20]) + HEADER + "".join(LINES[20:]),
    "total": CLEAN + "Total,,99999.5,30\n",
    "footer": CLEAN + "\n(30 rows)\nSource: a, b, c, d, e, f\n",
    "footer under the target": text(FRAME.iloc[:, ::-1]) + "Total,99999.5,,1500\nMade on Monday\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "".join(LINES).replace("\n", ",\n"),
    "row names": text(index=True, index_label=False),
    "index": text(index=True),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(read, name):
    assert_is_frame(read(LAYOUTS[name], " LABEL "))


@pytest.mark.parametrize("name", [name for name in LAYOUTS if name != "footer under the target"])
def test_layout_with_target_by_position(read, name):
    assert_is_frame(read(LAYOUTS[name], "-1"))


@pytest.mark.parametrize("title", ["", "Customers\n\n"])
@pytest.mark.parametrize("separator", ",; ")
def test_no_header(read, separator, title):
    assert_is_frame(read(title + text(header=False, sep=separator, na_rep="?"), -1), names=False)


@pytest.mark.parametrize("header", ["", "colour,size,class\n"])
def test_header_of_a_table_of_words(read, header):
    assert len(read(header + "red,big,a\nblue,small,b\nred,small,a\n" * 4, -1).labels) == 12


@pytest.mark.parametrize("header", ["0,1,2,3", "2019,2020,2021,class"])
def test_numbers_as_column_names(read, header):
    table = read(header + "\n" + "0.5,1.5,7,0\n2.5,0.1,8,1\n" * 5, -1)
    assert [*table.features, table.labels.name] == header.split(",")


def test_doubtful_header_is_asked_about(read):
    content = "400,450,kind\n" + "1,2,a\n3,4,b\n" * 5
    with pytest.raises(InputError, match=r"line 1 .*--header 1 or --header none"):
        read(content, -1)
    assert len(read(content, -1, header="1").labels) == len(read(content, "kind").labels) == 10
    assert len(read(content, -1, header="none").labels) == 11


@pytest.mark.parametrize("separator", [",", ", ", ";", "\t"])
def test_spaces_in_every_cell_do_not_separate(read, separator):
    rows = [["Ann Lee", f"{day} May 2003", "ab"[day % 2]] for day in range(1, 11)]
    table = read("\n".join(map(separator.join, rows)), -1)
    assert table.features["column_0"].tolist() == ["Ann Lee"] * 10


@pytest.mark.parametrize("title", ["Survey\n", "The survey of May\n\n"])
@pytest.mark.parametrize("cell", ["Ann  Lee of Leeds", "R&D: it's (nearly) done, they say"])
def test_headerless_tsv_of_phrases_under_a_title(read, title, cell):
    labels = ["it's good & cheap", "it's not so good"] * 10
    table = read(title + "".join(f"{cell}\t{label}\n" for label in labels), -1)
    assert table.features.to_dict("list") == {"column_0": [cell] * 20}
    assert table.labels.tolist() == labels


@pytest.mark.parametrize("target", ["label", -1])
def test_spaces_with_a_semicolon_in_every_row(read, target):
    table = read("x y z tags label\n" + "1.5 2 7 a;b yes\n2.5 3 8 c;d no\n" * 10, target)
    assert table.features["tags"].tolist() == ["a;b", "c;d"] * 10
    assert table.labels.tolist() == ["yes", "no"] * 10


@pytest.mark.parametrize("title", ["", "Survey\n"])
def test_a_spaced_header_is_not_skipped_as_a_title(read, title):
    content = title + "tags label\n" + "a;b;c yes\nc;d;e no\n" * 10
    with pytest.raises(InputError, match=r"';' or ' '.*--separator"):
        read(content, -1)
    assert read(content, -1, separator="space").labels.tolist() == ["yes", "no"] * 10


def test_tabs_that_are_sometimes_doubled(read):
    table = read("1.5\t2\ta\n2.5\t3\tb\n" * 5 + "3.5\t\t4\ta\n", -1)
    assert table.features.iloc[-1].tolist() == [3.5, 4]


def test_two_separators_that_fit_equally(read):
    content = "a,b;c\n" + "x,y;z\nu,v;w\n" * 5
    with pytest.raises(InputError, match=r"',' or ';'.*--separator"):
        read(content, -1)
    assert read(content, "c", separator=";").labels.tolist() == ["z", "w"] * 5


def test_options_are_followed(read):
    content = "вес:label\n1,5:да\n2,5:нет\n".encode("cp1251")
    table = read(content, separator=":", encoding="cp1251", decimal="comma")
    assert table.features["вес"].tolist() == [1.5, 2.5]
    assert table.labels.tolist() == ["да", "нет"]


@pytest.mark.parametrize("option", ["separator", "decimal", "encoding", "header", "dates"])
def test_bad_option(option):
    with pytest.raises(InputError, match=f"--{option}"):
        Layout(**{option: "nonsense"})


def test_a_company_called_total_is_no_footer(read):
    assert len(read("name,x,label\nShell,1,a\nEni,2,b\nBP,3,b\nTotal,4,a\n").labels) == 4


def test_a_last_row_of_a_new_class_is_no_footer(read):
    assert read(CLEAN + "50,Oslo,1.5,maybe\n").labels.iloc[-1] == "maybe"


def test_remarks_and_sums_are_no_classes(read):
    rows = "0,1,2\n1,3,4\n" * 5
    table = read(f"label,x,y\n{rows}# second batch\nSubtotal,20,30\n{rows}")
    assert table.labels.tolist() == ["0", "1"] * 10
    assert read(f"label,x,y\n{rows}5,20,30\n").labels.tolist() == ["0", "1"] * 5


def test_stray_quotes_in_tsv_swallow_no_rows(read):
    table = read("label\ttext\n" + 'a\t"so it starts\nb\tand goes on\n' * 4)
    assert table.features["text"].tolist() == ['"so it starts', "and goes on"] * 4


def test_a_column_named_after_one_of_its_values(read):
    assert len(read("age,smoker\n" + "30,smoker\n40,never\n" * 4 + "50,never\n", "smoker").labels) == 9


def test_short_rows_are_noted(read):
    table = read("label,x,y\n" + "a,1,2\nb,3,4\n" * 3 + "a,5\nb,6,7\n")
    assert np.isnan(table.features["y"][6])
    assert "line 8" in table.notes[0]


def test_a_short_row_far_below_a_cell_of_two_lines_is_noted(read):
    table = read('label,x,y\na,"two\nlines",2\n' + "a,u,2\nb,v,4\n" * 200 + "a,u\nb,v,7\n")
    assert len(table.labels) == 403
    assert "line 404" in table.notes[0]


def test_repeated_and_blank_names(read):
    assert list(read("a,a,,a_2,label\n1,2,3,4,x\n5,6,7,8,y\n").features) == ["a", "a_3", "column_2", "a_2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        (HEADER, "no rows"),
        ("label\na\nb\n", "one column"),
        ("[[1, 2], [3, 4]]", "not a table"),
        (bytes(range(256)) * 4, "--encoding"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged"),
        (b"PK\x03\x04 cut short", "workbook"),
        ("label,x,label\na,1,a\nb,2,b\n", "2 columns are named"),
        (CLEAN.replace("label", "lable"), "Did you mean 'lable'"),
        (HEADER + '1,"two\nlines",2,go\n1,Paris, TX,2,go\n' + "".join(LINES), "Line 4 has more cells"),
        (HEADER + "".join(LINES) * 10 + "1,Paris, TX,2,go\n" + LINES[0], "Line 302 has more cells"),
        ("x,label\n" + "1,a\n2,b\n" * 3 + '3,"a\n4,b\n', "Line 8 opens a quote"),
        ("x,label\n" + '1,"a\n2,b\n' * 4, "Line 2 opens a quote"),
        ("label x y\n" + "a 1 2\nb 3 4\n" * 3 + "a 5\nb 6 7\n", "Line 8 has fewer cells"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusal(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_missing_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table([tmp_path / "absent.csv"], "label", Layout())


@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_ROWS", "MOST_COLUMNS", "MOST_CELLS"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match="limit"):
        read(CLEAN)


def test_limit_applies_to_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 5000)
    with pytest.raises(InputError, match="limit"):
        read(gzip.compress(CLEAN.encode() * 10))


def test_workbook(read):
    assert_is_frame(read(workbook(notes=pd.DataFrame({"about": ["the label is last"]}), data=FRAME)))


LEGEND = pd.DataFrame({"": None, "Key": ["age", "city", "label"], "Meaning": ["in years", "of birth", "the outcome"]})
BESIDE = pd.concat([FRAME, LEGEND], axis=1)


@pytest.mark.parametrize("target", ["label", -1])
@pytest.mark.parametrize(
    "content",
    [
        text(BESIDE),
        text(BESIDE).replace(",,,\n", "\n"),
        text(BESIDE).replace(",,Key,Meaning", "").replace(",,,\n", "\n"),
        text(pd.concat([LEGEND.iloc[:, ::-1], FRAME], axis=1)),
        text(pd.concat([FRAME, LEGEND.set_axis([4, 6, 8])], axis=1)),
        text(BESIDE.rename(columns={"Key": "label"})),
        workbook(data=BESIDE),
    ],
    ids=["right", "ragged", "unnamed", "left", "lower", "naming the target", "workbook"],
)
def test_a_legend_beside_the_table(read, content, target):
    table = read(content, target)
    assert_is_frame(table)
    assert list(table.features) == ["age", "city", "income"]
    assert "Skipped the legend" in table.notes[-1]


def test_columns_beyond_an_empty_one_are_no_legend(read):
    table = read(text(FRAME.assign(**{"": None, "rare": [None, None, "x"] * 10})))
    assert list(table.features) == ["age", "city", "income", "rare"]


def test_two_tables_in_a_workbook(read):
    book = workbook(old=FRAME[:10], new=FRAME)
    with pytest.raises(InputError, match=r"'old', 'new'.*--sheet"):
        read(book)
    assert_is_frame(read(book, sheet="New"))


def test_parquet(read):
    pytest.importorskip("pyarrow")
    assert_is_frame(read(FRAME.set_index("city").to_parquet()))


def test_arff(read):
    table = read(
        "% about\n@RELATION r\n@attribute 'a b' real\n@attribute code {1,2}\n@attribute label {no,'it\\'s, ok'}\n"
        "@DATA\n1.5, 2, no\n% aside\n?,1,'it\\'s, ok'\n{1 2}\n{0 4, 2 \"it's, ok\"}\n"
    )
    np.testing.assert_array_equal(table.features["a b"], [1.5, np.nan, 0, 4])
    assert table.features["code"].tolist() == ["2", "1", "2", "1"]
    assert table.labels.tolist() == ["no", "it's, ok"] * 2


def test_files_are_typed_together(tmp_path):
    paths = [tmp_path / "train.csv", tmp_path / "test.csv"]
    paths[0].write_text("code,x,label\n1,0.5,0\n2,1.5,\n2,2.5,1\n")
    paths[1].write_text("Label;X;Code\n1.0;3,5;B\n0;4,5;1\n")
    table = read_table(paths, "label", Layout())
    assert table.features.to_dict("list") == {"code": ["1", "2", "B", "1"], "x": [0.5, 2.5, 3.5, 4.5]}
    assert table.labels.tolist() == ["0", "1", "1", "0"]
    assert (table.test.tolist(), table.dev, table.positions.tolist()) == ([2, 3], None, [0, 2, 3, 4])
    paths[1].write_text("code,label\n1,0\n2,1\n")
    with pytest.raises(InputError, match=r"test\.csv: .* differ .* x"):
        read_table(paths, "label", Layout())


WORDS = st.text("ab ,;|\t\n\"'é", max_size=6).map(lambda word: f"k{word}k")


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(WORDS, min_size=4, max_size=12), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, words, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = [[n, word, "ab"[n % 2]] for n, word in enumerate(words)]
        csv.writer(file, delimiter=separator).writerows([["n", "word", "label"], *rows])
    assert read_table([path], "label", Layout()).features["word"].tolist() == words


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from([*"a1,,;\t \n\n\"'\\#.", "label", "1,2,a\n", "3,4,b\n"]), max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("".join(pieces))
    try:
        table = read_table([path], -1, Layout())
    except InputError as error:
        assert str(error)
    else:
        assert len(table.features) == len(table.labels) > 1
