"""Asking uv to install packages and to look them up."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from packaging.version import Version
from uv import find_uv_bin

from suite.sides.needs import Needs, parse
from suite.worker.errors import InputError

_CHANGING_VERSIONS = ("UV_OVERRIDE", "UV_CONSTRAINT", "UV_EXCLUDE")


def run(*arguments: str, files: Mapping[str, Iterable[str]] | None = None) -> str:
    """Runs uv in a folder that holds only these files, so that no project's settings can override a version."""
    variables = {name: value for name, value in os.environ.items() if name not in _CHANGING_VERSIONS}
    with tempfile.TemporaryDirectory(prefix="clfbench-") as folder:
        for name, lines in {"uv.toml": [], **(files or {})}.items():
            Path(folder, name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
        command = [find_uv_bin(), "--quiet", "--color", "never", "--project", folder, *arguments]
        command = [each.replace("{folder}", folder) for each in command]
        done = subprocess.run(
            command, env=variables, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL
        )
    if done.returncode:
        raise InputError(done.stderr.strip() or f"uv ended with exit code {done.returncode}.")
    return done.stdout


def install(python: str | Path, needs: Needs, *arguments: str) -> None:
    """Keeps the version of every installed package that the needs allow."""
    files = {
        "requirements": [*needs.options, *needs.required],
        "constraints": needs.pins.values(),
        "overrides": needs.overrides,
    }
    given = [f"--{kind}={{folder}}/{kind}" for kind in files]
    run("pip", "install", "--python", str(python), *given, *arguments, files=files)


def newest(requirement: str, options: Iterable[str]) -> Version:
    """The newest release that fits, among those that the index offers for this Python."""
    command = ["pip", "compile", "--python", sys.executable, "--no-deps", "--no-header", "--no-annotate", "{folder}/in"]
    found = run(*command, files={"in": [*options, requirement]})
    return Version(next(iter(parse(found.strip()).specifier)).version)


def releases_between(name: str, low: Version, high: Version, options: Iterable[str]) -> list[Version]:
    """Oldest first, and without the two ends. Raises InputError if the index cannot be asked."""
    found = [newest(f"{name}=={high}", options)]
    while found[-1] > low:
        found.append(newest(f"{name}>={low},<{found[-1]}", options))
    return sorted(found[1:-1])
