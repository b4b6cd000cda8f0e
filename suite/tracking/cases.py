"""The models and data that benchmarks measure. A case is an algorithm, a dataset, a dimension and a sample size."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from suite.results.schema import MetricFacts
from suite.results.tracked import error_of
from suite.study.load import load_study
from suite.study.spec import Study
from suite.tracking.study_cases import StudyCases
from suite.worker.answers import score_of
from suite.worker.metrics import Metric, metric_of
from suite.worker.model import seed_globals
from suite.worker.split import Split
from suite.worker.tuning import tune

StudySource = str | Path | dict[str, Any]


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
        return error_of(score_of(model, self._split, found), MetricFacts.of(found))


def load_case(
    study: StudySource, algorithm: str, dataset: str, dimension: int, samples: int, *, fitted: bool = False
) -> tuple[Any, CaseData]:
    """The model and the data of one case, for the `setup` of an asv benchmark.

    From then on, libraries use only the study's number of threads.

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
    cases, case = _cases(study), (algorithm, dataset, dimension, samples)
    with cases.opened(case) as (trial, split):
        model = cases.fitted(case, trial, split) if fitted else cases.fresh(case, trial, split)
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
    cases = _cases(study)
    dimensions = sorted({trial.n_features for trial in cases.trials.values()})
    samples = sorted({trial.n_samples for trial in cases.trials.values()})
    return [cases.algorithms, list(cases.plan.datasets), dimensions, samples]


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
    with _cases(study).opened((algorithm, dataset, dimension, samples)) as (trial, split):
        return partial(tune, trial.recipe, split, trial.settings.metric, lambda: None)


def study_of(source: StudySource) -> Study:
    return load_study(None, **source) if isinstance(source, dict) else load_study(source)


_loaded: dict[str, StudyCases] = {}


def _cases(study: StudySource) -> StudyCases:
    if repr(study) not in _loaded:
        _loaded[repr(study)] = StudyCases(study_of(study))
    return _loaded[repr(study)]
