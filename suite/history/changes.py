"""A change of one measure along a history, and whether it lasted."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from suite.results.schema import CALL_TIMES, Case

TRACKED_COSTS = [*CALL_TIMES, "search_seconds", "memory_bytes"]
COST_OF_UNIT = {"seconds": "fit_seconds", "bytes": "memory_bytes"}
"""A user's own benchmark with one of these units is a cost, and gets the tolerance of this column."""

Benchmarked = Case | tuple[str, str]
"""A case, or a user's own benchmark with its parameters."""


@dataclass(frozen=True)
class Change:
    subject: Benchmarked
    measure: str
    kind: str
    """As in a check: worse, better, broken, fixed or missing."""
    shape: str
    """ "step", "drift", "undone" for a step that did not last, or "suspect" for a cost that was seen only once."""
    before: str
    after: str
    old: float | None
    new: float | None

    @property
    def name(self) -> str:
        return self.subject.algorithm if isinstance(self.subject, Case) else self.subject[0]

    @property
    def is_cost(self) -> bool:
        return self.measure in TRACKED_COSTS

    @property
    def size(self) -> float:
        """For ordering changes of one sort."""
        if self.old is None or self.new is None:
            return math.inf
        return abs(math.log(self.new / self.old) if self.is_cost else self.new - self.old)


def mark_undone(changes: list[Change], undoes: Callable[[Change, Change], bool]) -> list[Change]:
    """Where a step returns to the level before an earlier one, marks both and all between them as "undone"."""
    marked = list(changes)
    standing: dict[tuple[Benchmarked, str], list[int]] = defaultdict(list)
    for place, change in enumerate(changes):
        if change.shape != "step":
            continue
        places = standing[change.subject, change.measure]
        places.append(place)
        for position, earlier in enumerate(places[:-1]):
            if undoes(changes[earlier], change):
                for undone in places[position:]:
                    marked[undone] = replace(changes[undone], shape="undone")
                del places[position:]
                break
    return marked
