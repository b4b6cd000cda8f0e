"""The models and data that benchmarks measure. A case is an algorithm, a dataset, a dimension and a sample size."""

import contextlib
import copy
import gc
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from msgspec import structs
from threadpoolctl import ThreadpoolController, threadpool_limits

from suite.algorithms.recipe import Recipe
from suite.errors import InputError
from suite.measure import case as measuring
from suite.measure.answers import score_of
from suite.measure.model import seed_globals
from suite.measure.split import Split
from suite.measure.tuning import tune
from suite.metrics import METRICS, Metric, column_of, metric_of
from suite.results import further
from suite.results.schema import MetricFacts
from suite.results.tracked import error_of
from suite.runner import work
from suite.runner.forking import is_safe_before_forking
from suite.runner.side_work import import_trouble
from suite.study.load import load_study
from suite.study.metrics import further_metrics
from suite.study.plan import make_plan, open_datasets
from suite.study.recipes import recipes
from suite.study.spec import Study
from suite.study.trial import Trial
from suite.tracking import checkout

StudySource = str | Path | dict[str, Any]
CaseKey = tuple[str, str, int, int]


class Skip(NotImplementedError):
    """What asv takes for a skip, when a benchmark's `setup` raises it."""


class CaseData:
    """A case's first split, prepared as `clfbench run` prepares it. The labels are class numbers from 0.

    Its arrays are its own copies, since an estimator may write to them.
    """

    def __init__(self, split: Split, metric_named: Callable[[str], Metric] = metric_of) -> None:
        self._split, self._metric_named = split, metric_named
        self.X_train, self.y_train, self.X_test = split.X_train.copy(), split.y_fit.copy(), split.X_test.copy()

    @cached_property
    def y_test(self) -> np.ndarray:
        """Numbered as `y_train` is. A class that has no training rows comes after the others."""
        split = self._split
        return np.argsort([*split.known, *np.setdiff1d(range(split.n_classes), split.known)])[split.y_test]

    def error(self, model: Any, metric: str) -> float:
        """A fitted model's 1 - score on the test rows, or the score itself where lower is better.

        `metric` is a score's column in results.csv, a scikit-learn scorer's name, or one of the study's own. A score
        with another upper bound than 1 is taken from that. One that the model cannot give is NaN, which asv skips.
        """
        found = self._metric_named(metric)
        return error_of(score_of(model, self._split, found), MetricFacts.of(found))


def load_case(
    study: StudySource, algorithm: str, dataset: str, dimension: int, samples: int, *, fitted: bool = False
) -> tuple[Any, CaseData]:
    """The model and the data of one case, for the `setup` of an asv benchmark.

    study: the path of a study file, or a dict of a study's keys.
    algorithm, dataset: their names in the study.
    dimension, samples: the numbers of features and of training rows.
    fitted: whether the model has been fitted on the training rows. Such a model is shared by the case's benchmarks,
        so do not change it. Otherwise it is a fresh one, seeded, and with the parameters that any search chose.

    From then on, libraries use only the study's number of threads. A case that the dataset is too small for, or that is
    newer than the commit under test, raises NotImplementedError, which asv takes for a skip.
    """
    cases, case = _cases(study), (algorithm, dataset, dimension, samples)
    with cases.opened(case) as (trial, split):
        model = cases.fitted(case, trial, split) if fitted else cases.fresh(case, trial, split)
        seed_globals(split.seed)
        return model, CaseData(split, cases.metric)


def case_axes(study: StudySource) -> list[list[Any]]:
    """The algorithms, datasets, dimensions and sample sizes of a study's main part, as asv's `params`.

    study: the path of a study file, or a dict of a study's keys.

    Call it when the benchmarks are imported. It reads the data, which asv's processes then inherit.
    """
    cases = _cases(study)
    dimensions, samples = (sorted({case[axis] for case in cases.trials}) for axis in (2, 3))
    return [cases.algorithms, list(cases.plan.datasets), dimensions, samples]


def load_search(study: StudySource, *case: Any) -> Callable[[], Any]:
    """One search of a case's grid, ready to be called. It takes the arguments of `load_case`."""
    with _cases(study).opened(case) as (trial, split):
        return partial(tune, trial.recipe, split, trial.settings.metric, lambda: None)


def study_of(source: StudySource) -> Study:
    return load_study(None, **source) if isinstance(source, dict) else load_study(source)


_loaded: dict[str, "_Cases"] = {}


def _cases(study: StudySource) -> "_Cases":
    if repr(study) not in _loaded:
        _loaded[repr(study)] = _Cases(study)
    return _loaded[repr(study)]


