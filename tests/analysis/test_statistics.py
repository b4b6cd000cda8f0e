"""Tests, intervals and curves against SciPy, scikit-learn and worked examples."""

import numpy as np
import pytest
from scipy import stats
from sklearn import calibration, metrics

from suite.analysis import curves
from suite.analysis.cases import parts
from suite.analysis.gaps import influence
from suite.analysis.intervals import Gap, binomial, holm, single_split_range
from suite.analysis.ranking import rankings
from suite.analysis.sweeps import exponent, pareto
from suite.results.schema import DatasetFacts
from suite.worker.metrics import METRICS, Answers, tally

A, B = np.array([0.91, 0.87, 0.93, 0.88, 0.90]), np.array([0.86, 0.86, 0.87, 0.88, 0.83])


def runner_up(run):
    return rankings(parts(run)[0])[0].standings[1].behind


def test_draws_get_the_plain_paired_t_test(run_of, scored):
    run = run_of(scored({"a": A, "b": B}), "draws")
    expected = stats.ttest_rel(A, B)
    assert runner_up(run).p == pytest.approx(expected.pvalue)
    assert runner_up(run).interval[1:] == pytest.approx(expected.confidence_interval())
    assert parts(run)[0].cases[0]["accuracy"][1:] == pytest.approx(stats.ttest_1samp(A, 0).confidence_interval())


@pytest.mark.parametrize("scheme", ["folds", "holdout"])
def test_scores_alone_get_the_corrected_resampled_t_test(run_of, scored, scheme):
    # Testing on a quarter as many rows as it trains on, the correction takes 1/5 to 1/5 + 1/4, and so t to t/1.5.
    t = stats.ttest_rel(A, B).statistic / 1.5
    assert runner_up(run_of(scored({"a": A, "b": B}), scheme)).p == pytest.approx(2 * stats.t.sf(t, 4))


@pytest.mark.parametrize(("scheme", "first_size"), [("blocks", 1600), ("time", 1600), ("time", 50)])
def test_stretches_get_half_the_correction_whatever_the_first_trains_on(run_of, scored, scheme, first_size):
    t = stats.ttest_rel(A, B).statistic / np.sqrt(1 + 5 / 8)
    run = run_of(scored({"a": A, "b": B}, n_samples=first_size), scheme)
    assert runner_up(run).p == pytest.approx(2 * stats.t.sf(t, 4))


@pytest.mark.parametrize(("scheme", "shown"), [("holdout", True), ("time", False), ("blocks", False)])
def test_a_lead_in_one_spell_of_a_lone_stretch_shows_nothing(predicted_run, scheme, shown):
    place = np.arange(400)
    in_a_spell = predicted_run({"a": [place >= 0], "b": [place >= 60]}, scheme=scheme)
    throughout = predicted_run({"a": [place >= 0], "b": [place % 7 > 0]}, scheme=scheme)
    assert (runner_up(in_a_spell).differs, runner_up(throughout).differs) == (shown, True)
    assert runner_up(in_a_spell).gap.mean == pytest.approx(0.15)


@pytest.mark.parametrize(("wins", "losses"), [(4, 0), (6, 0), (10, 2), (15, 7), (40, 22), (120, 100)])
@pytest.mark.parametrize(("scheme", "seeds"), [("fixed", 1), ("fixed", 5), ("holdout", 1)])
def test_one_test_set_is_tested_on_its_rows(predicted_run, wins, losses, scheme, seeds):
    a, b = np.ones((2, 400), dtype=bool)
    b[:wins], a[wins : wins + losses] = False, False
    behind = runner_up(predicted_run({"a": [a] * seeds, "b": [b] * seeds}, scheme=scheme))
    assert behind.gap.error == pytest.approx(stats.sem(a * 1.0 - b))
    mcnemar = stats.binomtest(wins, wins + losses).pvalue
    assert mcnemar / 1.5 < behind.p < mcnemar * 2


def test_a_single_split_without_predictions_is_untested(run_of, scored):
    assert not runner_up(run_of(scored({"a": [0.9], "b": [0.5]}), "holdout")).tested


