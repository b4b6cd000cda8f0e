"""What a sweep says about dimensions and rows, against known answers."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import make_scorer

import suite
from suite.analysis.answers import analyse
from suite.analysis.forecast import UNKNOWN_POWERS, time_forecast
from suite.analysis.sweeps import crossing
from suite.report.findings import findings

SIZES = [100, 200, 400, 800]


def sweep(scored, curves, axis="n_samples", places=SIZES, noise=0.002, seed=0, **shared):
    """Rows from {algorithm: its mean score at each place}."""
    random, rows = np.random.default_rng(seed), []
    for at, place in enumerate(places):
        scores = {name: curve[at] + random.normal(0, noise, 5) for name, curve in curves.items()}
        rows += scored(scores, n_test=5000, **{axis: place}, **shared)
    return rows


def lda_accuracy(rows, dimension):
    """Raudys's learning curve for two normal classes whose Bayes error is 0.1."""
    distance = 2 * stats.norm.isf(0.1)
    inflation = (1 + 4 * dimension / (rows * distance**2)) * rows / (rows - dimension)
    return stats.norm.cdf(distance / 2 / np.sqrt(inflation))


@pytest.fixture(scope="module")
def gaussians():
    settings = {"dimensions": [8, 16, 32], "samples": [20, 40, 80, 160, 320], "splits": 15, "extras": [], "workers": 1}
    run = suite.benchmark(algorithms=["lda"], datasets=["gaussians"], metric="accuracy", progress=False, **settings)
    return analyse(run, reach=0.86)[0]


def test_the_rows_that_lda_needs_follow_its_known_learning_curve(gaussians):
    assert len(gaussians.rows_needed) == 3
    for row in gaussians.rows_needed.itertuples():
        known = next(rows for rows in range(row.n_features + 1, 2000) if lda_accuracy(rows, row.n_features) >= 0.86)
        assert row.rows == pytest.approx(known, rel=0.2)
        assert row.low < row.rows < row.high


def test_forecasts_follow_the_known_curve_and_stay_under_the_bayes_limit(gaussians):
    forecasts = gaussians.forecasts
    accuracy = forecasts[forecasts["measure"] == "accuracy"]
    assert sorted(set(accuracy["n_samples"])) == [640, 3200]
    known = lda_accuracy(accuracy["n_samples"], accuracy["n_features"])
    assert ((accuracy["low"] <= known) & (known <= accuracy["high"])).all()
    assert accuracy["high"].max() <= 0.9
    assert forecasts[forecasts["measure"] == "auc"]["high"].max() <= stats.norm.cdf(2**0.5 * stats.norm.isf(0.1)) + 1e-9


def test_a_level_counts_as_reached_once_the_curve_stays_there():
    sizes = np.array([10, 100, 1000, 10000])
    assert crossing(sizes, np.array([0.9, 0.6, 0.8, 0.9]), 0.7) == pytest.approx(10**2.5)
    assert crossing(sizes, np.array([0.8, 0.8, 0.8, 0.9]), 0.7) == 0
    assert crossing(sizes, np.array([0.8, 0.8, 0.8, 0.6]), 0.7) == np.inf


@pytest.mark.parametrize(("fixed", "power"), [(0, 1), (0.5, 1), (0, 2), (0.3, 1.6)])
def test_time_forecasts_allow_for_a_fixed_cost(fixed, power):
    sizes = np.array([1 / 8, 1 / 4, 1 / 2, 1])
    _, (value, low, high) = time_forecast(sizes, fixed + (1 - fixed) * sizes**power, UNKNOWN_POWERS["fit_seconds"], 0.1)
    truth = fixed + (1 - fixed) * 10**power
    assert low < truth < high
    assert truth / 1.6 < value < truth * 1.6


def test_a_loss_is_forecast_to_fall(run_of, scored):
    rows = sweep(scored, {"a": 0.3 + 3 / np.sqrt(SIZES)}, column="cross_entropy")
    [far] = analyse(run_of(rows, "draws", "cross_entropy"))[0].forecasts.query("factor == 10").itertuples()
    assert far.low < 0.3 + 3 / np.sqrt(8000) < far.high < far.measured


@pytest.mark.parametrize("sizes", [[100, 800], [400, 500, 600]])
def test_too_few_sizes_give_a_reason_and_no_forecast(run_of, scored, sizes):
    run = run_of(sweep(scored, {"a": [0.7, 0.8, 0.85]}, places=sizes), "draws")
    assert analyse(run)[0].forecasts.empty
    assert "There is no forecast for d: one takes 3 sizes" in findings(run)[-1]


