"""Noticing an estimator that answers from a fit made beforehand, which may have seen the test rows.

`clone` forgets a fit, but not that of a `FrozenEstimator`, nor of a model inside a wrapper that can only be copied.
"""

import contextlib
import gc
import re
import sys
from collections.abc import Callable, Iterator
from types import FrameType, FunctionType, ModuleType

MOST_OBJECTS = 20_000
_ANSWERING = re.compile("predict|decision_function|transform")


def uses_earlier_fit(model: object, fit_and_predict: Callable[[], None]) -> bool:
    """Makes the call. Says whether a fitted model that this one held was asked for answers, and not refitted."""
    held = {id(each): (each, dict(vars(each))) for each in _within(model) if _is_fitted(each)}
    asked = set()

    def watch(frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        if event == "call" and code.co_argcount and _ANSWERING.search(code.co_name):
            asked.add(id(frame.f_locals.get(code.co_varnames[0])))

    profiler = sys.getprofile()
    sys.setprofile(watch if held else profiler)
    try:
        fit_and_predict()
    finally:
        sys.setprofile(profiler)
    return any(_is_unchanged(*held[each]) for each in asked & held.keys())


def _within(model: object) -> Iterator[object]:
    """The objects that a model holds, nearest first, and those that its `predict` names."""
    found, seen = [model, getattr(model, "predict", None)], set()
    for each in found:
        if id(each) in seen or isinstance(each, type | ModuleType):
            continue
        seen.add(id(each))
        yield each
        if isinstance(each, FunctionType):
            found += [*(each.__closure__ or ()), *map(each.__globals__.get, each.__code__.co_names)]
        elif len(found) < MOST_OBJECTS:
            found += gc.get_referents(each)


def _is_fitted(value: object) -> bool:
    """A fitted estimator knows its number of features. A library's trained model, such as a Booster, has no `fit`."""
    with contextlib.suppress(Exception):  # An unfitted one may raise anything.
        if hasattr(type(value), "fit"):
            return bool(vars(value) and value.n_features_in_)  # type: ignore[attr-defined]
        return hasattr(type(value), "predict") and bool(vars(value))
    return False


def _is_unchanged(estimator: object, before: dict[str, object]) -> bool:
    now = vars(estimator)
    return all(now.get(name) is value for name, value in before.items())
