"""Asking uv to install packages and to look them up. What it says is passed on without passwords."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path

from packaging.version import Version
from uv import find_uv_bin

from suite.sides.needs import Needs, name_of, parse, without_logins
from suite.worker.errors import InputError

_CHANGING_VERSIONS = ("UV_OVERRIDE", "UV_CONSTRAINT", "UV_EXCLUDE", "UV_PYTHON", "UV_VENV_SEED")
_NEVER = "9000-01-01"


class NoSolution(InputError):
    """uv understood what it was asked, and could not do it."""


def run(*arguments: str, files: Mapping[str, str] = frozendict(), **defaults: str) -> str:
    """What uv prints. Its project is `{folder}`, which holds only these files, so no other's settings apply.

    The folder is private and lasts for this call only, so the files may hold passwords.
    """
    variables = defaults | {name: value for name, value in os.environ.items() if name not in _CHANGING_VERSIONS}
    with tempfile.TemporaryDirectory(prefix="clfbench-") as folder:
        for name, text in (files or {"uv.toml": ""}).items():
            Path(folder, name).write_text(text, "utf-8")
        project = [] if "--project" in arguments else ["--project", folder]
        command = [find_uv_bin(), "--quiet", "--color", "never", *project, *arguments]
        done = subprocess.run(
            [each.replace("{folder}", folder) for each in command],
            env=variables | {"UV_NO_WRAP": "1"},
            capture_output=True,
            text=True,
            errors="replace",
            stdin=subprocess.DEVNULL,
        )
    if done.returncode:
        said = without_logins(done.stderr.strip()) or f"uv ended with exit code {done.returncode}."
        raise NoSolution(said) if done.returncode == 1 else InputError(said)
    return done.stdout


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _as_files(needs: Needs) -> dict[str, str]:
    """The needs as a project, since only there can a package be bound to an index."""
    overridden = set(map(name_of, needs.overrides))
    indexes, sources = list(needs.settings.get("index", [])), {}
    for package, index in needs.indexes.items():
        if package not in needs.pins or not parse(needs.pins[package]).url:
            # uv finds an index's credentials by its name, and uses them wherever its address recurs.
            if "name" in index and all(index["name"] != other.get("name") for other in indexes):
                indexes.append(index | {"explicit": True})
            sources[package] = {"index": f"of-{package}"}
            # An override makes uv forget a package's index, so that one must be among those that it searches.
            indexes.append(index | {"name": f"of-{package}", "explicit": package not in overridden, "default": False})
    project = {"name": "the-side", "version": "0", "dependencies": needs.required}
    settings = needs.settings | {"index": indexes, "sources": sources}
    return {
        "pyproject.toml": f"project = {_toml(project)}\ntool.uv = {_toml(settings)}\n",
        "options": "\n".join(needs.options),
        "pins": "\n".join(needs.pins.values()),
        "overrides": "\n".join(needs.overrides),
    }


def install(python: str | Path, needs: Needs, *arguments: str) -> None:
    """Keeps the version of every installed package that the needs allow. An error says which file asked for what."""
    given = ["-r", "{folder}/pyproject.toml", "-r", "{folder}/options", "-c", "{folder}/pins"]
    given += ["--overrides", "{folder}/overrides"]
    if needs.before:
        given += ["--reinstall", "--exclude-newer", needs.before]
        given += [f"--exclude-newer-package={name}={_NEVER}" for name in needs.pins]
    try:
        run("pip", "install", "--python", str(python), *given, *arguments, files=_as_files(needs))
    except NoSolution as error:
        said = str(error).replace("the-side", "the side")
        named = sorted(needs.files.keys() & re.findall(r"[a-z0-9-]+", said))
        origins = [f"{name} is asked for by {needs.files[name]}." for name in named]
        raise NoSolution("\n".join([said, *origins])) from None


def wheels_only(but: Collection[str]) -> list[str]:
    """The arguments that forbid building any other package from source."""
    return ["--only-binary=:all:", *(f"--no-binary={name}" for name in sorted(but))]


def lacking_wheels(error: NoSolution) -> set[str]:
    """The packages that uv found no wheel of, whether or not it could have built them."""
    said = r"Wheels are required for `([^`]+)`|([a-z0-9-]+)(?:[<>=]\S*)? ha(?:s|ve) no wheels with a matching Python"
    return {first or second for first, second in re.findall(said, str(error))}


def looked_up(line: str, needs: Needs, *arguments: str) -> list[str]:
    """A line of a requirements file as uv resolves it: exactly, once for each range of Pythons that it differs in."""
    asked = Needs(options=needs.options, settings=needs.settings, indexes=needs.indexes)
    if re.match(r"[\w.+-]+://", line):
        asked |= Needs(options=(line,))
    else:
        asked |= Needs(required=(line,))
    command = ["pip", "compile", "--python", sys.executable, "--universal", "--python-version=3.11", "--no-deps"]
    command += ["--no-header", "--no-annotate", "{folder}/pyproject.toml", "{folder}/options"]
    return run(*command, *arguments, files=_as_files(asked)).splitlines()


def newest(requirement: str, needs: Needs, *arguments: str) -> Version:
    """The newest release that fits, for any Python. The needs say where to look."""
    found = looked_up(requirement, needs, *arguments)
    return max(Version(next(iter(parse(line).specifier)).version) for line in found)


def releases_between(name: str, low: Version, high: Version, needs: Needs) -> list[Version]:
    """Oldest first, and without the two ends, which may be yanked. Raises InputError if the index lists none at all."""
    newest(name, needs)
    found = [high]
    while True:
        try:
            found.append(newest(f"{name}>{low},<{found[-1]}", needs, "--prerelease=disallow"))
        except NoSolution:
            return sorted(found[1:])
