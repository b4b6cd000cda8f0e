"""The estimator: decides whether work can be shared, runs the folds and fills in GridSearchCV's attributes."""

import math
import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.parallel import Parallel, delayed

from suite.worker.errors import InputError
from suite.worker.search.families import CandidateStep, Family, find_families
from suite.worker.search.fold import FoldResult, Problem, evaluate
from suite.worker.search.scorer import KnownScorer, known_scorer
from suite.worker.search.sharing import Data, Params

ROUNDING = 1e-12
TASKS_PER_WORKER = 8

Splits = Sequence[tuple[np.ndarray, np.ndarray]]
"""The training rows and the test rows of each."""
FoldResults = dict[int, list[FoldResult]]
"""By candidate's number, then by split."""


class GridSearch(GridSearchCV):
    """GridSearchCV, with the same parameters, attributes and scores, that does not repeat work between candidates.

    Work is shared only where the result is exactly that of fitting each candidate: for k nearest neighbours, SVC, and
    a Pipeline's early steps, and, given an integer `random_state`, for trees, forests, AdaBoost and gradient boosting.
    Any other search runs as GridSearchCV's does, and so does one with callbacks, on itself or on an estimator in it.

    Parameters
    ----------
    estimator : estimator
        The classifier or Pipeline to tune. Types are matched exactly, so a subclass gets no shortcut.
    param_grid : dict or list of dicts
        Each parameter's name with the values to try. A list holds several such grids.
    scoring : str, callable, list, tuple or dict, default=None
        The scorer, or several. None uses the estimator's `score`. Work is shared for None, for scikit-learn's names of
        accuracy, balanced accuracy, F1, precision, recall, ROC AUC, average precision, MCC, log loss and Brier score,
        and for `suite.search.MetricScorer`. Any other scorer leaves the whole search to GridSearchCV.
    n_jobs : int, default=None
        How many processes to use. None is one, and -1 is one for each core.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all rows. With several scorers, the name of the one that chooses it.
        A callable takes `cv_results_` and returns the index of the best.
    cv : int, splitter or iterable of (train, test), default=None
        The splits. A number is that many stratified folds, and None is five.
    verbose : int, default=0
        How much progress to print. Where work is shared, this is joblib's progress, not a line for each fit.
    pre_dispatch : int or str, default="2*n_jobs"
        How many tasks joblib prepares ahead.
    error_score : "raise" or float, default=numpy.nan
        The score of a candidate that fails on a split, or "raise" to raise its error.
    return_train_score : bool, default=False
        Whether `cv_results_` also holds scores on the training rows.

    Attributes
    ----------
    cv_results_ : dict of arrays
        As in GridSearchCV, with one more key: "shortcut" names what served each candidate, and is "" if it was fitted
        on its own. The fit and score times of a candidate that shared work are NaN.
    best_params_ : dict
        The best candidate's parameters.
    best_score_ : float
        Its mean score on the test rows of the splits.
    best_estimator_ : estimator
        That candidate fitted on all rows, if `refit` is set. `predict` and `score` use it.
    best_index_, scorer_, n_splits_, refit_time_, multimetric_, classes_, n_features_in_, feature_names_in_
        As in GridSearchCV.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> from suite import GridSearch
    >>> search = GridSearch(KNeighborsClassifier(), {"n_neighbors": range(1, 31)}).fit(*load_wine(return_X_y=True))
    >>> search.cv_results_["shortcut"][:2].tolist()
    ['knn', 'knn']
    """

    def fit(self, X: Data, y: Data = None, **params: object) -> Self:
        """Scores every candidate on every split, and refits the best one if `refit` is set.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,), default=None
            The class of each row.
        **params
            `groups` for the splitter. Any other, such as `sample_weight`, goes to the estimator's `fit`, and then no
            work is shared.

        Returns
        -------
        self
        """
        self._validate_params()
        X, y = indexable(X, y)
        candidates = list(ParameterGrid(self.param_grid))
        families = find_families(self.estimator, candidates)
        shares = any(family.steps for family in families) and _is_simple(X, y, params)
        # A callback is told of every fit, and may stop one early. So all of them must take place.
        shares = shares and not _has_callbacks(self)
        classes = np.unique(y) if shares else np.empty(0)
        scorers = self._known_scorers(classes) if shares else {}
        if not scorers:
            super().fit(X, y, **params)
            self.cv_results_["shortcut"] = np.full(len(candidates), "")
            return self

        self.multimetric_ = isinstance(self.scoring, list | tuple | dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(scorers)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, params.get("groups")))
        if not splits:
            raise InputError("No fits were performed: cv gave no splits.")
        problem = Problem(
            self.estimator, X, y, classes, list(scorers.values()), self.return_train_score, self.error_score
        )
        results = self._evaluate(problem, families, candidates, splits)
        _report_failures(results, self.error_score)
        self._settle_draws(problem, families, candidates, splits, results)
        self._record(scorers, candidates, len(splits), results)
        self._choose(X, y)
        return self

    def _known_scorers(self, classes: np.ndarray) -> dict[str, KnownScorer]:
        """By their names in the results. Empty unless every scorer is a known one."""
        named = self.scoring if isinstance(self.scoring, dict) else {"score": self.scoring}
        if isinstance(self.scoring, list | tuple):
            named = {name: name for name in self.scoring if isinstance(name, str)}
            if len(named) < len(self.scoring):
                return {}
        scorers = {name: known_scorer(self.estimator, scoring, classes) for name, scoring in named.items()}
        known = {name: scorer for name, scorer in scorers.items() if scorer and isinstance(name, str)}
        return known if len(known) == len(named) else {}

    def _evaluate(
        self, problem: Problem, families: Sequence[Family], candidates: Sequence[Params], splits: Splits
    ) -> FoldResults:
        # A task fits the early steps of a Pipeline afresh, so a fold is divided only as far as the workers need.
        workers = effective_n_jobs(self.n_jobs)
        parts = 1 if workers == 1 else min(len(families), math.ceil(TASKS_PER_WORKER * workers / len(splits)))
        shares = [families[part::parts] for part in range(parts)]
        tasks = (
            delayed(evaluate)(problem, share, _candidates_in(share, candidates), train, test)
            for train, test in splits
            for share in shares
        )
        results: FoldResults = {}
        for done in Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch, verbose=self.verbose)(tasks):
            for number, result in done.items():
                results.setdefault(number, []).append(result)
        return results

    def _settle_draws(
        self,
        problem: Problem,
        families: Sequence[Family],
        candidates: Sequence[Params],
        splits: Splits,
        results: FoldResults,
    ) -> None:
        """Among candidates that draw for first place, the scorer's last digit picks the winner. So ask the scorer."""
        labels = np.asarray(problem.y)
        complete = all(len(np.unique(labels[test])) == len(problem.classes) for _, test in splits)
        drawn: set[int] = set()
        for column, scorer in enumerate(problem.scorers):
            if scorer.may_round_apart(complete):
                means = np.array([_mean_test_score(results[number], column) for number in range(len(candidates))])
                best = np.flatnonzero(means >= np.fmax.reduce(means) - ROUNDING).tolist()
                if len(best) > 1:
                    drawn.update(best)
        narrowed = [family.only(drawn) for family in families]
        again = [family for family in narrowed if family.shortcut]
        if again:
            exact = replace(problem, scorers=[replace(scorer, metric=None) for scorer in problem.scorers])
            results.update(self._evaluate(exact, again, candidates, splits))

    def _record(
        self, scorers: dict[str, KnownScorer], candidates: Sequence[Params], n_splits: int, results: FoldResults
    ) -> None:
        by_candidate = [results[number] for number in range(len(candidates))]
        fits = [_as_record(result, scorers) for by_split in by_candidate for result in by_split]
        self.cv_results_ = self._format_results(candidates, n_splits, fits)
        self.cv_results_["shortcut"] = np.array([max(each.shortcut for each in by_split) for by_split in by_candidate])
        functions = {name: scorer.function for name, scorer in scorers.items()}
        self.scorer_ = functions if self.multimetric_ else functions["score"]
        self.n_splits_ = n_splits

    def _choose(self, X: Data, y: Data) -> None:
        metric = self.refit if self.multimetric_ else "score"
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, metric, self.cv_results_)
            self.best_params_ = self.cv_results_["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        if self.refit:
            self.best_estimator_ = CandidateStep(self.estimator, self.best_params_).build()
            start = perf_counter()
            self.best_estimator_.fit(X, y)
            self.refit_time_ = perf_counter() - start
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _candidates_in(families: Sequence[Family], candidates: Sequence[Params]) -> dict[int, Params]:
    return {number: candidates[number] for family in families for number in family.members}


def _mean_test_score(by_split: list[FoldResult], column: int) -> float:
    return float(np.mean([result.scores[0, column] for result in by_split]))


def _as_record(result: FoldResult, names: Collection[str]) -> dict[str, object]:
    """A fit in the form that GridSearchCV makes `cv_results_` from."""
    record: dict[str, object] = {"fit_time": result.fit_time, "score_time": result.score_time}
    for key, scores in zip(("test_scores", "train_scores"), result.scores.tolist(), strict=False):
        record[key] = dict(zip(names, scores, strict=True))
    return record


def _is_simple(X: Data, y: Data, params: Params) -> bool:
    """Whether this is rows with one class each, and nothing else has to reach the estimator or the scorers."""
    if y is None or set(params) - {"groups"} or (params and get_config()["enable_metadata_routing"]):
        return False
    # A square X may be a precomputed kernel or distances, which are split by column too.
    shape: Sequence[int] = getattr(X, "shape", ())
    square = len(shape) == 2 and shape[0] == shape[1]
    return not square and np.ndim(y) == 1 and type_of_target(y) in ("binary", "multiclass")


def _has_callbacks(value: object) -> bool:
    """Whether `set_callbacks` was used on this estimator, or on one among its parameters at any depth."""
    if isinstance(value, Mapping):
        return any(map(_has_callbacks, value.values()))
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return any(map(_has_callbacks, value))
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return False
    # scikit-learn has no public way to ask.
    return hasattr(value, "_skl_callbacks") or _has_callbacks(value.get_params(deep=False))


def _report_failures(results: FoldResults, error_score: float | str) -> None:
    errors = Counter(result.fit_error for by_split in results.values() for result in by_split)
    fits = errors.total()
    del errors[None]
    failed = errors.total()
    details = "\n".join(f"{count} fits failed with:\n{error}" for error, count in errors.items())
    if failed == fits:
        raise InputError(f"All the {fits} fits failed.\n{details}")
    if failed:
        message = f"{failed} fits failed out of a total of {fits}, and score {error_score}.\n{details}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)
