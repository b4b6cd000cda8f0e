"""Each format, written by another library, reads as the same table in CSV does."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import sqlite3
import tarfile
import zipfile
from compression import zstd
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from suite.tables.reading import Layout, read_table
from suite.tables.reading import cells as limits
from suite.worker.errors import InputError

rng = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "dose": rng.integers(0, 4, 20) / 4,
        "weight": np.where(np.arange(20) == 3, np.nan, rng.integers(400, 900, 20) / 8),
        "site": rng.choice(["north", "far south"], 20),
        "label": ["ill", "well"] * 10,
    }
)
CSV = FRAME.to_csv(index=False).encode()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members, mode="w:gz"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def assert_same(table, expected):
    pd.testing.assert_frame_equal(table.features, expected.features)
    pd.testing.assert_series_equal(table.labels, expected.labels)


PACKED = {
    "zip": zipped({"data/": "", "data/t.csv": CSV, "README.txt": "About", "__MACOSX/data/._t.csv": b"\0"}),
    "zipped workbook": zipped({"t.xlsx": written(FRAME.to_excel, index=False, engine="openpyxl")}),
    "zipped gzip": zipped({"t.csv.gz": gzip.compress(CSV)}),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "gzip": gzip.compress(CSV),
    "Zstandard": zstd.compress(CSV),
    **{
        f"zip method {n}": zipped({"t.csv": CSV}, n)
        for n in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD)
    },
    **{
        f"tar {kind}": tarred({"./t.csv": CSV, "./._t.csv": b"\0", "README": b"About"}, f"w:{kind}")
        for kind in ("", "gz", "zst")
    },
    "gzip in a tar": tarred({"t.csv.gz": gzip.compress(CSV)}),
    "workbook": written(FRAME.to_excel, index=False, engine="openpyxl"),
}
FILES = {
    **PACKED,
    **{f"JSON by {orient}": FRAME.to_json(orient=orient) for orient in ("columns", "index", "split")},
    "JSON with named rows": FRAME.rename(index="r{}".format).to_json(),
    "JSON of lists": json.dumps(FRAME.to_dict("list")),
    "JSON records": FRAME.to_json(orient="records", indent=2),
    "JSON with a schema": FRAME.to_json(orient="table", index=False),
    "JSON lines": FRAME.to_json(orient="records", lines=True).replace("\n", "\r\n\r\n"),
    **{f"Stata {n}": written(FRAME.to_stata, write_index=False, version=n) for n in (114, 117, 118)},
    "Stata value labels": written(FRAME.astype({"site": "category", "label": "category"}).to_stata, write_index=False),
}


@pytest.mark.parametrize("name", FILES)
def test_format(read, name):
    assert_same(read(FILES[name]), read(CSV))


@pytest.mark.parametrize("orient", ["columns", "index"])
def test_json_objects_with_a_target_by_position(read, orient):
    assert_same(read(FRAME.to_json(orient=orient), -1), read(CSV))


@pytest.mark.parametrize("name", PACKED)
def test_a_damaged_archive_is_read_or_refused(read, name):
    content = PACKED[name]
    with pytest.raises(InputError, match="damaged"):
        read(content[: min(len(content) // 2, 600)])
    for place in range(10, min(len(content), 5000), len(content) // 8):
        with suppress(InputError):
            read(content[:place] + b"\xff\x00\xff" + content[place + 3 :])


def test_a_damaged_zstandard_zip(read):
    with pytest.raises(InputError, match="damaged"):
        read(zipped({"t.csv": CSV}, zipfile.ZIP_ZSTANDARD).replace(b"\x28\xb5\x2f\xfd", b"none"))


def test_sas_transport(read, tmp_path):
    pytest.importorskip("pyreadstat").write_xport(FRAME, tmp_path / "t.xpt", file_format_version=5)
    table = read((tmp_path / "t.xpt").read_bytes())
    assert_same(table, read(CSV))
    assert table.features["dose"].min() == 0


def test_a_stata_measurement_with_one_labelled_value_stays_numbers(read):
    frame = pd.DataFrame({"age": [*range(20, 59), 0], "label": [0, 1] * 20})
    table = read(written(frame.to_stata, write_index=False, value_labels={"age": {0: "refused"}}))
    np.testing.assert_array_equal(table.features["age"], [*range(20, 59), np.nan])


@pytest.mark.parametrize("version", [114, 118])
def test_stata_codes_that_share_a_label_stay_apart(read, version):
    frame = pd.DataFrame({"job": [1, 2, 3] * 4, "label": [0, 1] * 6})
    labels = {"job": {1: "farmer", 2: "other", 3: "other"}, "label": {0: "no", 1: "yes"}}
    table = read(written(frame.to_stata, write_index=False, value_labels=labels, version=version))
    assert table.features["job"].tolist() == ["farmer", "other (2)", "other (3)"] * 4
    assert table.labels.tolist() == ["no", "yes"] * 6
    assert "share a value label" in table.notes[0]


def test_nested_and_absent_json_keys(read):
    records = [{"size": {"h": 1, "w": 2}, "label": "3.1"}, {"label": "3.10", "size": {"h": 3}}] * 2
    table = read("\n".join(map(json.dumps, records)))
    np.testing.assert_array_equal(table.features[["size.h", "size.w"]], [[1, 2], [3, np.nan]] * 2)
    assert table.labels.tolist() == ["3.1", "3.10"] * 2


@pytest.mark.parametrize("first", [0, 1])
def test_libsvm(read, first):
    X = rng.integers(0, 3, (20, 4)) / 2
    X[0] = 0
    table = read(written(lambda f: dump_svmlight_file(X, [-1, 1] * 10, f, zero_based=not first, comment="about")), 0)
    np.testing.assert_array_equal(table.features, X)
    assert list(table.features) == [f"x{first + n}" for n in range(4)]
    assert table.labels.tolist() == ["-1", "1"] * 10


def test_libsvm_files_need_not_use_the_same_indexes(tmp_path):
    paths = [tmp_path / "train", tmp_path / "test"]
    paths[0].write_text("+1 1:2 2:3\n-1 2:4\n")
    paths[1].write_text("1 2:5\n-1 3:6\n")
    features = read_table(paths, 0, Layout()).features
    assert features.to_dict("list") == {"x1": [2, 0, 0, 0], "x2": [3, 4, 5, 0], "x3": [0, 0, 0, 6]}


def test_a_row_that_ends_in_a_time_is_not_libsvm(read):
    table = read("".join(f"{n % 2},{n},2024-01-0{n} 10:30\n" for n in range(1, 9)), 0)
    assert table.features["column_2"][0] == pd.Timestamp("2024-01-01 10:30")


def database():
    connection = sqlite3.connect(":memory:")
    FRAME.to_sql("t", connection)
    content = connection.serialize()
    connection.close()
    return content


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"train.csv": CSV, "test.csv": CSV}), "one table, but it holds train.csv, test.csv"),
        (FILES["zip"][:-30], "damaged"),
        (FILES["Stata 118"][:300], "Stata file is damaged"),
        ('{"x": 1, "label": "a"}\n\n{"x": 2, "label": "b"}\n{"x": 3, label: "a"}\n', "Line 4 is not valid JSON"),
        ('// exported\n[{"x": 1, "label": "a"}]', "Line 1 is not valid JSON"),
        (FRAME.to_json(orient="values"), "list of records"),
        (json.dumps([{f"k{n}": 1} for n in range(3000)]), "3,000 records have 3,000 different keys"),
        (json.dumps({f"k{n}": {n: 1} for n in range(3000)}), "3,000 different keys"),
        (json.dumps([{"k" * 2000: {"a": 1}}]), "key of over 1,000 characters"),
        ("[" * 200_000, "nested over 32 levels"),
        ("[" + '{"a":' * 2000 + "1" + "}" * 2000 + "]", "nested over 32 levels"),
        ('[{"a":' + "[" * 2000 + "]" * 2000 + "}]", "nested over 32 levels"),
        ('[{"label": 1, "a": ' + "9" * 400 + "}]", "too many digits"),
        ('[{"a": ' + "9" * 5000 + "}]", "too many digits"),
        ("1 1:2 2:3\n0 2:1 1:4\n", "libsvm .* sorted"),
        (pickle.dumps(FRAME), "pickle"),
        (written(np.save, arr=np.eye(3)), "NumPy"),
        (database(), "SQLite"),
        (tarred({"train.csv": CSV, "test.csv": CSV}), "one table, but it holds train.csv, test.csv"),
        (FRAME.to_html(), "HTML"),
        (FRAME.to_xml(parser="etree"), "XML"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "file",
)
def test_refusal(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_spss_is_named(read, tmp_path):
    pytest.importorskip("pyreadstat").write_sav(FRAME, tmp_path / "t.sav")
    with pytest.raises(InputError, match="SPSS"):
        read((tmp_path / "t.sav").read_bytes())


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: zstd.compress(members["t.csv"])])
def test_limit_applies_to_an_archive_unpacked(read, monkeypatch, pack):
    monkeypatch.setattr(limits, "MOST_BYTES", 2000)
    with pytest.raises(InputError, match="limit"):
        read(pack({"t.csv": CSV * 10}))


@pytest.mark.parametrize("rows_above", [0, 30_000])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gbk", ["北京", "上海"]),
        ("gbk", ["男", "女"]),
        ("big5", ["臺中", "高雄"]),
        ("cp932", ["はい", "いいえ"]),
        ("cp949", ["서울", "부산"]),
        ("cp1251", ["да", "нет"]),
        ("cp1254", ["Muğla", "İstanbul"]),
        ("cp1252", ["café", "tea"]),
        ("cp1252", ["£ high", "£ low"]),
        ("utf-8", ["é", "e"]),
        ("utf-16-le", ["да", "нет"]),
    ],
)
def test_encoding(read, encoding, words, rows_above):
    content = "x,word,label\n" + "0.25,k,a\n" * rows_above + f"1.5,{words[0]},a\n2.5,{words[1]},b\n" * 3
    table = read(content.encode(encoding))
    assert table.features["word"].tolist()[-2:] == words
    assert len(table.notes) == (0 if encoding.startswith("utf") else 1)
