"""The estimator: decides whether work can be shared, runs the folds and fills in GridSearchCV's attributes."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.parallel import Parallel, delayed

from suite.errors import InputError
from suite.search.fold import Outcome, Problem, evaluate
from suite.search.measures import Measure, measure_of
from suite.search.pipeline import Step
from suite.search.plan import Family, plan
from suite.search.sharing import Params

ROUNDING = 1e-12
TASKS_PER_WORKER = 8

Outcomes = dict[int, list[Outcome]]
"""By candidate's number, then by split."""


class GridSearch(GridSearchCV):
    """GridSearchCV, with the same parameters, attributes and scores, that does not repeat work between candidates.

    `cv_results_["shortcut"]` names what served each candidate, and is "" for the plain loop. The times of a candidate
    that shared work are NaN.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> "GridSearch":
        self._validate_params()
        X, y = indexable(X, y)
        candidates = list(ParameterGrid(self.param_grid))
        families = plan(self.estimator, candidates)
        shares = any(family.steps for family in families) and _is_simple(X, y, params)
        classes = np.unique(y) if shares else np.empty(0)
        measures = self._measures(classes) if shares else {}
        if not measures:
            super().fit(X, y, **params)
            self.cv_results_["shortcut"] = np.full(len(candidates), "")
            return self

        self.multimetric_ = isinstance(self.scoring, list | tuple | dict)
        if self.multimetric_:
            self._check_refit_for_multimetric(measures)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, params.get("groups")))
        if not splits:
            raise InputError("No fits were performed: cv gave no splits.")
        problem = Problem(
            self.estimator, X, y, classes, list(measures.values()), self.return_train_score, self.error_score
        )
        outcomes = self._evaluate(problem, families, candidates, splits)
        _report_failures(outcomes, self.error_score)
        self._settle_draws(problem, families, candidates, splits, outcomes)
        self._record(measures, candidates, len(splits), outcomes)
        self._choose(X, y)
        return self

    def _measures(self, classes: np.ndarray) -> dict[str, Measure]:
        """By their names in the results. Empty unless every scorer is a known one."""
        named = self.scoring if isinstance(self.scoring, dict) else {"score": self.scoring}
        if isinstance(self.scoring, list | tuple):
            named = {name: name for name in self.scoring if isinstance(name, str)}
            if len(named) < len(self.scoring):
                return {}
        measures = {name: measure_of(self.estimator, scoring, classes) for name, scoring in named.items()}
        known = {name: measure for name, measure in measures.items() if measure and isinstance(name, str)}
        return known if len(known) == len(named) else {}

    def _evaluate(
        self, problem: Problem, families: Sequence[Family], candidates: Sequence[Params], splits: Sequence[Any]
    ) -> Outcomes:
        # A task fits the early steps of a Pipeline afresh, so a fold is divided only as far as the workers need.
        workers = effective_n_jobs(self.n_jobs)
        parts = 1 if workers == 1 else min(len(families), math.ceil(TASKS_PER_WORKER * workers / len(splits)))
        shares = [families[part::parts] for part in range(parts)]
        tasks = (
            delayed(evaluate)(problem, share, {n: candidates[n] for f in share for n in f.members}, train, test)
            for train, test in splits
            for share in shares
        )
        outcomes: Outcomes = {}
        for done in Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch, verbose=self.verbose)(tasks):
            for number, outcome in done.items():
                outcomes.setdefault(number, []).append(outcome)
        return outcomes

    def _settle_draws(
        self,
        problem: Problem,
        families: Sequence[Family],
        candidates: Sequence[Params],
        splits: Sequence[Any],
        outcomes: Outcomes,
    ) -> None:
        """Among candidates that draw for first place, the scorer's last digit picks the winner. So ask the scorer."""
        labels = np.asarray(problem.y)
        complete = all(len(np.unique(labels[test])) == len(problem.classes) for _, test in splits)
        drawn: set[int] = set()
        for column, measure in enumerate(problem.measures):
            if measure.may_round_apart(complete):
                means = np.mean([[o.scores[0, column] for o in outcomes[n]] for n in range(len(candidates))], axis=1)
                best = np.flatnonzero(means >= np.fmax.reduce(means) - ROUNDING).tolist()
                drawn.update(best if len(best) > 1 else ())
        again = [part for family in families if (part := family.only(drawn)).shortcut]
        if again:
            by_scorers = replace(problem, measures=[replace(measure, metric=None) for measure in problem.measures])
            outcomes.update(self._evaluate(by_scorers, again, candidates, splits))

    def _record(
        self, measures: dict[str, Measure], candidates: Sequence[Params], n_splits: int, outcomes: Outcomes
    ) -> None:
        by_candidate = [outcomes[number] for number in range(len(candidates))]
        fits = [
            {"fit_time": outcome.fit_time, "score_time": outcome.score_time}
            | {
                key: dict(zip(measures, scores, strict=True))
                for key, scores in zip(("test_scores", "train_scores"), outcome.scores.tolist(), strict=False)
            }
            for by_split in by_candidate
            for outcome in by_split
        ]
        self.cv_results_ = self._format_results(candidates, n_splits, fits)
        self.cv_results_["shortcut"] = np.array([max(o.shortcut for o in by_split) for by_split in by_candidate])
        scorers = {name: measure.scorer for name, measure in measures.items()}
        self.scorer_ = scorers if self.multimetric_ else scorers["score"]
        self.n_splits_ = n_splits

    def _choose(self, X: Any, y: Any) -> None:
        metric = self.refit if self.multimetric_ else "score"
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, metric, self.cv_results_)
            self.best_params_ = self.cv_results_["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        if self.refit:
            self.best_estimator_ = Step(self.estimator, self.best_params_).build()
            start = perf_counter()
            self.best_estimator_.fit(X, y)
            self.refit_time_ = perf_counter() - start
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _is_simple(X: Any, y: Any, params: Params) -> bool:
    """Whether this is rows with one class each, and nothing else has to reach the estimator or the scorers."""
    if y is None or set(params) - {"groups"} or (params and get_config()["enable_metadata_routing"]):
        return False
    # A square X may be a precomputed kernel or distances, which are split by column too.
    shape: Sequence[int] = getattr(X, "shape", ())
    square = len(shape) == 2 and shape[0] == shape[1]
    return not square and np.ndim(y) == 1 and type_of_target(y) in ("binary", "multiclass")


def _report_failures(outcomes: Outcomes, error_score: float | str) -> None:
    errors = Counter(outcome.fit_error for by_split in outcomes.values() for outcome in by_split)
    fits, failed = errors.total(), errors.total() - errors.pop(None, 0)
    details = "\n".join(f"{count} fits failed with:\n{error}" for error, count in errors.items())
    if failed == fits:
        raise InputError(f"All the {fits} fits failed.\n{details}")
    if failed:
        message = f"{failed} fits failed out of a total of {fits}, and score {error_score}.\n{details}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)
