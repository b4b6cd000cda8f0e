"""Judge one cost from paired measurements, each pair from two processes of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

TRIM = 0.2


class Pair(NamedTuple):
    """One measurement of a cost on each side."""

    base: float
    head: float
    parents: int
    """Numbers the two interpreters that they were forked from. Pairs with the same parents share any bias of those."""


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
