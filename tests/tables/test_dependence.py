"""Rows that depend on each other are split safely by default, and independent rows are left alone."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import ExtraTreeClassifier

from suite.datasets.dataset import Cut
from suite.datasets.folds import Design
from suite.datasets.spec import DatasetSpec
from suite.study.catalogue import open_dataset
from suite.worker.errors import InputError
from suite.worker.prepare import Prepare

ROWS = 240
SUBJECT = np.arange(ROWS) // 6


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def frame(values):
    return pd.DataFrame(values.round(3)).add_prefix("x")


@pytest.fixture
def voices(rng):
    """Six takes of each speaker, whose label is random. Row i belongs to SUBJECT[i]."""
    return frame(rng.normal(size=(40, 6))[SUBJECT] + 0.45 * rng.normal(size=(ROWS, 6))), SUBJECT % 2


@pytest.fixture
def recording(rng):
    return frame(rng.normal(size=(ROWS, 4)).cumsum(axis=0)), np.arange(ROWS) // 10 % 2


def opened(features, labels, **keys):
    return open_dataset("t", DatasetSpec(data=(features, labels), **keys), Path())


def shuffled(features, labels, **keys):
    """The table with its rows shuffled, and where each of them stood."""
    order = np.random.default_rng(1).permutation(len(labels))
    rows = features.iloc[order]
    if isinstance(features.index, pd.RangeIndex):
        rows = rows.reset_index(drop=True)
    return opened(rows, labels[order], **keys), order


def splits(table):
    samples = [table.split(Cut(Design(), index, None, None)) for index in range(table.count(Design()))]
    return [(sample.train_rows, sample.test_rows) for sample in samples]


def separates(table, groups):
    return any(np.isin(groups[train], groups[test]).any() for train, test in splits(table))


def runs_forward(table, times):
    return all(times[train].max() < times[test].min() for train, test in splits(table))


@pytest.mark.parametrize("drop", [[], ["who"]])
@pytest.mark.parametrize("who", [SUBJECT * 7 + 3, [f"n{each}" for each in SUBJECT]])
def test_a_subject_is_found_whatever_its_column_is_called(voices, rng, who, drop):
    table, order = shuffled(voices[0].assign(age=rng.integers(20, 60, 40)[SUBJECT], who=who), voices[1], drop=drop)
    assert not separates(table, SUBJECT[order])
    assert list(table.facts.dropped) == ["who"]
    assert table.facts.groups == 40
    assert "the same who" in table.facts.notes[0]
    assert (table.facts.reading.options, table.other.facts.reading.options) == ("--group who", "--split random")


@pytest.mark.parametrize("key", ["voice_P{0:02}_{1}", "s{0}t{1}.wav", "{1}-{0}"])
def test_a_subject_is_found_inside_a_key(voices, key):
    keys = [key.format(subject, row % 6) for row, subject in enumerate(SUBJECT)]
    table, order = shuffled(voices[0].assign(clip=keys), voices[1])
    assert not separates(table, SUBJECT[order])
    assert table.facts.groups == 40


@pytest.mark.parametrize("index", [pd.Index(SUBJECT), pd.MultiIndex.from_arrays([SUBJECT, np.arange(ROWS) % 6])])
def test_a_subject_is_found_in_the_index(voices, index):
    table, order = shuffled(voices[0].set_axis(index), voices[1])
    assert not separates(table, SUBJECT[order])
    assert table.facts.columns == list(voices[0].columns)


def test_an_id_half_filled_by_one_value_groups_the_rest(voices, rng):
    guests = frame(rng.normal(size=(300, 6))).assign(customer_id=0)
    features = pd.concat([voices[0].assign(customer_id=SUBJECT + 1), guests], ignore_index=True)
    table, order = shuffled(features, np.append(voices[1], rng.integers(2, size=300)))
    assert not separates(table, np.append(SUBJECT, 100 + np.arange(300))[order])
    assert table.facts.groups == 340


def test_a_recording_is_split_in_blocks_with_a_margin(recording):
    table = opened(*recording)
    assert table.scheme(Design()) == "blocks"
    for block, (train, test) in enumerate(splits(table)):
        start, stop = 48 * block, 48 * (block + 1)
        assert test.tolist() == list(range(start, stop))
        assert train.tolist() == [*range(start - 5), *range(stop + 5, ROWS)]
    assert table.count(Design(repeats=3, test_size=0.3)) == 5
    assert table.shapes(Design(repeats=3, test_size=0.3), None, None)[0].n_samples == 182


def test_a_file_sorted_by_class_is_split_in_blocks_unless_asked_to_run_forward(voices):
    labels = SUBJECT // 20
    assert not separates(opened(voices[0], labels), SUBJECT)
    for train, test in splits(opened(voices[0], labels, order="file")):
        assert all(train[labels[train] == each].max() < test[labels[test] == each].min() for each in (0, 1))


@pytest.mark.parametrize("when", [pd.date_range("2024-01-01", periods=ROWS), 1.7e9 + 60 * np.arange(ROWS)])
def test_shuffled_rows_are_put_back_in_time_order(recording, when):
    for features in (recording[0].assign(when=when), recording[0].set_axis(when)):
        table, order = shuffled(features, recording[1])
        assert runs_forward(table, order)
        assert "when" not in table.facts.columns


def test_a_date_cannot_look_up_runs_of_labels(recording, rng):
    features = frame(rng.normal(size=(ROWS, 2))).assign(when=pd.date_range("2024-01-01", periods=ROWS))
    table, order = shuffled(features, recording[1])
    assert runs_forward(table, order)


def test_a_slow_sensor_is_no_subject(recording):
    table = opened(recording[0].assign(level=np.arange(ROWS) // 4 * 3 % 100), recording[1])
    assert table.scheme(Design()) == "blocks"
    assert table.facts.dropped == {}


@pytest.mark.parametrize(
    "copy",
    [
        lambda rows: rows.assign(x0=rows["x0"].to_numpy()[::-1]),
        lambda rows: rows.round(1),
        lambda rows: rows + 0.01,
    ],
)
def test_near_copies_stay_together(rng, copy):
    originals, labels = frame(rng.normal(size=(150, 6))), rng.integers(2, size=150)
    table, order = shuffled(pd.concat([originals, copy(originals)], ignore_index=True), np.tile(labels, 2))
    assert not separates(table, order % 150)
    assert table.facts.dropped == {}


def test_an_oversampled_class_stays_together_among_chance_repeats(rng):
    rows = np.append(np.arange(1050), rng.integers(50, size=950))
    table, order = shuffled(frame(rng.integers(3, size=(1050, 5))[rows]), (rows < 50).astype(int))
    assert not separates(table, rows[order])


@pytest.mark.parametrize(("shared", "train_rows", "test_rows"), [(5, 150, 75), (40, 120, 60)])
def test_subjects_shared_with_a_test_file_are_on_one_side(voices, tmp_path, shared, train_rows, test_rows):
    rows = voices[0].assign(who=[f"n{each}" for each in SUBJECT], label=voices[1])
    is_test = np.where(shared > SUBJECT, np.arange(ROWS) % 2 == 0, SUBJECT >= 30)
    rows[~is_test].to_csv(tmp_path / "train.csv", index=False)
    rows[is_test].to_csv(tmp_path / "test.csv", index=False)
    table = open_dataset("t", DatasetSpec(path="train.csv", test="test.csv", target="label"), tmp_path)
    assert not separates(table, np.append(SUBJECT[~is_test], SUBJECT[is_test]))
    assert [(len(train), len(test)) for train, test in splits(table)] == [(train_rows, test_rows)]


def test_too_many_splits_for_the_groups_found_name_the_way_out(voices):
    table = opened(voices[0].assign(who=SUBJECT), voices[1])
    with pytest.raises(InputError, match=r"there are 40\. Rows with the same who .* --split random"):
        table.shapes(Design(splits=50), None, None)


def independent_tables():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 1)) + 0.3 * rng.normal(size=(400, 4))
    labels = (values[:, 0] + rng.normal(size=400) > 0).astype(int)
    town, day = rng.integers(25, size=400), rng.integers(900, size=400)
    by_value, by_class = np.argsort(values[:, 0]), np.argsort(labels)
    every = np.array(list(product([2, 0, 1], range(4), range(5), range(4))))
    return {
        "sorted by a feature": (frame(values[by_value]), labels[by_value]),
        "sorted by whole numbers": (frame((values[by_value] * 1e5).round()), labels[by_value]),
        "sorted by class": (frame(values[by_class]), labels[by_class]),
        "a telling category": (frame(values).assign(town=town.astype(str), x0=values[:, 0] + town % 2), town % 2),
        "a telling date": (frame(values).assign(joined=pd.to_datetime(day, unit="D")), day > 400),
        "every combination": (frame(every), every[:, 0] * every[:, 1] > every[:, 2] + every[:, 3] - 2),
    }


@pytest.mark.parametrize("kind", independent_tables())
def test_independent_rows_keep_their_split_and_columns(kind):
    data = independent_tables()[kind]
    assert opened(*data).facts.checksum == opened(*data, split="random").facts.checksum


def test_a_random_split_has_the_checksum_that_stored_baselines_hold():
    rows = np.arange(ROWS)
    features = frame(np.sin(np.outer(SUBJECT, [1, 2, 3, 5])) + np.cos(rows)[:, None] / 9).assign(
        who=[f"n{each}" for each in SUBJECT], stub=rows * 9 + rows % 4
    )
    assert opened(features, SUBJECT % 2).facts.dropped == {"stub": "serial number", "who": "the group column"}
    table = opened(features, SUBJECT % 2, split="random")
    assert table.facts.checksum == "76511de5c007b3d9"
    assert separates(table, SUBJECT)


def test_group_and_order_take_a_part_of_a_key_and_the_files_order(rng):
    features = frame(rng.normal(size=(ROWS, 2))).assign(key=[f"s{row // 6}_day{row % 6 * 5}" for row in range(ROWS)])
    labels = rng.integers(2, size=ROWS)
    for part in ("key[1]", "key[:2]", "KEY[:-2]"):
        assert not separates(opened(features, labels, group=part), SUBJECT)
    assert runs_forward(opened(features, labels, order="key[-1]"), np.arange(ROWS) % 6)
    assert runs_forward(opened(features, labels, order="file"), np.arange(ROWS))
    assert runs_forward(opened(features.assign(file=-SUBJECT), labels, order="file"), -SUBJECT)
    assert not separates(opened(features.set_axis(SUBJECT), labels, group="index"), SUBJECT)


@pytest.mark.parametrize(
    ("group", "cause"),
    [("key[7]", "counted from 0, are: s, 0"), ("x0[1]", "not text"), ("file", "--order file"), ("kye[0]", "kye")],
)
def test_a_wrong_group_is_refused_with_its_cause(voices, group, cause):
    with pytest.raises(InputError, match=cause):
        opened(voices[0].assign(key=[f"s{row}" for row in range(ROWS)]), voices[1], group=group)


def test_planning_an_open_table_fits_nothing(voices, monkeypatch):
    features, labels = voices
    table = opened(features.assign(speaker=[f"s{each}" for each in SUBJECT]), labels)
    assert table.facts.groups == 40
    for fitted in (ExtraTreeClassifier, Prepare):
        monkeypatch.setattr(fitted, "fit", lambda *_: pytest.fail("planning fitted a model"))
    assert (table.scheme(Design()), table.count(Design())) == ("folds", 5)
    assert table.shapes(Design(), [100], [2]) == [(100, 2, 100, 2)]
    assert len(table.test_rows(Cut(Design(), 0, None, None))) == ROWS / 5
