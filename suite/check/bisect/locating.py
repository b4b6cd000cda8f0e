"""Finding where each regression began: the commit, and then the merged commit, Python, package or release inside it."""

from collections.abc import Callable
from dataclasses import replace

from suite.check.bisect import steps as stepping
from suite.check.bisect.narrowing import Bisection, Gap
from suite.check.bisect.step_sides import StepSides
from suite.check.bisect.steps import BisectStep
from suite.check.causes import changed_parameters
from suite.check.verdicts import COSTS, REGRESSIONS, Verdict
from suite.runner.on_side import SideRunner
from suite.sides.needs import parse
from suite.study.spec import Study
from suite.worker.errors import InputError


def bisect(
    verdicts: list[Verdict], base: SideRunner, head: SideRunner, study: Study, notify: Callable[[str], None]
) -> list[Verdict]:
    """The verdicts, with `first_bad` and `where` filled in for regressions."""
    regressions = [verdict for verdict in verdicts if verdict.kind in REGRESSIONS]
    if not regressions:
        return verdicts
    sides = StepSides(base, head, study, regressions, notify)
    try:
        found = {verdict.key: verdict for verdict in _locate_between(sides, base, head, regressions)}
    finally:
        sides.close()
    return [found.get(verdict.key, verdict) for verdict in verdicts]


def _locate_between(sides: StepSides, base: SideRunner, head: SideRunner, regressions: list[Verdict]) -> list[Verdict]:
    steps = stepping.commits_between(base.side.spec, head.side.spec) or _environments(base, head)
    if not steps:
        return [replace(one, where="the sides have the same code and libraries") for one in regressions]
    return _locate(sides, steps, regressions)


def _imported(base: SideRunner, head: SideRunner) -> set[str]:
    return {name for runner in (base, head) for name in runner.side.versions if runner.has_imported(name)}


def _environments(base: SideRunner, head: SideRunner) -> list[BisectStep]:
    """The steps from one side's Python and libraries to the other's."""
    imported = _imported(base, head)
    return stepping.across_pythons(base.side, head.side, imported) or stepping.moved_packages(
        base.side, head.side, imported
    )


def _locate(sides: StepSides, steps: list[BisectStep], regressions: list[Verdict]) -> list[Verdict]:
    """Finds each regression's step, and then looks inside that step."""
    bisection = Bisection(sides, steps)
    by_gap: dict[Gap | None, list[Verdict]] = {}
    for verdict, gap in bisection.locate(regressions):
        by_gap.setdefault(gap, []).append(verdict)
    found = []
    for gap, placed in by_gap.items():
        if gap:
            before, after = bisection.runner(gap[0]), bisection.runner(gap[1])
            placed = [replace(one, why=_why(one, before, after)) for one in placed]
            if gap[1] - gap[0] == 1:
                placed = _look_inside(sides, steps[gap[1]], before, after, placed)
        found += placed
    return found


def _why(verdict: Verdict, before: SideRunner, after: SideRunner) -> str:
    """A score is explained again, since the steps around it differ in fewer parameters than the base and the head."""
    return verdict.why if verdict.measure in COSTS else changed_parameters(verdict.case, before, after)


def _look_inside(
    sides: StepSides, step: BisectStep, before: SideRunner, after: SideRunner, placed: list[Verdict]
) -> list[Verdict]:
    """Narrows one step further: to a merged branch's commit, a Python, a package or a package's release."""
    if step.name.startswith("python=="):
        return placed
    one_python = before.side.python == after.side.python
    if step.is_all_but_python:
        inner = _environments(before, after)
        return _locate(sides, inner, placed) if inner else placed
    if before.side.spec.commit == step.spec.commit:
        if inner := stepping.across_pythons(before.side, after.side, _imported(before, after)):
            return _locate(sides, inner, placed)
        if step.package:
            return _look_at_releases(sides, step.package, before, after, placed)
        return placed if one_python else _with_python(before, after, placed)
    inner = stepping.merged_commits(step) or _environments(before, after)
    packages = [each for each in inner if each.package]
    if len(packages) == 1 and step.name and one_python:
        return [replace(one, where=f"{one.where}, which moves {packages[0].what}") for one in placed]
    if not any(each.name for each in inner):
        return placed
    narrowed = {one.key: one for one in _locate(sides, inner, placed) if one.first_bad}
    found = []
    for outer in placed:
        if finer := narrowed.get(outer.key):
            found.append(replace(finer, where=f"{finer.where}, in {outer.where}"))
        else:
            found.append(outer)
    return found


def _look_at_releases(
    sides: StepSides, package: str, before: SideRunner, after: SideRunner, placed: list[Verdict]
) -> list[Verdict]:
    """Only where both versions come from an index, and were given on the command line or share no Python."""
    one_python = before.side.python == after.side.python
    if one_python and any(spec.file or spec.commit for spec in (before.side.spec, sides.head)):
        return placed
    if any(parse(runner.side.exactly(package)).url for runner in (before, after)):
        return placed if one_python else _with_python(before, after, placed)
    try:
        return _locate(sides, stepping.releases(before.side, after.side, package), placed)
    except InputError:
        unlisted = "whose releases the index did not list"
        return [replace(one, first_bad="", where=f"{one.where}, {unlisted}") for one in placed]


def _with_python(before: SideRunner, after: SideRunner, placed: list[Verdict]) -> list[Verdict]:
    doubt = f"or Python {before.side.python} → {after.side.python}, since no Python runs both sides of that step"
    return [replace(one, first_bad="", where=f"{one.where}, {doubt}") for one in placed]
