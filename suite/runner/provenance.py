"""Where a run took place: libraries, machine and commit."""

import contextlib
import importlib.metadata
import os
import platform
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import psutil

from suite import git
from suite.worker.audit import digest

LIBRARIES = ("clfbench", "numpy", "pandas", "scikit-learn", "scipy")

type Machine = dict[str, Any]


def versions(further: Iterable[str] = ()) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in [*LIBRARIES, *further]:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


@cache
def machine() -> Machine:
    """The hardware, under an `id` that like machines share."""
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"(?m)^(?:model name|CPU part)\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    found = {
        "system": platform.system(),
        "architecture": platform.machine(),
        "cpu": models[0] if models else platform.processor(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
    }
    return {"id": digest(found)[:8], **found}


def commit(folder: str | Path) -> str | None:
    """The commit checked out there, with "-dirty" if tracked files have changed."""
    status = git.ask(Path(folder), "status", "--porcelain=v2", "--branch", "-uno")
    head = re.search(r"# branch.oid ([0-9a-f]+)", status)
    if not head:
        return None
    has_changes = any(not line.startswith("#") for line in status.splitlines())
    return f"{head[1]}-dirty" if has_changes else head[1]
