"""What asv has put in place for a benchmark: a commit's files, and an environment with a label."""

import json
import os
import sys
from importlib import metadata
from pathlib import Path

from suite.sides.needs import Needs, of_versions
from suite.sides.verify import unmet


def environment() -> Path | None:
    """The folder of asv's environment. None under `-E existing` and pytest, which measure the working tree."""
    return Path(os.environ["ASV_ENV_DIR"]) if "ASV_ENV_DIR" in os.environ else None


def is_forked_from() -> bool:
    """Whether this is the process from which asv forks one for each benchmark."""
    return sys.argv[1:2] == ["run_server"]


def import_folders(environment: Path) -> list[Path]:
    """Where a commit's modules are: first its built packages, which have their compiled extensions, then its files."""
    return [environment / "built", environment / "project", environment / "project" / "src"]


def matrix_needs(requirements: dict[str, str]) -> Needs:
    return of_versions({name.removeprefix("pip+"): version for name, version in requirements.items() if version})


def require_labelled_versions() -> None:
    """Refuses to measure in an environment that has other libraries than its label says."""
    if folder := environment():
        needs = matrix_needs(json.loads((folder / "asv-env-info.json").read_bytes())["requirements"])
        if problems := unmet(needs, {name: metadata.version(name) for name in needs.pins}):
            raise RuntimeError(f"This environment does not match its label: {'; '.join(problems.values())}.")
