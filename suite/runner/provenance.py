"""Where a run took place: libraries, machine and commit."""

import hashlib
import importlib.metadata
import json
import os
import platform
import re
import subprocess
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import psutil

LIBRARIES = ("clfbench", "numpy", "pandas", "scikit-learn", "scipy")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:20]


def versions(further: Iterable[str] = ()) -> dict[str, str]:
    names = dict.fromkeys([*LIBRARIES, *further])
    found = {name: each.version for name in names for each in list(importlib.metadata.distributions(name=name))[:1]}
    return {"python": platform.python_version(), **found}


@cache
def machine() -> dict[str, Any]:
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
    command = ["git", "--no-optional-locks", "-C", str(folder), "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        status = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout
    except FileNotFoundError:
        return None
    head = re.search(r"# branch.oid ([0-9a-f]+)", status)
    return head[1] + ("-dirty" if re.search(r"(?m)^[^#]", status) else "") if head else None
