"""clfbench: scores and times of classifiers, over dimensions, sizes, commits and library versions."""

from importlib import import_module
from typing import Any

_HOMES = {
    "benchmark": "suite.api",
    "run": "suite.api",
    "split_of": "suite.api",
    "load": "suite.explore",
    "Results": "suite.explore",
    "load_case": "suite.tracking.cases",
    "load_search": "suite.tracking.cases",
    "case_axes": "suite.tracking.cases",
    "track_metrics": "suite.tracking.scores",
    "added_bytes": "suite.worker.memory",
    "GridSearch": "suite.worker.search",
    "InputError": "suite.worker.errors",
}
__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `import suite` costs nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module 'suite' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
