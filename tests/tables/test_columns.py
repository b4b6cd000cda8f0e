"""What a table's columns are taken for: serial numbers, free text, giveaways, and the table's identity."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import suite
from suite.datasets.spec import DatasetSpec
from suite.study.catalogue import open_dataset
from suite.tables.leaks.ids import serial_columns

ROWS = 300


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def facts(features, labels, **keys):
    return open_dataset("t", DatasetSpec(data=(features, labels), **keys), Path()).facts


@pytest.mark.parametrize("seed", range(5))
def test_numbers_that_were_handed_out_are_told_from_measurements(seed):
    rng, labels = np.random.default_rng(seed), np.repeat([0, 1, 2], [150, 100, 50])
    serials = {
        "rising": rng.integers(1, 300, ROWS).cumsum(),
        "in batches": rng.integers(1, 9, ROWS).cumsum() + 10_000 * labels,
        "restarting": np.concatenate([rng.permutation(size) for size in (150, 100, 50)]),
        "sampled": rng.choice(1500, ROWS, replace=False),
    }
    measurements = {
        "age": rng.integers(18, 90, ROWS),
        "pay": rng.integers(10**6, size=ROWS),
        "sorted area": np.sort(rng.normal(10**6, 10**5, ROWS)).round(),
        "sorted age": np.sort(rng.integers(18, 90, ROWS)),
        "hour": np.arange(ROWS) % 24,
    }
    assert serial_columns(pd.DataFrame(serials | measurements, dtype=float), labels) == dict.fromkeys(serials, True)


def test_a_serial_number_can_be_kept(rng):
    data = (
        pd.DataFrame({"x": rng.normal(size=ROWS), "stub": rng.integers(1, 99, ROWS).cumsum()}),
        np.arange(ROWS) // 150,
    )
    assert facts(*data).dropped == {"stub": "serial number"}
    assert facts(*data, keep=["stub"]).dropped == {}


def test_columns_that_together_spell_the_label_are_named(rng):
    features = pd.DataFrame(rng.integers(2, size=(ROWS, 6)), columns=list("abcdef")).assign(x=rng.normal(size=ROWS))
    assert facts(features, features["a"] + 2 * features["c"] + 4 * features["f"]).giveaways == {"a + c + f": 1}
    assert facts(features, features["b"] ^ features["d"]).giveaways == {"b + d": 1}
    assert facts(features, features["a"] + features["b"] + features["x"] > 1).giveaways == {}


def test_a_table_is_known_by_its_content(rng):
    features = pd.DataFrame({"x": rng.normal(size=ROWS), "plan": rng.choice(["a", "b", "c"], ROWS)})
    labels, order = np.arange(ROWS) % 2, rng.permutation(ROWS)
    recoded = pd.DataFrame(
        {"kind": features["plan"].map({"a": 7, "b": 1, "c": 4}), "cm": features["x"] * 100, "id": np.arange(ROWS)}
    )
    source = facts(features, labels).source
    assert facts(recoded.iloc[order], np.array(["yes", "no"])[labels[order]]).source == source
    assert facts(features, labels, drop=["plan"]).source == source
    assert facts(features.assign(x=rng.normal(size=ROWS)), labels).source != source
    assert facts(features, labels[order]).source != source


def messages(rng, labels, vocabulary, space=" "):
    """Common words, and two that belong to the label."""
    return [
        space.join(vocabulary[word] for word in [*rng.integers(10, 40, 5), *rng.integers(5, size=2) + 5 * label])
        for label in labels
    ]


WORDS = [f"{first}{second}" for first in ("ba", "ko", "mi", "tu", "ze") for second in "bdfglnrs"]


@pytest.mark.parametrize(("vocabulary", "space"), [(WORDS, " "), ([chr(0x4E00 + n) for n in range(40)], "")])
@pytest.mark.parametrize("tune", [False, True])
def test_free_text_is_learnt_from(rng, vocabulary, space, tune):
    labels = rng.integers(2, size=ROWS)
    features = pd.DataFrame({"x": rng.normal(size=ROWS), "note": [None, *messages(rng, labels[1:], vocabulary, space)]})
    settings = {"algorithms": ["logistic"], "datasets": {"t": (features, labels)}, "splits": 2, "budget": 2}
    rows = suite.run(**settings, tune=tune)
    assert rows["accuracy"].min() > 0.95
    assert suite.split_of(rows.iloc[0], **settings, tune=tune).X_train.shape[1] == rows["n_features"][0] == 27


def test_names_and_keys_are_not_text_unless_kept(rng):
    labels = rng.integers(2, size=ROWS)
    features = pd.DataFrame(
        {
            "x": rng.normal(size=ROWS),
            "person": [" ".join(rng.choice(WORDS, 3)).title() for _ in labels],
            "path": messages(rng, labels, WORDS, "/"),
        }
    )
    assert facts(features, labels).dropped == {"person": "unique key", "path": "unique key"}
    assert any("'person' is free text" in note for note in facts(features, labels, keep=["person"]).notes)
