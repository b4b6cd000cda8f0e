"""One process of a pair that profiles a case's fit or predictions."""

import cProfile
import dis
import sys
import time
from dataclasses import dataclass, field
from types import CodeType

from suite.worker.recipe import Recipe
from suite.worker.split import Split
from suite.worker.trial import Settings
from suite.worker.turns import OF_FITTING, Call, Calls, take_part, wait_for_turn
from suite.worker.work import Send

NATIVE_SECONDS = 2e-4
"""A function without a loop cannot spend this long a call in its own lines, so it is waiting for compiled code."""


@dataclass
class Function:
    """What a profile says of one function, for one run of the profiled call."""

    calls: float = 0
    own_seconds: float = 0
    seconds: float = 0
    """With all that it called."""
    callees: dict[str, float] = field(default_factory=dict)
    """The seconds of each, when called from here."""
    native: bool = False


Profile = dict[str, Function]
"""By "module:name", which does not change when lines move. Compiled functions have no module."""


def profile(
    send: Send,
    recipe: Recipe,
    split: Split,
    settings: Settings,
    core: int | None,
    counts: dict[str, int],
    waiting_counts: bool,
) -> None:
    """A profile of each cost, over its number of calls. It is of CPU time, unless `waiting_counts`."""
    calls = Calls(recipe, split, settings)

    def profile_all() -> dict[str, Profile]:
        calls.warm_up(send, list(counts))
        profiles = {}
        for cost, count in sorted(counts.items(), key=lambda each: each[0] not in OF_FITTING):
            wait_for_turn(send)
            profiler = cProfile.Profile() if waiting_counts else cProfile.Profile(time.thread_time_ns, 1e-9)
            for _ in range(count):
                profiler.runcall(_outermost, calls.of(cost))
                send(None)
            profiles[cost] = _summed(profiler, count)
        return profiles

    take_part(send, core, profile_all)


def _outermost(call: Call) -> None:
    """Gives the profile one function that nothing in it calls, even where `fit` is called again inside."""
    call()


def _summed(profiler: cProfile.Profile, count: int) -> Profile:
    modules = {vars(one).get("__file__"): name for name, one in list(sys.modules.items()) if type(one) is type(sys)}

    def name_of(code: CodeType | str) -> str:
        return code if isinstance(code, str) else f"{modules.get(code.co_filename, '')}:{code.co_qualname}"

    found: Profile = {}
    for entry in profiler.getstats():
        function = found.setdefault(name_of(entry.code), Function())
        function.calls += entry.callcount / count
        function.own_seconds += entry.inlinetime / count
        function.seconds += entry.totaltime / count
        for callee in entry.calls or []:
            name = name_of(callee.code)
            function.callees[name] = function.callees.get(name, 0) + callee.totaltime / count
        # The profiler does not see Cython's functions or NumPy's operators, and gives their time to the caller.
        slow = entry.inlinetime / entry.callcount > NATIVE_SECONDS
        function.native = isinstance(entry.code, str) or (slow and not _has_loop(entry.code))
    return found


def _has_loop(code: CodeType) -> bool:
    return any("BACKWARD" in instruction.opname for instruction in dis.get_instructions(code))
