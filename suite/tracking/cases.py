"""The cases that benchmarks measure.

A benchmark names one by its algorithm, dataset, dimension and training rows, and brings only its clock.
"""

import copy
import gc
import hashlib
import math
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import msgspec
from msgspec import structs
from threadpoolctl import ThreadpoolController, threadpool_limits

from suite.algorithms.catalogue import ALGORITHMS
from suite.data.catalogue import DATASETS
from suite.errors import InputError
from suite.measure import case as measuring
from suite.measure.split import Split
from suite.measure.tuning import tune
from suite.metrics import METRICS
from suite.results.tracked import DIGITS
from suite.study.load import load_study
from suite.study.plan import Plan, make_plan
from suite.study.recipes import recipes
from suite.study.spec import Study
from suite.study.trial import Trial
from suite.tracking import checkout

SHARED = Path("clfbench-cases")
"""In the working directory that asv gives to all the processes of one run, and deletes afterwards."""
MEMORY_MARGIN = 100_000
"""Resident memory varies by about this many bytes between runs of the same code."""


class Skip(NotImplementedError):
    """What asv takes for a skip, when a benchmark's `setup` raises it."""


@dataclass
class Cases:
    """Made at import, so that asv's processes inherit the data and the estimators' modules. Nothing is fitted then."""

    plan: Plan
    algorithms: list[str]
    unusable: dict[str, Exception]
    """By algorithm, what its cases raise."""
    _known: dict[tuple, Any] = field(default_factory=dict)
    _model: tuple[tuple, Any] = ((), None)

    def __post_init__(self) -> None:
        first = (trial for trial in self.plan.trials if trial.split == 0)
        self.trials = {(one.algorithm, one.dataset, one.n_features, one.n_samples): one for one in first}
        self._threads = ThreadpoolController()
        if sys.argv[1:2] == ["run_server"]:
            # This is the process that asv forks. In each child, setting the limit would start BLAS threads that spin
            # beside the timed call, and collecting garbage would copy the whole heap.
            self._limit_threads()
            gc.freeze()

    @property
    def params(self) -> list[list]:
        """asv's axes. They do not depend on which algorithms this commit has."""
        dimensions, samples = (sorted({case[axis] for case in self.trials}) for axis in (2, 3))
        return [self.algorithms, list(self.plan.datasets), dimensions, samples]

    @property
    def datasets(self) -> dict[str, Any]:
        """Their facts, as plain values."""
        facts = {name: structs.replace(one.facts, distributions={}) for name, one in self.plan.datasets.items()}
        return msgspec.to_builtins(facts)

    def share(self) -> None:
        """For `setup_cache`: lets the first process that scores a case leave the result for the others."""
        SHARED.mkdir(exist_ok=True)

    def fit_call(self, *case: Any) -> Callable[[], Any]:
        """One fit of a fresh model."""
        with self._opened(case) as (trial, split):
            return measuring.fit_call(self._fresh(case, trial, split), split)

    def predict_call(self, *case: Any) -> Callable[[], Any]:
        """One prediction of the test rows. asv sets up before every sample, so the fitted model is kept."""
        with self._opened(case) as (trial, split):
            if self._model[0] != case:
                model = self._fresh(case, trial, split)
                measuring.fit_call(model, split)()
                self._model = case, model
            return measuring.predict_call(self._model[1], split)

    def search_call(self, *case: Any) -> Callable[[], Any]:
        """One search of the algorithm's grid."""
        with self._opened(case) as (trial, split):
            return partial(tune, trial.recipe, split, trial.settings.metric, beat=lambda: None)

    def errors(self, *case: Any) -> dict[str, float]:
        """1 - score, by metric. The AUC of a model that gives only labels is NaN, which asv shows as skipped."""
        values = self._measured(case)
        return {name: round(1 - values[name], DIGITS) for name, metric in METRICS.items() if metric.higher_is_better}

    def memory(self, *case: Any) -> dict[str, Any] | float:
        """The bytes that a fit adds, measured once, between the ends of a margin of error.

        asv takes an error only in the form of samples, and records their median. Given a bare number, it would call
        a few more pages on a small fit a regression. With this margin it takes about 1 MB.
        """
        added = self._measured(case)["memory_bytes"]
        if math.isnan(added):
            return added
        return {"samples": [added - MEMORY_MARGIN, added, added + MEMORY_MARGIN], "number": 1}

    def _limit_threads(self) -> None:
        for library in self._threads.lib_controllers:
            if library.num_threads != self.plan.study.threads:
                library.set_num_threads(self.plan.study.threads)

    def _fresh(self, case: tuple, trial: Trial, split: Split) -> Any:
        ready = partial(measuring.ready, trial.recipe, split, trial.settings)
        return copy.deepcopy(self._once(("tuned", case), ready)) if trial.recipe.grid else ready()

    def _measured(self, case: tuple) -> dict[str, Any]:
        def measure() -> dict[str, Any]:
            with self._opened(case) as (trial, split):
                return measuring.measure(trial.recipe, split, replace(trial.settings, extras=("memory",))).values

        return self._once(("measured", case), measure)

    def _once(self, key: tuple, compute: Callable[[], Any]) -> Any:
        if key not in self._known:
            path = SHARED / hashlib.sha256(repr(key).encode()).hexdigest()
            self._known[key] = pickle.loads(path.read_bytes()) if path.exists() else compute()
            if SHARED.is_dir() and not path.exists():
                path.write_bytes(cloudpickle.dumps(self._known[key]))
        return self._known[key]

    @contextmanager
    def _opened(self, case: tuple) -> Iterator[tuple[Trial, Split]]:
        """A case's data, with the threads limited from now on. Only a case that cannot be run is skipped."""
        if case[0] in self.unusable:
            raise self.unusable[case[0]]
        trial = self.trials.get(case)
        if trial is None or trial.skip:
            raise Skip(trial.skip if trial else "the dataset does not come in this size")
        self._limit_threads()
        try:
            yield trial, self.plan.split(trial)
        except measuring.Skipped as skipped:
            raise Skip(str(skipped)) from None
        except NotImplementedError as error:
            raise RuntimeError("The estimator raised NotImplementedError, which asv would take for a skip.") from error


