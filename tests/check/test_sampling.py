"""The statistics, on simulated machines with a fake clock."""

import numpy as np
import pytest
from scipy.stats import ttest_ind

from suite.check.sampling import LOOKS, PairResult, compare_costs, judge, trimmed_interval
from suite.check.verdicts import CheckResult, Pair
from suite.report.check.summary import headline
from suite.results.schema import Case
from suite.study.spec import Overrides, Tolerances


class Machine:
    """Every process has its own bias, and so may every interpreter that processes are forked from."""

    def __init__(self, seed, *, slowdown=1.0, seconds=0.03, noise=0.02, drift=0.0, outliers=0.0, second=1.0, bias=()):
        self.random = np.random.default_rng(seed)
        self.slowdown, self.seconds, self.noise, self.drift = slowdown, seconds, noise, drift
        self.outliers, self.second, self.bias = outliers, second, list(bias)
        self.now, self.calls, self.restarts = 0.0, [], 0

    def measure(self, case, side):
        cost = self.seconds * np.exp(self.random.normal(0, self.noise) + self.drift * np.sin(self.now / 2))
        cost *= self.random.uniform(2, 6) if self.random.random() < self.outliers else 1
        cost *= self.second if len(self.calls) % 2 else 1
        if side == "head":
            cost *= self.slowdown * (self.bias[self.restarts] if self.restarts < len(self.bias) else 1)
        self.now += cost
        self.calls.append((case, side))
        return {"fit_seconds": cost, "predict_seconds": 1e-4, "memory_bytes": 0}

    def pair(self, request):
        start, order = self.now, ["head", "base"] if request.head_first else ["base", "head"]
        return PairResult(
            **{side: self.measure(request.case, side) for side in order},
            seconds=self.now - start,
            parents=self.restarts,
        )

    def restart(self):
        self.restarts += 1

    def check(self, cases=24, **tolerances):
        costs = ["fit_seconds", "predict_seconds", "memory_bytes"]
        cases = {Case("main", "d", "a", "", 2, rows): costs for rows in range(cases)}
        found = compare_costs(cases, lambda due: [*map(self.pair, due)], self.restart, Tolerances(**tolerances), len)
        return [finding for finding in found if finding.measure == "fit_seconds"]


def verdicts(checks, options=None, **machine):
    return [f.kind for seed in range(checks) for f in Machine(seed, **machine).check(**options or {})]


@pytest.mark.filterwarnings("ignore:Precision loss")
@pytest.mark.parametrize("count", LOOKS)
def test_the_interval_is_that_of_scipys_trimmed_t_test(count):
    values = np.random.default_rng(count).standard_t(3, count)
    expected = ttest_ind(values, np.zeros(count), equal_var=False, trim=0.2).confidence_interval(0.95)
    assert trimmed_interval(values, 0.025)[::2] == pytest.approx(tuple(expected))


@pytest.mark.parametrize("count", [4, 11, 36])
def test_the_interval_covers_as_often_as_it_says(count):
    intervals = [trimmed_interval(row, 0.025) for row in np.random.default_rng(0).normal(size=(2000, count))]
    assert np.mean([one.low < 0 < one.high for one in intervals]) == pytest.approx(0.95, abs=0.015)


TROUBLES = {
    "a bias per process": {"noise": 0.04},
    "drift": {"drift": 0.5},
    "outliers": {"outliers": 0.05},
    "going second costs more": {"second": 1.05},
}


@pytest.mark.parametrize("trouble", TROUBLES.values(), ids=TROUBLES)
def test_identical_code_raises_no_alarm(trouble):
    found = verdicts(10, **trouble)
    assert not {"worse", "better"} & set(found)
    assert found.count("inconclusive") <= 0.05 * len(found)


@pytest.mark.parametrize("trouble", TROUBLES.values(), ids=TROUBLES)
def test_a_slowdown_of_a_fifth_is_caught(trouble):
    found = verdicts(4, slowdown=1.2, **trouble)
    assert found.count("worse") >= 0.95 * len(found)


def test_many_cases_and_many_looks_at_the_tolerance_stay_within_the_risk():
    alarms = [any(f.kind == "worse" for f in Machine(seed, slowdown=1.1).check(cases=10)) for seed in range(40)]
    assert sum(alarms) <= 2


