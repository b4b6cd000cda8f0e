"""Set up asv, pytest-benchmark and the check in a user's own repository."""

import json
import os
import re
from importlib import metadata
from pathlib import Path

from suite.errors import InputError
from suite.scaffold.source import is_portable, origin, requirement

TEMPLATES = Path(__file__).with_name("templates")
FILES = {
    "clfbench.toml": "study.toml",
    "asv.conf.json": "asv.json",
    ".asv/.gitignore": "gitignore",
    "benchmarks/__init__.py": "package.py",
    "benchmarks/classifiers.py": "classifiers.py",
    "benchmarks/bridge/conftest.py": "conftest.py",
    "benchmarks/bridge/test_clfbench.py": "test.py",
    ".github/workflows/clfbench.yml": "workflow.yml",
}
"""Each file to write, with its template."""
PINNED = ["scikit-learn", "numpy", "scipy", "pandas"]
NEXT = """
Name your estimator in clfbench.toml and commit. Then:
  clfbench check --base git:main        is the working tree worse than main?
  asv machine --yes && asv run          measure the last commit (`asv run ALL` for every one)
  asv publish && asv preview            browse the history
  pytest --benchmark-only benchmarks    measure the working tree"""


def init(folder: Path, source: str | None = None) -> list[str]:
    """Write the files that are missing, and return the lines to print."""
    install = requirement(source or origin(), folder)
    # JSON's strings are YAML's too, so one quoting serves every template.
    values = {
        "@PROJECT@": json.dumps(folder.resolve().name, ensure_ascii=False),
        "@SOURCE@": json.dumps(install, ensure_ascii=False),
        "@PINS@": json.dumps({name: [metadata.version(name)] for name in PINNED}),
    }
    kept = [name for name in FILES if os.path.lexists(folder / name)]
    for name, template in FILES.items():
        if name not in kept:
            text = (TEMPLATES / f"{template}.in").read_text("utf-8")
            _create(folder / name, re.sub("|".join(values), lambda mark: values[mark[0]], text))
    lines = [f"{'Kept ' if name in kept else 'Wrote'} {name}" for name in FILES]
    return [*lines, *_cautions(folder, install, kept), *NEXT.splitlines()]


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def _cautions(folder: Path, install: str, kept: list[str]) -> list[str]:
    cautions = []
    if "asv.conf.json" in kept:
        cautions.append(f"asv.conf.json was there already. Its environments need clfbench, from {install}.")
    if ".github/workflows/clfbench.yml" not in kept and not is_portable(install):
        cautions.append(
            f"The workflow installs {install}, which only this machine has. "
            "Before you push, put a git URL or a committed wheel there and in asv.conf.json."
        )
    if not (folder / ".git").exists():
        cautions.append("This folder is not the top of a git repository, which asv and the workflow need.")
    return cautions