def test_winners_and_a_crossover(run_of, scored):
    run = run_of(sweep(scored, {"early": [0.8, 0.8, 0.8, 0.8], "late": [0.6, 0.7, 0.8, 0.9]}), "draws")
    [analysis] = analyse(run)
    assert analysis.winners["outcome"].tolist() == ["clear", "clear", "tied", "clear"]
    assert analysis.winners["winner"].iloc[[0, 3]].tolist() == ["early", "late"]
    [crossover] = analysis.crossovers.itertuples()
    assert (crossover.overtaker, crossover.behind_at, crossover.ahead_at) == ("late", 200, 800)
    assert any("late overtakes early between 200 and 800 training rows" in text for text in findings(run))


def test_equal_algorithms_get_no_crossover_and_lose_nothing_to_dimensions(run_of, scored):
    found = 0
    for seed in range(40):
        rows = sweep(scored, dict.fromkeys("abcd", [0.8] * 4), "n_features", [2, 4, 8, 16], 0.02, seed)
        [analysis] = analyse(run_of(rows, "draws"))
        found += bool(len(analysis.crossovers) or len(analysis.dimension_losses))
    assert found <= 3


def test_the_fewest_columns_are_found_and_named():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=3000)
    features = random.normal(size=(3000, 8))
    features[:, [2, 5]] += 1.2 * labels[:, None]
    table = pd.DataFrame(features, columns=list("abcdefgh"))
    run = suite.benchmark(
        table, labels, algorithms=["lda"], dimensions=[1, 2, 4, 8], extras=[], workers=1, progress=False
    )
    assert analyse(run)[0].fewest_columns[["n_features", "shown"]].values.tolist() == [[4, True], [2, True], [1, False]]
    assert any(text.endswith("loses at most 0.01 in AUC. They come from c and f.") for text in run.findings())


def test_a_narrow_case_does_not_stand_in_for_a_wide_one_that_failed(run_of, scored):
    rows = sweep(scored, {"a": [0.7, 0.8]}, places=[20, 80], n_features=2)
    rows += scored({"a": [None]}, n_samples=20, n_features=30, status="failed")
    rows += scored({"a": [0.9]}, n_samples=80, n_features=30)
    assert list(analyse(run_of(rows))[0].part.lines("d", "n_samples")) == [2]


def test_in_time_order_the_whole_table_is_no_point_of_a_learning_curve(run_of, scored):
    run = run_of(sweep(scored, {"a": [0.6, 0.7, 0.75, 0.9]}, places=[50, 100, 200, 333]), "time")
    run.facts.study = {"samples": [50, 100, 200, 5000]}
    assert set(analyse(run)[0].forecasts["n_samples"]) == {400, 2000}
    assert findings(run)[0].startswith("On d (333 or more rows")


def test_the_unit_of_a_cost_changes_no_answer():
    settings = {"datasets": ["breast_cancer"], "dimensions": [2, 30], "samples": [50, 150, 450], "extras": []}
    run = suite.benchmark(algorithms=["lda", "tree", "majority"], workers=1, progress=False, **settings)
    found = []
    for price in (1e-7, 1e4):
        cost = make_scorer(lambda y, said, price: price * np.mean(y != said), greater_is_better=False, price=price)
        [analysis] = analyse(run.ranked_by(cost))
        forecasts = analysis.forecasts.query("measure == 'score'")[["value", "low", "high"]].to_numpy() / price
        found.append((analysis.leaderboard["verdict"].tolist(), analysis.fewest_columns["shown"].tolist(), forecasts))
    assert found[0][:2] == found[1][:2] and "worse" in found[0][0]
    assert found[0][2] == pytest.approx(found[1][2])


def test_a_raced_sweep_draws_what_was_stopped_and_names_no_best_by_another_metric():
    random = np.random.default_rng(0)
    labels = 1 * (random.random(6000) < 0.15)
    features = random.normal(size=(6000, 8)) + 0.4 * labels[:, None]
    run = suite.benchmark(features, labels, algorithms=["lda", "tree"], dimensions=[2, 8], race=True, workers=1)
    assert "The race stopped 2 of 4 cases early" in run.findings()[-1]
    assert sum(record["name"] == "tree" for record in run.chart()["concat"][0]["data"]["values"]) == 2
    by_recall = run.ranked_by("recall")
    assert "the best by recall is not known: a race by another metric stopped tree" in by_recall.findings()[0]
    assert "best" not in by_recall.leaderboard()["verdict"].tolist()


def test_a_score_to_reach_must_be_possible(gaussians):
    with pytest.raises(suite.InputError, match="from 0 to 1, not 85"):
        findings(gaussians.part.run, analyse(gaussians.part.run, reach=85))