def test_a_bias_of_one_interpreter_is_not_confirmed():
    machine = Machine(0, bias=[1.5], noise=0.005)
    assert {f.kind for f in machine.check()} == {"same"}
    assert machine.restarts


def test_one_pair_of_interpreters_proves_nothing():
    pairs = [Pair(1, 2 + step / 1000, 0) for step in range(20)]
    assert judge(pairs, 0.1, 0.001, alarm_risk=0.01, miss_risk=0.01).verdict == "inconclusive"


def test_samples_go_only_where_the_answer_is_open():
    quiet = Machine(0, noise=0.005)
    pairs = [len(f.pairs) for f in quiet.check()]
    assert set(pairs) == set(LOOKS[:2])
    assert (len(quiet.calls), quiet.restarts) == (2 * sum(pairs), 0)


def test_the_sides_take_turns_in_balanced_order():
    machine = Machine(0, slowdown=1.1)
    case = machine.check()[0].case
    assert [side[0] for one, side in machine.calls if one == case][:8] == list("hbbhhbbh")


def test_too_much_noise_is_inconclusive_not_same():
    assert set(verdicts(1, slowdown=1.1, noise=0.3)) == {"inconclusive"}


def test_a_change_under_the_floor_is_the_same():
    assert set(verdicts(1, slowdown=2, seconds=0.0005)) == {"same"}
    assert set(verdicts(1, {"time_floor_ms": 0.1}, slowdown=2, seconds=0.0005)) == {"worse"}


def test_a_gain_is_better():
    assert set(verdicts(1, slowdown=0.6)) == {"better"}


def test_an_algorithm_may_have_its_own_tolerance():
    assert set(verdicts(1, {"algorithm": {"a": Overrides(time=0.5)}}, slowdown=1.3)) == {"same"}


def test_a_slow_case_stops_when_patience_runs_out_but_is_still_confirmed():
    assert {(f.kind, len(f.pairs)) for f in Machine(0, seconds=30, slowdown=2).check()} == {("worse", LOOKS[2])}
    assert max(len(f.pairs) for f in Machine(0, seconds=30, slowdown=1.1).check()) == LOOKS[2]


@pytest.mark.parametrize(("side", "verdict"), [("head", "broken"), ("base", "inconclusive")])
def test_a_failure_while_timing_is_reported(side, verdict):
    machine = Machine(0)
    works = machine.measure
    machine.measure = lambda case, at: "it crashed" if (case.n_samples, at) == (1, side) else works(case, at)
    assert [f.kind for f in machine.check(cases=3)] == ["same", verdict, "same"]


def test_inconclusive_fails_only_when_strict():
    findings = Machine(0, slowdown=1.1, noise=0.3).check(cases=2)
    assert [CheckResult("", "", "", findings, strict).exit_code for strict in (False, True)] == [0, 1]


def test_a_cost_that_cannot_be_measured_does_not_hide_the_others():
    machine = Machine(0, slowdown=2)
    works = machine.measure
    machine.measure = lambda case, side: works(case, side) | {"predict_seconds": "it raised"}
    assert [f.kind for f in machine.check(cases=2)] == ["worse", "worse"]


def test_a_slowdown_that_one_interpreters_bias_half_hides_is_not_called_the_same():
    assert "same" not in verdicts(1, slowdown=1.2, bias=[0.9], noise=0.005)


@pytest.mark.parametrize(
    ("sides", "kind", "strict_code"),
    [(["base", "head"], "skipped", 0), (["head"], "inconclusive", 1), (["base"], "inconclusive", 1)],
)
def test_a_cost_that_is_nan_is_named_as_not_compared(sides, kind, strict_code):
    def measure(requests):
        costs = {side: {"fit_seconds": 1, "memory_bytes": np.nan if side in sides else 0} for side in ("base", "head")}
        return [PairResult(**costs, seconds=1, parents=0) for _ in requests]

    costs = {Case("main", "d", "forks", "", 2, 100): ["fit_seconds", "memory_bytes"]}
    found = compare_costs(costs, measure, list, Tolerances(), len)
    assert {one.measure: one.kind for one in found} == {"fit_seconds": "same", "memory_bytes": kind}
    assert "memory of forks (" in headline(CheckResult("", "", "", found)).partition("Not compared:")[2]
    assert CheckResult("", "", "", found, strict=True).exit_code == strict_code
