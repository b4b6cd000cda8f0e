"""What a side's interpreter does for the check.

It is loaded under a name of its own, so both sides use this one clock while `suite` may be another commit's. It imports
nothing from `suite.check`, and nothing that a bare scikit-learn environment lacks.
"""

import contextlib
import gc
import multiprocessing
import os
import pickle
import platform
import resource
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from suite.algorithms.catalogue import ALGORITHMS
from suite.algorithms.recipe import build
from suite.measure import case
from suite.measure.memory import added_bytes
from suite.runner.child import describe

TURN = signal.SIGUSR1

Send = Callable[[Any], None]
Costs = dict[str, float]


def imported(known: frozenset[str] = frozenset()) -> dict[str, str]:
    """The file of each loaded module."""
    files = {name: vars(one).get("__file__") for name, one in list(sys.modules.items()) if isinstance(one, type(sys))}
    return {name: file for name, file in files.items() if isinstance(file, str) and name not in known}


def set_up(folder: str) -> tuple[dict[str, str], list[str]]:
    """The versions that were really imported, and the search path."""
    import numpy
    import scipy
    import sklearn

    os.chdir(folder)
    versions = {"scikit-learn": sklearn.__version__, "numpy": numpy.__version__, "scipy": scipy.__version__}
    return {"python": platform.python_version(), **versions}, sys.path


def definition(file: str, part: str, name: str) -> tuple[dict[str, Any], str] | None:
    """An algorithm's recipe and its view of the data, as this side's copy of the study defines them, if it does."""
    from suite.study.load import load_study
    from suite.study.recipes import recipes

    study = load_study(file)
    sweep = study.part.get(part, study)
    if name not in sweep.algorithm and name not in ALGORITHMS:
        return None
    _, recipe = next(recipes(name, sweep, study.folder))
    return asdict(recipe), sweep.view(name)


def preload(recipe: bytes) -> str:
    """Does an estimator's imports once, for all later forks, and names its module."""
    loaded = pickle.loads(recipe)
    made = type(build(loaded, 0)).__module__
    named = isinstance(loaded.estimator, str) and ":" in loaded.estimator
    return loaded.estimator.partition(":")[0] if named else made


def forked(send: Send, task: str, arguments: bytes) -> int:
    """Runs a task in a new process, and gives that process's exit code.

    The process sends None as a sign of life, its id when it waits for its turn, and each result with its new imports.
    """
    gc.freeze()
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        for job in pickle.loads(arguments):
            known = frozenset(sys.modules)
            try:
                result = {"status": "ok", **_TASKS[task](send, *job)}
            except case.Skipped as reason:
                result = {"status": "skipped", "reason": str(reason)}
            except BaseException as error:  # noqa: BLE001  (as in the runner: whatever an estimator raises is a result)
                result = {"status": "failed", "reason": describe(error)}
            send((result, imported(known) if len(sys.modules) != len(known) else {}))
        for worker in multiprocessing.active_children():
            if worker.pid:  # joblib's workers have no `kill`
                os.kill(worker.pid, signal.SIGKILL)
    finally:
        os._exit(0)


def _others_seconds() -> float:
    """CPU time of other threads and of ended child processes."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() - time.thread_time() + children.ru_utime + children.ru_stime


def _scores(send: Send, recipe: Any, split: Any, settings: Any) -> dict[str, Any]:
    before = _others_seconds()
    outcome = case.measure(recipe, split, settings, lambda: send(None))
    parallel = _others_seconds() - before > 2e-4 or bool(multiprocessing.active_children())
    values = {name: value.item() if hasattr(value, "item") else value for name, value in outcome.values.items()}
    return values | {"predicted": outcome.arrays["predicted"].tolist(), "parallel": parallel}


def _costs(send: Send, recipe: Any, split: Any, settings: Any, calls: dict[str, int], core: int | None) -> Costs:
    """The mean of each cost over its number of calls. Each cost is one turn, after a turn to warm up in."""
    model = None

    def fit(meter: Callable[[Any], float]) -> float:
        nonlocal model
        model = case.ready(recipe, split, settings)
        return meter(case.fit_call(model, split))

    def predict(meter: Callable[[Any], float]) -> float:
        return meter(case.predict_call(model, split))

    def turn(step: Callable[..., float], meter: Callable[[Any], float], count: int) -> float:
        send(os.getpid())
        signal.sigwait([TURN])
        values = []
        for _ in range(count):
            send(None)
            values.append(step(meter))
        return sum(values) / count

    signal.pthread_sigmask(signal.SIG_BLOCK, [TURN])
    if core is not None:
        os.sched_setaffinity(0, {core})
    time.sleep(1e-5)  # If the count of blocks is still 0 after this, the system keeps none.
    turn(fit, seconds_alone, 1)
    if "predict_seconds" in calls:
        turn(predict, seconds_alone, 1)
    ways = {
        "fit_seconds": (fit, seconds_alone),
        "predict_seconds": (predict, seconds_alone),
        "memory_bytes": (fit, added_bytes),
    }
    return {name: turn(*ways[name], count) for name, count in calls.items()}


_TASKS: dict[str, Callable[..., dict[str, Any]]] = {"scores": _scores, "costs": _costs}


def _queued() -> float:
    """Seconds that this thread has spent waiting for a core, where the system tells."""
    with contextlib.suppress(OSError):
        return int(Path("/proc/thread-self/schedstat").read_bytes().split()[1]) / 1e9
    return 0


def _blocks() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def seconds_alone(call: Callable[[], Any]) -> float:
    """How long the call would take with the machine to itself.

    That is its CPU time if it never slept or waited. Otherwise it is the wall time less the time queued for a core,
    which counts sleeps, threads and child processes.
    """
    gc.collect()
    queued, blocks = _queued(), _blocks()
    wall, cpu = time.perf_counter(), time.thread_time()
    call()
    cpu, wall = time.thread_time() - cpu, time.perf_counter() - wall
    if 0 < blocks == _blocks():
        return cpu
    return max(cpu, wall - (_queued() - queued))
