"""Judging costs from paired measurements: which to measure next, and when to stop. The measuring is passed in."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from suite.check.verdicts import Pair, Verdict
from suite.results.schema import Case
from suite.study.spec import Tolerances

LOOKS = (2, 4, 7, 11, 16, 24, 36)
"""The numbers of pairs at which a case is judged. They are fixed beforehand, so that the risk can be shared out."""
RISK = 0.05
"""The chance of any false `worse` in a check, were all costs at their tolerance; and of one cost's false `same`."""
MISS_SHARES = (0.3, 0.4, 0.15, 0.06, 0.03, 0.03, 0.03)
"""Each look's share of the risk of a false `same`. Most costs are unchanged, and this settles them early."""
SCREENING_LOOKS = 2
"""These only clear a cost or name it a suspect, which later processes have to confirm."""
LOOKS_FOR_GAINS = 4
"""A cost that is shown to be no worse is sampled only this far to learn whether it is better."""
TRIM = 0.2
UNREADABLE = "peak memory can be read only on Linux, and not for child processes"
"""Why a cost is NaN."""


class PairRequest(NamedTuple):
    """Asks for some costs of a case, from one new process on each side."""

    case: Case
    costs: list[str]
    head_first: bool


class PairResult(NamedTuple):
    """Each side's costs, or the reason why it failed, and how long both took."""

    base: Mapping[str, float | str] | str
    head: Mapping[str, float | str] | str
    seconds: float
    parents: int

    def of(self, cost: str) -> tuple[float | str, float | str]:
        base, head = (side if isinstance(side, str) else side[cost] for side in (self.base, self.head))
        return base, head


class Interval(NamedTuple):
    low: float
    centre: float
    high: float


@dataclass(frozen=True)
class Judgement:
    """What the pairs so far show about one cost."""

    verdict: str
    ratio: Interval
    leaning: str | None
    """ "worse" or "better" if the estimate is past the tolerance and the floor, proven or not."""
    confirmed: bool
    """Whether it is still past the tolerance without the pairs of any one set of parents."""
    doubtful: bool
    """Whether it is halfway to the tolerance, and from one set of parents, whose own bias could hide the other half."""


def trimmed_interval(values: np.ndarray, risk: float) -> Interval:
    """Tukey and McLaughlin's interval for a trimmed mean. Each end is wrong with the chance `risk`."""
    count, cut = len(values), int(TRIM * len(values))
    kept = np.sort(values)[cut : count - cut]
    winsorized = values.clip(kept[0], kept[-1])
    error = np.sqrt(winsorized.var() * count / (len(kept) * (len(kept) - 1)))
    reach = -stdtrit(len(kept) - 1, risk) * error
    return Interval(kept.mean() - reach, kept.mean(), kept.mean() + reach)


def least_cost(floor: float) -> float:
    """What a smaller cost is raised to. A fit may add no memory at all, and zero has no logarithm."""
    return max(floor / 100, 1e-9)


def judge(pairs: Sequence[Pair], tolerance: float, floor: float, *, alarm_risk: float, miss_risk: float) -> Judgement:
    """Say `worse` or `better` at `alarm_risk`, or else `same` at `miss_risk`, with the interval that shows it."""
    base, head, parents = np.array(pairs).T
    tiny = least_cost(floor)
    logs = np.log(head.clip(tiny) / base.clip(tiny))
    limit = np.log1p(tolerance)
    wide, narrow = trimmed_interval(logs, alarm_risk), trimmed_interval(logs, miss_risk)
    difference = trimmed_interval(head - base, miss_risk)

    sign = np.sign(wide.centre)
    leaning = None
    if abs(wide.centre) > limit and sign * difference.centre > floor:
        leaning = "worse" if sign > 0 else "better"
    rests = [logs[parents != left_out] for left_out in set(parents)]
    confirmed = len(rests) > 1 and all(sign * np.median(rest) > limit for rest in rests)
    doubtful = len(rests) == 1 and bool(wide.centre > limit / 2 and difference.centre > floor)

    if leaning and confirmed and (wide.low > limit or wide.high < -limit):
        verdict, shown = leaning, wide
    elif not doubtful and (narrow.high <= limit or difference.high <= floor):
        verdict, shown = "same", narrow
    else:
        verdict, shown = "inconclusive", wide
    return Judgement(verdict, Interval(*np.exp(np.clip(shown, -20, 20)).tolist()), leaning, confirmed, doubtful)


