"""A doubtful table opens in two readings, the right one leads, and each one's options give it alone."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from benchmarks.compare import leak_tables as kinds
from suite.datasets.dataset import Cut
from suite.datasets.folds import Design
from suite.datasets.spec import DatasetSpec
from suite.datasets.stored import loaded, store
from suite.study.catalogue import open_dataset


def drawn(make):
    return make(np.random.default_rng(0))[:2]


def opened(data, views=frozenset(), **keys):
    return open_dataset("t", DatasetSpec(data=data, **keys), Path(), views)


def keys_of(options):
    words, keys = shlex.split(options), {}
    for option, value in zip(words[::2], words[1::2], strict=True):
        key = option.removeprefix("--")
        keys[key] = [*keys.get(key, []), value] if key in ("keep", "drop") else value
    return keys


def splits(table):
    cuts = [Cut(Design(), index, None, None) for index in range(table.count(Design()))]
    return [(split.train_rows.tolist(), split.test_rows.tolist()) for split in map(table.split, cuts)]


def subjects_with_remarks(rng):
    table, labels, _ = kinds.subject_column(rng)
    words = np.array(["the", "cough", "is", "dry", "and", "worse", "at", "night", "than", "before"])
    return table.assign(remark=[" ".join(rng.choice(words, 8)) for _ in labels]), labels


def subjects_with_tickets(rng):
    table, labels, _ = kinds.subject_column(rng)
    order = np.argsort(labels, kind="stable")
    return table.iloc[order].reset_index(drop=True).assign(stub=rng.integers(1, 99, len(table)).cumsum()), labels[order]


@pytest.mark.parametrize(
    ("make", "leading", "other"),
    [
        (kinds.sorted_by_income, "--keep income", "--drop income"),
        (kinds.tickets, "--drop stub", "--keep stub"),
        (kinds.outcome_column, "--keep refund", "--drop refund"),
        (kinds.product_types, "--split random", "--group kind"),
        (kinds.number_with_few_values, "--split random", "--group delay"),
        (kinds.sorted_export, "--split random", "--split safe"),
        (kinds.subject_amid_a_wide_table, "--group m", "--split random"),
        (kinds.visits_of_subjects, "--group who", "--split random"),
        (kinds.restarting_id, "--group user", "--split random"),
        (kinds.half_filled_id, "--split safe", "--split random"),
        (kinds.drift_along_a_year, "--order Year", "--split random"),
        (kinds.drift_along_a_date, "--order sold", "--split random"),
        (kinds.recording, "--split safe", "--split random"),
        (kinds.interpolated, "--split safe", "--split random"),
        (subjects_with_remarks, "--group who", "--split random --keep remark"),
        (subjects_with_tickets, "--group who --drop stub", "--split random"),
    ],
)
def test_each_readings_options_give_it_alone(make, leading, other):
    data = drawn(make)
    table = opened(data)
    assert table.other.other is None
    assert {table.facts.reading.kind, table.other.facts.reading.kind} == {"plain", "guarded"}
    for reading, options in ((table, leading), (table.other, other)):
        assert reading.facts.reading.options == options
        alone = opened(data, **keys_of(options))
        assert (alone.other, alone.facts.reading) == (None, None)
        assert alone.facts.checksum == reading.facts.checksum
        assert splits(alone) == splits(reading)


@pytest.mark.parametrize("make", [kinds.idle_year, kinds.idle_sites, kinds.keyed, kinds.sorted_by_class])
def test_readings_that_agree_are_one(make):
    table = opened(drawn(make))
    assert (table.other, table.facts.reading, table.facts.dependence) == (None, None, "")
    assert table.facts.checksum == opened(drawn(make), split="random").facts.checksum


@pytest.mark.parametrize(
    ("keys", "left"),
    [
        ({"group": "who"}, "if stub only numbers the rows"),
        ({"keep": ["stub"]}, "for rows of a new who"),
        ({"drop": ["stub"]}, "for rows of a new who"),
        ({"drop": ["stub", "who"]}, "for rows of a new who"),
    ],
)
def test_an_option_ends_only_the_doubt_that_it_answers(keys, left):
    assert opened(drawn(subjects_with_tickets), **keys).facts.reading.condition == left


@pytest.mark.parametrize("count", [4, 6])
def test_a_few_patients_are_held_out_and_are_no_column_to_drop(count):
    rng, patient = np.random.default_rng(0), np.arange(300) % count
    features = pd.DataFrame(2 * rng.normal(size=(count, 5))[patient] + rng.normal(size=(300, 5))).add_prefix("x")
    table = opened((features.assign(patient=[f"P{each}" for each in patient], age=30 + 7 * patient), patient % 2))
    assert table.facts.reading.options == "--group patient"
    assert table.facts.giveaways == table.other.facts.giveaways == {}
    assert len(splits(table)) == min(count, 5)
    assert all(not {*patient[train]} & {*patient[test]} for train, test in splits(table))


def test_a_search_can_split_the_rows_of_a_first_year():
    table = opened(drawn(kinds.drift_along_a_year))
    inner = [len(table.split(Cut(Design(), index, None, None, inner_splits=3)).tuning.folds) for index in range(4)]
    assert min(inner) >= 2


def test_only_the_interpolated_rows_are_left_out():
    rng = np.random.default_rng(0)
    real = rng.normal(size=(440, 8))
    start, step = rng.integers(40, size=360), rng.integers(1, 4, size=360)
    made = real[start] + rng.uniform(0.02, 0.98, (360, 1)) * (real[(start + step) % 40] - real[start])
    labels = np.repeat([1, 0, 1], [40, 400, 360])
    data = np.vstack([real, made]).round(4), labels
    table = opened(data)
    assert sorted(row for _, test in splits(table) for row in test) == list(range(440))
    assert (table.facts.rows, table.other.facts.rows) == (440, 800)
    sparse = opened((csr_matrix(data[0]), labels), views={"raw", "scaled"})
    assert (sparse.raw.shape, sparse.other.raw.shape) == ((440, 8), (800, 8))


def test_chance_repeats_among_patients_cost_no_training_rows():
    rng, visit = np.random.default_rng(0), np.arange(1750) % 7
    features = pd.DataFrame({"patient_id": np.arange(1750) // 7, "arm": np.arange(1750) // 7 % 2, "visit": visit})
    features["delay"] = (visit * (1 + 0.05 * rng.normal(size=1750))).round(2)
    table = opened((features, rng.random(1750) < 0.5 - 0.05 * visit))
    assert [len(train) for train, _ in splits(table)] == [1400] * 5


def test_a_stored_table_keeps_both_readings():
    table = opened(drawn(kinds.product_types))
    stored = store(table, outliers=None)
    assert (splits(stored), splits(stored.other)) == (splits(table), splits(table.other))
    assert loaded(stored).other is None