def of_grid(
    algorithms: list[str], datasets: list[str], dimensions: list[int], samples: list[int], grids: dict | None = None
) -> Cases:
    """The cases of built-in algorithms and datasets, skipping those that this commit does not have yet."""
    tables = {name: {"grid": grid} for name, grid in (grids or {}).items() if name in ALGORITHMS}
    known = [name for name in datasets if name in DATASETS] or DATASETS[:1]
    study = load_study(None, datasets=known, dimensions=dimensions, samples=samples, algorithm=tables)
    return _cases(
        study, algorithms, {name: Skip(f"this commit has no {name}") for name in {*algorithms} - {*ALGORITHMS}}
    )


def of_study(path: Path) -> Cases:
    """The main part of a study. It and its data come from the working tree, and its estimators from the commit."""
    study = load_study(path)
    names = study.names
    study = checkout.at_commit(study)
    study.algorithm = {name: structs.replace(spec, vary={}) for name, spec in study.algorithm.items()}
    unusable: dict[str, Exception] = {}
    for name in names:
        try:
            next(recipes(name, study, study.folder))
        except InputError as error:
            lacking = name in study.algorithm and checkout.lacks(study.algorithm[name].estimator, error, path.parent)
            unusable[name] = Skip(f"this commit has no {name}") if lacking else error
    return _cases(study, names, unusable)


def _cases(study: Study, algorithms: list[str], unusable: dict[str, Any]) -> Cases:
    checkout.prove_versions()
    # The axes come from the plan, so it needs some algorithm even if none of these can be built.
    usable = [name for name in algorithms if name not in unusable] or ["majority"]
    # asv forks this process, which is unsafe once OpenMP has started threads.
    with threadpool_limits(1):
        plan = make_plan(structs.replace(study, algorithms=usable, part={}, params_from=[]))
    return Cases(plan, algorithms, unusable)
