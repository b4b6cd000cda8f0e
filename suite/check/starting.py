"""Starting live sides: each with its own definitions of the algorithms, and libraries that they work with."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import structs

from suite import git
from suite.check.timing import together
from suite.datasets.dataset import Dataset
from suite.results.schema import MAIN
from suite.runner.on_side import SideRunner
from suite.sides.building import build_sides
from suite.sides.libraries import Notify
from suite.sides.side import Side, SideSpec
from suite.study.load import load_study
from suite.study.metrics import custom_metrics
from suite.study.plan import make_plan, sweeps
from suite.study.recipes import require_buildable
from suite.study.spec import AlgorithmSpec, Study, Sweep
from suite.study.trial import Trial
from suite.worker.algorithms.catalogue import ALGORITHMS
from suite.worker.errors import InputError

FROM_THE_COMMIT = ("tune", "budget", "inner_splits", "scale")
"""With [algorithm.NAME], the keys that say what an algorithm is. All others are the working tree's."""
RECENT = timedelta(days=1)
"""The libraries of a commit this young are today's."""


def _own_study(study: Study, side: Side) -> Study | None:
    """A commit's copy of the study file, if it has one."""
    file = side.own(Path(study.file))
    if not study.file or file == Path(study.file) or not file.is_file():
        return None
    if side.spec.commit is None:
        return study
    try:
        return load_study(file)
    except InputError as error:
        raise InputError(f"The side {side.label} has a study that cannot be read. {error}") from None


def study_on(study: Study, side: Side) -> Study:
    """The study's cases, with the algorithms as that side defines them."""
    own = _own_study(study, side) or study

    def saved_file(name: str) -> str:
        path = Path(study.folder, Path(name).expanduser()).resolve()
        return str(side.own(path) if side.own(path).is_file() else path)

    def redefined(part: str, sweep: Sweep) -> dict[str, object]:
        theirs = sweeps(own).get(part, own)
        tables = {}
        for name in sweep.names:
            ours, spec = sweep.algorithm.get(name), theirs.algorithm.get(name)
            if spec is None and ours:
                # A built-in that the commit does not mention has its defaults there.
                spec = ours if ours.estimator or ours.saved else AlgorithmSpec()
            if spec:
                saved = spec.saved and saved_file(spec.saved)
                tables[name] = structs.replace(spec, vary=ours.vary if ours else {}, saved=saved)
        keys = {key: getattr(theirs, key) for key in FROM_THE_COMMIT}
        return {**keys, "algorithms": sweep.algorithms or list(sweep.algorithm) or None, "algorithm": tables}

    parts = {name: structs.replace(part, **redefined(name, part)) for name, part in study.part.items()}
    # Without a folder, modules are found by the side's own search path.
    return structs.replace(study, **redefined(MAIN, study), part=parts, folder="")


def runner_on(
    side: Side,
    study: Study,
    datasets: dict[str, Dataset],
    workers: int,
    wanted: Callable[[Trial], bool] = lambda trial: True,
) -> SideRunner:
    """A runner for the wanted trials, without the study's extras. No process starts until `survey`."""
    theirs = study_on(study, side)
    require_buildable(theirs, imports=False)
    plan = make_plan(theirs, datasets, custom_metrics(study))
    trials = [replace(one, settings=replace(one.settings, extras=())) for one in plan.trials if wanted(one)]
    return SideRunner(side, replace(plan, trials=trials), workers)


def survey(runner: SideRunner, study: Study) -> None:
    """Starts the side. An estimator may be older or newer than it, but one that it has must import."""
    side = runner.side
    runner.survey()
    own = _own_study(study, side)
    for (part, name), trouble in runner.found.troubles.items():
        # Only a commit can lack a whole package. In any other side that is a library waiting to be installed.
        lacks = trouble.absent and (side.spec.commit or "." in trouble.absent)
        defines = own and name in sweeps(own).get(part, own).algorithm
        if defines or not lacks:
            raise InputError(f"The side {side.label} cannot import the estimator of {name}.\n{trouble.traceback}")


@dataclass(frozen=True)
class _Start:
    runner: SideRunner
    failures: float = 0
    """How many of the user's algorithms fail, where older libraries might mend that. Infinite if it cannot import."""
    error: InputError | None = None


def start_sides(
    specs: list[SideSpec],
    study: Study,
    runners_on: Callable[[list[Side]], list[SideRunner]],
    stack: ExitStack,
    notify: Notify,
) -> list[SideRunner]:
    """The sides' runners, which `stack` closes. A commit that fails is tried with the libraries of its date."""

    def start(specs: list[SideSpec]) -> list[_Start]:
        live = [stack.enter_context(closing(runner)) for runner in runners_on(build_sides(specs, notify))]
        return together(lambda runner: _start(runner, study), live, live)

    starts = start(specs)
    if failing := " and ".join(one.runner.side.label for one in starts if one.failures):
        notify(f"Trying {failing} with the libraries of the commit's date, since an estimator fails with today's")
        with suppress(InputError):
            again = start([replace(spec, dated=bool(one.failures)) for spec, one in zip(specs, starts, strict=True)])
            if any(new.failures < old.failures for old, new in zip(starts, again, strict=True)):
                # The other side has been given the same libraries, unless it fails with them.
                starts = [new if new.failures <= old.failures else old for old, new in zip(starts, again, strict=True)]
    for one in starts:
        if one.error:
            raise one.error
    return [one.runner for one in starts]


def _start(runner: SideRunner, study: Study) -> _Start:
    if not _may_be_outdated(runner.side):
        survey(runner, study)
        return _Start(runner)
    try:
        survey(runner, study)
    except InputError as error:
        return _Start(runner, math.inf, error)
    own = own_algorithms(study)
    first = {trial.algorithm: trial.case for trial in reversed(runner.plan.trials) if trial.algorithm in own}
    rows = runner.rows(lambda trial: trial.split == 0 and trial.case in first.values()).records() if first else []
    return _Start(runner, sum(row["status"] == "failed" for row in rows))


def _may_be_outdated(side: Side) -> bool:
    spec = side.spec
    if not (spec.tree and spec.pinned and side.needs.required):
        return False
    return datetime.now(UTC) - datetime.fromisoformat(git.date_of(spec.tree, spec.commit or "HEAD")) > RECENT


def own_algorithms(study: Study) -> list[str]:
    """Those of the study's algorithms that are not built in."""
    own = []
    for sweep in sweeps(study).values():
        for name in sweep.names:
            spec = sweep.algorithm.get(name)
            if spec and (spec.saved or (spec.estimator or name) not in list(ALGORITHMS)):
                own.append(name)
    return own
