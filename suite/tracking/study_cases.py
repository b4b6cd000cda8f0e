"""A study's cases as asv's processes meet them: planned once, with each model fitted once and then shared."""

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
from msgspec import structs
from threadpoolctl import ThreadpoolController, threadpool_limits

from suite.results import custom_metric
from suite.study.metrics import custom_metrics
from suite.study.plan import make_plan, open_datasets
from suite.study.recipes import recipes
from suite.study.spec import Study
from suite.study.trial import Trial
from suite.tracking import checkout
from suite.worker import trial as measuring
from suite.worker import work
from suite.worker.child import is_safe_before_forking
from suite.worker.errors import InputError
from suite.worker.metrics import METRICS, Metric, column_of
from suite.worker.recipe import Recipe
from suite.worker.side_work import import_trouble
from suite.worker.split import Split

CaseKey = tuple[str, str, int, int]


class Skip(NotImplementedError):
    """What asv takes for a skip, when a benchmark's `setup` raises it."""


class StudyCases:
    """A study's main part. It and its data come from the working tree, and its estimators from the commit."""

    def __init__(self, study: Study) -> None:
        checkout.require_labelled_versions()
        self._study = study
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
    def _custom_metrics(self) -> dict[str, custom_metric.CustomMetric]:
        """Imported on first use, and so after asv has forked."""
        return custom_metrics(self._study)

    def metric(self, name: str) -> Metric:
        name = column_of(name)
        custom_metric.require_known(name, self._study.own_metrics)
        if name in METRICS:
            return METRICS[name]
        if name in self._custom_metrics:
            return self._custom_metrics[name].metric
        return custom_metric.by_name(name).metric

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
        """The case's first trial and its split. Raises Skip only for a case that cannot be run."""
        if case[0] in self._mistakes:
            raise self._mistakes[case[0]]
        trial = self.trials.get(case)
        if trial is None or trial.skip:
            raise Skip(trial.skip if trial else "the study has no such case, or the dataset is smaller than this")
        recipe = self._recipes[trial.algorithm]
        self._require_importable(trial.algorithm, recipe)
        if recipe.grid:
            name = self._study.measured_by
            metric = name if name in METRICS else self.metric(name)
            trial = replace(trial, settings=replace(trial.settings, metric=metric))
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
        """An unfitted model, with the parameters that any search chose."""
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
    """Passes a model on to asv's later processes, in the temporary folder of benchmarks with a `setup_cache`."""
    if not ("asv_runner.run" in sys.modules and Path("cache.pickle").exists()):
        return make()
    path = Path(f"clfbench-{hashlib.sha256(key.encode()).hexdigest()}")
    with contextlib.suppress(Exception):  # Not every model can be pickled, and then each process makes its own.
        return pickle.loads(path.read_bytes())
    made = make()
    with contextlib.suppress(Exception):
        path.write_bytes(cloudpickle.dumps(made))
    return made
