"""Choosing an estimator's parameters on inner folds of the training rows."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils.random import sample_without_replacement

from suite.worker.metrics import Metric, metric_of
from suite.worker.model import arguments, model_for
from suite.worker.prepare import Prepare
from suite.worker.recipe import Params, Recipe
from suite.worker.search import GridSearch, MetricScorer
from suite.worker.split import Split


def candidates(recipe: Recipe, seed: int) -> list[Params]:
    """The whole grid, or as many random members as the budget allows."""
    grid = ParameterGrid(recipe.grid)
    if recipe.budget is None or recipe.budget >= len(grid):
        return list(grid)
    return [grid[i] for i in np.sort(sample_without_replacement(len(grid), recipe.budget, random_state=seed))]


def tune(recipe: Recipe, split: Split, metric: str | Metric, sign_of_life: Callable[[], None]) -> tuple[int, float]:
    """The best one's place among the candidates, and its mean score on the inner folds."""
    assert split.tuning, "a recipe with a grid is always given inner folds"
    values, prepare, folds = split.tuning
    steps = [] if prepare is None else [("prepare", Prepare(**prepare))]
    tried = candidates(recipe, split.seed)
    classes = tuple(split.classes[number] for number in split.known) if split.classes else ()
    search = GridSearch(
        Pipeline([*steps, ("model", model_for(recipe, split, {}))]),
        [{f"model__{name}": [value] for name, value in arguments(each, recipe, split).items()} for each in tried],
        scoring=MetricScorer(metric, split.average, sign_of_life, classes),
        cv=folds,
        refit=False,
    )
    means = np.full(1, np.nan)
    with suppress(ValueError):  # raised, with a page of tracebacks, if every fit fails
        means = search.fit(values, split.y_fit).cv_results_["mean_test_score"]
    if np.isnan(means).all():
        search.set_params(error_score="raise").fit(values, split.y_fit)  # for the estimator's own error
        raise ValueError(f"no candidate has a {metric_of(metric).label} on every inner fold")
    best = int(np.nanargmax(means))
    return best, float(means[best] if metric_of(metric).higher_is_better else -means[best])
