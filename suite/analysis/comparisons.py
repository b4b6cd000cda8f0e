"""Verdicts on several gaps at once, so that testing many algorithms does not single one out by luck."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from math import comb, isfinite
from typing import Self

from suite.analysis.intervals import ALPHA, Estimate
from suite.analysis.paired import Gap


@dataclass(frozen=True)
class Comparison:
    """A gap tested at the level ALPHA / family. Its p, interval and verdict all follow from that, so they agree."""

    gap: Gap
    family: float = 1

    @property
    def tested(self) -> bool:
        return isfinite(self.gap.p)

    @property
    def p(self) -> float:
        return min(self.gap.p * self.family, 1.0)

    @property
    def interval(self) -> Estimate:
        return self.gap.interval(ALPHA / self.family)

    @property
    def differs(self) -> bool:
        return self.p < ALPHA

    @property
    def positive(self) -> bool:
        """Whether the gap is shown to be above zero."""
        return self.differs and self.gap.mean > 0

    def reversed(self) -> Self:
        return replace(self, gap=replace(self.gap, mean=-self.gap.mean))


def with_the_best[Key: Hashable](gaps: Mapping[Key, Gap], unequal: bool = False) -> dict[Key, Comparison]:
    """Hsu's multiple comparisons with the best, given each other algorithm's gap to the highest score.

    The truly best algorithm is called worse only if one of its rivals beats it by luck, so each rival gets an equal
    share of ALPHA, on one side. Two algorithms get the two-sided test, since either could win by luck.

    Among many equal algorithms that would often call some worse. So until they are known to be `unequal`, or a gap
    shows it, Bonferroni's method over all pairs stands in.
    """
    among_all_pairs = {key: Comparison(gap, comb(len(gaps) + 1, 2)) for key, gap in gaps.items()}
    if not unequal and not any(comparison.differs for comparison in among_all_pairs.values()):
        return among_all_pairs
    return {key: Comparison(gap, max(len(gaps) / 2, 1)) for key, gap in gaps.items()}


def holm[Key: Hashable](gaps: Mapping[Key, Gap]) -> dict[Key, Comparison]:
    """Holm's method: from the clearest gap down, each one that is shown leaves a smaller family for the rest."""
    found = {key: Comparison(gap) for key, gap in gaps.items()}
    tested = [key for key, comparison in found.items() if comparison.tested]
    family = len(tested)
    for key in sorted(tested, key=lambda key: gaps[key].p):
        found[key] = Comparison(gaps[key], family)
        if found[key].differs:
            family -= 1
    return found
