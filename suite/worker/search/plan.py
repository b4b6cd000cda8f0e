"""Sorts candidates into families that share work. Nothing is fitted here."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from suite.worker.search import adaboost, forest, gradient_boosting, knn, svc, tree
from suite.worker.search.pipeline import CandidateStep, steps_of
from suite.worker.search.sharing import Params, Shortcut

SHORTCUTS: dict[type, Shortcut] = {
    kind: shortcut
    for shortcut in (
        knn.SHORTCUT,
        svc.SHORTCUT,
        tree.SHORTCUT,
        forest.SHORTCUT,
        adaboost.SHORTCUT,
        *gradient_boosting.SHORTCUTS,
    )
    for kind in shortcut.types
}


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


def find_families(estimator: Any, candidates: Sequence[Params]) -> list[Family]:
    """Every candidate in one family. Families with the same early steps are next to each other."""
    defaults: dict[int, Params] = {}
    families: dict[Hashable, Family] = {}
    for number, params in enumerate(candidates):
        steps = steps_of(estimator, params) or []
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
