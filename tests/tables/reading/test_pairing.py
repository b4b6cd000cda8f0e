"""Parts that must fit each other: a training and a test file, and X and y."""

import pandas as pd
import pytest

from suite.tables.reading import Layout, from_memory, read_table
from suite.worker.errors import InputError


@pytest.fixture
def read_pair(tmp_path):
    def read_pair(train, test):
        paths = [tmp_path / "train.csv", tmp_path / "test.csv"]
        for path, labels in zip(paths, (train, test), strict=True):
            path.write_text("x,label\n" + "".join(f"{n},{label}\n" for n, label in enumerate(labels)))
        return read_table(paths, "label", Layout())

    return read_pair


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (["<=5K", ">5K"], ["<=5K.", ">5K."]),
        (["high.", "low."], ["high", "low"]),
        (["Cat", "Dog"], ["CAT", "dog"]),
        (["0.5", "1.5"], ["0.50", "1.50"]),
        (["1", "2"], ["1.", "2."]),
        (["3.1", "3.10"], ["3.1", "3.10"]),
    ],
)
def test_test_labels_take_the_training_spelling(read_pair, train, test):
    assert read_pair(train * 3, test * 2).labels.tolist() == train * 5


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (["no", "yes"] * 5, ["0", "1"] * 5),
        (["ok"] * 99 + ["fraud"], ["ok"] * 99 + ["fraudulent"]),
        (list("abcde") * 4, list("abcdx") * 4),
    ],
)
def test_labels_that_do_not_match(read_pair, train, test):
    with pytest.raises(InputError, match=rf"test\.csv: .* training file lacks .*'{test[-1]}'"):
        read_pair(train, test)


def test_a_rare_class_only_in_the_test_file_is_noted(read_pair):
    table = read_pair(["a", "b"] * 10, ["a", "b"] * 5 + ["c"])
    assert table.labels.iloc[-1] == "c"
    assert "1 of its 11 rows" in table.notes[0]


X = pd.DataFrame({"x": [1.0, 2, 3, 4]}, index=[10, 11, 12, 13])
Y = pd.Series(["a", "a", "b", "b"], X.index)


@pytest.mark.parametrize("y", [Y[::-1], Y[::-1].to_frame()])
def test_indexes_in_another_order(y):
    with pytest.raises(InputError, match=r"different orders.*y\.loc\[X\.index\]"):
        from_memory(X, y)
    assert from_memory(X, y.loc[X.index]).labels.tolist() == Y.tolist()


def test_unrelated_indexes_pair_by_position():
    assert from_memory(X, Y.reset_index(drop=True)).labels.tolist() == Y.tolist()


def test_polars():
    polars = pytest.importorskip("polars")
    pytest.importorskip("pyarrow")
    frame = polars.DataFrame({"x": [1, None, 3], "word": ["u", "v", None], "label": ["a", "b", "a"]})
    table = from_memory(frame.drop("label"), frame["label"])
    expected = from_memory(pd.DataFrame({"x": [1, None, 3], "word": ["u", "v", None]}), ["a", "b", "a"])
    pd.testing.assert_frame_equal(table.features, expected.features)
    assert table.labels.tolist() == ["a", "b", "a"]


def test_a_frame_that_needs_pyarrow_names_the_extra():
    class Frame:
        def to_pandas(self):
            raise ModuleNotFoundError("No module named 'pyarrow'")

    with pytest.raises(InputError, match="parquet extra"):
        from_memory(Frame(), [0, 1])
