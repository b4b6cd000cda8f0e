"""Finding and running a folder's asv benchmarks in this process, with asv's own classes."""

import contextlib
import io
import itertools
import math
import statistics
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from asv_runner.benchmarks.mark import SkipNotImplemented
from asv_runner.discovery import disc_benchmarks, update_sys_path

from suite.results.tracked import LEAST_SAMPLES
from suite.worker.memory import added_bytes


@dataclass(frozen=True, eq=False)
class BenchmarkCall:
    """One benchmark with one choice of its parameters."""

    benchmark: Any
    index: int
    params: dict[str, str]
    """Each value as its `repr`, which is how asv stores it."""

    @property
    def name(self) -> str:
        return self.benchmark.name

    @property
    def is_time(self) -> bool:
        return self.benchmark.type == "time"

    def setting(self, name: str, default: object) -> Any:
        """One of the attributes that tell asv how to time it."""
        owner = getattr(self.benchmark.func, "__self__", self.benchmark.func)  # a method's instance, or a function
        return getattr(owner, name, default)

    @property
    def rounds(self) -> int:
        repeat = self.setting("repeat", None)
        return repeat if isinstance(repeat, int) and repeat else LEAST_SAMPLES

    @contextlib.contextmanager
    def set_up(self) -> Iterator[Callable[[], Any]]:
        """Gives the call to measure. Raises SkipNotImplemented where asv would skip."""
        benchmark = self.benchmark
        benchmark.set_param_idx(self.index)
        cache, folder = _cache_of(benchmark)
        benchmark.set_cache(cache)
        with contextlib.chdir(folder):
            with contextlib.redirect_stdout(io.StringIO()) as said:  # asv prints its reason for a skip
                skipped = benchmark.do_setup()
            try:
                if skipped:
                    raise SkipNotImplemented(said.getvalue().strip().removeprefix("asv: skipped: "))
                yield partial(benchmark.func, *benchmark._build_params())
            finally:
                benchmark.do_teardown()

    def set_up_again(self) -> None:
        self.benchmark.do_teardown()
        self.benchmark.do_setup()

    def value(self) -> float:
        """Runs a benchmark that is not a time, and gives its number. NaN if it is skipped."""
        with contextlib.suppress(SkipNotImplemented), self.set_up() as call:
            if self.benchmark.type == "peakmemory":
                # As in asv, that of the whole process. Here other benchmarks have run in it, so its peak is reset.
                return added_bytes(call) + psutil.Process().memory_info().rss
            value = self.benchmark.do_run()
            return float(statistics.median(value["samples"]) if isinstance(value, dict) else value)
        return math.nan


_caches: dict[str, tuple[Any, tempfile.TemporaryDirectory[str]]] = {}


def _cache_of(benchmark: Any) -> tuple[Any, str]:
    """What its `setup_cache` returned, and the folder in which that ran. As in asv, its benchmarks run there too."""
    key = benchmark.setup_cache_key
    if key is None:
        return None, "."
    if key not in _caches:
        folder = tempfile.TemporaryDirectory(prefix="clfbench-")
        with contextlib.chdir(folder.name):
            _caches[key] = benchmark.do_setup_cache(), folder
    return _caches[key][0], _caches[key][1].name


def discover(folder: Path) -> list[BenchmarkCall]:
    update_sys_path(str(folder))
    found = []
    for benchmark in disc_benchmarks(str(folder)):
        for index, values in enumerate(itertools.product(*benchmark.params)):
            found.append(BenchmarkCall(benchmark, index, dict(zip(benchmark.param_names, values, strict=True))))
    return found
