"""From the files that list a project's libraries to its needs on one Python.

uv reads its own lock, and gets options and settings as they were written. The others' pins are taken out here, since
one file's pin may have to replace another's.
"""

import json
import re
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement
from packaging.utils import canonicalize_name

from suite.sides import uv
from suite.sides.needs import Needs, Table, holds, in_full, name_of, of_lines, only_pins, without_logins
from suite.worker.errors import InputError

INDEX_SETTINGS = {"index", "index-url", "extra-index-url", "find-links", "no-index", "index-strategy"}
INDEX_SETTINGS |= {"keyring-provider", "allow-insecure-host", "native-tls", "system-certs"}
"""Those of uv's settings that say where packages come from, and not which versions."""
PROJECT_SETTINGS = {"dependency-metadata", "exclude-dependencies", "extra-build-dependencies", "prerelease"}
_PLACES = {"url", "index-url", "extra-index-url", "find-links"}
_COMMENT = re.compile(r"(^|\s)#.*")
_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[\s=]*(.*)")
_ARCHIVES = (".whl", ".zip", ".tar.gz")


def read_toml(path: Path) -> Table:
    """Empty if there is no such file."""
    try:
        return tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def read_needs(path: Path, python: str, called: str = "") -> Needs:
    """A file of any kind that lists libraries. It is known by what it holds, so a copy may have any name."""
    called = called or str(path)
    try:
        needs = _read(path, python)
    except InputError as error:
        raise InputError(without_logins(str(error)).replace(str(path), called)) from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(without_logins(f"{called} is damaged: {type(error).__name__}: {error}")) from None
    pythons = tuple((specifier, called) for specifier, _ in needs.pythons)
    return replace(needs, pythons=pythons, files=dict.fromkeys(map(name_of, needs.lines), called))


def _read(path: Path, python: str) -> Needs:
    folder = path.parent.resolve()
    try:
        tables = read_toml(path)
    except InputError:
        if path.suffix == ".toml":
            raise
        tables = {}
    if path.name == "Pipfile.lock":
        lock = json.loads(path.read_bytes())
        pins = of_lines(name + each["version"] for name, each in lock["default"].items() if "version" in each)
        return only_pins(pins) | _on(lock.get("_meta", {}).get("requires", {}).get("python_version"))
    if "lock-version" in tables:
        return _pylock(tables, folder, python)
    if "package" in tables:
        return _poetry_lock(tables, folder, python) if "metadata" in tables else _uv_lock(path, python)
    if tables or path.suffix == ".toml":
        return _pyproject(tables, folder, python)
    return _requirements(path, python, frozenset())


def _on(pythons: str | None) -> Needs:
    """Asks for a Python, in the standard notation or in Poetry's."""
    if not pythons:
        return Needs()
    return Needs(pythons=((re.sub(r"^~?(3\.\d+)(\.\*)?$", r"==\1.*", pythons).replace("^", ">="), ""),))


def _from_git(name: str, url: str, revision: str, subdirectory: str | None) -> str:
    return f"{name} @ git+{url.removeprefix('git+')}@{revision}" + _inside(subdirectory)


def _inside(subdirectory: str | None) -> str:
    return f"#subdirectory={subdirectory}" if subdirectory else ""


def _pylock(tables: Table, folder: Path, python: str) -> Needs:
    facts = {"python_version": in_full(python).rpartition(".")[0], "python_full_version": in_full(python)}
    chosen = facts | {"dependency_groups": frozenset(tables.get("default-groups", []))}
    lines, local = [], []
    indexes: dict[str, Table] = {}
    for package in tables.get("packages", []):
        if "marker" in package and not Marker(package["marker"]).evaluate(chosen, context="lock_file"):
            continue
        name, source = package["name"], package.get("vcs") or package.get("directory") or package.get("archive")
        if not source:
            lines.append(f"{name}=={package['version']}")
            if index := package.get("index"):
                beside = any(each.get("url", "").rpartition("/")[0] == index for each in package.get("wheels", []))
                indexes[canonicalize_name(name)] = {"url": index, "format": "flat" if beside else "simple"}
        elif "commit-id" in source:
            lines.append(_from_git(name, source["url"], source["commit-id"], source.get("subdirectory")))
        elif "path" in source:
            local.append(str(folder / source["path"]))
        else:
            lines.append(f"{name} @ {source['url']}{_inside(source.get('subdirectory'))}")
    return of_lines(lines) | Needs(local=tuple(local), indexes=indexes) | _on(tables.get("requires-python"))


