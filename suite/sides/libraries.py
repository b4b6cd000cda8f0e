"""A virtual environment with the libraries that a side needs.

It starts as a copy of this environment, made of hard links, and uv then replaces only what has to change. So a library
that neither side names is the same on both, and needs no index.
"""

import contextlib
import os
import re
import shutil
import sys
import sysconfig
import venv
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from suite.sides import uv
from suite.sides.cache import cached, file_digest
from suite.sides.needs import Needs, applies, name_of, parse
from suite.sides.verify import fits, installed, local_path, unmet, versions_of
from suite.worker.errors import InputError

MEASURING = Needs(required=("scikit-learn",))
"""What a measurement imports, with its dependencies."""
_RECORDS = (".dist-info", ".egg-info")


@dataclass(frozen=True)
class Libraries:
    """An interpreter and its libraries."""

    python: str
    folders: tuple[Path, ...]
    """Where they are installed."""


def holds_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


def own_libraries() -> Libraries:
    """The interpreter and libraries that clfbench itself is running with."""
    folders = dict.fromkeys(Path(entry).absolute() for entry in sys.path if entry)
    return Libraries(sys.executable, tuple(each for each in folders if each.is_dir() and holds_libraries(each)))


def libraries_for(needs: Needs, without: Collection[str], progress: Callable[[str], None]) -> Libraries:
    """This environment with the needs met, and without some packages. Raises InputError with uv's own words."""
    own = own_libraries()
    here = installed(own.folders)
    removed = sorted(here.keys() & without)
    versions = versions_of({name: each for name, each in here.items() if name not in removed})
    lacking = unmet(needs, versions)
    # A version says nothing about extras, or about what an address holds.
    used = {*versions, *map(name_of, needs.required)}
    unsure = sorted(line for line in needs.lines if name_of(line) in used and (parse(line).extras or parse(line).url))
    names = tuple(dict.fromkeys([*lacking, *map(name_of, unsure)]))
    if names:
        needs = needs | Needs(required=names) | MEASURING
    elif removed:
        needs = Needs()
    else:
        return own

    def build(folder: Path) -> None:
        venv.create(folder, symlinks=True)
        left_out = {file for name in removed for file in here[name].files.values()}
        _copy(own.folders, _site(folder), left_out)
        if needs.required:
            progress(f"Installing {', '.join(needs.pins.get(name, name).split(' --')[0] for name in names)}")
            _install(folder, needs)

    urls = [parse(line).url for line in unsure]
    addresses = [_fingerprint(url) for url in urls if url]
    key = sys.executable, _state(own.folders), removed, sorted(needs.lines), needs.overrides, addresses
    folder = cached(key, build)
    _require_met(folder, needs)
    return Libraries(str(folder / "bin" / "python"), (_site(folder),))


def _site(environment: Path) -> Path:
    return Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))


def _state(folders: tuple[Path, ...]) -> list[tuple[str, int]]:
    """Changes whenever a package is installed, even again under the same version."""
    entries = (entry for folder in folders for entry in sorted(folder.iterdir()))
    return [(str(entry), entry.lstat().st_mtime_ns) for entry in entries if entry.suffix in _RECORDS or entry.is_file()]


def _fingerprint(url: str) -> str:
    """Something that changes when what the address holds may have."""
    path = local_path(url)
    if path and path.is_file():
        return file_digest(path)
    return url if re.search(r"[@=][0-9a-f]{40}", url) else uuid4().hex


def _link(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # another file system
        shutil.copy2(source, target)


def _copy(folders: tuple[Path, ...], target: Path, left_out: set[str]) -> None:
    """Where several folders hold a package, only the first copy is taken, since that is the one that gets imported."""

    def ignored(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if f"{folder}/{name}" in left_out]

    taken: set[tuple[str, str]] = set()
    for folder in folders:
        entries = {entry: (entry.stem.partition("-")[0], entry.suffix) for entry in folder.iterdir()}
        for entry, identity in entries.items():
            if identity in taken or str(entry) in left_out or str(entry / "METADATA") in left_out:
                continue
            if entry.is_dir():
                shutil.copytree(entry, target / entry.name, symlinks=True, ignore=ignored, copy_function=_link)
            elif entry.exists():
                _link(entry.resolve(), target / entry.name)
        taken |= set(entries.values())


def _install(environment: Path, needs: Needs) -> None:
    python = environment / "bin" / "python"
    broken_before = _with_unmet_dependencies(environment)
    addressed = [name for name, line in needs.pins.items() if parse(line).url]
    uv.install(python, needs, *(f"--reinstall-package={name}" for name in addressed))
    # uv looks only at what it was asked for, so an older NumPy can leave an installed pandas unable to run.
    asked = broken_before
    while broken := _with_unmet_dependencies(environment) - asked:
        asked = asked | broken
        for name in sorted(broken):
            with contextlib.suppress(InputError):  # If a case needs it, importing it will say what is wrong.
                wider = replace(needs, required=(*needs.required, name))
                uv.install(python, wider)
                needs = wider
    _require_met(environment, needs)


def _require_met(environment: Path, needs: Needs) -> None:
    if problems := unmet(needs, versions_of(installed((_site(environment),)))):
        raise InputError(f"In {environment}, {'; '.join(problems.values())}.")


def _with_unmet_dependencies(environment: Path) -> set[str]:
    """Only those from an index. Asking for any other by its name could fetch a stranger's package."""
    packages, broken = installed([_site(environment)]), set()
    for name, package in packages.items():
        for text in package.requires:
            with contextlib.suppress(InvalidRequirement):
                needed = Requirement(text)
                found = packages.get(canonicalize_name(needed.name))
                if found and applies(needed) and not fits(found.version, needed.specifier):
                    broken.add(name)
    return {name for name in broken if not packages[name].origin}