class _Cases:
    """A study's main part. It and its data come from the working tree, and its estimators from the commit."""

    def __init__(self, source: StudySource) -> None:
        checkout.require_labelled_versions()
        study = self._study = study_of(source)
        tables = {name: structs.replace(spec, vary={}) for name, spec in study.algorithm.items()}
        study = structs.replace(study, algorithm=tables, part={}, params_from=[], metric=None)
        self.algorithms, self._folder = study.names, Path(study.folder)
        self._mistakes: dict[str, InputError] = {}
        for name in self.algorithms:
            try:
                next(recipes(name, study, study.folder, imports=False))
            except InputError as error:
                self._mistakes[name] = error
        # The axes come from the plan, so it needs some algorithm even if none of these can be built.
        study.algorithms = [name for name in self.algorithms if name not in self._mistakes] or ["majority"]
        with threadpool_limits(1):  # asv forks this process, which is unsafe once OpenMP has started threads.
            self.plan = make_plan(study, open_datasets(study), imports=False, metrics={})
        first = (trial for trial in self.plan.trials if trial.split == 0)
        self.trials = {(one.algorithm, one.dataset, one.n_features, one.n_samples): one for one in first}
        self._recipes = {trial.algorithm: _at_commit(trial.recipe) for trial in self.trials.values()}
        self._known: dict[tuple[str, CaseKey], Any] = {}
        self._threads: ThreadpoolController | None = None
        if checkout.is_forked_from():
            self._prepare_forks()

    @cached_property
    def _further(self) -> dict[str, further.Further]:
        """Imported on first use, and so after asv has forked."""
        return further_metrics(self._study)

    def metric(self, name: str) -> Metric:
        name = column_of(name)
        further.require_known(name, self._study.own_metrics)
        if name in METRICS:
            return METRICS[name]
        return (self._further.get(name) or further.by_name(name)).metric

    def _prepare_forks(self) -> None:
        """Does once what each of asv's processes would do, as far as that is safe before a fork."""

        def import_all() -> None:
            for recipe in self._recipes.values():
                work.preload(recipe)

        if all(recipe.builtin for recipe in self._recipes.values()) or is_safe_before_forking(import_all):
            import_all()
            # In each fork, setting the limit would start BLAS threads that spin beside the timed call.
            self._limit_threads()
        gc.freeze()  # or each fork's first collection would copy the whole heap

    def _limit_threads(self) -> None:
        self._threads = self._threads or ThreadpoolController()
        for library in self._threads.lib_controllers:
            if library.num_threads != self.plan.study.threads:
                library.set_num_threads(self.plan.study.threads)

    @contextlib.contextmanager
    def opened(self, case: Any) -> Iterator[tuple[Trial, Split]]:
        """Only a case that cannot be run is skipped."""
        if case[0] in self._mistakes:
            raise self._mistakes[case[0]]
        trial = self.trials.get(case)
        if trial is None or trial.skip:
            raise Skip(trial.skip if trial else "the study has no such case, or the dataset is smaller than this")
        recipe = self._recipes[trial.algorithm]
        self._require_importable(trial.algorithm, recipe)
        if recipe.grid:
            name = self._study.measured_by
            trial = replace(
                trial, settings=replace(trial.settings, metric=name if name in METRICS else self.metric(name))
            )
        self._limit_threads()
        try:
            yield replace(trial, recipe=recipe), self.plan.split(trial)
        except measuring.Skipped as skipped:
            raise Skip(str(skipped)) from None
        except NotImplementedError as error:
            raise RuntimeError("The estimator raised NotImplementedError, which asv would take for a skip.") from error

    def _require_importable(self, name: str, recipe: Recipe) -> None:
        """A commit may be older than its estimator. A library that is not installed is a failure."""
        trouble = None if recipe.saved or recipe.builtin else import_trouble(recipe)
        if trouble is None:
            return
        top = trouble.absent.partition(".")[0]
        ours = any((self._folder / root / file).exists() for root in (".", "src") for file in (top, f"{top}.py"))
        if trouble.absent and ours and checkout.environment():
            raise Skip(f"this commit has no {name}")
        raise InputError(f"Algorithm {name!r} cannot be built.\n{trouble.traceback}")

    def fresh(self, case: CaseKey, trial: Trial, split: Split) -> Any:
        ready = partial(measuring.ready, trial.recipe, split, trial.settings)
        return copy.deepcopy(self._once("tuned", case, ready)) if trial.recipe.grid else ready()

    def fitted(self, case: CaseKey, trial: Trial, split: Split) -> Any:
        def fit() -> Any:
            model = self.fresh(case, trial, split)
            measuring.fit_call(model, split)()
            return model

        return self._once("fitted", case, fit)

    def _once(self, what: str, case: CaseKey, make: Callable[[], Any]) -> Any:
        """Made once for all the processes of a run of asv. Only the latest case's is held in memory."""
        if (what, case) not in self._known:
            self._known = {key: value for key, value in self._known.items() if key[1] == case}
            self._known[what, case] = _shared(repr((self._study, what, case)), make)
        return self._known[what, case]


def _at_commit(recipe: Recipe) -> Recipe:
    """The recipe with its modules taken from the commit under test."""
    environment = checkout.environment()
    if environment is None:
        return recipe
    folders = [str(folder) for folder in checkout.import_folders(environment)]
    sys.path[:] = [*folders, *(entry for entry in sys.path if entry not in folders)]
    return replace(recipe, folder="")


def _shared(key: str, make: Callable[[], Any]) -> Any:
    """For benchmarks that have a `setup_cache`, asv runs all processes in one folder, and deletes it afterwards."""
    if not ("asv_runner.run" in sys.modules and Path("cache.pickle").exists()):
        return make()
    path = Path(f"clfbench-{hashlib.sha256(key.encode()).hexdigest()}")
    with contextlib.suppress(Exception):  # Not every model can be pickled, and then each process makes its own.
        return pickle.loads(path.read_bytes())
    made = make()
    with contextlib.suppress(Exception):
        path.write_bytes(cloudpickle.dumps(made))
    return made
