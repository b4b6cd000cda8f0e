"""Pipelines: a step that is set up the same for several candidates is fitted once per fold."""

from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from suite.worker.search.sharing import Params


@dataclass(frozen=True)
class CandidateStep:
    """An estimator, and the parameters that a candidate sets on it."""

    base: Any
    params: Params

    def build(self) -> Any:
        return clone(self.base).set_params(**clone(dict(self.params), safe=False))

    def key(self) -> Hashable:
        """Equal only for steps that are sure to be the same."""
        return _identity(self.base), frozenset((name, _identity(value)) for name, value in self.params.items())


def _identity(value: object) -> object:
    # The type matters: max_features=1 and max_features=1.0 are different models.
    if isinstance(value, str | int | float | np.number):
        return type(value), value
    return tuple(map(_identity, value)) if type(value) is tuple else id(value)


@dataclass(frozen=True)
class FoldData:
    """A fold's data as one step receives it."""

    X: Any
    y: Any
    queries: Sequence[Any]

    def copy(self) -> "FoldData":
        """Estimators may overwrite their input."""
        return FoldData(deepcopy(self.X), deepcopy(self.y), [deepcopy(rows) for rows in self.queries])


def steps_of(estimator: Any, params: Params) -> list[CandidateStep] | None:
    """A candidate's steps, of which a lone estimator has one. None if it cannot be taken apart."""
    if type(estimator) is not Pipeline:
        return [CandidateStep(estimator, params)]
    bases = dict(estimator.steps)
    if not bases or len(bases) < len(estimator.steps):
        return None
    own: dict[str, dict[str, Any]] = {name: {} for name in bases}
    for key, value in params.items():
        name, nested, rest = key.partition("__")
        if name not in bases:
            return None
        if nested:
            own[name][rest] = value
        else:
            bases[name] = value
    *early, last = (CandidateStep(base, own[name]) for name, base in bases.items())
    return [*(step for step in early if step.params or step.base not in (None, "passthrough")), last]


def _transformed(step: CandidateStep, rows: FoldData) -> FoldData:
    transformer, rows = step.build(), rows.copy()
    if hasattr(transformer, "fit_transform"):
        X = transformer.fit_transform(rows.X, rows.y)
    else:
        X = transformer.fit(rows.X, rows.y).transform(rows.X)
    return replace(rows, X=X, queries=[transformer.transform(query) for query in rows.queries])


class Preparer:
    """Runs early steps on one fold. It keeps only the latest chain of them, which bounds the memory."""

    def __init__(self, rows: FoldData) -> None:
        self._chain: list[tuple[Hashable, FoldData]] = [(None, rows)]

    def after(self, steps: Sequence[CandidateStep]) -> FoldData:
        for depth, step in enumerate(steps, start=1):
            if depth == len(self._chain) or self._chain[depth][0] != step.key():
                del self._chain[depth:]
                self._chain.append((step.key(), _transformed(step, self._chain[-1][1])))
        return self._chain[len(steps)][1].copy()
