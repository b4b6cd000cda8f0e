"""A check from start to finish."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from joblib import cpu_count

from suite.check.bisect.locating import bisect
from suite.check.bisect.steps import require_steps
from suite.check.causes import explained
from suite.check.ingredients import dated, ingredients, not_followed, unused
from suite.check.sampling import compare_costs
from suite.check.scores import compare_scores
from suite.check.starting import own_algorithms, runner_on, start_sides, study_on
from suite.check.timing import Timer, together
from suite.check.verdicts import CheckResult, worst_first
from suite.results.baseline import read_baseline
from suite.results.custom_metric import CustomMetric
from suite.results.folder import load
from suite.results.rescoring import with_metric
from suite.results.schema import Case, Row, Run, RunFacts
from suite.runner.on_side import SideRunner
from suite.sides.side import Side, SideSpec, parse_sides
from suite.study.metrics import custom_metrics
from suite.study.plan import open_datasets, sweeps
from suite.study.spec import Study
from suite.worker.algorithms.catalogue import ALGORITHMS
from suite.worker.errors import InputError, unknown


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
    """Compares the head with the base. Both are written as for --base and --head; the head defaults to this folder."""
    _require_known_algorithms(study)
    own, custom = own_algorithms(study), custom_metrics(study)
    runs: dict[str, Run] = {}
    labels: dict[str, str] = {}
    specs: dict[str, SideSpec] = {}
    for role, asked in zip(("base", "head"), parse_sides(base, head, Path(study.folder), bool(own)), strict=True):
        if isinstance(asked, Path):
            runs[role], labels[role] = _stored(asked, custom), str(asked)
        else:
            specs[role], labels[role] = asked, asked.label
    if bisecting:
        require_steps(list(specs.values()))

    with ExitStack() as stack:
        live = start_sides(list(specs.values()), study, partial(_runners_on, study), stack, notify) if specs else []
        if live:
            notify(f"Scoring {len(live[-1].plan.trials)} fits a side")
        runs.update(zip(specs, together(SideRunner.rows, live, live), strict=True))
        old, new = runs["base"].records(), runs["head"].records()
        _require_same_data(runs["base"].facts, runs["head"].facts, old, new)
        verdicts = compare_scores(old, new, study, custom)
        if len(live) == 2:
            timer = Timer(live[0], live[1])
            if not scores_only:
                costs = {one.case: timer.costs_of(one.case) for one in verdicts if one.compared}
                verdicts += compare_costs(costs, timer.measure, timer.restart, study.check, notify)
            verdicts = explained(verdicts, live[0], live[1], timer, notify)
            if bisecting:
                verdicts = bisect(verdicts, live[0], live[1], study, notify)

    untimed = ""
    if scores_only:
        untimed = "--scores-only"
    elif len(live) < 2:
        untimed = "a side is stored"
    return CheckResult(
        study.name,
        labels["base"],
        labels["head"],
        worst_first(verdicts),
        strict,
        untimed,
        never_ran=_never_ran(own, [*new, *old], live),
        unused=unused(live),
        not_followed=not_followed(live),
        dated=dated(dict(zip(specs, live, strict=True))),
        ingredients=ingredients(runs["base"].facts.versions, runs["head"].facts.versions, live),
        rows={"base": old, "head": new},
    )


def _runners_on(study: Study, sides: list[Side]) -> list[SideRunner]:
    datasets = open_datasets(study, *(study_on(study, side) for side in sides))
    workers = max(cpu_count() // study.threads // len(sides), 1)
    return [runner_on(side, study, datasets, workers) for side in sides]


def _stored(path: Path, custom: dict[str, CustomMetric]) -> Run:
    """A baseline file or a run's folder. A run's predictions are scored by the metrics as they are defined now."""
    if not path.is_dir():
        return read_baseline(path)
    run = load(path)
    if run.facts.partial:
        raise InputError(f"{path} is a partial run, so it cannot be a side. Finish it first.")
    for name, metric in custom.items():
        run = with_metric(run, name, metric)
    return run


def _require_known_algorithms(study: Study) -> None:
    known = list(ALGORITHMS)
    for sweep in sweeps(study).values():
        known += [name for name in sweep.algorithm if name not in known]
    for name in study.check.algorithm:
        if name not in known:
            raise unknown("algorithm under [check.algorithm]", name, known)


def _never_ran(own: list[str], rows: list[Row], live: list[SideRunner]) -> dict[str, str]:
    """The user's algorithms that finished no trial on either side, each with its first reason."""
    reasons: dict[str, str] = {}
    for row in rows:
        reasons.setdefault(row["algorithm"], row.get("reason", ""))
    for runner in live:
        for (_, name), trouble in runner.found.troubles.items():
            reasons.setdefault(name, f"there is no {trouble.absent}")
    ran = {row["algorithm"] for row in rows if row["status"] == "ok"}
    return {name: reasons[name] for name in own if name in reasons and name not in ran}


def _require_same_data(base: RunFacts, head: RunFacts, old: list[Row], new: list[Row]) -> None:
    def refuse(what: str) -> InputError:
        return InputError(f"The two sides cannot be compared: their data differ ({what}). Run both on one study.")

    for name in sorted(base.datasets.keys() & head.datasets.keys()):
        if base.datasets[name].checksum != head.datasets[name].checksum:
            raise refuse(f"the checksum of {name}")
    for name in sorted(base.metrics.keys() & head.metrics.keys()):
        if base.metrics[name].digest != head.metrics[name].digest:
            raise InputError(
                f"The two sides cannot be compared: the metric {name} has changed since a baseline was saved. "
                "Save the baseline again, or compare with a run's folder, whose predictions can be scored anew."
            )
    for part in base.splitting.keys() & head.splitting.keys():
        before, after = base.splitting[part], head.splitting[part]
        for key in before.keys() & after.keys():
            if before[key] != after[key]:
                raise refuse(f"{key} is {before[key]} and {after[key]}")
    labels = {(Case.of(row), row["split"]): row["labels_digest"] for row in old}
    for row in new:
        if len({labels.get((Case.of(row), row["split"]), ""), row["labels_digest"]} - {""}) > 1:
            raise refuse(f"the test rows of {row['dataset']}")