@pytest.mark.parametrize("metric", METRICS)
def test_influence_gives_the_spread_over_fresh_test_sets(metric):
    random, facts = np.random.default_rng(0), DatasetFacts(checksum="", classes=dict.fromkeys("abc"))
    scores, variances = [], []
    for _ in range(120):
        labels = random.choice(3, 300, p=[0.5, 0.3, 0.2])
        odds = np.exp(random.normal(size=(300, 3)) + 1.5 * np.eye(3)[labels])
        chances, predicted = odds / odds.sum(1, keepdims=True), odds.argmax(1)
        scores.append(METRICS[metric].compute(Answers(labels, tally(labels, predicted, 3), "macro", chances, True)))
        terms = influence({"labels": labels, "predicted": predicted, "probabilities": chances}, metric, facts)
        variances.append(terms @ terms)
    assert np.mean(variances) ** 0.5 == pytest.approx(np.std(scores), rel=0.2)


def test_delong_is_the_jackknife_within_each_class():
    random = np.random.default_rng(0)
    labels = (np.arange(60) < 12).astype(int)
    scores = (random.normal(size=60) + labels).round(1)
    left_out = np.array([metrics.roc_auc_score(np.delete(labels, row), np.delete(scores, row)) for row in range(60)])
    expected = sum(left_out[labels == side].var() * ((labels == side).sum() - 1) for side in (0, 1))
    arrays = {"labels": labels, "predicted": labels, "decisions": np.column_stack([-scores, scores])}
    terms = influence(arrays, "auc", DatasetFacts(checksum="", classes=dict.fromkeys("ab"), positive="b"))
    assert terms @ terms == pytest.approx(expected)


def test_holm():
    def corrected(ps):
        return list(holm({p: Gap(stats.t.isf(p / 2, 9), 1, 9) for p in ps}).values())

    found = corrected([0.01, 0.04, 0.03, 0.005, 0.6])
    assert [one.differs for one in found] == [True, False, False, True, False]
    assert [found[place].p for place in (3, 0, 2)] == pytest.approx([0.025, 0.04, 0.09])
    assert [one.tested for one in corrected([np.nan, 0.01])] == [False, True]


@pytest.mark.parametrize("hits", [0, 1, 320, 418])
def test_binomial_interval(hits):
    assert binomial(hits / 418, 418) == pytest.approx(stats.binomtest(hits, 418).proportion_ci())


def test_a_further_split_falls_in_the_range_95_times_in_100():
    draws = np.random.default_rng(0).normal(0.8, 0.02, (3000, 6))
    ranges = (single_split_range(row[1:], 2000) for row in draws)
    inside = [low <= row[0] <= high for row, (_, low, high) in zip(draws, ranges, strict=True)]
    assert np.mean(inside) == pytest.approx(0.95, abs=0.012)


def test_equal_scores_on_few_rows_still_leave_doubt(run_of, scored):
    run = run_of(scored({"a": [1.0] * 5, "b": [29 / 30] * 5}, n_test=30, n_samples=120), rows=150)
    assert parts(run)[0].cases[0]["accuracy"].low < 0.98
    assert runner_up(run).interval.low < 0.02


def timed(run_of, sizes, times):
    rows = [{"algorithm": "a", "n_samples": n, "fit_seconds": t} for n, t in zip(sizes, times, strict=True)]
    return parts(run_of(rows))[0].cases


def test_exponent(run_of):
    sizes, times = [100, 300, 1000, 4000], [0.01, 0.07, 0.9, 11.0]
    line = stats.linregress(np.log(sizes), np.log(times))
    slope, _, high = exponent(timed(run_of, sizes, times), "n_samples", "fit_seconds")
    assert (slope, high - slope) == pytest.approx((line.slope, line.stderr * stats.t.ppf(0.975, 2)))


def test_pareto_front():
    assert pareto([3, 1, 2, 2, 5], [0.9, 0.6, 0.5, 0.7, 0.9]) == [1, 3, 0]


@pytest.mark.parametrize("decimals", [1, 8])
def test_curves(decimals):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=3000)
    chance = (1 / (1 + np.exp(random.normal(size=3000) + 1 - 2 * labels))).round(decimals)
    splits = [{"labels": labels, "probabilities": np.column_stack([1 - chance, chance])}]
    assert metrics.auc(*curves.roc(splits, 1)) == pytest.approx(metrics.roc_auc_score(labels, chance), abs=0.002)
    precision = metrics.auc(*curves.precision_recall(splits, 1))
    assert precision == pytest.approx(metrics.average_precision_score(labels, chance), abs=0.003)
    observed, stated = calibration.calibration_curve(labels, chance, n_bins=10)
    assert np.array(curves.calibration(splits, 1)) == pytest.approx(np.array([stated, observed]))
