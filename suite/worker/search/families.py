"""Sorts candidates into families that share work. Nothing is fitted here."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from suite.worker.search.sharing import Params, Shortcut
from suite.worker.search.shortcuts import SHORTCUTS


@dataclass(frozen=True)
class CandidateStep:
    """An estimator, and the parameters that a candidate sets on it."""

    base: BaseEstimator
    params: Params

    def build(self) -> BaseEstimator:
        return clone(self.base).set_params(**clone(dict(self.params), safe=False))

    def key(self) -> Hashable:
        """Equal only for steps that are sure to be the same."""
        return _identity(self.base), frozenset((name, _identity(value)) for name, value in self.params.items())


def _identity(value: object) -> object:
    # The type matters: max_features=1 and max_features=1.0 are different models.
    if isinstance(value, str | int | float | np.number):
        return type(value), value
    return tuple(map(_identity, value)) if type(value) is tuple else id(value)


def _steps_of(estimator: BaseEstimator, params: Params) -> list[CandidateStep]:
    """A candidate's steps, of which a lone estimator has one. Empty if it cannot be taken apart."""
    if type(estimator) is not Pipeline:
        return [CandidateStep(estimator, params)]
    bases = dict(estimator.steps)
    if not bases or len(bases) < len(estimator.steps):
        return []
    own: dict[str, dict[str, object]] = {name: {} for name in bases}
    for key, value in params.items():
        name, nested, rest = key.partition("__")
        if name not in bases:
            return []
        if nested:
            own[name][rest] = value
        else:
            bases[name] = value
    *early, last = (CandidateStep(base, own[name]) for name, base in bases.items())
    return [*(step for step in early if step.params or step.base not in (None, "passthrough")), last]


@dataclass(frozen=True)
class Family:
    """Candidates that are evaluated together."""

    members: dict[int, Params]
    """By candidate's number: all the parameters of its last step, where a shortcut needs them."""
    steps: Sequence[CandidateStep] = ()
    """The first member's. Empty for the plain loop."""

    @property
    def shortcut(self) -> Shortcut | None:
        return SHORTCUTS[type(self.steps[-1].base)] if any(self.members.values()) else None

    def only(self, numbers: Collection[int]) -> "Family":
        return replace(self, members={number: self.members[number] for number in self.members if number in numbers})


def find_families(estimator: BaseEstimator, candidates: Sequence[Params]) -> list[Family]:
    """Every candidate in one family. Families with the same early steps are next to each other."""
    defaults: dict[int, Params] = {}
    families: dict[Hashable, Family] = {}
    for number, params in enumerate(candidates):
        steps = _steps_of(estimator, params)
        key: Hashable = number
        settings: Params = {}
        if steps and (shortcut := SHORTCUTS.get(type(steps[-1].base))):
            *early, last = steps
            if id(last.base) not in defaults:
                defaults[id(last.base)] = last.base.get_params(deep=False)
            settings = {**defaults[id(last.base)], **last.params}
            if varies := shortcut.varies(settings):
                fixed = {name: value for name, value in last.params.items() if name not in varies}
                shared_steps = [*early, CandidateStep(last.base, fixed)]
                key = varies, *(step.key() for step in shared_steps)
        families.setdefault(key, Family({}, steps)).members[number] = settings

    first_steps = Counter(family.steps[0].key() for family in families.values() if len(family.steps) > 1)

    def settled(family: Family) -> Family:
        if len(family.members) > 1:
            return family
        shares_steps = len(family.steps) > 1 and first_steps[family.steps[0].key()] > 1
        return Family({number: {} for number in family.members}, family.steps if shares_steps else ())

    order: dict[Hashable, int] = {}
    return sorted(
        map(settled, families.values()),
        key=lambda family: [order.setdefault(step.key(), len(order)) for step in family.steps[:-1]],
    )
