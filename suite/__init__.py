"""clfbench: scores and times of classifiers, over dimensions, sizes, commits and library versions."""

from importlib import import_module
from typing import Any

_HOMES = {
    "benchmark": "suite.api",
    "run": "suite.api",
    "split_of": "suite.api",
    "load": "suite.explore",
    "Results": "suite.explore",
    "load_case": "suite.worker.tracked",
    "load_search": "suite.worker.tracked",
    "case_axes": "suite.worker.tracked",
    "track_metrics": "suite.worker.tracked",
    "timer": "suite.worker.clock",
    "added_bytes": "suite.worker.memory",
    "GridSearch": "suite.worker.search",
    "InputError": "suite.worker.errors",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Imports on first use. `lazy import` cannot, since asv's environments run this file on older Pythons."""
    if name not in _HOMES:
        raise AttributeError(f"module 'suite' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
