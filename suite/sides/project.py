"""A commit or the working tree as a user would install it: its files, its needs and its built packages.

The repository's own files, index and refs are never written to.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from suite import git
from suite.results.files import MANIFEST
from suite.sides import uv
from suite.sides.cache import file_digest
from suite.sides.locks import index_settings, optional_pins, read_needs, read_toml
from suite.sides.needs import Needs, name_of, of_lines, only_pins
from suite.sides.verify import Packages, installed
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
NOT_FOLLOWED = ["*environment*.y*ml", "conda*.y*ml", "pixi.toml", "pixi.lock", ".python-version"]
"""A side does not get all that these ask for: conda's builds of a library, or a patch release or variant of Python."""

COPY = "project"
"""The name of every folder that holds a copy of a repository, as asv's does."""
SUBMODULE = "160000 commit "
BUILD_PRODUCTS = ["__pycache__", "*.egg-info", "build", "*.so", "*.o", "*.dylib"]
"""Left out of a copy of the working tree unless they are tracked, since a stale one could hide an edit."""
FOREIGN_MARKERS = {"pyvenv.cfg", MANIFEST}
"""Files that mark their folder as an environment, or as clfbench's output."""

type PinPlace = tuple[str, str]
"""A file, and a package that it pins."""


@dataclass(frozen=True)
class Project:
    """A repository's code."""

    root: Path
    """A copy of the repository's files."""
    folders: tuple[Path, ...]
    """Those that may hold projects, from the root, nearest to the study first."""
    built: Path | None = None
    """Where its packages are installed, with their compiled extensions, once they are."""

    @property
    def is_clfbench(self) -> bool:
        return read_toml(self.root / "pyproject.toml").get("project", {}).get("name") == "clfbench"

    @property
    def lacks_worker(self) -> bool:
        return self.is_clfbench and not (self.root / "suite/worker").is_dir()

    @property
    def packages(self) -> Packages:
        return installed([self.built] if self.built else [])

    def _files(self, patterns: list[str]) -> dict[str, Path]:
        """By their paths from the root."""
        found = [*sorted((self.root / folder).glob(pattern)) for folder in self.folders for pattern in patterns]
        return {path.relative_to(self.root).as_posix(): path for path in found if path.is_file()}

    def _declared(self, python: str) -> Needs:
        needs = Needs()
        for name, path in self._files(INSTALLED_FROM + PINNED_BY).items():
            found = read_needs(path, python, name)
            needs |= found if path.name in INSTALLED_FROM else only_pins(found)
        return needs

    def _pythons(self) -> Needs:
        """What the files say that list no libraries. Only the nearest .python-version counts."""
        found = []
        for name, path in list(self._files([".python-version"]).items())[:1]:
            if version := re.search(r"(?m)^(?:c?python[@-]?)?(\d\.\d+)", path.read_text("utf-8-sig", "replace")):
                found.append((f"=={version[1]}.*", name))
        for name, path in self._files(["setup.py", "setup.cfg"]).items():
            if given := re.search(
                r"python_requires\s*=\s*[\"']?([<>=!~][^\"'\n]+)", path.read_text("utf-8", "replace")
            ):
                found.append((given[1], name))
        return Needs(pythons=tuple(found))

    def needs(self, python: str, differing: Collection[PinPlace] = ()) -> Needs:
        """What its files and its built packages ask for.

        A pin that the sides differ in is what the user is asking about, so it counts before any other.
        """
        needs = self._pythons() | self._declared(python)
        for (file, name), line in self.pins(python).items() if differing else ():
            if (file, name) in differing:
                needs = Needs(pins={name: line}, files={name: file}) | needs
        if self.is_clfbench:  # of which a side runs only the worker
            return replace(only_pins(needs), pythons=())
        if self.built is None:  # Until then, a bare name may be that of a package of its own, as these are.
            own = [
                read_toml(place / "pyproject.toml").get("project", {}).get("name") for place in self.to_build(python)
            ]
            return needs.without({*map(name_of, filter(None, own)), *(set(needs.required) - needs.pins.keys())})
        extras = dict(map(_path_and_extras, needs.local))
        for name, package in self.packages.items():
            # It may have been built from another copy.
            folder = f"{package.source_folder}/".partition(f"/{COPY}/")[2]
            found = of_lines(package.requires, python, extras.get(self.root / folder, []))
            needs |= found | Needs(files=dict.fromkeys(map(name_of, found.lines), f"the package {name}"))
        return replace(needs.without(self.packages.keys()), local=())

    def pins(self, python: str) -> dict[PinPlace, str]:
        """Every pin in every file."""
        pins: dict[PinPlace, str] = {}
        for file, path in self._files(OTHER_PIN_FILES + PINNED_BY + INSTALLED_FROM[::-1]).items():
            with contextlib.suppress(InputError):  # If it is a file that must be read, `_declared` says so.
                optional = optional_pins(path, python) if path.name == "pyproject.toml" else Needs()
                pins |= {(file, name): line for name, line in (read_needs(path, python) | optional).pins.items()}
        return pins

    def not_followed(self) -> dict[str, object]:
        """By name, the content of what describes an environment that a side cannot be given."""
        found: dict[str, object] = {name: path.read_bytes() for name, path in self._files(NOT_FOLLOWED).items()}
        for name, path in self._files(["pyproject.toml"]).items():
            found[f"[tool.pixi] in {name}"] = read_toml(path).get("tool", {}).get("pixi")
        return found

    def to_build(self, python: str) -> list[Path]:
        """The projects and wheels to install: those in its folders, and those that their requirements point at."""
        if self.is_clfbench:
            return []
        named = [_path_and_extras(line)[0] for line in self._declared(python).local]
        found = [self.root / folder for folder in self.folders if _may_be_package(self.root / folder)]
        return list(dict.fromkeys([*found, *named]))

    def build(self, python: str, interpreter: str | Path, target: Path) -> None:
        """Installs its packages without their dependencies. Raises InputError with the build's own words."""
        for place in self.to_build(python):
            try:
                options = ["--no-deps", "--reinstall", "--compile-bytecode", f"--target={target}"]
                uv.install(interpreter, index_settings(place, python), *options, str(place))
            except InputError:
                # An application often has a [project] table only for its dependencies. It runs from its folder.
                if not place.is_dir() or _says_how_to_build(place):
                    raise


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


