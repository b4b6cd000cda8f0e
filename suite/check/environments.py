"""Turn requirements into a folder of packages that goes in front of this environment.

Only the distributions that have to change are installed. All others are this environment's own files, so nothing else
can differ between the sides.
"""

import hashlib
import re
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from suite.errors import InputError

_BETWEEN_REQUIREMENTS = re.compile(r"(?<![@\s])[\s,]+(?=[A-Za-z])(?![^\[]*\])")
_WOULD_INSTALL = re.compile(r"^ \+ (.+?)(?: \(from (.+)\))?$", re.MULTILINE)


def installed(path: list[str] | None = None) -> dict[str, metadata.Distribution]:
    """The distributions on a search path. Of two with one name, the first is the one that gets imported."""
    found = list(metadata.distributions(path=sys.path if path is None else path))
    return {canonicalize_name(name): one for one in reversed(found) if (name := one.name)}


def parse_requirements(text: str) -> list[Requirement] | None:
    """Requirements separated by spaces or commas, or None if the text is something else.

    A bare name must be an installed one, so that a mistyped path or branch is never fetched from an index.
    """
    try:
        requirements = [Requirement(item) for item in _BETWEEN_REQUIREMENTS.split(text.strip())]
    except InvalidRequirement:
        return None
    if any(canonicalize_name(one.name) == "clfbench" for one in requirements):
        raise InputError("clfbench itself cannot be a requirement. To compare its commits, use git:REF.")
    bare = {canonicalize_name(one.name) for one in requirements if not one.specifier and not one.url}
    return None if bare and bare - installed().keys() else requirements


def _uv_install(*arguments: str) -> str:
    command = [find_uv_bin(), "pip", "install", "--color", "never", "--python", sys.executable, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", stdin=subprocess.DEVNULL)
    if done.returncode:
        raise InputError(f"uv could not build the environment:\n{done.stderr.strip()}")
    return done.stderr


def _is_exact(requirement: Requirement) -> bool:
    return any(clause.operator == "==" and "*" not in clause.version for clause in requirement.specifier)


def _conflicts(distribution: metadata.Distribution, versions: dict[str, str]) -> bool:
    for text in distribution.requires or []:
        try:
            needed = Requirement(text)
        except InvalidRequirement:
            continue
        version = versions.get(canonicalize_name(needed.name))
        applies = needed.marker is None or needed.marker.evaluate({"extra": ""})
        if version and applies and not needed.specifier.contains(version, prereleases=True):
            return True
    return False


def _changes(asked: list[Requirement]) -> list[str]:
    """What uv would install here to meet the requirements and keep every other package from an index working."""
    movable = {name: one for name, one in installed().items() if one.read_text("direct_url.json") is None}
    newest = [f"--upgrade-package={one.name}" for one in asked if not _is_exact(one) and not one.url]
    forced: set[str] = set()
    while True:
        plan = _uv_install("--dry-run", "--break-system-packages", *newest, *map(str, asked), *sorted(forced))
        lines = _WOULD_INSTALL.findall(plan)
        pins = (line.partition("==") for line, _ in lines)
        versions: dict[str, str] = {canonicalize_name(name): version for name, _, version in pins}
        broken = {name for name, one in movable.items() if name not in versions and _conflicts(one, versions)}
        if broken <= forced:
            return sorted(f"{line.partition('==')[0]} @ {url}" if url else line for line, url in lines)
        forced |= broken


def _cached(contents: Iterable[str]) -> Path:
    import pooch

    key = "\n".join([sys.implementation.cache_tag, sys.abiflags, sysconfig.get_platform(), *sorted(contents)])
    return Path(pooch.os_cache("clfbench"), "environments", hashlib.sha256(key.encode()).hexdigest()[:16])


def overlay(asked: list[Requirement], scratch: Path, progress: Callable[[str], None]) -> Path:
    """The folder of changed packages. Exact versions that were built before need no network."""
    changes = None
    if all(map(_is_exact, asked)):
        folder = _cached([*map(str, asked), *(f"has {name} {one.version}" for name, one in installed().items())])
    else:
        changes = _changes(asked)
        # What a URL holds can change, so it is never cached.
        folder = scratch / "packages" if any(one.url for one in asked) else _cached(changes)
    if folder.is_dir():
        return folder
    changes = _changes(asked) if changes is None else changes
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
        built = Path(staging, "packages")
        built.mkdir()
        if changes:
            progress(f"Installing {', '.join(changes)}")
            _uv_install("--target", str(built), "--no-deps", "--compile-bytecode", *changes)
        try:
            built.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another check has just built the same.
                raise
    return folder
