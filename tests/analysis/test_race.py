"""A race's error rate and power, and how a ranking reads its rows."""

import numpy as np
import pytest

from suite.analysis.cases import parts
from suite.analysis.race import NOT_NEEDED, looks, stops_among
from suite.analysis.ranking import rankings


def stops(run):
    [part] = parts(run)
    return {name: stop.splits for name, stop in stops_among(part, part.cases, part.metric).items()}


def cut(run, algorithm, splits):
    """The run as a race would have left it."""
    later = (run.rows["algorithm"] == algorithm) & (run.rows["split"] >= splits)
    run.rows.loc[later, ["status", "reason", "accuracy"]] = "skipped", NOT_NEEDED, np.nan
    return run


def test_looks_thin_out_and_stop_before_the_last_split():
    assert [looks(planned) for planned in (1, 2, 5, 25)] == [[], [1], [1, 2, 3, 4], [1, 2, 3, 4, 6, 9, 13, 19]]


def test_an_equal_algorithm_whose_fits_vary_is_rarely_stopped(predicted_run):
    """The two err on nearly the same rows, so the rows alone would make any gap look certain."""
    random, stopped = np.random.default_rng(0), 0
    for _ in range(40):
        ease = random.random((3, 4000))
        right = {"varies": ease > 0.2 * (1 + 0.04 * random.normal(size=(3, 1))), "steady": ease > 0.2}
        stopped += "varies" in stops(predicted_run(right))
    assert stopped <= 2


def test_the_further_behind_the_sooner_and_the_baseline_never(predicted_run):
    ease = np.random.default_rng(0).random((5, 2000))
    errors = {"best": 0.2, "equal": 0.201, "near": 0.215, "far": 0.3, "majority": 0.5}
    found = stops(predicted_run({name: ease > error for name, error in errors.items()}, rows=10_000))
    assert found.keys() == {"near", "far"}
    assert found["far"] == 1 < found["near"]


def test_one_split_must_show_more_of_a_users_own_estimator(predicted_run):
    ease = np.random.default_rng(0).random((2, 2000))
    run = predicted_run({"best": ease > 0.2, "near": ease > 0.27, "far": ease > 0.5}, rows=4000)
    assert stops(run) == {"near": 1, "far": 1}
    run.facts.study = {"algorithm": {name: {"estimator": "mine:Model"} for name in ("near", "far")}}
    assert stops(run) == {"far": 1}


@pytest.mark.parametrize("scheme", ["time", "blocks"])
def test_some_stretches_stop_nothing(predicted_run, scheme):
    ease = np.random.default_rng(0).random((5, 2000))
    right = {"early": ease > 0.1, "late": ease > 0.4}
    assert (stops(predicted_run(right)), stops(predicted_run(right, scheme=scheme))) == ({"late": 1}, {})


@pytest.mark.parametrize(("error", "is_worse"), [(0.3, True), (0.2, False)])
def test_a_stopped_algorithm_is_worse_only_if_its_rows_show_it(predicted_run, error, is_worse):
    ease = np.random.default_rng(0).random((5, 2000))
    run = cut(predicted_run({"best": ease > 0.2, "other": ease > error, "majority": ease > 0.5}), "other", 1)
    [ranking] = rankings(parts(run)[0])
    found = [(one.case.algorithm, one.splits, one.stop.rival, one.is_worse) for one in ranking.stopped]
    assert found == ([("other", 1, "best", True)] if is_worse else [])
    assert [case.algorithm for case in ranking.unranked] == ([] if is_worse else ["other"])
