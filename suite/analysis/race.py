"""A race's decisions, as a function of its rows. The runner follows them, and a ranking makes them again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np

from suite.analysis.cases import BASELINE, Part
from suite.analysis.gaps import Gaps
from suite.analysis.intervals import Comparison
from suite.analysis.summary import CaseSummary
from suite.results.schema import IN_STRETCHES, NOT_NEEDED, PENDING

FIRST_SHARE = 0.6
"""Of the 5% risk of stopping the best algorithm, what the first look spends. The later looks share the rest."""
FEWEST_RIVALS = 10
"""A look's risk is divided among at least this many rivals, so that a small race takes no less evidence."""
FIT_NOISE = 0.04
"""One split cannot show how much fits vary. So a gap's standard error is at least this share of the loser's distance
from a perfect score, divided by the number of splits, whose own spread takes over."""
UNKNOWN_FIT_NOISE = 0.15
"""The same, where either algorithm is the user's own. It may be far less steady than the built-in ones."""


@dataclass(frozen=True)
class Stop:
    """Why an algorithm was measured no further."""

    splits: int
    rival: str
    behind: Comparison
    """How far it was behind the rival on those splits, at the level of that look."""


@dataclass(frozen=True)
class State:
    stops: dict[str, Stop]
    needs: dict[str, int]
    """For each algorithm that is not stopped, how many splits it must have before anything more is decided."""


type Look = Callable[[int, tuple[str, ...]], dict[str, Stop]]
"""Given a number of splits and the algorithms still in the race, those to stop."""


def looks(planned: int) -> list[int]:
    """The numbers of splits after which algorithms are compared: 1, 2, 3, 4, 6, 9, 13 and so on."""
    found, splits = [], 1
    while splits < planned:
        found.append(splits)
        splits += max(splits // 2, 1)
    return found


def status_of(row: Mapping[str, object]) -> str:
    """A row's caveat or else its status, or "pending" where it was not measured and could be."""
    return "pending" if row.get("reason") in (PENDING, NOT_NEEDED) else str(row.get("caveat") or row["status"])


def replay(statuses: Mapping[str, Sequence[str]], look: Look) -> State:
    """Follows a race as far as its rows allow, given each algorithm's `status_of` on each split.

    A look waits for all its rows and sees no later ones, so the order in which they finished does not matter.
    """
    planned = max(map(len, statuses.values()))
    stops: dict[str, Stop] = {}
    for splits in [*looks(planned), planned]:
        running = tuple(name for name in statuses if name not in stops)
        if splits < planned and len(set(running) - {BASELINE}) < 2:
            continue
        if any("pending" in statuses[name][:splits] for name in running):
            return State(stops, dict.fromkeys(running, splits))
        broken = [name for name in running if set(statuses[name][:splits]) != {"ok"}]
        if broken:
            # One that cannot finish, or has a caveat, leaves the race, and those that it beat get another chance.
            others = {name: each for name, each in statuses.items() if name not in broken}
            state = replay(others, look) if others else State({}, {})
            return State(state.stops, state.needs | dict.fromkeys(broken, planned))
        if splits < planned:
            stops |= look(splits, running)
    return State(stops, {name: planned for name in statuses if name not in stops})


def shown_worse(part: Part, metric: str, planned: int) -> dict[str, Stop]:
    """One look. The part holds the first splits of the algorithms that are still running, on one dataset and size.

    The truly best algorithm is stopped only if a rival beats it by luck at some look, so each rival at each look gets
    a share of the risk, on one side. The baseline is never stopped: the others are tested against it.
    """
    dataset, splits = part.cases[0].dataset, part.cases[0].planned
    gaps, sign, (floor, ceiling) = Gaps(part, dataset), part.sign(metric), part.bounds(metric)
    perfect = np.nan_to_num(ceiling if sign > 0 else floor, posinf=0, neginf=0)
    if part.scheme(dataset) in IN_STRETCHES:  # The rule may change in a stretch that is not yet measured.
        return {}
    share = FIRST_SHARE if splits == 1 else (1 - FIRST_SHARE) / (len(looks(planned)) - 1)
    family = max(len(part.cases) - 1, FEWEST_RIVALS) / (2 * share)
    ordered = [case for case in part.cases if isfinite(case[metric].value)]
    ordered.sort(key=lambda case: (-sign * case[metric].value, case.algorithm))

    def stop(case: CaseSummary, rivals: list[CaseSummary]) -> Stop | None:
        for rival in rivals:
            noise = FIT_NOISE if part.built_in(case.algorithm) and part.built_in(rival.algorithm) else UNKNOWN_FIT_NOISE
            least_error = noise * abs(case[metric].value - perfect) / splits
            gap = gaps.lead(rival, case, metric)
            behind = Comparison(replace(gap, error=float(np.maximum(gap.error, least_error))), family)
            if behind.positive:
                return Stop(splits, rival.algorithm, behind)
        return None

    found = {case.algorithm: stop(case, ordered[:place]) for place, case in enumerate(ordered)}
    return {name: each for name, each in found.items() if each and name != BASELINE}


def first_splits(part: Part, cases: Sequence[CaseSummary], splits: int) -> Part:
    """The part with only these cases, which are of one dataset and size, on their first splits."""
    rows, like = part.rows, cases[0]
    chosen = rows["algorithm"].isin([case.algorithm for case in cases]) & (rows["split"] < splits)
    for name in ("dataset", "varied", "n_features", "n_samples"):
        chosen &= rows[name] == getattr(like, name)
    return replace(part, rows=rows[chosen])


def stops_among(part: Part, cases: Sequence[CaseSummary], metric: str) -> dict[str, Stop]:
    """What a race among these cases decides from the stored rows."""
    fitted_here = [case for case in cases if not case.prefitted]
    planned = max(case.planned for case in fitted_here)
    entrants = {case.algorithm: case for case in fitted_here if case.planned == planned}
    rows = first_splits(part, list(entrants.values()), planned).rows.sort_values("split")
    statuses: dict[str, list[str]] = {name: [] for name in entrants}
    for row in rows[["algorithm", "status", "reason", "caveat"]].to_dict("records"):
        statuses[row["algorithm"]].append(status_of(row))

    def look(splits: int, running: tuple[str, ...]) -> dict[str, Stop]:
        return shown_worse(first_splits(part, [entrants[name] for name in running], splits), metric, planned)

    return replay(statuses, look).stops
