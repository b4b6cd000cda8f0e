"""A verdict on one measure of one case, and what a whole check came to."""

from dataclasses import dataclass, field
from typing import NamedTuple

from suite.results.schema import Case, Row

KINDS = ["broken", "missing", "worse", "inconclusive", "failing", "fixed", "new", "skipped", "better", "same"]
"""Worst first. `failing` and `skipped` mean on both sides. A cost that neither side could measure is `skipped`."""
REGRESSIONS = {"broken", "missing", "worse"}
UNPROVEN = {"inconclusive", "failing", "fixed"}
"""What a strict check does not let pass either."""
COSTS = ["fit_seconds", "predict_seconds", "latency_seconds", "memory_bytes", "predict_memory_bytes"]
STATUS = "status"
"""The measure of a verdict on splits that have no scores to compare."""


class Pair(NamedTuple):
    """One measurement of a cost on each side."""

    base: float
    head: float
    parents: int
    """Numbers the two interpreters that they were forked from. Pairs with the same parents share any bias of those."""


@dataclass(frozen=True)
class Verdict:
    """How one measure of one case compares. `kind` is one of KINDS."""

    case: Case
    measure: str
    kind: str
    base: float | None = None
    head: float | None = None
    tolerance: float | None = None
    ratio: float | None = None
    """Head over base, for a cost, with its interval and the measurements behind it."""
    low: float | None = None
    high: float | None = None
    pairs: tuple[Pair, ...] = ()
    changed: int | None = None
    """How many of `n_test` predictions differ. None if some do but a side holds only their digest."""
    n_test: int | None = None
    moved: float | None = None
    """The largest change of a probability. NaN if some changed but a side does not hold them."""
    note: str = ""
    why: str = ""
    culprits: frozenset[str] = frozenset()
    """The functions that `why` names, by which regressions with one cause are told once."""
    first_bad: str = ""
    """A full commit hash or name==version, only where that one step is shown to be the cause."""
    where: str = ""
    """What bisecting found, in words."""
    higher_is_better: bool = True
    """For a score. A cost is always better when lower."""

    @property
    def is_score(self) -> bool:
        return self.measure != STATUS and self.measure not in COSTS

    @property
    def key(self) -> tuple[Case, str]:
        return self.case, self.measure

    @property
    def compared(self) -> bool:
        return self.base is not None and self.head is not None

    @property
    def loss(self) -> float:
        """How much worse the head is: a fraction of a cost, or a difference of scores."""
        if self.ratio is not None:
            return self.ratio - 1
        if self.base is None or self.head is None:
            return 0
        return self.base - self.head if self.higher_is_better else self.head - self.base


def worst_first(verdicts: list[Verdict]) -> list[Verdict]:
    """Within a kind, scores come first, and then each cost in turn."""
    places = {cost: place for place, cost in enumerate(COSTS, start=1)}
    return sorted(verdicts, key=lambda one: (KINDS.index(one.kind), places.get(one.measure, 0), -one.loss, one.case))


@dataclass(frozen=True)
class CheckResult:
    study: str
    base: str
    head: str
    verdicts: list[Verdict]
    """Worst first."""
    strict: bool = False
    untimed: str = ""
    """Why time and memory were not measured, if they were not."""
    never_ran: dict[str, str] = field(default_factory=dict)
    """The user's own algorithms that ran on neither side, each with the reason."""
    unused: list[str] = field(default_factory=list)
    """What the sides were asked to differ in, and no case imported."""
    not_followed: list[str] = field(default_factory=list)
    """Files that describe the sides' environments differently, in a way that a side cannot be given."""
    dated: dict[str, str] = field(default_factory=dict)
    """By "base" and "head", the day that its unpinned libraries are from, if it failed with today's."""
    ingredients: dict[str, tuple[str, str]] = field(default_factory=dict)
    """What each side really ran: a library or an estimator, with its version or source on the base and on the head."""
    rows: dict[str, list[Row]] = field(default_factory=dict)
    """By "base" and "head"."""

    @property
    def exit_code(self) -> int:
        """0 for a pass, 1 for a regression, 2 if nothing could be compared. A broken case is enough to give 1."""
        kinds = {verdict.kind for verdict in self.verdicts}
        if self.never_ran or not ("broken" in kinds or any(verdict.compared for verdict in self.verdicts)):
            return 2
        failing = REGRESSIONS | UNPROVEN if self.strict else REGRESSIONS
        return 1 if kinds & failing else 0
