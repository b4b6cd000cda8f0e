"""A pytest plugin that runs asv's benchmarks on pytest-benchmark's clock, and saves and compares their scores."""

import math
from collections import defaultdict
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import pytest
from asv_runner.benchmarks.mark import SkipNotImplemented
from sklearn import config_context
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from suite.check.scores import compare_rows
from suite.check.verdicts import REGRESSIONS, Verdict
from suite.results import tracked
from suite.results.pytest_benchmark import SECTION
from suite.results.schema import FORMAT, MAIN, MetricFacts
from suite.runner import provenance
from suite.study.load import study_around
from suite.study.plan import dataset_facts
from suite.study.spec import Study
from suite.tracking.benchmarks import BenchmarkCall, discover
from suite.worker.metrics import METRICS

TIMINGS = pytest.StashKey[list["Timing"]]()
STUDY = pytest.StashKey[Study]()
NOT_OK = pytest.StashKey[list[dict[str, Any]]]()
"""Skipped and failed cases, which pytest-benchmark leaves out of its JSON."""
SHOWN = ["accuracy", "f1", "auc"]


@dataclass(frozen=True)
class Timing:
    """One test: a timed benchmark on one case, and that case's other benchmarks, whose numbers are saved with it."""

    timed: BenchmarkCall | None
    others: list[BenchmarkCall]
    values: dict[BenchmarkCall, float]
    """Shared by the timings of a case, so that each number is measured once."""
    info: dict[str, Any] = field(default_factory=dict)
    """Filled in when it runs."""

    @property
    def first(self) -> BenchmarkCall:
        return self.timed or self.others[0]

    @property
    def action(self) -> str:
        """Such as "fit" for a standard timing, and the whole name for any other benchmark."""
        name = self.first.name
        return name.rpartition(".time_")[2] if self.timed and tracked.is_standard(name, self.first.params) else name

    @property
    def case(self) -> dict[str, Any]:
        return {name: tracked.literal(value) for name, value in self.first.params.items()}

    @property
    def test_id(self) -> str:
        return "-".join(map(str, [self.action, *self.case.values()]))

    @property
    def marks(self) -> list[pytest.MarkDecorator]:
        """Has pytest-benchmark use the timer that asv would."""
        timer = self.first.setting("timer", None)
        return [pytest.mark.benchmark(timer=timer)] if timer else []

    def run(self, benchmark: Any) -> None:
        __tracebackhide__ = True
        case, timed = self.case, self.timed
        if list(case) == tracked.AXES:
            benchmark.name = str(case["algorithm"])
            benchmark.group = (
                f"{self.action}: {case['dataset']}, {case['samples']} rows, {case['dimension']:2} dimensions"
            )
        else:
            benchmark.group = self.action
        benchmark.extra_info = self.info
        self.info.update(case, benchmark=self.first.name, settings=tracked.settings(self.first.params))
        if tracked.is_standard(self.first.name, case):
            self.info["method"] = tracked.method_of(self.first.name)
        # Setting up limits the threads, and leaving this block gives other tests theirs back, and their settings.
        with threadpool_limits(), config_context():
            try:
                if timed:
                    with timed.set_up() as call:
                        warm_ups = 1 if timed.setting("warmup_time", 1) else 0
                        benchmark.pedantic(call, setup=timed.set_up_again, rounds=timed.rounds, warmup_rounds=warm_ups)
                else:
                    benchmark.skipped = True  # or it would warn that its clock was not used
            except SkipNotImplemented as skip:
                pytest.skip(str(skip))
            self._measure_others()

    def _measure_others(self) -> None:
        for other in self.others:
            if other not in self.values:
                self.values[other] = other.value()
            if tracked.is_standard(other.name, other.params):
                self.info.update(tracked.cell(tracked.method_of(other.name), self.values[other], other.benchmark.unit))
            elif not math.isnan(self.values[other]):
                self.info[other.name] = self.values[other]


def _timings(folder: Path) -> list[Timing]:
    """A case's timings are neighbours, so that they share one fitted model."""
    by_case: dict[tuple[object, ...], list[BenchmarkCall]] = defaultdict(list)
    for one in discover(folder):
        # A search can have the same case as a plain fit, and another model.
        is_search = one.name.startswith(f"{tracked.SEARCH}.")
        case = tuple(one.params.items()) if one.params else one.name
        by_case[is_search, case].append(one)
    timings = []
    for measurements in by_case.values():
        timed = [one for one in measurements if one.is_time]
        others = [one for one in measurements if not one.is_time]
        values: dict[BenchmarkCall, float] = {}
        if timed:
            timings += [Timing(one, others, values) for one in timed]
        else:
            timings.append(Timing(None, others, values))
    return timings


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if metafunc.definition.path.name == "test_clfbench.py" and "timing" in metafunc.fixturenames:
        folder = metafunc.definition.path.parents[1]
        timings = metafunc.config.stash[TIMINGS] = _timings(folder)
        metafunc.config.stash[STUDY] = study_around(folder)
        metafunc.parametrize("timing", [pytest.param(one, id=one.test_id, marks=one.marks) for one in timings])


