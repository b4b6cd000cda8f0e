"""A commit or the working tree as a user would install it: its files, its built packages and its pins."""

import contextlib
import os
import shutil
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from suite import git
from suite.sides import repository, uv
from suite.sides.cache import cached, file_digest
from suite.sides.locks import index_options, optional_pins, read_needs, read_toml
from suite.sides.needs import Needs, name_of, of_lines
from suite.sides.verify import installed
from suite.worker.errors import InputError

INSTALLED_FROM = ["pyproject.toml", "uv.lock", "poetry.lock", "pylock.toml", "requirements.txt"]
"""The files whose packages are installed. Where two pin a package, the first counts."""
PINNED_BY = ["pdm.lock", "Pipfile.lock", "requirements.lock", "constraints.txt"]
"""These set the version of a package that is installed anyway."""
OTHER_PIN_FILES = [
    "*requirements*.txt",
    "requirements/*.txt",
    "*/requirements*.txt",
    "constraints*.txt",
    "pylock.*.toml",
]
"""These often contradict each other (docs, oldest versions), so a pin in one counts only if the sides differ in it."""

PinPlace = tuple[str, str]
"""A file, and a package that it pins."""


@dataclass(frozen=True)
class Project:
    """A repository's code, built."""

    root: Path
    """Its copy of the repository's files."""
    built: Path
    """Where its packages are installed, with their compiled extensions."""
    needs: Needs
    pins: dict[PinPlace, str]
    """Every pin in every file."""

    def needs_with(self, differing: Collection[PinPlace]) -> Needs:
        """A pin that the sides differ in is what the user is asking about, so it counts before any other."""
        pins = {name: line for (file, name), line in self.pins.items() if (file, name) in differing}
        return Needs(pins=pins) | self.needs


def build_project(tree: Path, commit: str | None, folders: list[Path], progress: Callable[[str], None]) -> Project:
    """A commit, or with None the working tree. `folders` may hold projects, and are given from the tree's top."""
    files = [] if commit else repository.working_files(tree)

    def build(target: Path) -> None:
        root = target / "files"
        if commit:
            repository.export(tree, commit, root)
        else:
            _copy(tree, files, root)
        places = local_projects(root, folders)
        if places:
            progress(f"Building {commit[:10] if commit else 'the working tree'}")
            repository.lend_history(tree, commit or git.commit_of(tree, "HEAD"), root)
        (target / "built").mkdir()
        build_packages(places, sys.executable, "--target", str(target / "built"))

    contents: object
    if commit:
        contents = commit, repository.submodules(tree, commit)
    else:
        contents = [(path, _content(tree / path)) for path in files]
    target = cached((tree, folders, contents), build)
    root = target / "files"
    return Project(root, target / "built", needs_of(root, folders, target / "built"), _pins(root, folders))


def _content(path: Path) -> str:
    return str(path.readlink()) if path.is_symlink() else f"{file_digest(path)} {os.access(path, os.X_OK)}"


def _copy(tree: Path, files: list[Path], target: Path) -> None:
    target.mkdir()
    for path in files:
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(tree / path, target / path, follow_symlinks=False)


def share_ignored_data(tree: Path, root: Path) -> None:
    """Files that git ignores belong to no commit, so every side reads the working tree's."""
    for path in repository.ignored_data(tree):
        with contextlib.suppress(OSError):  # It is there already, or the commit lacks its folder.
            (root / path).symlink_to(tree / path)


def _declared(root: Path, folders: list[Path]) -> Needs:
    """What the requirements and lock files in these folders ask for."""
    needs = Needs()
    for folder in (root / each for each in folders):
        for name in INSTALLED_FROM + PINNED_BY:
            if (folder / name).is_file():
                found = read_needs(folder / name)
                needs |= found if name in INSTALLED_FROM else Needs(pins=found.pins, options=found.options)
    return needs


def declared_pins(root: Path, names: list[str]) -> Needs:
    """The pins that a project's files have for any of these packages."""
    return of_lines(line for name, line in _declared(root, [Path()]).pins.items() if name in names)


def _pins(root: Path, folders: list[Path]) -> dict[PinPlace, str]:
    pins = {}
    for folder in folders:
        for pattern in OTHER_PIN_FILES + PINNED_BY + INSTALLED_FROM[::-1]:
            for path in sorted((root / folder).glob(pattern)):
                for name, line in _pins_in(path).items():
                    pins[path.relative_to(root).as_posix(), name] = line
    return pins


def _pins_in(path: Path) -> dict[str, str]:
    try:
        optional = optional_pins(path) if path.name == "pyproject.toml" else {}
        return {**optional, **read_needs(path).pins}
    except InputError:  # If it is a file that must be read, `_declared` says so.
        return {}


def _says_how_to_build(folder: Path) -> bool:
    tables = read_toml(folder / "pyproject.toml")
    return (folder / "setup.py").is_file() or "build-system" in tables or "setuptools" in tables.get("tool", {})


def _may_be_package(folder: Path) -> bool:
    tables = read_toml(folder / "pyproject.toml")
    tools = tables.get("tool", {})
    if tools.get("poetry", {}).get("package-mode") is False or tools.get("uv", {}).get("package") is False:
        return False
    return _says_how_to_build(folder) or "project" in tables


def _path_and_extras(line: str) -> tuple[Path, list[str]]:
    if not line.endswith("]"):
        return Path(line).resolve(), []
    path, _, extras = line.rpartition("[")
    return Path(path).resolve(), extras.removesuffix("]").split(",")


def local_projects(root: Path, folders: list[Path]) -> list[Path | str]:
    """The projects and wheels to install: those in the folders, and those that their requirements point at."""
    named = [line if "://" in line else _path_and_extras(line)[0] for line in _declared(root, folders).local]
    return list(dict.fromkeys([*(root / folder for folder in folders if _may_be_package(root / folder)), *named]))


def build_packages(places: list[Path | str], python: str | Path, *arguments: str) -> None:
    """Builds and installs each without its dependencies. Raises InputError with the build's own words."""
    for place in places:
        try:
            options = ["--no-deps", "--reinstall", "--compile-bytecode"]
            uv.install(python, index_options(Path(place)), *options, *arguments, str(place))
        except InputError:
            # An application often has a [project] table only for its dependencies. It runs from its folder.
            if not Path(place).is_dir() or _says_how_to_build(Path(place)):
                raise


def needs_of(root: Path, folders: list[Path], built: Path) -> Needs:
    """The libraries that the files in these folders ask for, and those that the packages built from them do."""
    needs = _declared(root, folders)
    extras = dict(map(_path_and_extras, needs.local))
    own = installed([built])
    for package in own.values():
        needs |= of_lines(package.requires, extras.get(package.source_folder or root, []))
    required = tuple(line for line in needs.required if name_of(line) not in own)
    pins = {name: line for name, line in needs.pins.items() if name not in own}
    return replace(needs, required=required, pins=pins, local=())
