"""A check from start to finish."""

import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from suite.algorithms.catalogue import ALGORITHMS
from suite.check import summary
from suite.check.findings import Finding, worst_first
from suite.check.live import Interpreter
from suite.check.output import FILES, write_outputs
from suite.check.sampling import compare_costs
from suite.check.scores import Scores, compare_scores
from suite.check.sides import HERE, Live, Stored, open_sides
from suite.errors import unknown
from suite.results.files import claim
from suite.runner.sweep import sweep
from suite.study.plan import Plan, make_plan, sweeps
from suite.study.spec import Study

MOST_TERMINAL_ROWS = 20
ALWAYS_SHOWN = ["python", "scikit-learn", "numpy", "scipy"]

T = TypeVar("T")
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Checked:
    exit_code: int
    summary: list[str]
    header: list[str]
    rows: list[list[str]]
    """A short table, worst first. It is empty if nothing changed."""
    findings: list[Finding]


def check(
    study: Study,
    base: str,
    head: str | None = None,
    *,
    out: Path,
    scores_only: bool = False,
    strict: bool = False,
    progress: Progress = lambda message: None,
) -> Checked:
    """Compares the head with the base, and writes check.csv, check.md and index.html into `out`."""
    named = dict.fromkeys([*ALGORITHMS, *(name for part in sweeps(study).values() for name in part.algorithm)])
    for name in study.check.algorithm.keys() - named:
        raise unknown("algorithm under [check.algorithm]", name, named)
    with tempfile.TemporaryDirectory(prefix="clfbench-") as scratch, ExitStack() as stack:
        sides = dict(
            zip(("base", "head"), open_sides(study, base, head, Path(scratch).resolve(), progress), strict=True)
        )
        claim(out, FILES)
        comparison = _compare(study, sides, scores_only, progress, stack)
    comparison = replace(comparison, strict=strict)
    write_outputs(comparison, out)

    rows, sentences = summary.table(comparison.findings), summary.sentences(comparison)
    if len(rows) > MOST_TERMINAL_ROWS:
        sentences.append(f"The table shows the worst {MOST_TERMINAL_ROWS} of {len(rows)} rows.")
    rows = rows[:MOST_TERMINAL_ROWS]
    used = [column for column in range(len(summary.HEADER)) if any(row[column] for row in rows)]
    header, rows = [summary.HEADER[column] for column in used], [[row[column] for column in used] for row in rows]
    return Checked(comparison.exit_code, sentences, header, rows, comparison.findings)


def _compare(
    study: Study, sides: Mapping[str, Stored | Live], scores_only: bool, progress: Progress, stack: ExitStack
) -> summary.Comparison:
    scores = {name: side.scores for name, side in sides.items() if isinstance(side, Stored)}
    notes = ["Times and memory were not judged: that needs both sides measured now."] * bool(scores and not scores_only)
    live: dict[str, Interpreter] = {}
    if len(scores) < 2:
        plan = _without_extras(make_plan(study))
        progress(f"Scoring {len(plan.trials)} fits a side")
        for name, side in sides.items():
            if isinstance(side, Live) and side.label == HERE and scores and not side.root:
                scores[name] = Scores.of(sweep(plan, None))
            elif isinstance(side, Live):
                live[name] = Interpreter(side, plan)
                stack.callback(live[name].close)
        scores |= _together(live, lambda name: live[name].score(is_base=name == "base"))

    metrics = {name: part.metric for name, part in sweeps(study).items()}
    findings = compare_scores(scores["base"], scores["head"], study.check, metrics)
    if len(live) == 2 and not scores_only:
        cases = live["base"].timeable & live["head"].timeable & {f.case for f in findings if f.compared}
        restart = partial(_together, live, lambda name: live[name].restart())
        findings += compare_costs(
            sorted(cases), lambda case, name, wanted: live[name].costs(case, wanted), restart, study.check, progress
        )

    versions = {name: side.baseline.versions for name, side in scores.items()}
    sources: dict[str, dict[str, str]] = {"base": {}, "head": {}}
    for name, interpreter in live.items():
        versions[name], sources[name], unused = interpreter.prove()
        notes += [f"No case imported {package}, so this check says nothing about it." for package in unused]
    rooted = [side for side in sides.values() if isinstance(side, Live) and side.root]
    if rooted and not any(sources.values()) and not any(side.suite.is_relative_to(side.root) for side in rooted):
        notes.append("No estimator of the study comes from this repository, so only its definitions could differ.")
    shared = versions["base"].keys() & versions["head"].keys()
    asked = [name for side in sides.values() if isinstance(side, Live) for name in side.asked]
    differing = sorted(name for name in shared if versions["base"][name] != versions["head"][name])
    setups = _side_by_side(versions, [*(name for name in ALWAYS_SHOWN if name in shared), *asked, *differing])
    own = _side_by_side(sources, [*sources["base"], *sources["head"]]) if len(live) == 2 else {}
    setups |= {f"the source of {name}": pair for name, pair in own.items()}
    labels = sides["base"].label, sides["head"].label
    return summary.Comparison(study.name, *labels, worst_first(findings), False, setups, list(dict.fromkeys(notes)))


def _side_by_side(values: Mapping[str, Mapping[str, str]], names: list[str]) -> dict[str, tuple[str, str]]:
    return {name: (values["base"].get(name, "none"), values["head"].get(name, "none")) for name in names}


def _without_extras(plan: Plan) -> Plan:
    return replace(plan, trials=[replace(each, settings=replace(each.settings, extras=())) for each in plan.trials])


def _together(live: Mapping[str, Interpreter], work: Callable[[str], T]) -> dict[str, T]:
    """Does untimed work on both sides at once."""
    with ThreadPoolExecutor() as pool:
        try:
            return dict(zip(live, pool.map(work, live), strict=True))
        except BaseException:
            for interpreter in live.values():
                interpreter.stop()
            raise
