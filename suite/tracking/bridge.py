"""pytest hooks that run asv's classes on pytest-benchmark's clock, and save, show and compare their scores."""

import importlib
import itertools
import statistics
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from suite.metrics import METRICS
from suite.results import tracked
from suite.results.pytest_benchmark import SECTION
from suite.results.schema import FORMAT
from suite.study.tolerances import Tolerances

__all__ = [
    "pytest_benchmark_update_json",
    "pytest_generate_tests",
    "pytest_ignore_collect",
    "pytest_runtest_makereport",
    "pytest_terminal_summary",
]

TIMINGS = pytest.StashKey[list["Timing"]]()
NOT_OK = pytest.StashKey[list[dict[str, Any]]]()
"""Skipped and failed cases, which pytest-benchmark leaves out of its JSON."""
SHOWN = ["accuracy", "f1", "auc"]


@dataclass(frozen=True)
class Method:
    """A benchmark: one method of one of asv's classes."""

    owner: Any
    name: str

    def cases(self) -> list[tuple]:
        return list(itertools.product(*self.owner.params))

    def value(self, case: tuple) -> float:
        instance = self.owner()
        instance.setup(*case)
        value = getattr(instance, self.name)(*case)
        return statistics.median(value["samples"]) if isinstance(value, dict) else value


@dataclass(frozen=True)
class Timing:
    """One timed method on one case, with the methods whose numbers are saved beside its times."""

    method: Method
    case: tuple
    tracks: list[Method]
    info: dict[str, Any] = field(default_factory=dict)
    """Filled in when it runs."""

    @property
    def action(self) -> str:
        return self.method.name.removeprefix("time_")

    def run(self, benchmark: Any) -> None:
        __tracebackhide__ = True
        from threadpoolctl import threadpool_limits

        algorithm, dataset, dimension, samples = self.case
        benchmark.name = algorithm
        benchmark.group = f"{self.action}: {dataset}, {samples} rows, {dimension:2} dimensions"
        benchmark.extra_info = self.info
        self.info.update(zip(tracked.AXES, self.case, strict=True), method=self.method.name)
        instance = self.method.owner()
        # Setting up limits the threads, and leaving this block gives other tests theirs back.
        with threadpool_limits():
            try:
                instance.setup(*self.case)
            except NotImplementedError as skip:
                pytest.skip(str(skip))
            for track in self.tracks:
                self.info.update(tracked.cell(track.name, track.value(self.case)))
            benchmark.pedantic(
                getattr(instance, self.method.name),
                args=self.case,
                setup=lambda: instance.setup(*self.case),
                rounds=instance.repeat,
                warmup_rounds=1,
            )


def _methods(folder: Path) -> list[Method]:
    from asv_runner.discovery import update_sys_path

    update_sys_path(str(folder))
    # Only these two, since a user's folder may hold benchmarks of their own.
    names = [name for name in ("classifiers", "search") if (folder / f"{name}.py").exists()]
    modules = [importlib.import_module(f"{folder.name}.{name}") for name in names]
    return [
        Method(owner, name)
        for module in modules
        for owner in vars(module).values()
        if getattr(owner, "param_names", None) == tracked.AXES
        for name in vars(owner)
        if name in tracked.COLUMN_OF
    ]


def pytest_ignore_collect(config: pytest.Config) -> bool | None:
    """Plain `pytest` runs the tests only, and does not even load the benchmarks' data."""
    return None if config.getoption("benchmark_only", False) else True


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    methods = _methods(metafunc.definition.path.parents[1])
    tracks = [method for method in methods if method.name.startswith("track_")]
    timings = [
        Timing(method, case, [track for track in tracks if track.owner.params is method.owner.params])
        for method in methods
        if method not in tracks
        for case in method.cases()
    ]
    # A case's timings are neighbours, so that they share one fitted model.
    timings.sort(key=lambda timing: timing.case)
    metafunc.config.stash[TIMINGS] = timings
    metafunc.parametrize("timing", timings, ids=["-".join(map(str, [one.action, *one.case])) for one in timings])


def _worse_scores(item: pytest.Item, info: dict[str, Any]) -> list[str]:
    """pytest-benchmark's own --benchmark-compare-fail looks at times only."""
    session: Any = item.config.pluginmanager.get_plugin("pytest-benchmark")
    saved_runs = session.compared_mapping.values() if session.compare_fail else []
    return [
        f"{name} fell from {before:.3f} to {info.get(name, float('nan')):.3f}"
        for saved in saved_runs
        for name, before in saved.get(item.nodeid, {}).get("extra_info", {}).items()
        if name in METRICS and not round(before - info.get(name, float("nan")), 12) <= Tolerances().tolerance
    ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Function, call: pytest.CallInfo) -> Generator[None, Any, Any]:
    report = yield
    if call.when == "call":
        info = item.callspec.params["timing"].info  # type: ignore[attr-defined]
        if call.excinfo:
            reason = str(call.excinfo.value) if report.skipped else call.excinfo.exconly()
            item.config.stash.setdefault(NOT_OK, []).append({**info, "status": report.outcome, "reason": reason})
        elif worse := _worse_scores(item, info):
            report.outcome, report.longrepr = "failed", "; ".join(worse)
    return report


def pytest_benchmark_update_json(config: pytest.Config, output_json: dict[str, Any]) -> None:
    from suite.runner import provenance

    timings = config.stash.get(TIMINGS, [])
    functions = {getattr(track.owner, track.name) for timing in timings for track in timing.tracks}
    output_json[SECTION] = {
        "format": FORMAT,
        "commit": provenance.commit(config.rootpath),
        "versions": provenance.versions(),
        "machine": provenance.machine(),
        "datasets": {name: facts for one in functions for name, facts in getattr(one, "datasets", {}).items()},
        "not_ok": config.stash.get(NOT_OK, []),
    }


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    from tabulate import tabulate

    scored = {timing.case: timing.info for timing in config.stash.get(TIMINGS, []) if "f1" in timing.info}
    if scored:
        order = ["dataset", "samples", "dimension", "algorithm"]
        rows = sorted([info.get(name) for name in [*order, *SHOWN]] for info in scored.values())
        headers = [*order, *(METRICS[name].label for name in SHOWN)]
        terminalreporter.section("scores on the first split")
        terminalreporter.line(tabulate(rows, headers, floatfmt=".4f", disable_numparse=[0, 3]))
