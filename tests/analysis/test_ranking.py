"""The ranking's error rate and power, and whom it may name."""

from dataclasses import replace

import numpy as np
import pytest

import suite
from suite.analysis.answers import analyse
from suite.analysis.cases import parts
from suite.analysis.gaps import influence, rows_per_group
from suite.analysis.intervals import paired_gap
from suite.analysis.overall import overall
from suite.analysis.ranking import rankings
from suite.report.findings import findings
from suite.report.tables.rankings import leaderboards
from suite.results.schema import DatasetFacts

LABELS = np.arange(400) % 2


def ranking(run):
    return rankings(parts(run)[0])[0]


def share_told_apart(draw, runs=600):
    """`draw` gives two algorithms' predictions on 5 folds of 400 rows."""
    random, facts, found = np.random.default_rng(0), DatasetFacts(checksum=""), 0
    for _ in range(runs):
        pair = draw(random)
        first, second = (
            np.array([influence({"labels": LABELS, "predicted": fold}, "accuracy", facts) for fold in folds])
            for folds in pair
        )
        gaps = np.subtract(*((folds == LABELS).mean(axis=1) for folds in pair))
        found += paired_gap(gaps, "folds", 0.25, 400, list(first - second)).p < 0.05
    return found / runs


def guesses(random, accuracy, instability=0.0):
    right = random.random((5, 400)) < accuracy + instability * random.normal(size=(5, 1))
    return np.where(right, LABELS, 1 - LABELS)


def nearest_mean_on_noise(random):
    """A real learner, whose folds are correlated through the rows that they share."""
    features = random.normal(size=(5, 400, 4))
    sums = np.einsum("frc,r->fc", features, 2.0 * LABELS - 1)
    return (np.einsum("frc,fc->fr", features, sums.sum(axis=0) - sums) > 0).astype(int)


@pytest.mark.parametrize(
    "draw",
    [lambda random: guesses(random, 0.8), lambda random: guesses(random, 0.8, 0.05), nearest_mean_on_noise],
    ids=["stable", "unstable", "overlapping"],
)
def test_equal_algorithms_are_rarely_told_apart(draw):
    assert share_told_apart(lambda random: (draw(random), draw(random))) <= 0.055


def test_a_gap_of_five_points_is_found_even_with_unrelated_errors():
    assert share_told_apart(lambda random: (guesses(random, 0.85), guesses(random, 0.80))) >= 0.8


def test_stored_predictions_sharpen_the_ranking(predicted_run):
    random = np.random.default_rng(0)
    draws = ({"a": random.random((5, 400)) < 0.85, "b": random.random((5, 400)) < 0.8} for _ in range(60))
    runs = [predicted_run(draw) for draw in draws]
    with_rows = np.mean([ranking(run).has_winner for run in runs])
    assert with_rows >= 0.8 > np.mean([ranking(replace(run, arrays={})).has_winner for run in runs])


def test_copied_rows_are_no_evidence(predicted_run):
    random, claims = np.random.default_rng(0), 0
    for _ in range(100):
        right = {name: (random.random((5, 40)) < 0.5).repeat(10, axis=1) for name in "ab"}
        claims += ranking(predicted_run(right, groups=200)).has_winner
    assert claims <= 5


def test_nothing_beats_chance_on_a_shuffled_table_of_copies(tmp_path):
    random = np.random.default_rng(0)
    table = random.normal(size=(150, 4)).repeat(3, axis=0), random.integers(2, size=150).repeat(3)
    algorithms = ["knn", "tree", "naive_bayes", "lda", "majority"]
    suite.run(datasets={"noise": table}, algorithms=algorithms, out=tmp_path, report=False, workers=1)
    run = suite.load(tmp_path)
    assert rows_per_group(run.facts.datasets["noise"]) == 3
    assert "no algorithm is shown to beat majority" in findings(run)[0]
    assert not any(
        "better" in cell or cell == "best" for row in leaderboards(analyse(run)[0], scores=())[0].rows for cell in row
    )


def test_groups_are_read_from_a_real_dataset(tmp_path):
    rows = "".join(f"{row % 20},{np.sin(row)},{'ab'[row % 3 == 0]}\n" for row in range(200))
    (tmp_path / "t.csv").write_text(f"clinic,x,y\n{rows}")
    dataset = {"t": {"path": str(tmp_path / "t.csv"), "target": "y", "group": "clinic"}}
    suite.run(dataset=dataset, algorithms=["majority"], out=tmp_path / "out", report=False, workers=1)
    assert rows_per_group(suite.load(tmp_path / "out").facts.datasets["t"]) == 10


def test_a_coin_does_not_beat_the_baseline_on_f1(predicted_run):
    coin = np.random.default_rng(0).random((5, 400)) < 0.5
    assert ranking(predicted_run({"coin": coin, "majority": [LABELS == 0] * 5}, metric="f1")).at_chance


def test_an_incomplete_case_is_listed_and_never_best(run_of, scored):
    rows = scored({"lucky": [0.99, 0.99], "steady": [0.8, 0.81, 0.82]})
    rows += [{"algorithm": "lucky", "split": 2, "status": "timeout"}]
    rows += scored({"broken": [None] * 3}, status="failed")
    assert [row[:4] for row in leaderboards(analyse(run_of(rows))[0], scores=())[0].rows] == [
        ["steady", "0.810", "0.777 to 0.843", "best"],
        ["lucky", "0.990†", "–", "incomplete, timeout"],
        ["broken", "–", "–", "failed"],
    ]


def test_the_least_loss_is_best(run_of, scored):
    rows = scored({"high": [1.5, 1.6, 1.55], "low": [0.2, 0.21, 0.22]}, "cross_entropy")
    best, other = ranking(run_of(rows, metric="cross_entropy")).standings
    assert (best.case.algorithm, other.behind.differs) == ("low", True)
    assert other.behind.gap.mean > 0 and other.score.high > 1.55


def test_a_cheaper_algorithm_must_be_shown_to_lose_little(predicted_run):
    random = np.random.default_rng(0)
    best = random.random((5, 400)) < 0.9
    near, unsure = best & (random.random((5, 400)) < 0.995), random.permuted(best, axis=1) & (np.arange(400) > 3)
    seconds = {"best": 10, "near": 1, "unsure": 0.01}
    found = ranking(predicted_run({"best": best, "near": near, "unsure": unsure}, seconds))
    assert "unsure" in [one.case.algorithm for one in found.tied]
    assert found.cheaper.case.algorithm == "near"


def test_datasets_with_the_same_rows_count_once(run_of, scored):
    rows = [row for name in "wxyz" for row in scored({"a": [0.9], "b": [0.8], "c": [0.7]}, dataset=name)]
    [apart], [same] = parts(run_of(rows)), parts(run_of(rows, source="one table"))
    assert overall(apart, rankings(apart)).ranks.to_dict() == {"a": 1, "b": 2, "c": 3}
    assert overall(same, rankings(same)) is None


def test_among_many_equal_algorithms_few_runs_call_any_worse(run_of, scored):
    random = np.random.default_rng(0)
    draws = ({f"a{number}": random.normal(0.8, 0.02, 25) for number in range(12)} for _ in range(100))
    assert sum(len(ranking(run_of(scored(draw), scheme="draws")).tied) < 11 for draw in draws) <= 8
