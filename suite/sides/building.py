"""Building sides: each one's code, its libraries, and where it looks for modules."""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from suite.sides import uv
from suite.sides.cache import cached, remove_unused
from suite.sides.libraries import Libraries, holds_libraries, libraries_for, own_libraries
from suite.sides.locks import index_options
from suite.sides.needs import Needs, name_of, of_versions, parse
from suite.sides.project import Project, build_project, share_ignored_data
from suite.sides.side import SUITE, Side, SideSpec, installed_from, is_clfbench
from suite.sides.verify import installed, versions_of
from suite.worker.errors import InputError

Notify = Callable[[str], None]


def build_side(spec: SideSpec, notify: Notify) -> Side:
    """Raises InputError with the build's own error."""
    return _with_libraries(spec, _project(spec, notify), notify)


def build_sides(specs: list[SideSpec], notify: Notify) -> list[Side]:
    """The live sides of a check, which differ only in what they ask for."""
    remove_unused()
    with ThreadPoolExecutor() as pool:
        projects = list(pool.map(lambda spec: _project(spec, notify), specs))
        built = [project for project in projects if project]
        if len(built) == 2:
            differing = frozenset(place for place, _ in built[0].pins.items() ^ built[1].pins.items())
            newest = _with_other_ranges(built[0].needs, built[1].needs, index_options(specs[0].folder))
            specs = [replace(spec, differing=differing, newest=newest) for spec in specs]
        sides = list(pool.map(lambda spec, project: _with_libraries(spec, project, notify), specs, projects))
    if len(sides) == 2:
        head = _matched(sides[1], sides[0], notify)
        return [_matched(sides[0], head, notify), head]
    return sides


def _with_other_ranges(base: Needs, head: Needs, index: Needs) -> frozenset[str]:
    """The unpinned libraries that both require, and of which a fresh install would give them different releases."""
    reworded = set(map(name_of, set(base.required) ^ set(head.required))) - base.pins.keys() - head.pins.keys()
    shared = reworded.intersection(map(name_of, base.required), map(name_of, head.required))
    return frozenset(name for name in shared if _newest(base | index, [name]) != _newest(head | index, [name]))


def _newest(needs: Needs, names: Iterable[str]) -> Needs:
    """Pins at the newest releases that the needs allow."""
    versions = {}
    for name in set(names) - needs.pins.keys():
        clauses = [str(clause) for line in needs.required if name_of(line) == name for clause in parse(line).specifier]
        try:
            versions[name] = str(uv.newest(name + ",".join(clauses), needs.options))
        except InputError as error:
            raise InputError(
                f"The sides allow different releases of {name}, which could not be looked up.\n{error}"
            ) from None
    return Needs(pins=of_versions(versions).pins)


def _matched(side: Side, other: Side, notify: Notify) -> Side:
    """The side with the other's version of each library that the other was forced to change, if that resolves."""
    if side.spec.python or other.spec.python or not (side.project or side.spec.needs.required):
        return side
    asked = set(map(name_of, side.needs.lines ^ other.needs.lines))
    here, ours = versions_of(installed(own_libraries().folders)), side.versions
    forced = {}
    for name, theirs in other.versions.items():
        differs = name in ours and ours[name] != theirs
        if differs and name not in asked and theirs != here.get(name):
            forced[name] = theirs
    if not forced:
        return side
    return _with_libraries(replace(side.spec, matched=of_versions(forced)), side.project, notify)


def _project(spec: SideSpec, notify: Notify) -> Project | None:
    if spec.tree is None:
        return None
    study = spec.folder.relative_to(spec.tree)
    folders = list(dict.fromkeys([study, *study.parents, *installed_from(spec.tree).values()]))
    try:
        project = build_project(spec.tree, spec.commit, folders, notify)
    except InputError as error:
        raise InputError(f"The side {spec.label} could not be built.\n{error}") from None
    share_ignored_data(spec.tree, project.root)
    return project


def _with_libraries(spec: SideSpec, project: Project | None, notify: Notify) -> Side:
    inherited = [Path(each).resolve() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    if spec.python:
        # What that environment has installed is the reason for naming it, so the study's folder must not hide it.
        as_it_is = Libraries(spec.python, ())
        return Side(spec, as_it_is, Needs(), first=(_harness(None), *inherited), last=(spec.folder,))
    needs = spec.needs | index_options(spec.folder)
    without: set[str] = set()
    if project and spec.tree:
        without = {*installed_from(spec.tree), *installed((project.built,))}
        if spec.pinned:
            needs = needs.over(project.needs_with(spec.differing))
            needs |= _newest(needs, spec.newest)
    try:
        libraries = libraries_for(needs | spec.matched, without, notify)
    except InputError as error:
        if spec.matched.lines:
            return _with_libraries(replace(spec, matched=Needs()), project, notify)
        raise InputError(f"The side {spec.label} could not be built.\n{error}") from None
    if libraries.python != sys.executable:
        inherited = [folder for folder in inherited if not holds_libraries(folder)]
    side = Side(spec, libraries, needs, first=(), project=project)
    folders = [side.own(folder) for folder in (spec.folder, *inherited)]
    if project:
        # The built packages come first, since the folder of a package's sources lacks its compiled extensions.
        tops = [top for top in (project.root / "src", project.root) if not (top / "__init__.py").exists()]
        folders = [project.built, *folders, *tops]
    return replace(side, first=(_harness(project), *dict.fromkeys(folders)))


def _harness(project: Project | None) -> Path:
    """A folder from which a side can import `suite` and nothing else.

    In clfbench's own repository that is the side's `suite`, which fits and scores. The runner is still this one, so
    that both sides are timed by one clock.
    """
    theirs = project.root / "suite" if project and is_clfbench(project.root) else None

    def build(folder: Path) -> None:
        if theirs is None:
            (folder / "suite").symlink_to(SUITE)
            return
        (folder / "suite").mkdir()
        for entry in theirs.iterdir():
            (folder / "suite" / entry.name).symlink_to(SUITE / "runner" if entry.name == "runner" else entry)

    return cached((SUITE, theirs), build)
