"""A trial: one case on one split, as the plan holds it before it runs."""

import json
import math
import re
from dataclasses import dataclass, replace
from typing import Any

from suite.datasets.dataset import Cut
from suite.results.schema import Case
from suite.worker.algorithms.catalogue import Algorithm
from suite.worker.recipe import Recipe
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

    def choice(self, row: dict[str, Any]) -> dict[str, Any]:
        """The parameters that its search chose, given its row. Empty without a search."""
        if not self.recipe.grid:
            return {}
        return candidates(self.recipe, self.cut.design.seed_of(self.split))[row["best_place"]]

    def settled(self, row: dict[str, Any]) -> Trial:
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

    def row(self) -> dict[str, Any]:
        names = ("part", "dataset", "algorithm", "params", "varied", "n_features", "n_samples", "split")
        return {name: getattr(self, name) for name in names}


def size_of(grids: list[dict[str, list[Any]]]) -> int:
    """How many candidates the grids hold."""
    return sum(math.prod(map(len, grid.values())) for grid in grids)


def as_json(params: dict[str, Any]) -> str:
    """Objects are given by their repr, less memory addresses, which differ from run to run."""
    return json.dumps(params, ensure_ascii=False, default=lambda value: re.sub(r" at 0x\w+", "", repr(value)))