def _uv_lock(path: Path, python: str) -> Needs:
    """Its projects' dependencies are installed. Those of extras and groups are only pinned."""
    installed, *optional = (_pylock(each, path.parent.resolve(), python) for each in _exported(path, path.read_text()))
    return installed | only_pins(optional[0]) if optional else installed


@cache
def _exported(path: Path, text: str) -> list[Table]:
    """As pylock.toml: without extras and groups, and then with them all, unless they conflict."""
    folder = str(path.parent.resolve()) if path.name == "uv.lock" else "{folder}"
    command = ["export", "--frozen", "--no-config", "--directory", folder, "--project", folder, "--all-packages"]
    exports = []
    for which in (["--no-default-groups"], ["--all-extras", "--all-groups"]):
        try:
            exports.append(tomllib.loads(uv.run(*command, "--format=pylock.toml", *which, files={"uv.lock": text})))
        except InputError as error:
            if not exports:
                raise InputError(f"uv cannot read {path}.\n{error}") from None
    return exports


def _poetry_lock(tables: Table, folder: Path, python: str) -> Needs:
    """Older ones do not say which system a package is for, so only those that no other needs are asked for by name."""
    indirect = {canonicalize_name(name) for package in tables["package"] for name in package.get("dependencies", {})}
    needs = _on(tables["metadata"].get("python-versions"))
    for package in tables["package"]:
        name, source, marker = canonicalize_name(package["name"]), package.get("source", {}), package.get("markers")
        if not holds(marker.get("main") if isinstance(marker, dict) else marker, python):
            continue
        line = f"{name}=={package['version']}"
        match source.get("type"):
            case "directory" | "file":
                needs |= Needs(local=(str(folder / source["url"]),))
                continue
            case "git":
                line = _from_git(name, source["url"], source["resolved_reference"], source.get("subdirectory"))
            case "url":
                line = f"{name} @ {source['url']}"
            case "legacy":
                needs |= Needs(indexes={name: {"name": source["reference"], "url": source["url"]}})
        main = "main" in package.get("groups", [package.get("category", "main")]) and not package.get("optional")
        needs |= of_lines([line]) if main and name not in indirect else only_pins(of_lines([line]))
    return needs


def _pyproject(tables: Table, folder: Path, python: str) -> Needs:
    project, table = tables.get("project", {}), tables.get("tool", {}).get("uv", {})
    # An override is a requirement, or a table that scopes some to one package.
    scoped = [each for each in table.get("override-dependencies", []) if not isinstance(each, str)]
    overrides = [each for each in table.get("override-dependencies", []) if each not in scoped]
    overrides = [line for line in overrides if of_lines([line], python).required]
    settings = {key: table[key] for key in sorted(PROJECT_SETTINGS & table.keys())}
    settings |= {"override-dependencies": scoped} if scoped else {}
    sources, own = _sources(table, folder, python)
    members = (folder.glob(f"{each}/pyproject.toml") for each in table.get("workspace", {}).get("members", []))
    return (
        Needs(pins=of_lines(overrides, python).pins, overrides=tuple(overrides), settings=settings)
        | sources
        | of_lines(project.get("dependencies", []), python).without(own)
        | only_pins(of_lines(table.get("constraint-dependencies", []), python))
        | Needs(local=tuple(sorted(str(path.parent) for paths in members for path in paths)))
        | _on(
            project.get("requires-python")
            or tables.get("tool", {}).get("poetry", {}).get("dependencies", {}).get("python")
        )
    )


