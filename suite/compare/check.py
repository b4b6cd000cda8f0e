"""A check from start to finish."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from joblib import cpu_count

from suite.algorithms.catalogue import ALGORITHMS
from suite.compare.bisecting import bisect
from suite.compare.causes import explained
from suite.compare.rows import compare_rows, require_same_data
from suite.compare.sampling import compare_costs
from suite.compare.starting import runner_on, study_on, survey
from suite.compare.steps import require_steps
from suite.compare.timing import Timer, together
from suite.compare.verdicts import CheckResult, worst_first
from suite.errors import InputError, unknown
from suite.results.baseline import Baseline, baseline_of, read_baseline, rows_of
from suite.results.folder import load
from suite.results.further import Further
from suite.results.rescoring import with_metric
from suite.results.schema import Run
from suite.results.shards import Row
from suite.runner.on_side import SideRunner
from suite.sides.needs import name_of
from suite.sides.parsing import parse_sides
from suite.sides.side import SideSpec, build_sides, is_clfbench
from suite.study.metrics import further_metrics, named_metrics
from suite.study.plan import open_datasets, sweeps
from suite.study.spec import Study

ALWAYS_SHOWN = ["python", "scikit-learn", "numpy", "scipy"]


@dataclass(frozen=True)
class _Scored:
    label: str
    baseline: Baseline
    rows: list[Row]

    @classmethod
    def of(cls, label: str, results: Run | Baseline, metrics: Iterable[str]) -> "_Scored":
        return cls(label, baseline_of(results) if isinstance(results, Run) else results, rows_of(results, metrics))


def check(
    study: Study,
    base: str,
    head: str | None = None,
    *,
    scores_only: bool = False,
    strict: bool = False,
    bisecting: bool = False,
    notify: Callable[[str], None] = lambda message: None,
) -> CheckResult:
    """Compares the head with the base."""
    named = dict.fromkeys([*ALGORITHMS, *(name for part in sweeps(study).values() for name in part.algorithm)])
    for name in study.check.algorithm.keys() - named:
        raise unknown("algorithm under [check.algorithm]", name, named)
    own, wanted, further = _own_algorithms(study), named_metrics(study), further_metrics(study)
    asked = dict(zip(("base", "head"), parse_sides(base, head, Path(study.folder), bool(own)), strict=True))
    scored = {role: _stored(path, wanted, further) for role, path in asked.items() if isinstance(path, Path)}
    specs = {role: spec for role, spec in asked.items() if isinstance(spec, SideSpec)}
    if bisecting:
        require_steps(list(specs.values()))

    with ExitStack() as stack:
        sides = build_sides(list(specs.values()), notify)
        datasets = open_datasets(study, *(study_on(study, side) for side in sides)) if sides else {}
        workers = max(cpu_count() // study.threads // max(len(sides), 1), 1)
        live = [stack.enter_context(closing(runner_on(side, study, datasets, workers))) for side in sides]
        runners = dict(zip(specs, live, strict=True))
        together(lambda runner: survey(runner, study), live, live)
        if live:
            notify(f"Scoring {len(live[-1].plan.trials)} fits a side")
        for role, run in zip(runners, together(SideRunner.rows, live, live), strict=True):
            scored[role] = _Scored.of(runners[role].side.label, run, wanted)

        require_same_data(scored["base"].baseline, scored["head"].baseline)
        metrics = {name: part.measured_by for name, part in sweeps(study).items()}
        facts = {name: each.facts for name, each in further.items()}
        verdicts = compare_rows(scored["base"].rows, scored["head"].rows, study.check, metrics, facts)
        untimed = "" if len(live) == 2 else "a side is stored"
        if len(live) == 2:
            timer = Timer(live[0], live[1])
            if not scores_only:
                costs = {one.case: timer.costs_of(one.case) for one in verdicts if one.compared}
                verdicts += compare_costs(costs, timer.measure, timer.restart, study.check, notify)
            verdicts = explained(verdicts, live[0], live[1], timer, notify)
            if bisecting:
                verdicts = bisect(verdicts, live[0], live[1], study, notify)

    rows = {role: scored[role].rows for role in ("base", "head")}
    return CheckResult(
        study.name,
        scored["base"].label,
        scored["head"].label,
        worst_first(verdicts),
        strict,
        "--scores-only" if scores_only else untimed,
        never_ran=_never_ran(own, [*rows["head"], *rows["base"]], live),
        unused=_unused(live),
        ingredients=_ingredients(scored["base"].baseline.versions, scored["head"].baseline.versions, live),
        rows=rows,
    )


def _stored(path: Path, wanted: list[str], further: dict[str, Further]) -> _Scored:
    """A run's predictions are scored by the metrics as the study defines them now."""
    if not path.is_dir():
        return _Scored.of(str(path), read_baseline(path), wanted)
    run = load(path)
    if run.facts.partial:
        raise InputError(f"{path} is a partial run, so it cannot be a side. Finish it first.")
    for name, metric in further.items():
        run = with_metric(run, name, metric)
    return _Scored.of(str(path), run, wanted)


