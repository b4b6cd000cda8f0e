"""Narrowing a chain of steps down to the one at which a regression began."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median, stdev

from suite.check.bisect.step_sides import Key, StepSides
from suite.check.bisect.steps import BisectStep
from suite.check.sampling import PairRequest
from suite.check.verdicts import COSTS, REGRESSIONS, Verdict
from suite.runner.on_side import SideRunner
from suite.study.spec import Study

FEWEST_PAIRS = 3
MOST_PAIRS = 9
"""To place a step on the way. Only the final answer gets the check's full sampling."""
AT_ONCE = 2
"""Steps tried in each round."""
MOST_POINTS_SHOWN = 8

Gap = tuple[int, int]
"""Two measured steps, by their places."""


@dataclass(frozen=True)
class _Scale:
    """Puts one regression's losses in units in which its tolerance is a fixed amount."""

    regression: Verdict
    tolerance: float
    floor: float = 0

    @classmethod
    def of(cls, regression: Verdict, study: Study) -> _Scale:
        if regression.kind != "worse":
            return cls(regression, 0.5)  # The loss of a broken or missing case is 0 or 1.
        if regression.measure in COSTS:
            return cls(regression, *study.check.for_costs(regression.case.algorithm)[regression.measure])
        return cls(regression, regression.tolerance or 0)

    @property
    def jump(self) -> float:
        """The smallest rise that is followed. A cost just past its tolerance must still show through the noise."""
        if self.regression.measure in COSTS:
            return min(self.tolerance, (self.loss(self.regression) or 0) / 2)
        return self.tolerance

    def of_costs(self, base: float, head: float) -> float:
        """The rise as a fraction of the base. A small base counts as larger, so that the floor is tolerated."""
        return (head - base) / max(base, self.floor / max(self.tolerance, 1e-3), 1e-9)

    def loss(self, verdict: Verdict | None) -> float | None:
        """None where the step says nothing about this regression, as when the case does not run there."""
        if self.regression.kind != "worse":
            return 1.0 if verdict and verdict.kind in ("broken", "missing") else 0.0
        if verdict is None or not verdict.compared:
            return None
        if verdict.pairs:
            return median(self.of_costs(pair.base, pair.head) for pair in verdict.pairs)
        return verdict.loss


def _first_lasting_jump(losses: dict[int, float], jump: float, tried: Collection[Gap]) -> Gap | None:
    """Between two measured neighbours. A jump that a later step is seen to have undone is not the cause."""
    for low, high in pairwise(sorted(losses)):
        lowest_since = min(loss for place, loss in losses.items() if place >= high)
        if lowest_since - losses[low] > jump and (low, high) not in tried:
            return low, high
    return None


def _is_enough(losses: list[float], jump: float) -> bool:
    """Whether these pairs place a step well enough to see a jump of this size."""
    if len(losses) < FEWEST_PAIRS:
        return False
    return len(losses) >= MOST_PAIRS or stdev(losses) / math.sqrt(len(losses)) <= jump / 6


