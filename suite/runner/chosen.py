"""Trials that take their parameters from another trial's search, with `params_from`."""

import json
from dataclasses import replace
from functools import cache

from suite.results.shards import Row
from suite.runner.queue import Batch, Record
from suite.study.trial import Trial, as_json
from suite.worker.recipe import Params, Recipe
from suite.worker.trial import Outcome


def with_choice(recipe: Recipe, chosen: Params, varied: str) -> Recipe:
    """The recipe with the parameters that a search chose, but for those that a validation curve varies."""
    kept = {name: recipe.params[name] for name in json.loads(varied or "{}")}
    return replace(recipe, params=recipe.params | chosen | kept)


def with_chosen_params(searches: dict[int, int], trials: list[Trial], rows: list[Row], record: Record) -> Batch:
    """The trials that waited for a search, with its choice. Those whose search failed are recorded as skipped."""

    @cache
    def recipe(own: Recipe, search: int, varied: str) -> Recipe:
        return with_choice(own, trials[search].choice(rows[search]), varied)

    batch = []
    for number, search in searches.items():
        trial = trials[number]
        if rows[search]["status"] == "ok":
            trial = replace(trial, recipe=recipe(trial.recipe, search, trial.varied))
            rows[number]["params"] = as_json(trial.recipe.params)
            batch.append((number, trial))
        else:
            reason = f"its search did not finish: {rows[search]['reason']}"
            record(number, Outcome("skipped", reason))
    return batch
