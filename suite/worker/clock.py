"""Warming an estimator up and timing its calls, for a run, the check, asv and pytest-benchmark alike."""

import contextlib
import os
import resource
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from statistics import median_low
from time import perf_counter, process_time, sleep, thread_time
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from suite.worker.memory import added_bytes, children_usage
from suite.worker.model import model_for, seed_globals
from suite.worker.prefitted import uses_earlier_fit
from suite.worker.recipe import Params, Recipe, parameters
from suite.worker.split import Split

WARM_UP_ROWS = 20
"""A warm-up fits this many training rows of each class, which load the same code as all of them."""
WARM_UP_TEST_ROWS = 2000
WARM_UP_ROUNDS = {"n_estimators": 2, "max_iter": 2}
"""A built-in algorithm has run all its code after this many trees or iterations."""
LATENCY_CALLS = 5
LATENCY_SECONDS = 0.003
"""Only quick calls are noisy, so no further row is predicted once they have taken this long together."""
OTHER_THREADS_SECONDS = 2e-4
OTHER_THREADS_SHARE = 0.05
"""Other threads' CPU time within these two is a library's housekeeping."""

Call = Callable[[], Any]
SignOfLife = Callable[[], None]
"""Called between the steps of a trial, so that a time limit can apply to each."""


def do_nothing() -> None:
    pass


class _Reading(NamedTuple):
    queued: float
    blocks: int
    wall: float
    cpu: float


class Clock:
    """A timer like `time.perf_counter`, which counts the seconds that code would take with the machine to itself.

    Between two readings, that is the thread's CPU time if it never slept or waited. Otherwise it is the wall time less
    the time spent queued for a core, which counts sleeps, other threads and child processes.
    """

    def __init__(self) -> None:
        self._seconds = 0.0
        self._last: _Reading | None = None

    def __call__(self) -> float:
        # The slow readings come between the quick ones that end one span and those that begin the next.
        cpu, wall = thread_time(), perf_counter()
        queued, blocks = _queued(), resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw
        if last := self._last:
            cpu, wall = cpu - last.cpu, wall - last.wall
            never_waited = 0 < last.blocks == blocks  # The count stays 0 on a system that keeps none.
            self._seconds += cpu if never_waited else min(wall, max(cpu, wall - (queued - last.queued)))
        self._last = _Reading(queued, blocks, perf_counter(), thread_time())
        return self._seconds


timer = Clock()


def _queued() -> float:
    """Seconds that this thread has spent waiting for a core, where the system tells."""
    with contextlib.suppress(OSError), open("/proc/thread-self/schedstat", "rb", buffering=0) as file:  # noqa: PTH123
        return int(os.read(file.fileno(), 100).split()[1]) / 1e9
    return 0


@dataclass(frozen=True)
class Timed:
    result: Any
    seconds: float
    parallel: bool
    """Whether other threads or processes did some of the work."""


def timed(call: Call) -> Timed:
    children, others, clock = children_usage(), process_time() - thread_time(), Clock()
    clock()
    result = call()
    seconds = clock()
    others = process_time() - thread_time() - others
    threaded = others > OTHER_THREADS_SECONDS + OTHER_THREADS_SHARE * seconds
    return Timed(result, seconds, threaded or children_usage() != children)


def timed_with_memory(call: Call) -> tuple[Timed, float]:
    """With the bytes that the call adds. Reading those empties the heap first, which slows a short call."""
    made: list[Timed] = []
    memory = added_bytes(lambda: made.append(timed(call)))
    return made[0] if made else timed(call), memory


def fit_call(model: Any, split: Split) -> Call:
    """Exactly one `fit`, on copies, since an estimator may write to its input."""
    seed_globals(split.seed)
    return partial(model.fit, split.X_train.copy(), split.y_fit.copy())


def predict_call(model: Any, split: Split) -> Call:
    return partial(model.predict, split.X_test.copy())


def one_row_call(model: Any, split: Split, row: int = 0) -> Call:
    return partial(model.predict, split.X_test[row : row + 1].copy())


def latency(model: Any, split: Split, sign_of_life: SignOfLife = do_nothing) -> float:
    """The median time to predict a single row."""
    seconds: list[float] = []
    for row in range(min(LATENCY_CALLS, len(split.y_test))):
        call = one_row_call(model, split, row)
        sign_of_life()
        start = timer()
        call()
        seconds.append(timer() - start)
        if sum(seconds) > LATENCY_SECONDS:
            break
    return median_low(seconds)


_warm: WeakKeyDictionary[Recipe, bool] = WeakKeyDictionary()
"""The recipes that this process has warmed up, each with whether it was fitted beforehand."""


def warm_up(recipe: Recipe, split: Split, sign_of_life: SignOfLife = do_nothing) -> bool:
    """Fits and predicts once in each process, so that nothing compiled or loaded on first use counts in a measurement.

    Says whether the estimator was seen to answer from a fit that was made beforehand.
    """
    if recipe not in _warm:
        sleep(1e-5)  # so that the clock's count of blocks is 0 only on a system that keeps none
        _warm[recipe] = False
        # An estimator may need more rows. Any other error will come again, from the call that counts.
        for rows in (_few_rows(split), split):
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
                _warm[recipe] = _rehearse(recipe, rows, sign_of_life)
                break
    return _warm[recipe]


def _few_rows(split: Split) -> Split:
    rows = np.sort(np.concatenate([np.flatnonzero(split.y_train == each)[:WARM_UP_ROWS] for each in split.known]))
    features = getattr(split.X_train, "iloc", split.X_train)[rows]
    return replace(split, X_train=features, y_train=split.y_train[rows], X_test=split.X_test[:WARM_UP_TEST_ROWS])


def _rehearse(recipe: Recipe, split: Split, sign_of_life: SignOfLife) -> bool:
    shorter: Params = {}
    if recipe.builtin:
        shorter = {name: rounds for name, rounds in WARM_UP_ROUNDS.items() if name in parameters(recipe)}
    model = model_for(recipe, split, shorter)

    def fit_and_predict() -> None:
        for call in (fit_call(model, split), predict_call(model, split)):
            sign_of_life()
            call()

    return uses_earlier_fit(model, fit_and_predict)
