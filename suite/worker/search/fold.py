"""Evaluates families on one fold: by their shortcuts where those answer, else by the plain loop."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter
from traceback import format_exc
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

from suite.worker.search.measures import Measure
from suite.worker.search.pipeline import CandidateStep, FoldData, Preparer
from suite.worker.search.plan import Family
from suite.worker.search.sharing import Params, Request


@dataclass(frozen=True)
class Problem:
    """What all folds have in common."""

    estimator: Any
    X: Any
    y: Any
    classes: np.ndarray
    measures: Sequence[Measure]
    scores_training_rows: bool
    error_score: float | str


class FoldResult(NamedTuple):
    """One candidate on one fold."""

    scores: np.ndarray
    """By query (test rows, then training rows) and measure."""
    shortcut: str = ""
    fit_time: float = np.nan
    score_time: float = np.nan
    fit_error: str | None = None


def evaluate(
    problem: Problem, families: Sequence[Family], candidates: Mapping[int, Params], train: Any, test: Any
) -> dict[int, FoldResult]:
    queries = [test, train] if problem.scores_training_rows else [test]
    truths = [_safe_indexing(problem.y, rows) for rows in queries]
    X, y = _safe_indexing(problem.X, train), _safe_indexing(problem.y, train)
    preparer = Preparer(FoldData(X, y, [_safe_indexing(problem.X, rows) for rows in queries]))
    results: dict[int, FoldResult] = {}
    for family in families:
        if family.steps:
            # Whatever goes wrong, the plain loop meets it again, and reports it for just the candidates it concerns.
            with suppress(Exception):
                evaluator = _by_shortcut if family.shortcut else _last_step_alone
                results.update(evaluator(problem, family, preparer.after(family.steps[:-1]), truths))
        for number in family.members:
            if number not in results:
                model = CandidateStep(problem.estimator, candidates[number]).build()
                results[number] = _plain(problem, model, preparer.after([]), truths)
    return results


def _by_shortcut(
    problem: Problem, family: Family, rows: FoldData, truths: Sequence[Any]
) -> Iterator[tuple[int, FoldResult]]:
    shortcut, model, numbers = family.shortcut, family.steps[-1].build(), list(family.members)
    assert shortcut
    methods = [measure.method_of(model) for measure in problem.measures]
    if not all(hasattr(model, method) for method in methods):
        return
    labels = [problem.classes.searchsorted(np.asarray(y)) for y in truths]
    scores = np.empty((len(numbers), len(truths), len(methods)))
    replies = np.zeros(len(numbers), dtype=int)
    request = Request(model, list(family.members.values()), rows.X, rows.y, rows.queries, set(methods))
    for reply in shortcut.serve(request):
        positions, query = np.array(reply.positions), reply.query
        for column, (measure, method) in enumerate(zip(problem.measures, methods, strict=True)):
            scores[positions, query, column] = measure.scores(
                reply, method, truths[query], labels[query], problem.classes
            )
        replies[positions] += 1
        for position in positions[replies[positions] == len(truths)].tolist():
            yield numbers[position], FoldResult(scores[position], shortcut.name)


def _last_step_alone(problem: Problem, family: Family, rows: FoldData, truths: Sequence[Any]) -> dict[int, FoldResult]:
    model = family.steps[-1].build()
    model.fit(rows.X, rows.y)
    queries = zip(rows.queries, truths, strict=True)
    scores = [[measure.scorer(model, X, y) for measure in problem.measures] for X, y in queries]
    return dict.fromkeys(family.members, FoldResult(np.array(scores, dtype=float), "pipeline"))


def _plain(problem: Problem, model: Any, rows: FoldData, truths: Sequence[Any]) -> FoldResult:
    """Fit and score, as GridSearchCV does. A failure is a score of `error_score`."""
    start = perf_counter()
    try:
        model.fit(rows.X, rows.y)
    except Exception:
        if problem.error_score == "raise":
            raise
        scores = np.full((len(truths), len(problem.measures)), problem.error_score, dtype=float)
        return FoldResult(scores, "", perf_counter() - start, 0.0, format_exc())
    fitted = perf_counter()
    on_test = _scores(problem, model, rows.queries[0], truths[0])
    scored = perf_counter()
    on_train = [_scores(problem, model, X, y) for X, y in zip(rows.queries[1:], truths[1:], strict=True)]
    return FoldResult(np.array([on_test, *on_train], dtype=float), "", fitted - start, scored - fitted)


def _scores(problem: Problem, model: Any, X: Any, y: Any) -> list[Any]:
    scores: list[Any] = []
    for measure in problem.measures:
        try:
            scores.append(measure.scorer(model, X, y))
        except Exception:
            if problem.error_score == "raise":
                raise
            warnings.warn(f"Scoring failed, so this split scores {problem.error_score}:\n{format_exc()}", stacklevel=2)
            scores.append(problem.error_score)
    return scores
