"""Intervals and verdicts on recordings, whose rows depend on their neighbours."""

import numpy as np
import pytest

from benchmarks.compare.ranking import recorded
from suite.analysis.cases import parts
from suite.analysis.ranking import rankings

pytestmark = pytest.mark.parametrize("scheme", ["time", "blocks"])


def ranked(scheme, **settings):
    return [rankings(parts(recorded(seed, scheme, **settings))[0])[0] for seed in range(1000, 1040)]


def test_a_drifting_rule_is_shown_to_beat_majority_and_its_score_is_covered(scheme):
    found = ranked(scheme, drift=200, memory=10, spells=5)
    models = [one for ranking in found for one in ranking.standings if one.case.algorithm != "majority"]
    value, low, high = np.array([one.score for one in models]).T
    assert np.mean([one.beats_baseline for one in models]) > 0.9
    assert np.mean((low < value.mean()) & (value.mean() < high)) > 0.88
    assert sum(ranking.has_winner for ranking in found) <= 4


def test_slow_noise_rarely_beats_majority(scheme):
    assert sum(not ranking.at_chance for ranking in ranked(scheme, accuracy=0.5, memory=30, spells=15)) <= 4
