"""Building and starting live sides, so that an old commit gets libraries that it works with."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from suite import git
from suite.check.starting import survey
from suite.check.timing import together
from suite.results.baseline import rows_of
from suite.runner.on_side import SideRunner
from suite.sides.building import build_sides
from suite.sides.libraries import Notify
from suite.sides.side import Side, SideSpec
from suite.study.plan import sweeps
from suite.study.spec import Study
from suite.worker.algorithms.catalogue import ALGORITHMS
from suite.worker.errors import InputError

RECENT = timedelta(days=1)
"""The libraries of a commit this young are today's."""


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
    rows = rows_of(runner.rows(lambda trial: trial.split == 0 and trial.case in first.values())) if first else []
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