def _sources(table: Table, folder: Path, python: str) -> tuple[Needs, set[str]]:
    """The packages that are not from the usual index, where their names may be strangers'; and which are local."""
    needs, own = Needs(), set[str]()
    indexes = {index.get("name"): index for index in _anchored(table.get("index", []), folder)}
    for written, given in table.get("sources", {}).items():
        name = canonicalize_name(written)
        for source in given if isinstance(given, list) else [given]:
            if not holds(source.get("marker"), python):
                continue
            if "git" in source:
                revision = source.get("rev") or source.get("tag") or source.get("branch") or "HEAD"
                needs |= only_pins(of_lines([_from_git(name, source["git"], revision, source.get("subdirectory"))]))
            elif "url" in source:
                needs |= only_pins(of_lines([f"{name} @ {source['url']}{_inside(source.get('subdirectory'))}"]))
            elif "index" in source:
                needs |= Needs(indexes={name: indexes[source["index"]]} if source["index"] in indexes else {})
            else:
                own.add(name)
                needs |= Needs(local=(str(folder / source["path"]),) if "path" in source else ())
    return needs, own


def optional_pins(pyproject: Path, python: str) -> Needs:
    """The exact versions in a project's extras and dependency groups."""
    tables = read_toml(pyproject)
    groups = tables.get("project", {}).get("optional-dependencies", {}) | tables.get("dependency-groups", {})
    return only_pins(of_lines((line for lines in groups.values() for line in lines if isinstance(line, str)), python))


def index_settings(folder: Path, python: str) -> Needs:
    """Where a folder's settings for uv say that packages come from. Its other settings would change their versions."""
    for home in (folder, *folder.parents):
        project = read_toml(home / "pyproject.toml").get("tool", {}).get("uv", {})
        if table := read_toml(home / "uv.toml") or project:
            table = table | table.get("pip", {})
            settings = _anchored({key: table[key] for key in sorted(INDEX_SETTINGS & table.keys())}, home)
            return Needs(settings=settings, indexes=_sources(project, home, python)[0].indexes)
    return Needs()


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """Settings with their paths made absolute, since uv gets them from another folder."""
    if isinstance(value, dict):
        return {name: _anchored(each, folder, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_anchored(each, folder, key) for each in value]
    return (folder / value).resolve().as_uri() if key in _PLACES and "://" not in value else value


def _requirements(path: Path, python: str, within: frozenset[Path]) -> Needs:
    """A requirements file, with those that it includes. `within` holds the files that are including it."""
    if path.resolve() in within:
        return Needs()
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    # PowerShell's `pip freeze > requirements.txt` writes UTF-16.
    text = content.decode(json.detect_encoding(content), errors="replace")
    needs = Needs()
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        if not (line := _COMMENT.sub("", line).strip()):
            continue
        found = _OPTION.fullmatch(line)
        option, value = found.groups() if found else ("", line)
        beside = path.parent.resolve() / value.strip("\"'")
        if option in ("-r", "--requirement", "-c", "--constraint"):
            included = _requirements(beside, python, within | {path.resolve()})
            needs |= included if option in ("-r", "--requirement") else only_pins(included)
        elif option in ("-f", "--find-links") and beside.exists():
            needs |= Needs(options=(f"--find-links {beside.as_uri()}",))
        elif option not in ("", "-e", "--editable"):
            needs |= Needs(options=(line,))
        elif re.match(r"[\w.+-]+://", value):
            needs |= of_lines(_named(value), python)
        elif "://" not in value and (value.startswith(".") or "/" in value or value.endswith(_ARCHIVES)):
            needs |= Needs(local=(str(beside),))
        else:
            try:
                needs |= of_lines([value], python)
            except InvalidRequirement:
                shown = without_logins(line)[:80]
                raise InputError(f"{path} has a line that is not a requirement: {shown!r}.") from None
    return needs


@cache
def _named(address: str) -> list[str]:
    """The requirement for a bare address. Unless that says which package it holds, uv has to fetch it."""
    if egg := re.search(r"[#&]egg=([\w.-]+)", address):
        return [f"{egg[1]} @ {re.sub(r'egg=[^&\s]*&|[#&]egg=[^&\s]*(?![^\s])', '', address)}"]
    return [f"{name_of(uv.looked_up(address, Needs())[0])} @ {address}"]
