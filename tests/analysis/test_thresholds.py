"""What the threshold does, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics

from suite.analysis.answers import analyse


def run_with(run_of, splits):
    rows = [{"algorithm": "a", "split": split, "key": str(split), "accuracy": 0.5} for split in range(len(splits))]
    arrays = {
        str(split): {"labels": labels, "predicted": 1 * (chance > 0.5), "probabilities": np.c_[1 - chance, chance]}
        for split, (labels, chance) in enumerate(splits)
    }
    return analyse(run_of(rows, arrays=arrays))[0]


def test_rates_are_scikit_learns(run_of):
    random = np.random.default_rng(0)
    chance = random.beta(1, 5, 2000).round(2)
    labels = 1 * (random.random(2000) < chance)
    analysis = run_with(run_of, [(labels, chance)])
    for row in analysis.threshold_curves.iloc[2:60:9].itertuples():
        flagged = chance > row.threshold
        expected = metrics.precision_recall_fscore_support(labels, flagged, average="binary")[:3]
        assert (row.precision, row.recall, row.f1, row.flagged) == pytest.approx((*expected, flagged.mean()))
    [chosen] = analysis.chosen_thresholds.itertuples()
    assert 0.1 < chosen.threshold < 0.3
    assert chosen.f1 > chosen.f1_at_half == pytest.approx(metrics.f1_score(labels, chance > 0.5))


def test_a_score_at_a_chosen_threshold_is_not_flattered_by_the_choice(run_of):
    """With useless probabilities no threshold can expect more than flagging every row, though some seem to."""
    random = np.random.default_rng(0)
    splits = [(1 * (np.arange(100) < 10), random.random(100)) for _ in range(60)]
    flagging_all = 2 * 10 / 110
    seeming = np.mean([max(metrics.f1_score(y, p > t) for t in np.arange(1, 10) / 10) for y, p in splits[:15]])
    assert run_with(run_of, splits).chosen_thresholds["f1"][0] < flagging_all < seeming
