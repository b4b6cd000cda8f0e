"""Algorithms over many datasets, against SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from suite.analysis.answers import analyse
from suite.analysis.overall import Overall, holm_adjusted
from suite.report.findings import findings
from suite.report.rendering import as_latex
from suite.report.tables.rankings import over_datasets


def overall_of(scores):
    return Overall(pd.DataFrame(scores).rename(columns=str), ["accuracy"], {}, False)


@given(st.integers(0, 10_000), st.integers(5, 25), st.sampled_from([1, 6]))
@settings(max_examples=15, derandomize=True, deadline=None)
def test_the_tests_are_scipys(seed, datasets, decimals):
    scores = (np.random.default_rng(seed).normal(size=(datasets, 3)) + np.array([1, 0.5, 0])).round(decimals)
    overall = overall_of(scores)
    assert overall.friedman_p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    for pair in overall.pairs.itertuples():
        leads = (scores[:, int(pair.algorithm)] - scores[:, int(pair.against)]).round(9)
        assert (pair.wins, pair.ties, pair.losses) == ((leads > 0).sum(), (leads == 0).sum(), (leads < 0).sum())
        # The test ignores zeros. Given any, SciPy may fall back on an approximation, so they are dropped first.
        assert pair.p == pytest.approx(stats.wilcoxon(leads[leads != 0]).pvalue)


def test_holms_correction():
    assert holm_adjusted(np.array([0.04, 0.01, 0.03, 0.005, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])


def test_all_ties_show_nothing():
    overall = overall_of(np.ones((6, 3)))
    assert overall.friedman_p == 1
    assert overall.cliques == [("0", "2")]


def test_bars_join_only_those_that_wilcoxons_test_cannot_tell_apart():
    scores = np.random.default_rng(0).normal(0, 0.01, (20, 4)) + np.array([0.9, 0.9, 0.7, 0.7])
    assert overall_of(scores).cliques == [("0", "1"), ("2", "3")]


def test_a_users_algorithm_is_set_against_each_other_one(run_of, scored):
    random, rows = np.random.default_rng(0), []
    for dataset in range(12):
        means = {"best": 0.9, "mine": 0.8, "twin": 0.8, "poor": 0.6}
        rows += scored({name: random.normal(mean, 0.01, 3) for name, mean in means.items()}, dataset=f"d{dataset}")
    run = run_of(rows)
    run.facts.study = {"algorithm": {"mine": {"estimator": "my.module:Model"}}}
    overall, own = findings(run)
    assert overall.startswith("Over 12 datasets, best has the best mean rank (1.0 of 4)")
    assert own.endswith("mine beats poor; it loses to best; it cannot be told apart from twin.")

    scores, against, *_ = over_datasets(analyse(run)[0])
    first = run.rows[(run.rows["dataset"] == "d0") & (run.rows["algorithm"] == "best")]["accuracy"]
    assert rf"d0 & accuracy & \textbf{{{first.mean():.3f} $\pm$ {first.std():.3f}}}" in as_latex(scores)
    assert against.data["p_holm"].min() == pytest.approx(3 * 2 / 2**12)
