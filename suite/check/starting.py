"""From a built side to one that is ready to run a study, with its own definitions of the algorithms."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from suite.datasets.dataset import Dataset
from suite.results.schema import MAIN
from suite.runner.on_side import SideRunner
from suite.sides.side import Side
from suite.study.load import load_study
from suite.study.metrics import custom_metrics
from suite.study.plan import make_plan, sweeps
from suite.study.recipes import require_buildable
from suite.study.spec import AlgorithmSpec, Study, Sweep
from suite.study.trial import Trial
from suite.worker.errors import InputError

FROM_THE_COMMIT = ("tune", "budget", "inner_splits", "scale")
"""With [algorithm.NAME], the keys that say what an algorithm is. All others are the working tree's."""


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