@dataclass
class _Evidence:
    """What has been measured of one case so far."""

    case: Case
    head_first: bool
    open: list[str]
    """The costs that are not settled yet."""
    pairs: dict[str, list[Pair]] = field(default_factory=lambda: defaultdict(list))
    judgements: dict[str, Judgement] = field(default_factory=dict)
    seconds: float = 0
    unmeasured: list[Verdict] = field(default_factory=list)

    def add(self, result: PairResult) -> None:
        self.seconds += result.seconds
        self.head_first = not self.head_first
        for cost in list(self.open):
            base, head = result.of(cost)
            if isinstance(base, str):
                self._give_up(cost, "inconclusive", f"the base failed while being timed: {base}")
            elif isinstance(head, str):
                self._give_up(cost, "broken", f"the head failed while being timed: {head}")
            elif math.isnan(base) and math.isnan(head):
                self._give_up(cost, "skipped", UNREADABLE)
            elif math.isnan(base) or math.isnan(head):
                side = "base" if math.isnan(base) else "head"
                self._give_up(cost, "inconclusive", f"not measured on the {side}: {UNREADABLE}")
            else:
                self.pairs[cost].append(Pair(base, head, result.parents))

    def _give_up(self, cost: str, kind: str, note: str) -> None:
        self.unmeasured.append(Verdict(self.case, cost, kind, note=note))
        self.judgements.pop(cost, None)
        self.open.remove(cost)

    def look(self, number: int, tolerances: Tolerances, n_costs: int) -> None:
        """Judges each open cost, and closes those that more pairs would not help. The first look is number 1."""
        miss_risk = RISK * MISS_SHARES[number - 1]
        alarm_risk = RISK / ((len(LOOKS) - SCREENING_LOOKS) * n_costs)
        limits = tolerances.for_costs(self.case.algorithm)
        for cost in list(self.open):
            judgement = judge(self.pairs[cost], *limits[cost], alarm_risk=alarm_risk, miss_risk=miss_risk)
            if number <= SCREENING_LOOKS and judgement.verdict in ("worse", "better"):
                judgement = replace(judgement, verdict="inconclusive")
            self.judgements[cost] = judgement
            may_gain = judgement.verdict == "same" and judgement.leaning == "better" and number < LOOKS_FOR_GAINS
            # However slow a case is, it is screened, and a suspect gets one chance to be confirmed.
            last_look = SCREENING_LOOKS + 1 if judgement.leaning or judgement.doubtful else SCREENING_LOOKS
            out_of_time = self.seconds > tolerances.patience and number >= last_look
            if out_of_time or not (judgement.verdict == "inconclusive" or may_gain):
                self.open.remove(cost)

    @property
    def needs_new_parents(self) -> bool:
        """Whether an open cost may owe its value to a bias of the interpreters that it was measured in."""
        judgements = (self.judgements[cost] for cost in self.open)
        return any(one.doubtful or (one.leaning and not one.confirmed) for one in judgements)

    def verdicts(self, tolerances: Tolerances) -> list[Verdict]:
        return self.unmeasured + [
            Verdict(
                self.case,
                cost,
                judgement.verdict,
                base=median(pair.base for pair in self.pairs[cost]),
                head=median(pair.head for pair in self.pairs[cost]),
                tolerance=tolerances.for_costs(self.case.algorithm)[cost][0],
                ratio=judgement.ratio.centre,
                low=judgement.ratio.low,
                high=judgement.ratio.high,
                pairs=tuple(self.pairs[cost]),
            )
            for cost, judgement in self.judgements.items()
        ]


def compare_costs(
    costs: Mapping[Case, list[str]],
    measure: Callable[[list[PairRequest]], Sequence[PairResult]],
    restart: Callable[[], object],
    tolerances: Tolerances,
    notify: Callable[[str], None],
) -> list[Verdict]:
    """Sample in rounds until every cost is settled. `restart` replaces the interpreters that `measure` forks from."""
    cases = sorted(case for case in costs if costs[case])
    n_costs = sum(map(len, costs.values()))
    evidence = [_Evidence(case, index % 2 == 0, list(costs[case])) for index, case in enumerate(cases)]
    order = random.Random(0)
    for number, (had, wanted) in enumerate(zip((0, *LOOKS), LOOKS, strict=False), start=1):
        unsettled = [one for one in evidence if one.open]
        if not unsettled:
            break
        notify(f"Timing {len(unsettled)} of {len(cases)} cases, up to {wanted} processes a side")
        if number > SCREENING_LOOKS and any(one.needs_new_parents for one in unsettled):
            restart()
        for _ in range(wanted - had):
            # A round visits every case once, so that a bad moment costs each case one pair at most.
            due = [one for one in order.sample(unsettled, len(unsettled)) if one.open]
            samples = measure([PairRequest(one.case, one.open, one.head_first) for one in due])
            for one, sample in zip(due, samples, strict=True):
                one.add(sample)
        for one in unsettled:
            one.look(number, tolerances, n_costs)
    return [verdict for one in evidence for verdict in one.verdicts(tolerances)]