class Bisection:
    """Bisects one chain of steps. Losses are measured against its first."""

    def __init__(self, sides: StepSides, steps: list[BisectStep]) -> None:
        self._sides, self.steps = sides, steps
        self._judged: dict[Gap, dict[Key, Verdict | None]] = {}

    def runner(self, place: int) -> SideRunner:
        runner = self._sides.runner(self.steps[place].spec)
        assert runner, "only steps that have been measured are asked for"
        return runner

    def locate(self, regressions: list[Verdict]) -> list[tuple[Verdict, Gap | None]]:
        """Each with what was found, and the gap that confirmed it. Those that share a cause are found together."""
        found: list[tuple[Verdict, Gap | None]] = []
        waiting = sorted(regressions, key=lambda one: (one.measure in COSTS, one.kind == "worse", -one.loss))
        while waiting:
            placed, gap = self._follow(waiting[0], waiting)
            found.append((placed, gap))
            waiting.pop(0)
            if gap:
                found += [(self._placed(one, gap), gap) for one in waiting if self._explains(gap, one)]
                waiting = [one for one in waiting if not self._explains(gap, one)]
        return found

    def _explains(self, gap: Gap, regression: Verdict) -> bool:
        """Whether the check confirmed the regression in this gap, and what is left of it is within the tolerance."""
        scale = _Scale.of(regression, self._sides.study)
        there = self._judged[gap].get(regression.key)
        if there is None or there.kind not in REGRESSIONS:
            return False
        return (scale.loss(regression) or 0) - (scale.loss(there) or 0) <= scale.tolerance

    def _follow(self, regression: Verdict, others: list[Verdict]) -> tuple[Verdict, Gap | None]:
        """Divides each gap in which the loss jumps, until it is one step, and then has the check confirm that step."""
        scale = _Scale.of(regression, self._sides.study)
        losses = {0: 0.0, len(self.steps) - 1: scale.loss(regression) or 0}
        unusable: set[int] = set()
        tried: dict[Gap, str] = {}
        while gap := _first_lasting_jump(losses, scale.jump, tried):
            inside = [place for place in range(gap[0] + 1, gap[1]) if place not in unusable]
            if not inside:
                there = self._confirm(gap, others)[regression.key]
                tried[gap] = there.kind if there else ""
                if self._explains(gap, regression):
                    break
                continue
            # Starting a side is most of a step's cost, and there is a core for another.
            middles = sorted({inside[len(inside) * part // (AT_ONCE + 1)] for part in range(1, AT_ONCE + 1)})
            self._sides.start([self.steps[place].spec for place in middles])
            for place in middles:
                loss = self._loss(place, scale)
                if loss is None:
                    unusable.add(place)
                else:
                    losses[place] = loss
        return self._conclude(regression, losses, tried)

    def _conclude(
        self, regression: Verdict, losses: dict[int, float], tried: dict[Gap, str]
    ) -> tuple[Verdict, Gap | None]:
        """`tried` holds the check's kind of verdict for each gap that it was asked to confirm."""
        if confirmed := [gap for gap, kind in tried.items() if kind in REGRESSIONS]:
            where = ", and more at ".join(self._placed(regression, gap).where for gap in confirmed)
            return replace(self._placed(regression, confirmed[0]), where=where), confirmed[0]
        if doubted := [gap for gap, kind in tried.items() if kind == "inconclusive"]:
            likeliest = self._placed(regression, max(doubted, key=lambda gap: losses[gap[1]] - losses[gap[0]]))
            where = f"perhaps {likeliest.where}, which is too near the tolerance to confirm"
        elif regression.kind == "worse" and len(losses) > 2:
            where = self._course(regression, losses)
        else:
            where = "not found again when its steps were measured"
        return replace(regression, first_bad="", where=where), None

    def _loss(self, place: int, scale: _Scale) -> float | None:
        """At a step, against the first. None where that cannot be measured."""
        case, measure = scale.regression.key
        first, runner = self._sides.runner(self.steps[0].spec), self._sides.runner(self.steps[place].spec)
        if first is None or runner is None:
            return None
        if measure not in COSTS:
            return scale.loss(self._sides.scores(first, runner, {case}).get((case, measure)))
        timer = self._sides.timer(first, runner, {case}, lanes=1)
        if measure not in timer.costs_of(case):
            return None
        losses: list[float] = []
        while not _is_enough(losses, scale.jump):
            [pair] = timer.measure([PairRequest(case, [measure], head_first=len(losses) % 2 == 0)])
            base, head = pair.of(measure)
            if scale.regression.kind == "broken":
                return 1.0 if isinstance(head, str) else 0.0
            if isinstance(base, str) or isinstance(head, str) or math.isnan(base) or math.isnan(head):
                return None
            losses.append(scale.of_costs(base, head))
        return median(losses)

    def _confirm(self, gap: Gap, regressions: list[Verdict]) -> dict[Key, Verdict | None]:
        judged = self._judged.setdefault(gap, {})
        if new := [one for one in regressions if one.key not in judged]:
            base, head = (self._sides.runner(self.steps[place].spec) for place in gap)
            self._sides.notify(f"Confirming {self.steps[gap[1]].what}")
            found = self._sides.judge(base, head, new) if base and head else {}
            judged |= {one.key: found.get(one.key) for one in new}
        return judged

    def _placed(self, regression: Verdict, gap: Gap) -> Verdict:
        first, last = self.steps[gap[0] + 1], self.steps[gap[1]]
        if first is last:
            return replace(regression, first_bad=last.name, where=last.what)
        where = f"one of the {gap[1] - gap[0]} steps from {first.what} to {last.what}, of which only the last runs"
        return replace(regression, first_bad="", where=where)

    def _course(self, regression: Verdict, losses: dict[int, float]) -> str:
        """The loss at a few evenly spaced steps, of which the head is one."""
        last_first = sorted(losses.keys() - {0}, reverse=True)
        stride = math.ceil(len(last_first) / MOST_POINTS_SHOWN)
        shown = sorted(last_first[::stride])
        form = "{:+.0%}" if regression.measure in COSTS else "{:+.3f}"
        course = ", ".join(f"{form.format(losses[place])} at {self.steps[place].spec.label}" for place in shown)
        return f"a drift, in which no one step was found to pass the tolerance. The loss is {course}"