def copy_files(tree: Path, commit: str | None, target: Path) -> None:
    """Writes the files of a commit, or with None those of the working tree, into `target`."""
    if commit:
        export(tree, commit, target)
        return
    target.mkdir()
    for path in working_files(tree):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(tree / path, target / path, follow_symlinks=False)


def fingerprint(tree: Path, commit: str | None) -> object:
    """Something that changes whenever a copy would."""

    def content(path: Path) -> str:
        return str(path.readlink()) if path.is_symlink() else f"{file_digest(path)} {os.access(path, os.X_OK)}"

    return (
        (commit, submodules(tree, commit)) if commit else [(path, content(tree / path)) for path in working_files(tree)]
    )


def export(tree: Path, commit: str, target: Path) -> None:
    """Writes the files of a commit and of its submodules into `target`."""
    target.mkdir(parents=True, exist_ok=True)
    # An index of our own, because `git archive` leaves out the files marked export-ignore.
    index = Path(f"{target}.index")
    for arguments in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={target}/"]):
        git.run(tree, *arguments, failure=f"Could not export {commit}.", GIT_INDEX_FILE=str(index))
    index.unlink()
    for path, recorded in submodules(tree, commit).items():
        export(tree / path, recorded, target / path)


def submodules(tree: Path, commit: str) -> dict[str, str]:
    """By path, the commit of each of a commit's submodules that is checked out."""
    found = {}
    for entry in git.run(tree, "ls-tree", "-r", "-d", "-z", commit).split("\0"):
        heading, _, path = entry.partition("\t")
        if heading.startswith(SUBMODULE) and (tree / path / ".git").exists():
            found[path] = heading.removeprefix(SUBMODULE)
    return found


def lend_history(tree: Path, commit: str, target: Path) -> None:
    """Makes a copy a repository that borrows the tree's objects, for builds that take their version from its tags."""
    original = tree / git.run(tree, "rev-parse", "--git-common-dir")
    object_format = git.run(tree, "rev-parse", "--show-object-format")
    git.run(target, "init", "--quiet", "--template=", f"--object-format={object_format}")
    (target / ".git/objects/info/alternates").write_bytes(os.fsencode(original / "objects"))
    tags = git.run(tree, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (target / ".git/packed-refs").write_bytes(os.fsencode("".join(f"{line}\n" for line in tags.splitlines())))
    (target / ".git/HEAD").write_text(f"{commit}\n")
    if (original / "shallow").exists():
        shutil.copy(original / "shallow", target / ".git")
    git.run(target, "read-tree", commit)


def _listed(tree: Path, *options: str) -> list[Path]:
    return [Path(name) for name in git.run(tree, "ls-files", "-z", *options).split("\0") if name]


def _is_build_product(path: Path) -> bool:
    return any(Path(part).match(pattern) for part in path.parts for pattern in BUILD_PRODUCTS)


def working_files(tree: Path) -> list[Path]:
    """What `git add --all` would commit, as paths from the top, less what builds and clfbench left there."""
    untracked = _listed(tree, "--others", "--exclude-standard")
    foreign = {path.parent for path in untracked if path.name in FOREIGN_MARKERS} - {Path()}
    new = [path for path in untracked if foreign.isdisjoint(path.parents) and not _is_build_product(path)]
    tracked = _listed(tree, "--cached", "--recurse-submodules")
    return sorted(path for path in {*tracked, *new} if (tree / path).is_file() or (tree / path).is_symlink())


def share_ignored_data(tree: Path, root: Path) -> None:
    """Files that git ignores belong to no commit, so every copy reads the working tree's, but for code and builds."""
    for path in _listed(tree, "--others", "--ignored", "--exclude-standard", "--directory"):
        if path.suffix != ".py" and not _is_build_product(path):
            with contextlib.suppress(OSError):  # It is there already, or the commit lacks its folder.
                (root / path).symlink_to(tree / path)
