"""Evaluates families on one fold: by their shortcuts where those answer, else by the plain loop."""

import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from time import perf_counter
from traceback import format_exc
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing

from suite.worker.search.families import CandidateStep, Family
from suite.worker.search.scorer import KnownScorer
from suite.worker.search.sharing import Data, Params, Request


@dataclass(frozen=True)
class Problem:
    """What all folds have in common."""

    estimator: BaseEstimator
    X: Data
    y: Data
    classes: np.ndarray
    scorers: Sequence[KnownScorer]
    scores_training_rows: bool
    error_score: float | str


class FoldResult(NamedTuple):
    """One candidate on one fold."""

    scores: np.ndarray
    """By query (test rows, then training rows) and scorer."""
    shortcut: str = ""
    fit_time: float = np.nan
    score_time: float = np.nan
    fit_error: str | None = None


@dataclass(frozen=True)
class FoldData:
    """A fold's data as one step receives it."""

    X: Data
    y: Data
    queries: Sequence[Data]

    def copy(self) -> "FoldData":
        """Estimators may overwrite their input."""
        return FoldData(deepcopy(self.X), deepcopy(self.y), [deepcopy(rows) for rows in self.queries])


def _transformed(step: CandidateStep, rows: FoldData) -> FoldData:
    transformer, rows = step.build(), rows.copy()
    if hasattr(transformer, "fit_transform"):
        X = transformer.fit_transform(rows.X, rows.y)
    else:
        X = transformer.fit(rows.X, rows.y).transform(rows.X)
    return replace(rows, X=X, queries=[transformer.transform(query) for query in rows.queries])


class EarlySteps:
    """Fits a Pipeline's early steps on one fold, once for all the candidates that set them up the same.

    It keeps only the latest chain of them, which bounds the memory.
    """

    def __init__(self, rows: FoldData) -> None:
        self._chain: list[tuple[Hashable, FoldData]] = [(None, rows)]

    def after(self, steps: Sequence[CandidateStep]) -> FoldData:
        for depth, step in enumerate(steps, start=1):
            if depth == len(self._chain) or self._chain[depth][0] != step.key():
                del self._chain[depth:]
                self._chain.append((step.key(), _transformed(step, self._chain[-1][1])))
        return self._chain[len(steps)][1].copy()


def evaluate(
    problem: Problem, families: Sequence[Family], candidates: Mapping[int, Params], train: np.ndarray, test: np.ndarray
) -> dict[int, FoldResult]:
    queries = [test, train] if problem.scores_training_rows else [test]
    truths = [_safe_indexing(problem.y, rows) for rows in queries]
    X, y = _safe_indexing(problem.X, train), _safe_indexing(problem.y, train)
    early_steps = EarlySteps(FoldData(X, y, [_safe_indexing(problem.X, rows) for rows in queries]))
    results: dict[int, FoldResult] = {}
    for family in families:
        if family.steps:
            # Whatever goes wrong, the plain loop meets it again, and reports it for just the candidates it concerns.
            with suppress(Exception):
                evaluator = _by_shortcut if family.shortcut else _last_step_alone
                results.update(evaluator(problem, family, early_steps.after(family.steps[:-1]), truths))
        for number in family.members:
            if number not in results:
                model = CandidateStep(problem.estimator, candidates[number]).build()
                results[number] = _plain(problem, model, early_steps.after([]), truths)
    return results


def _by_shortcut(
    problem: Problem, family: Family, rows: FoldData, truths: Sequence[Data]
) -> Iterator[tuple[int, FoldResult]]:
    shortcut, model, numbers = family.shortcut, family.steps[-1].build(), list(family.members)
    assert shortcut
    methods = [scorer.method_of(model) for scorer in problem.scorers]
    if not all(hasattr(model, method) for method in methods):
        return
    labels = [problem.classes.searchsorted(np.asarray(y)) for y in truths]
    scores = np.empty((len(numbers), len(truths), len(methods)))
    replies = np.zeros(len(numbers), dtype=int)
    request = Request(model, list(family.members.values()), rows.X, rows.y, rows.queries, set(methods))
    for reply in shortcut.serve(request):
        positions, query = np.array(reply.positions), reply.query
        for column, (scorer, method) in enumerate(zip(problem.scorers, methods, strict=True)):
            scores[positions, query, column] = scorer.scores(
                reply, method, truths[query], labels[query], problem.classes
            )
        replies[positions] += 1
        for position in positions[replies[positions] == len(truths)].tolist():
            yield numbers[position], FoldResult(scores[position], shortcut.name)


def _last_step_alone(problem: Problem, family: Family, rows: FoldData, truths: Sequence[Data]) -> dict[int, FoldResult]:
    model = family.steps[-1].build()
    model.fit(rows.X, rows.y)
    queries = zip(rows.queries, truths, strict=True)
    scores = [[scorer.function(model, X, y) for scorer in problem.scorers] for X, y in queries]
    return dict.fromkeys(family.members, FoldResult(np.array(scores, dtype=float), "pipeline"))


def _plain(problem: Problem, model: BaseEstimator, rows: FoldData, truths: Sequence[Data]) -> FoldResult:
    """Fit and score, as GridSearchCV does. A failure is a score of `error_score`."""
    start = perf_counter()
    try:
        model.fit(rows.X, rows.y)
    except Exception:
        if problem.error_score == "raise":
            raise
        scores = np.full((len(truths), len(problem.scorers)), problem.error_score, dtype=float)
        return FoldResult(scores, "", perf_counter() - start, 0.0, format_exc())
    fitted = perf_counter()
    on_test = _scores(problem, model, rows.queries[0], truths[0])
    scored = perf_counter()
    on_train = [_scores(problem, model, X, y) for X, y in zip(rows.queries[1:], truths[1:], strict=True)]
    return FoldResult(np.array([on_test, *on_train], dtype=float), "", fitted - start, scored - fitted)


def _scores(problem: Problem, model: BaseEstimator, X: Data, y: Data) -> list[float | str]:
    scores: list[float | str] = []
    for scorer in problem.scorers:
        try:
            scores.append(scorer.function(model, X, y))
        except Exception:
            if problem.error_score == "raise":
                raise
            warnings.warn(f"Scoring failed, so this split scores {problem.error_score}:\n{format_exc()}", stacklevel=2)
            scores.append(problem.error_score)
    return scores
