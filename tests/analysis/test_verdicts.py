"""Verdicts are as sharp as the rows allow, agree with their intervals, and never contradict each other."""

import re

import numpy as np
import pytest
from scipy import stats

from suite.analysis.answers import analyse
from suite.analysis.cases import parts
from suite.analysis.intervals import Estimate, Gap, with_the_best
from suite.analysis.ranking import rankings
from suite.report.findings import findings
from suite.report.tables.rankings import gaps, leaderboards
from suite.report.wording import confidence, gap_span, p_value


def erring(rows, wrong):
    """Five folds of `rows` each, with errors at these places, which are dealt to the folds in turn."""
    right = np.ones(5 * rows, dtype=bool)
    right[list(wrong)] = False
    return right.reshape(rows, 5).T


def standings(run):
    return {one.case.algorithm: one for one in rankings(parts(run)[0])[0].standings}


def test_3_errors_against_30_is_worse_among_17(predicted_run):
    right = {f"good {number}": erring(274, range(3 + number // 3)) for number in range(15)}
    right |= {"thirty": erring(274, range(100, 130)), "weak": erring(274, range(200))}
    found = standings(predicted_run(right, rows=1370))
    assert [name for name, one in found.items() if one.is_worse] == ["thirty", "weak"]


@pytest.mark.parametrize("scheme", ["folds", "fixed"])
def test_one_error_in_180_has_a_narrow_interval(predicted_run, scheme):
    right = {"a": erring(36, []), "b": erring(36, [7])}
    if scheme == "fixed":
        right = {name: [folds.ravel()] for name, folds in right.items()}
    _, low, high = standings(predicted_run(right, scheme=scheme, rows=180))["b"].behind.interval
    assert -0.025 < low < 0 < high < 0.03


def test_the_truly_best_is_rarely_called_worse_beside_a_clear_loser():
    random, called = np.random.default_rng(0), 0
    for _ in range(400):
        means = np.append(random.normal(size=11), -20)
        best = means.argmax()
        behind = {place: Gap(means[best] - mean, 2**0.5, 1000) for place, mean in enumerate(means) if place != best}
        called += best != 0 and with_the_best(behind)[0].differs
    assert 0 < called <= 20


def test_hsus_bound_is_close_to_dunnetts_exact_test():
    samples = np.random.default_rng(0).normal(size=(6, 200))
    samples += np.array([0.25, 0, 0.1, 0.1, 0.1, -1])[:, None] - samples.mean(axis=1, keepdims=True)
    error = np.sqrt(samples.var(axis=1, ddof=1).mean() * 2 / 200)
    ours = with_the_best({n: Gap(0.25 - samples[n].mean(), error, 6 * 199) for n in range(1, 6)})[1].p
    exact = stats.dunnett(samples[0], *samples[2:], control=samples[1], alternative="greater", random_state=0).pvalue[0]
    assert exact <= ours < 1.3 * exact


@pytest.mark.parametrize("scheme", ["folds", "fixed", "time", "blocks"])
@pytest.mark.parametrize("algorithms", [2, 6])
def test_intervals_verdicts_and_sentences_agree(predicted_run, scheme, algorithms):
    random, seen = np.random.default_rng(0), set()
    for _ in range(25):
        right = {f"a{n}": random.random((5, 100)) < random.uniform(0.48, 0.66) for n in range(algorithms)}
        run = predicted_run(right | {"majority": [np.arange(100) % 2 == 0] * 5}, scheme=scheme, rows=500)
        [analysis], [answer] = analyse(run), findings(run)
        [ranking] = analysis.rankings
        verdicts = {}
        for _, name, against, _, _, interval, p, verdict in gaps(analysis).rows:
            low, high = (float(end.replace("−", "-")) for end in interval.split(" to "))
            assert verdict == ("better" if low > 0 else "worse" if high < 0 else "cannot tell")
            assert (verdict != "cannot tell") == (float(p.split()[-1]) < 0.05)
            verdicts[name, against] = verdict
        best, *others = leaderboards(analysis)[0].rows
        for name, _, _, verdict, *_ in others:
            seen.add(verdict)
            assert verdict == verdicts[name, best[0]]
            if name == "majority":
                assert (verdict == "worse") == best[4].startswith("better")
        assert all(one.score.low > 0.5 for one in ranking.standings if one.beats_baseline)
        if stated := re.search(r"The gap to .* \((.)[\d.]+ to .*\(p . ([\d.]+)\)", answer):
            assert (stated[1] == "+") == (float(stated[2]) < 0.05)
        assert not ("All beat majority" in answer and re.search("majority.* cannot be told apart", answer))
    assert seen == {"worse", "cannot tell"}


def test_rounding_does_not_hide_a_verdict():
    assert gap_span(Estimate(0.01, -0.0002, 0.0202)) == "−0.0002 to +0.0202"
    assert [p_value(p) for p in (0.0497, 0.0503, 0.2)] == ["p = 0.0497", "p = 0.0503", "p = 0.200"]
    assert confidence(0.0503) == "94.97%"


def test_an_algorithm_without_a_mean_rank_is_named(run_of, scored):
    scores = {"a": [0.9], "b": [0.8], "c": [0.7], "d": [0.99], "majority": [0.5]}
    rows = [row for name in "xyz" for row in scored(scores, dataset=name)]
    rows[3] |= {"status": "failed", "accuracy": None}
    [overall] = [text for text in findings(run_of(rows)) if "mean rank" in text]
    assert "a has the best mean rank (1.0 of 3), leaving out d (not ranked on x) and majority" in overall
