"""What asv's benchmarks call. A case is an algorithm, a dataset, a dimension and a sample size."""

import copy
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from suite.worker.answers import score_of
from suite.worker.audit import digest
from suite.worker.cases import StudySource, cases_of
from suite.worker.clock import do_nothing, fit_call, warm_up
from suite.worker.metrics import DIGITS, Metric, best_of, metric_of
from suite.worker.model import seed_globals
from suite.worker.split import Split
from suite.worker.trial import ready
from suite.worker.tuning import tune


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
        untrained = np.setdiff1d(range(split.n_classes), split.known)
        new_numbers = np.argsort([*split.known, *untrained])
        return new_numbers[split.y_test]

    def error(self, model: Any, metric: str) -> float:
        """A fitted model's 1 - score on the test rows, or the score itself where lower is better.

        Parameters
        ----------
        model : estimator
            Fitted on `X_train` and `y_train`.
        metric : str
            A score's column in results.csv, a scikit-learn scorer's name, or one of the study's own metrics.

        Returns
        -------
        error : float
            A score with another upper bound than 1 is subtracted from that bound. One that the model cannot give is
            NaN, which asv skips.
        """
        found = self._metric_named(metric)
        score = score_of(model, self._split, found)
        return round(best_of(found.bounds[1]) - score if found.higher_is_better else score, DIGITS)


def load_case(
    study: StudySource, algorithm: str, dataset: str, dimension: int, samples: int, *, fitted: bool = False
) -> tuple[Any, CaseData]:
    """The model and the data of one case, for the `setup` of an asv benchmark.

    The estimator is warmed up. From then on, libraries use only the study's number of threads.

    Parameters
    ----------
    study : str, Path or dict
        The path of a study file, or a dict of a study's keys.
    algorithm : str
        The algorithm's name in the study.
    dataset : str
        The dataset's name in the study.
    dimension : int
        The number of features.
    samples : int
        The number of training rows.
    fitted : bool, default=False
        Whether to fit the model on the training rows. A fitted model is shared by the case's benchmarks, so do not
        change it. An unfitted one is new, seeded, and has the parameters that any search chose.

    Returns
    -------
    model : estimator
    data : CaseData
        The case's first split, as the arrays `X_train`, `y_train`, `X_test` and `y_test`. Its method
        `error(model, metric)` gives a fitted model's score as a number that is better when lower.

    Raises
    ------
    NotImplementedError
        If the study has no such case, the dataset is too small for it, or the commit under test lacks its estimator.
        asv takes this for a skip.
    InputError
        If the study has a mistake, or the estimator cannot be imported.
    """
    cases, case = cases_of(study), (algorithm, dataset, dimension, samples)
    with cases.opened(case) as (recipe, split, settings):

        def unfitted() -> Any:
            make = partial(ready, recipe, split, settings)
            return copy.deepcopy(cases.once("tuned", case, make)) if recipe.grid else make()

        def fit() -> Any:
            model = unfitted()
            fit_call(model, split)()
            return model

        warm_up(recipe, split)
        model = cases.once("fitted", case, fit) if fitted else unfitted()
        seed_globals(split.seed)
        return model, CaseData(split, cases.metric)


def case_axes(study: StudySource) -> list[list[Any]]:
    """The algorithms, datasets, dimensions and sample sizes of a study's main part, as asv's `params`.

    Call it when the benchmarks are imported. It reads the data, which asv's processes then inherit.

    Parameters
    ----------
    study : str, Path or dict
        The path of a study file, or a dict of a study's keys.

    Returns
    -------
    params : list of four lists
        The algorithms' names, the datasets' names, the numbers of features and the numbers of training rows, which is
        the order in which `load_case` takes them.
    """
    return cases_of(study).listing.axes


def load_search(study: StudySource, algorithm: str, dataset: str, dimension: int, samples: int) -> Callable[[], Any]:
    """The hyper-parameter search of one case, for the `setup` of an asv benchmark that times it.

    The study must give the algorithm a grid.

    Parameters
    ----------
    study : str, Path or dict
        The path of a study file, or a dict of a study's keys.
    algorithm : str
        The algorithm's name in the study.
    dataset : str
        The dataset's name in the study.
    dimension : int
        The number of features.
    samples : int
        The number of training rows.

    Returns
    -------
    search : callable
        Takes no arguments, and searches the grid on the training rows of the case's first split.

    Raises
    ------
    NotImplementedError
        If the study has no such case, the dataset is too small for it, or the commit under test lacks its estimator.
        asv takes this for a skip.
    InputError
        If the study has a mistake, or the estimator cannot be imported.
    """
    with cases_of(study).opened((algorithm, dataset, dimension, samples)) as (recipe, split, settings):
        warm_up(recipe, split)
        return partial(tune, recipe, split, settings.metric, do_nothing)


def track_metrics(benchmarks: type, study: StudySource) -> None:
    """Adds a `track_metric_NAME` method to a class of benchmarks for each metric that the study names.

    These are the study's [metric.NAME] tables, the metric that it ranks by, and any under [check.metric]. One that the
    class tracks already is left as it is. No function of the user's is imported until a benchmark runs.

    Parameters
    ----------
    benchmarks : type
        A class of asv benchmarks, which is changed in place. Its `setup` must set `self.model` and `self.data` from
        `load_case(..., fitted=True)`.
    study : str, Path or dict
        The path of a study file, or a dict of a study's keys.
    """
    listing = cases_of(study).listing
    for name, tracked in listing.tracked_metrics.items():
        if not hasattr(benchmarks, f"track_{name}_error"):
            spec = listing.own_metrics.get(name)
            definition = [getattr(spec.function, "__name__", spec.function), spec.params, spec.methods] if spec else []
            method: Any = _method(name)
            method.__name__, method.unit = tracked
            # asv hides the older results when this changes.
            method.version = digest(getattr(benchmarks, "version", ""), tracked.unit, definition)
            setattr(benchmarks, tracked.method, method)


def _method(name: str) -> Callable[..., float]:
    def track(self: Any, *case: Any) -> float:
        return self.data.error(self.model, name)

    return track
