"""Reading lock files and pyproject.toml: which packages they install, and at which versions."""

import json
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.utils import canonicalize_name

from suite.sides.needs import Needs, of_lines, read_requirements
from suite.worker.errors import InputError

Table = dict[str, Any]


def read_toml(path: Path) -> Table:
    """Empty if there is no such file."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def read_needs(path: Path) -> Needs:
    """A file of any kind that lists libraries. It is known by what it holds, so a copy may have any name."""
    try:
        tables = read_toml(path)
    except InputError:
        if path.suffix == ".toml":
            raise
        tables = {}
    try:
        if path.name == "Pipfile.lock":
            locked = json.loads(path.read_bytes())["default"]
            return _pinned([name + each["version"] for name, each in locked.items() if "version" in each])
        if "lock-version" in tables:
            return _pylock(tables, path.parent.resolve())
        if "package" in tables:
            read = _poetry_lock if "metadata" in tables else _uv_lock
            return read(tables["package"], path.parent.resolve())
        if tables or path.suffix == ".toml":
            return _pyproject(tables, path.parent.resolve())
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {error}") from None
    return read_requirements(path)


def _holds(marker: str | None) -> bool:
    return not marker or Marker(marker).evaluate({"extra": ""})


def _pinned(lines: list[str]) -> Needs:
    """Sets their versions without asking for them to be installed."""
    return Needs(pins=of_lines(lines).pins)


def _extra_indexes(indexes: list[str | None]) -> Needs:
    """The indexes of a lock's packages, less the commonest. That is the default one, which uv's settings choose."""
    rarer = Counter(index for index in indexes if index is not None).most_common()[1:]
    return Needs(options=tuple(f"--extra-index-url {index}" for index, _ in rarer if "://" in index))


def _pylock(tables: Table, folder: Path) -> Needs:
    needs = Needs()
    groups = {"dependency_groups": frozenset(tables.get("default-groups", []))}
    for package in tables.get("packages", []):
        if "marker" in package and not Marker(package["marker"]).evaluate(groups, context="lock_file"):
            continue
        name, vcs, source = package["name"], package.get("vcs"), package.get("directory") or package.get("archive")
        if vcs:
            needs |= of_lines([f"{name} @ {vcs['type']}+{vcs['url']}@{vcs['commit-id']}"])
        elif source and "path" in source:
            needs |= Needs(local=(str(folder / source["path"]),))
        else:
            needs |= of_lines([f"{name} @ {source['url']}" if source else f"{name}=={package['version']}"])
    return needs


def _uv_lock(packages: list[Table], folder: Path) -> Needs:
    """It locks every system's packages at once, so only the projects' own dependencies are asked for by name."""
    needs = _extra_indexes([package.get("source", {}).get("registry") for package in packages])
    for package in packages:
        if not any(map(_holds, package.get("resolution-markers", [None]))):
            continue
        name, source = package["name"], package.get("source", {})
        if "git" in source:
            address, _, commit = source["git"].partition("#")
            needs |= _pinned([f"{name} @ git+{address.partition('?')[0]}@{commit}"])
        elif "url" in source:
            needs |= _pinned([f"{name} @ {source['url']}"])
        elif "registry" in source:
            needs |= _pinned([f"{name}=={package['version']}"])
        else:
            used = tuple(each["name"] for each in package.get("dependencies", []) if _holds(each.get("marker")))
            paths = tuple(str(folder / path) for kind, path in source.items() if kind != "virtual")
            needs |= Needs(required=used, local=paths)
    return needs


def _poetry_lock(packages: list[Table], folder: Path) -> Needs:
    """Older ones do not say which system a package is for, so only those that no other needs are asked for by name."""
    indirect = {canonicalize_name(name) for package in packages for name in package.get("dependencies", {})}
    sources = [package.get("source", {}) for package in packages]
    needs = _extra_indexes([source["url"] if source.get("type") == "legacy" else "" for source in sources])
    for package in packages:
        name, source, marker = package["name"], package.get("source", {}), package.get("markers")
        if not _holds(marker.get("main") if isinstance(marker, dict) else marker):
            continue
        if source.get("type") in ("directory", "file"):
            needs |= Needs(local=(str(folder / source["url"]),))
            continue
        if source.get("type") == "git":
            line = f"{name} @ git+{source['url']}@{source['resolved_reference']}"
        elif source.get("type") == "url":
            line = f"{name} @ {source['url']}"
        else:
            line = f"{name}=={package['version']}"
        main = "main" in package.get("groups", [package.get("category", "main")]) and not package.get("optional")
        needs |= of_lines([line]) if main and canonicalize_name(name) not in indirect else _pinned([line])
    return needs


def _pyproject(tables: Table, folder: Path) -> Needs:
    uv = tables.get("tool", {}).get("uv", {})
    overrides = uv.get("override-dependencies", [])
    return (
        Needs(pins=of_lines(overrides).pins, overrides=tuple(overrides))
        | _uv_sources(uv, folder)
        | of_lines(tables.get("project", {}).get("dependencies", []))
        | _pinned(uv.get("constraint-dependencies", []))
    )


def _uv_sources(uv: Table, folder: Path) -> Needs:
    """The packages that do not come from the usual index, where their names may belong to strangers."""
    needs, indexes = Needs(), {index.get("name"): index["url"] for index in uv.get("index", [])}
    for name, given in uv.get("sources", {}).items():
        for source in given if isinstance(given, list) else [given]:
            if not _holds(source.get("marker")):
                continue
            if "git" in source:
                revision = source.get("rev") or source.get("tag") or source.get("branch") or "HEAD"
                needs |= _pinned([f"{name} @ git+{source['git']}@{revision}"])
            elif "url" in source:
                needs |= _pinned([f"{name} @ {source['url']}"])
            elif "path" in source:
                needs |= Needs(local=(str(folder / source["path"]),))
            elif source.get("index") in indexes:
                needs |= Needs(options=(f"--extra-index-url {indexes[source['index']]}",))
    members: list[Path] = []
    for pattern in uv.get("workspace", {}).get("members", []):
        members += folder.glob(f"{pattern}/pyproject.toml")
    return needs | Needs(local=tuple(str(path.parent) for path in sorted(members)))


def optional_pins(pyproject: Path) -> dict[str, str]:
    """The exact versions in a project's extras and dependency groups."""
    tables = read_toml(pyproject)
    groups = tables.get("project", {}).get("optional-dependencies", {}) | tables.get("dependency-groups", {})
    return dict(of_lines(line for lines in groups.values() for line in lines if isinstance(line, str)).pins)


def index_options(folder: Path) -> Needs:
    """Where a folder's settings for uv say that packages come from. Its other settings would change their versions."""
    settings: Table = {}
    for home in (folder, *folder.parents):
        settings = read_toml(home / "uv.toml") or read_toml(home / "pyproject.toml").get("tool", {}).get("uv", {})
        if settings:
            break
    settings = settings | settings.get("pip", {})

    def address(place: str) -> str:
        return place if "://" in place else (home / place).as_uri()

    options = [f"--extra-index-url {address(place)}" for place in settings.get("extra-index-url", [])]
    options += [f"--find-links {address(place)}" for place in settings.get("find-links", [])]
    for index in settings.get("index", []):
        if index.get("format") == "flat":
            options.append(f"--find-links {address(index['url'])}")
        elif not index.get("explicit"):
            options.append(f"--{'index-url' if index.get('default') else 'extra-index-url'} {address(index['url'])}")
    if "index-url" in settings:
        options.append(f"--index-url {address(settings['index-url'])}")
    if settings.get("no-index"):
        options.append("--no-index")
    return Needs(options=tuple(options))
