"""A trial is one case on one split, as the plan holds it. With `params_from`, a search chooses its parameters."""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from suite.datasets.dataset import Cut, Dataset
from suite.results.schema import Case, Row
from suite.worker.algorithms.catalogue import Algorithm
from suite.worker.recipe import Params, Recipe
from suite.worker.trial import Settings
from suite.worker.tuning import candidates

_USERS_ALGORITHM = Algorithm("", "", seconds=10)


@dataclass(frozen=True, slots=True)
class Trial:
    """One case on one split."""

    part: str
    dataset: str
    algorithm: str
    params: str
    varied: str
    """As JSON, the values that make it one point of a validation curve. Otherwise empty."""
    n_features: int
    n_samples: int
    recipe: Recipe
    settings: Settings
    cut: Cut
    skip: str = ""
    """Why it is not to run, if it is not."""
    search: tuple[Case, int] | None = None
    """The case and split whose search chooses its parameters, with `params_from`."""

    @property
    def split(self) -> int:
        return self.cut.index

    @property
    def case(self) -> Case:
        return Case.of(self.row())

    def choice(self, row: Row) -> Params:
        """The parameters that its search chose, given its row. Empty without a search."""
        if not self.recipe.grid:
            return {}
        return candidates(self.recipe, self.cut.design.seed_of(self.split))[row["best_place"]]

    def with_choice(self, chosen: Params) -> Trial:
        """This trial with the parameters that another's search chose, but for those that a validation curve varies."""
        kept = {name: self.recipe.params[name] for name in json.loads(self.varied or "{}")}
        return replace(self, recipe=replace(self.recipe, params=self.recipe.params | chosen | kept))

    def settled(self, row: Row) -> Trial:
        """This trial without a search, and with the parameters that its row says the search chose."""
        params = self.recipe.params | self.choice(row)
        return replace(self, recipe=replace(self.recipe, params=params, grid=[]), cut=replace(self.cut, inner_splits=0))

    @property
    def cost(self) -> float:
        """A guess at its seconds. A user's own estimator is taken to be slow."""
        like = self.recipe.builtin or _USERS_ALGORITHM
        candidates = size_of(self.recipe.grid)
        fits = 1 + min(candidates, self.recipe.budget or candidates) * self.cut.inner_splits
        return fits * (0.001 + like.seconds * (self.n_samples / 2000) ** like.growth * (self.n_features / 32) ** 0.5)

    def row(self) -> Row:
        names = ("part", "dataset", "algorithm", "params", "varied", "n_features", "n_samples", "split")
        return {name: getattr(self, name) for name in names}


def size_of(grids: list[dict[str, list[Any]]]) -> int:
    """How many candidates the grids hold."""
    return sum(math.prod(map(len, grid.values())) for grid in grids)


def as_json(params: Params) -> str:
    """Objects are given by their repr, less memory addresses, which differ from run to run."""
    return json.dumps(params, ensure_ascii=False, default=lambda value: re.sub(r" at 0x\w+", "", repr(value)))


def with_searches(
    trials: list[Trial], part: str, origin: str, spare: list[Trial], datasets: dict[str, Dataset]
) -> list[Trial]:
    """The trials, with each of the part's tied to a search of the origin's that held out the trial's test rows.

    That is the first such search of its dataset and algorithm, at the largest size and at the same or the largest
    dimension. `spare` holds the origin's searches on the part's own splits, which are added where none would do.
    """

    @cache
    def test_rows(dataset: str, cut: Cut) -> frozenset[int]:
        """Empty for a generator, which draws each split afresh."""
        return frozenset(datasets[dataset].test_rows(cut).tolist())

    def held_out(trial: Trial) -> frozenset[int]:
        return test_rows(trial.dataset, Cut(trial.cut.design, trial.split, None, None))

    searches: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for trial in (*trials, *spare):
        if trial.recipe.grid and (trial.part == origin or trial.part.startswith(f"{origin} for ")):
            searches[trial.dataset, trial.algorithm].append(trial)

    def tied(trial: Trial) -> Trial:
        safe = [one for one in searches[trial.dataset, trial.algorithm] if held_out(trial) <= held_out(one)]
        if not safe:
            return trial
        first = [one for one in safe if (one.part, one.split) == (safe[0].part, safe[0].split)]
        search = max(first, key=lambda one: (one.n_features == trial.n_features, one.n_samples, one.n_features))
        return replace(trial, search=(search.case, search.split))

    trials = [tied(trial) if trial.part == part and not trial.search else trial for trial in trials]
    needed = {trial.search for trial in trials}
    return trials + [trial for trial in spare if (trial.case, trial.split) in needed]
