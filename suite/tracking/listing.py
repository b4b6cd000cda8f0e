"""Reading and splitting a study's data for asv's environments, which have only the worker.

worker/cases.py runs this module, with the study on its input. Its output is an archive of the cases.
"""

import pickle
import sys
from dataclasses import dataclass
from typing import IO
from zipfile import ZipFile

from msgspec import structs
from threadpoolctl import threadpool_limits

from suite.results import tracked
from suite.results.schema import MetricFacts
from suite.runner.wire import PortablePickler
from suite.study.load import load_study
from suite.study.metrics import named_metrics
from suite.study.plan import make_plan, open_datasets
from suite.study.recipes import recipes
from suite.study.spec import Study
from suite.worker.cases import Listing, TrackedMetric
from suite.worker.errors import InputError
from suite.worker.scorers import metric_named


@dataclass(frozen=True)
class _Kept:
    """Stands for an estimator or a function that the benchmarks' process has kept."""

    place: int
    __name__: str

    def __call__(self) -> None:
        raise InputError(f"{self.__name__} cannot be called where the data is read.")


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, kept: tuple[int, str]) -> _Kept:
        return _Kept(*kept)


class _Pickler(PortablePickler):
    def persistent_id(self, value: object) -> int | None:
        return value.place if isinstance(value, _Kept) else None


def write(study: Study, output: IO[bytes]) -> None:
    """The first split of each case of the main part. Estimators and metrics are left for the benchmarks to import."""
    tables = {name: structs.replace(spec, vary={}) for name, spec in study.algorithm.items()}
    main = structs.replace(study, algorithm=tables, part={}, params_from=[], metric=None)
    mistakes = {}
    for name in study.names:
        try:
            next(recipes(name, main, main.folder))
        except InputError as error:
            mistakes[name] = error
    # The axes come from the plan, so it needs some algorithm even if none of these can be built.
    main.algorithms = [name for name in study.names if name not in mistakes] or ["majority"]
    plan = make_plan(main, open_datasets(main), metrics={})
    trials = {(one.algorithm, one.dataset, one.n_features, one.n_samples): one for one in plan.trials if not one.split}
    sharing = {(trial.dataset, trial.cut): trial for trial in trials.values() if not trial.skip}
    members = {shared: str(number) for number, shared in enumerate(sharing)}
    listing = Listing(
        axes=[study.names, list(plan.datasets), *(sorted({case[axis] for case in trials}) for axis in (2, 3))],
        recipes={trial.algorithm: trial.recipe for trial in trials.values()},
        splits={case: members[trial.dataset, trial.cut] for case, trial in trials.items() if not trial.skip},
        skips={case: trial.skip for case, trial in trials.items() if trial.skip},
        mistakes=mistakes,
        own_metrics=study.own_metrics,
        tracked_metrics={name: _tracked(name, study) for name in named_metrics(study)},
        measured_by=study.measured_by,
        threads=study.threads,
        folder=study.folder,
    )
    with ZipFile(output, "w") as archive:

        def add(name: str, value: object) -> None:
            with archive.open(name, "w", force_zip64=True) as member:
                _Pickler(member).dump(value)

        add("listing", listing)
        for shared, trial in sharing.items():
            add(members[shared], plan.split(trial))


def _tracked(name: str, study: Study) -> TrackedMetric:
    if spec := study.own_metrics.get(name):
        facts = MetricFacts(label=name, higher_is_better=spec.greater_is_better, high=spec.high)
    else:
        facts = MetricFacts.of(metric_named(name, {}))
    return TrackedMetric(tracked.STUDY_METRIC + name, tracked.unit_of(name, facts))


def main() -> None:
    source = _Unpickler(sys.stdin.buffer).load()
    output, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        with threadpool_limits(1):
            write(load_study(None, **source) if isinstance(source, dict) else load_study(source), output)
    except InputError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