def _tracked_metrics(config: pytest.Config) -> dict[str, MetricFacts]:
    """Those that `track_metrics` added to the benchmarks."""
    units = {}
    for timing in config.stash[TIMINGS]:
        for one in timing.others:
            if tracked.is_standard(one.name, one.params):
                units[tracked.method_of(one.name)] = one.benchmark.unit
    return tracked.metrics_of_units(units)


def _worse_scores(item: pytest.Item, info: dict[str, Any]) -> list[str]:
    """By the study's [check]. pytest-benchmark's own --benchmark-compare-fail looks at times only."""
    session: Any = item.config.pluginmanager.get_plugin("pytest-benchmark")
    if not session.compare_fail or "method" not in info:
        return []
    study = item.config.stash[STUDY]
    metrics, ranking = _tracked_metrics(item.config), {MAIN: study.measured_by}

    def row(found: dict[str, Any]) -> dict[str, Any]:
        case = tracked.identity(info["method"], [info[axis] for axis in tracked.AXES])
        return tracked.finished(case | {name: found.get(name, math.nan) for name in [*METRICS, *metrics]})

    verdicts = []
    for saved in session.compared_mapping.values():
        if item.nodeid in saved:
            old = row(saved[item.nodeid]["extra_info"])
            verdicts += compare_rows([old], [row(info)], study.check, ranking, metrics)
    return [_worsening(one) for one in verdicts if one.kind in REGRESSIONS]


def _worsening(verdict: Verdict) -> str:
    moved = "fell" if verdict.higher_is_better else "rose"
    head = "nothing" if verdict.head is None else f"{verdict.head:.3f}"
    return f"{verdict.measure} {moved} from {verdict.base:.3f} to {head}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo) -> Generator[None, Any, Any]:
    report = yield
    timing = getattr(item, "funcargs", {}).get("timing")
    if call.when == "call" and isinstance(timing, Timing):
        if call.excinfo:
            reason = str(call.excinfo.value) if report.skipped else call.excinfo.exconly()
            item.config.stash.setdefault(NOT_OK, []).append({**timing.info, "status": report.outcome, "reason": reason})
        elif worse := _worse_scores(item, timing.info):
            report.outcome, report.longrepr = "failed", "; ".join(worse)
    return report


def _other_values(config: pytest.Config) -> list[dict[str, Any]]:
    """The numbers of the benchmarks that are neither times nor columns of results."""
    values = {one: value for timing in config.stash.get(TIMINGS, []) for one, value in timing.values.items()}
    return [
        {"benchmark": one.name, "params": tracked.settings(one.params), "unit": one.benchmark.unit, "value": value}
        for one, value in values.items()
        if not tracked.is_standard(one.name, one.params) and not math.isnan(value)
    ]


def pytest_benchmark_update_json(config: pytest.Config, output_json: dict[str, Any]) -> None:
    if TIMINGS not in config.stash:
        return
    timings = [timing for timing in config.stash[TIMINGS] if timing.info]
    datasets = dataset_facts(config.stash[STUDY], {one.info["dataset"] for one in timings if "method" in one.info})
    output_json[SECTION] = {
        "format": FORMAT,
        "commit": provenance.commit(config.rootpath),
        "versions": provenance.versions(),
        "machine": provenance.machine(),
        "datasets": msgspec.to_builtins(datasets),
        "metrics": msgspec.to_builtins(_tracked_metrics(config)),
        "not_ok": config.stash.get(NOT_OK, []),
        "others": _other_values(config),
    }


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    scored = {str(timing.case): timing.info for timing in config.stash.get(TIMINGS, []) if "f1" in timing.info}
    if scored:
        order, custom = ["dataset", "samples", "dimension", "algorithm"], list(_tracked_metrics(config))
        rows = sorted([info.get(name) for name in [*order, *SHOWN, *custom]] for info in scored.values())
        headers = [*order, *(METRICS[name].label for name in SHOWN), *custom]
        terminalreporter.section("scores on the first split")
        terminalreporter.line(tabulate(rows, headers, floatfmt=".4f", disable_numparse=[0, 3]))
    if others := _other_values(config):
        terminalreporter.section("other benchmarks")
        terminalreporter.line(tabulate(others, "keys", disable_numparse=[0, 1, 2]))
