"""The packages that an environment has installed, and whether they are the ones that were asked for."""

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from suite.sides.needs import RUNNING, Needs, Table, in_full, name_of, parse


@dataclass(frozen=True)
class Package:
    """An installed package. Its metadata is read once, where importlib would parse it again for every field."""

    version: str
    requires: list[str]
    requires_python: str
    distribution: metadata.Distribution

    @cached_property
    def files(self) -> dict[str, str]:
        """Where each of its files is, by its path from the folder that it is installed in."""
        listed = csv.reader((self.distribution.read_text("RECORD") or "").splitlines())
        folder = self.distribution.locate_file("")
        return {row[0]: row[0] if row[0].startswith("/") else f"{folder}/{row[0]}" for row in listed if row}

    @property
    def origin(self) -> Table:
        """Empty if it came from an index."""
        return json.loads(self.distribution.read_text("direct_url.json") or "{}")

    @property
    def source_folder(self) -> Path | None:
        """The folder that it was installed from, as an editable install or as a copy."""
        return local_path(self.origin["url"]) if "dir_info" in self.origin else None

    @cached_property
    def _abis(self) -> set[tuple[str, str]]:
        built_for = re.findall(r"(?m)^Tag: (\S+)", self.distribution.read_text("WHEEL") or "")
        return {(tag.interpreter, tag.abi) for text in built_for for tag in tags.parse_tag(text)}

    @property
    def is_compiled(self) -> bool:
        return any(abi.startswith("cp") for _, abi in self._abis)

    def runs_on(self, python: str) -> bool:
        """Whether these very files do, as those of a package without compiled extensions mostly can."""
        return python == RUNNING or (allows(self.requires_python, python) and bool(self._abis & _abis_of(python)))

    def loaded_modules(self, imported: Mapping[str, str]) -> dict[str, bool]:
        """For each of its modules that was imported, whether it was this copy. `imported` has each module's file."""
        loaded: dict[str, bool] = {}
        for name, file in self.files.items():
            module = name.partition(".")[0].replace("/", ".").removesuffix(".__init__")
            if name.endswith((".py", ".so")) and module in imported:
                loaded[module] = loaded.get(module, False) or imported[module] == file
        return loaded


type Packages = dict[str, Package]


@cache
def _abis_of(python: str) -> set[tuple[str, str]]:
    version = 3, int(python.split(".")[1])
    compiled = tags.cpython_tags(version, abis=[], platforms=["any"])
    return {(tag.interpreter, tag.abi) for tag in (*compiled, *tags.compatible_tags(version, platforms=["any"]))}


@cache
def allows(specifier: str, python: str) -> bool:
    """Whether some patch release of a Python meets a specifier. One that cannot be read allows any, as for pip."""
    try:
        wanted = SpecifierSet(specifier)
    except InvalidSpecifier:
        return True
    patches = [python] if python == in_full(python) else [f"{python}.{patch}" for patch in range(40)]
    return any(map(wanted.contains, patches))


def holds_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


def own_folders() -> tuple[Path, ...]:
    """Where the libraries are that clfbench itself is running with."""
    folders = dict.fromkeys(Path(entry).absolute() for entry in sys.path if entry)
    return tuple(each for each in folders if each.is_dir() and holds_libraries(each))


def installed(folders: Iterable[Path]) -> Packages:
    """Of two packages with one name, the first is the one that gets imported."""
    found: Packages = {}
    for folder in filter(Path.is_dir, folders):
        found = _installed_in(folder, folder.stat().st_mtime_ns) | found
    return found


@cache
def _installed_in(folder: Path, changed: int) -> Packages:
    """`changed` is the folder's modification time, so that an install makes the cached answer stale."""
    found: Packages = {}
    for distribution in metadata.distributions(path=[str(folder)]):
        fields = distribution.metadata
        if "Name" in fields and "Version" in fields:
            requires = fields.get_all("Requires-Dist") or []
            package = Package(fields["Version"], requires, fields.get("Requires-Python", ""), distribution)
            found.setdefault(canonicalize_name(fields["Name"]), package)
    return found


def installed_from(tree: Path) -> Packages:
    """This environment's packages that were installed from a working tree."""
    here = installed(own_folders())
    return {name: each for name, each in here.items() if each.source_folder and each.source_folder.is_relative_to(tree)}


def versions_of(packages: Packages) -> dict[str, str]:
    return {name: package.version for name, package in packages.items()}


def unmet(needs: Needs, versions: Mapping[str, str]) -> dict[str, str]:
    """By package, how the installed versions fall short of what was asked for."""
    versions = {canonicalize_name(name): version for name, version in versions.items()}
    problems = {name_of(line): f"{line} is not installed" for line in needs.required if name_of(line) not in versions}
    overridden = set(map(name_of, needs.overrides))
    asked = [line for line in needs.required if name_of(line) not in overridden]
    for line in (*asked, *needs.pins.values()):
        name, wanted = name_of(line), parse(line).specifier
        if name in versions and not fits(versions[name], wanted):
            problems[name] = f"it has {name} {versions[name]}, not {str(wanted).lstrip('=')}"
    return problems


def fits(version: str, wanted: SpecifierSet) -> bool:
    return not wanted or wanted.contains(version, prereleases=True)


def local_path(url: str) -> Path | None:
    parts = urlparse(url)
    return Path(url2pathname(parts.path)).resolve() if parts.scheme == "file" else None
