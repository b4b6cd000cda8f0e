import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons

import suite
from suite.analysis.cases import parts
from suite.analysis.race import NOT_NEEDED
from suite.analysis.ranking import rankings
from suite.results.schema import PENDING
from suite.runner.pool import Local
from suite.runner.racing import worth_racing
from suite.runner.sweep import sweep, sweep_on
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.worker.trial import Outcome

ALGORITHMS = ["knn", "tree", "naive_bayes", "lda", "svc", "majority"]
MOONS = {"dataset": {"moons": {"data": make_moons(700, noise=0.25, random_state=0)}}, "algorithms": ALGORITHMS}
TIMES = ["fit_seconds", "predict_seconds"]


def plan_of(**changes):
    return open_study(load_study(None, **MOONS | {"race": True, "metric": "accuracy"} | changes))


@pytest.fixture(scope="module")
def full():
    return sweep(plan_of(race=False), None, workers=1)


class Shuffled(Local):
    """Hands back a full run's outcomes in a seeded order, with as many under way as it has workers."""

    def __init__(self, workers, run, seed=0, fails=(), slow=()):
        super().__init__(workers)
        vars(self).update(stored=run, order=random.Random(seed), fails=fails, slow=slow, measured=[])

    def run(self, workload, record, tick):
        under_way = []
        while True:
            while len(under_way) < self.workers and (batch := workload.feed()):
                under_way += batch
            if not under_way:
                return
            under_way.sort(key=lambda entry: (entry[1].algorithm not in self.slow, self.order.random()))
            number, trial = under_way.pop()
            row = self.stored.rows.iloc[number].dropna().to_dict()
            outcome = Outcome(values=row, arrays=self.stored.arrays[row.pop("key")])
            if (trial.algorithm, trial.split) in self.fails:
                outcome = Outcome("failed", "no good")
            self.measured.append(number)
            record(number, outcome)


def splits_of(rows):
    return rows[rows["status"] == "ok"].groupby("algorithm").size().to_dict()


def test_a_race_skips_losers_and_a_later_run_fills_them_in(full, tmp_path):
    def run(**changes):
        return suite.run(**MOONS, **changes, metric="accuracy", out=tmp_path, report=False, workers=2)

    raced = run(race=True)
    done = raced["status"] == "ok"
    assert set(raced["reason"][~done]) == {NOT_NEEDED}
    assert raced["accuracy"][done].equals(full.rows["accuracy"][done])
    assert splits_of(raced)["lda"] < 5 == splits_of(raced)["svc"] == splits_of(raced)["majority"]

    stored = suite.load(tmp_path)
    [ranking], [in_full] = rankings(parts(stored)[0]), rankings(parts(full)[0])
    assert not stored.facts.partial and not ranking.unranked
    assert {one.case.algorithm: one.splits for one in ranking.standings} == splits_of(raced)
    assert ranking.standings[0].case.algorithm == in_full.standings[0].case.algorithm
    assert ranking.stopped and all(one.is_worse and one.beats_baseline for one in ranking.stopped)

    pd.testing.assert_frame_equal(run(race=True), raced)
    filled = run()
    pd.testing.assert_frame_equal(filled.drop(columns=TIMES), full.rows.drop(columns=TIMES))
    assert filled["fit_seconds"][done].equals(raced["fit_seconds"][done])
    pd.testing.assert_frame_equal(run(race=True), filled)
    assert not (tmp_path / "earlier").exists()


def test_the_rows_depend_neither_on_the_workers_nor_on_which_finishes_first(full):
    plan, executors = plan_of(), [Shuffled(workers, full, seed) for seed, workers in enumerate([1, 2, 3, 8, 30])]
    executors.append(Shuffled(30, full, slow=["knn", "svc", "tree"]))  # A loser leads while the others are awaited.
    first, *others = (sweep_on(plan, None, executor, None, may_race=True).rows for executor in executors)
    for rows in others:
        pd.testing.assert_frame_equal(rows, first)
    needed = (first["status"] == "ok").sum()
    assert len(executors[0].measured) == needed < len(executors[-1].measured)


def test_those_beaten_by_algorithms_that_later_fail_come_back(full):
    executor = Shuffled(3, full, fails=[(name, 4) for name in ("knn", "svc", "tree")])
    run = sweep_on(plan_of(), None, executor, None, may_race=True)
    assert splits_of(run.rows)["lda"] == splits_of(run.rows)["naive_bayes"] == 5
    assert len(executor.measured) == len(set(executor.measured))


def test_an_interrupted_race_ends_as_an_unbroken_one(tmp_path):
    def interrupt(state):
        if state.rows_done >= 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(plan_of(), tmp_path, 1, progress=interrupt)
    assert suite.load(tmp_path).facts.partial
    resumed, unbroken = (sweep(plan_of(), out, 1).rows.drop(columns=TIMES) for out in (tmp_path, None))
    pd.testing.assert_frame_equal(resumed, unbroken)


def test_a_part_that_waits_for_searches_is_raced_and_the_searches_are_not():
    grid = {"knn": {"grid": {"n_neighbors": [5, 15]}}}
    later = {"later": {"params_from": "main", "algorithms": ["knn", "lda"]}}
    rows = sweep(plan_of(algorithms=["knn", "lda"], algorithm=grid, inner_splits=2, part=later), None, 1).rows
    assert PENDING not in set(rows["reason"])
    assert rows.query("status != 'ok'")[["part", "algorithm"]].drop_duplicates().values.tolist() == [["later", "lda"]]


def test_a_check_measures_every_row_of_a_study_that_races():
    assert set(sweep_on(plan_of(algorithms=["knn", "lda"]), None, Local(1), None).rows["status"]) == {"ok"}


def test_only_a_long_comparison_is_worth_racing():
    short = plan_of(race=False, algorithms=["knn", "mlp"])
    long = replace(short, trials=[replace(trial, n_samples=200_000) for trial in short.trials])
    assert worth_racing(long, workers=2)
    assert not worth_racing(short, workers=2)
    assert not worth_racing(replace(long, study=plan_of().study), workers=2)
    assert not worth_racing(replace(long, trials=long.trials[5:]), workers=2)


def test_a_race_in_time_order_agrees_with_the_full_run_when_the_rule_changes():
    """A straight line separates the classes in the first half, and a circle in the second."""
    X = np.random.default_rng(0).normal(size=(1800, 2))
    y = np.where(np.arange(1800) < 900, X[:, 0] > 0, np.hypot(*X.T) > 1.18)
    study = {"dataset": {"d": {"data": (X, y), "order": "file"}}, "algorithms": ["lda", "knn"], "workers": 1}
    raced, whole = (suite.benchmark(race=race, progress=False, **study) for race in (True, False))
    early = whole.rows[whole.rows["split"] < 2].groupby("algorithm")["auc"].mean()
    assert (early.idxmax(), whole.leaderboard()["algorithm"][0]) == ("lda", "knn")
    assert raced.rows["auc"].tolist() == whole.rows["auc"].tolist()
    assert raced.findings()[0] == whole.findings()[0]
    assert raced.findings()[1].startswith("There was no race on d")