def _own_algorithms(study: Study) -> list[str]:
    """Those of the study's algorithms that are not built in."""
    specs = ((name, sweep.algorithm.get(name)) for sweep in sweeps(study).values() for name in sweep.names)
    return [name for name, spec in specs if spec and (spec.saved or (spec.estimator or name) not in list(ALGORITHMS))]


def _never_ran(own: list[str], rows: list[Row], live: list[SideRunner]) -> dict[str, str]:
    reasons = {row["algorithm"]: row.get("reason", "") for row in reversed(rows)}
    for runner in live:
        for (_, name), trouble in runner.by_algorithm(runner.found.troubles).items():
            reasons.setdefault(name, f"there is no {trouble.absent}")
    ran = {row["algorithm"] for row in rows if row["status"] == "ok"}
    return {name: reasons[name] for name in own if name in reasons and name not in ran}


def _differing(live: list[SideRunner]) -> list[str]:
    """The libraries that the sides asked for differently, and got differently."""
    if len(live) < 2:
        return []
    asked = set(map(name_of, live[0].side.needs.lines ^ live[1].side.needs.lines))
    return sorted(name for name in asked if live[0].side.exactly(name) != live[1].side.exactly(name))


def _imported(name: str, live: list[SideRunner]) -> bool:
    return any(runner.has_imported(name) for runner in live)


def _sources(runner: SideRunner) -> dict[str, str]:
    """By algorithm, the repository's file that its estimator came from."""
    project, sources = runner.side.project, {}
    for (_, name), module in runner.by_algorithm(runner.found.modules).items():
        file = Path(runner.found.files.get(module, "/")).resolve()
        for folder in (project.built, project.root) if project else ():
            if file.is_relative_to(folder):
                sources[name] = file.relative_to(folder).as_posix()
    return sources


def _unused(live: list[SideRunner]) -> list[str]:
    unused = [name for name in _differing(live) if not _imported(name, live)]
    projects = [(runner.side.project, runner.found.files) for runner in live if runner.side.spec.commit]
    for project, files in projects:
        assert project, "a commit is always built"
        used = any(file.startswith(str(project.root.parent)) for file in files.values())
        if not used and not is_clfbench(project.root):
            return ["this repository's code", *unused]
    return unused


def _ingredients(base: dict[str, str], head: dict[str, str], live: list[SideRunner]) -> dict[str, tuple[str, str]]:
    """The main libraries, any others that differ and were imported, and the estimators' files."""
    shared = base.keys() & head.keys()
    differing = [name for name in sorted(shared) if base[name] != head[name] and (not live or _imported(name, live))]
    names = [*(name for name in ALWAYS_SHOWN if name in shared), *differing]
    names += [name for name in _differing(live) if _imported(name, live)]
    found = {name: (base.get(name, "none"), head.get(name, "none")) for name in names}
    if len(live) == 2:
        old, new = map(_sources, live)
        found |= {f"the source of {name}": (old[name], new[name]) for name in sorted(old.keys() & new.keys())}
    return found
