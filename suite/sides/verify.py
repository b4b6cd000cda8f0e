"""The packages that an environment has installed, and whether they are the ones that were asked for."""

import csv
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from suite.sides.needs import Needs, name_of, parse


@dataclass(frozen=True)
class Package:
    """An installed package. Its metadata is read once, where importlib would parse it again for every field."""

    version: str
    requires: list[str]
    distribution: metadata.Distribution

    @cached_property
    def files(self) -> dict[str, str]:
        """Where each of its files is, by its path from the folder that it is installed in."""
        listed = csv.reader((self.distribution.read_text("RECORD") or "").splitlines())
        folder = self.distribution.locate_file("")
        return {row[0]: row[0] if row[0].startswith("/") else f"{folder}/{row[0]}" for row in listed if row}

    @property
    def origin(self) -> dict[str, Any]:
        """Empty if it came from an index."""
        return json.loads(self.distribution.read_text("direct_url.json") or "{}")

    @property
    def source_folder(self) -> Path | None:
        """The folder that it was installed from, as an editable install or as a copy."""
        return local_path(self.origin["url"]) if "dir_info" in self.origin else None

    def loaded_modules(self, imported: Mapping[str, str]) -> dict[str, bool]:
        """For each of its modules that was imported, whether it was this copy. `imported` has each module's file."""
        loaded: dict[str, bool] = {}
        for name, file in self.files.items():
            module = name.partition(".")[0].replace("/", ".").removesuffix(".__init__")
            if name.endswith((".py", ".so")) and module in imported:
                loaded[module] = loaded.get(module, False) or imported[module] == file
        return loaded


Packages = dict[str, Package]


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
            package = Package(fields["Version"], fields.get_all("Requires-Dist") or [], distribution)
            found.setdefault(canonicalize_name(fields["Name"]), package)
    return found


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
