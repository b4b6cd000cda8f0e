"""Building sides: each one's Python, its code, its libraries, and where it looks for modules."""

import os
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from suite import git
from suite.sides import uv
from suite.sides.cache import cached, remove_unused, temporary
from suite.sides.libraries import Libraries, Notify, Order, libraries_for, worth_having
from suite.sides.locks import index_settings, read_needs
from suite.sides.needs import RUNNING, Needs, name_of, of_lines, of_versions, only_pins, parse, without_logins
from suite.sides.project import COPY, Project, copy_files, fingerprint, lend_history, share_ignored_data
from suite.sides.pythons import Choice, Request, choose, interpreter, version_of
from suite.sides.side import SUITE, Side, SideSpec
from suite.sides.verify import holds_libraries, installed, installed_from, own_folders, versions_of
from suite.worker.errors import InputError

ON_A_SIDE = ["__init__.py", "algorithms.py", "metrics.py", "search.py", "worker"]
"""All of `suite` that a side can import."""
BEFORE_THE_WORKER = "this commit of clfbench is from before suite/worker/, which is the part that a side runs"


def build_sides(specs: list[SideSpec], notify: Notify) -> list[Side]:
    """One side, or the two of a check, which differ only in what they ask for. Raises InputError with the cause."""
    remove_unused()
    with ThreadPoolExecutor() as pool:
        projects = list(pool.map(_copied, specs))
        if len(specs) == 2 and projects[0] and projects[1]:
            base, head = (project.pins(RUNNING) for project in projects if project)
            differing = frozenset(place for place, _ in base.items() ^ head.items())
            specs = [replace(spec, differing=differing) for spec in specs]
        # A package must be built for some Python before it says what it requires, and that may rule the Python out.
        try:
            guesses = _choose(specs, projects)
        except uv.NoSolution:  # It may have asked the index for a package that the build will provide.
            guesses = [Choice(RUNNING)] * len(specs)
        projects = list(pool.map(partial(_built, notify=notify), specs, projects, guesses))
        if len(specs) == 2 and projects[0] and projects[1]:
            newest = _with_other_ranges(specs[0], projects[0].needs(RUNNING), projects[1].needs(RUNNING))
            specs = [replace(spec, newest=newest) for spec in specs]
        choices = _choose(specs, projects)
        if choices != guesses:
            projects = list(pool.map(partial(_built, notify=notify), specs, projects, choices))
        sides = list(pool.map(partial(_assembled, notify=notify), specs, projects, choices))
    if len(sides) == 2:
        sides[1] = _matched(sides[1], choices[1], sides[0], notify)
        sides[0] = _matched(sides[0], choices[0], sides[1], notify)
    return sides


@contextmanager
def _blaming(spec: SideSpec) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"The side {spec.label} could not be built.\n{error}") from None


def _copied(spec: SideSpec) -> Project | None:
    """The copy is not cached, since a requirements file in it may hold a password."""
    if spec.tree is None or spec.interpreter:
        return None
    study = spec.folder.relative_to(spec.tree)
    sources = [
        each.source_folder.relative_to(spec.tree) for each in installed_from(spec.tree).values() if each.source_folder
    ]
    project = Project(temporary() / COPY, tuple(dict.fromkeys([study, *study.parents, *sources])))
    with _blaming(spec):
        copy_files(spec.tree, spec.commit, project.root)
        project.needs(RUNNING)  # so that a damaged file is blamed on its side
    if project.lacks_worker:
        raise InputError(f"The side {spec.label} cannot be measured: {BEFORE_THE_WORKER}. Choose a later commit.")
    share_ignored_data(spec.tree, project.root)
    return project


def _built(spec: SideSpec, project: Project | None, choice: Choice, notify: Notify) -> Project | None:
    if project is None or spec.tree is None:
        return None
    tree, python = spec.tree, interpreter(choice.python)

    def build(target: Path) -> None:
        if project.to_build(choice.python):
            notify(f"Building {spec.commit[:10] if spec.commit else 'the working tree'} for Python {choice.python}")
            clean = Project(temporary() / COPY, project.folders)  # A build writes there, and may take data for code.
            copy_files(tree, spec.commit, clean.root)
            lend_history(tree, spec.commit or git.commit_of(tree, "HEAD"), clean.root)
            clean.build(choice.python, python, target)

    def is_secret(target: Path) -> bool:
        return any(
            without_logins(line) != line for package in installed([target]).values() for line in package.requires
        )

    with _blaming(spec):
        key = tree, project.folders, fingerprint(tree, spec.commit), python
        return replace(project, built=cached(key, build, is_secret))


def _choose(specs: list[SideSpec], projects: list[Project | None]) -> list[Choice]:
    given = {spec.interpreter: version_of(spec.interpreter) for spec in specs if spec.interpreter}
    requests = [
        Request(spec.label, partial(_order, spec, project))
        for spec, project in zip(specs, projects, strict=True)
        if not spec.interpreter
    ]
    chosen = iter(choose(requests, [*given.values(), *(python for spec in specs for python in spec.preferred)]))
    return [Choice(given[spec.interpreter]) if spec.interpreter else next(chosen) for spec in specs]


def _order(spec: SideSpec, project: Project | None, python: str) -> Order:
    """What a side's environment must have, if it is to run on this Python."""
    needs, without = _of_file(spec.file, python) if spec.file else Needs(), set()
    if project and spec.tree:
        without = {*installed_from(spec.tree), *project.packages}
        if spec.pinned:
            needs = needs.over(project.needs(python, spec.differing))
    needs = spec.needs.over(needs.at_any_version(spec.wished.keys())) | index_settings(spec.folder, python)
    if spec.python or spec.is_here:
        needs = replace(needs, pythons=((spec.python or f"=={RUNNING}.*", "the command line"),))
    if spec.dated and spec.tree:
        needs = replace(needs, before=git.date_of(spec.tree, spec.commit or "HEAD"))
    else:
        needs |= _newest(needs, spec.newest)
    wishes = tuple(of_versions({name: version}) for name, version in spec.wished.items())
    return Order(python, needs, worth_having(python, without, spec.any_estimator), wishes)


def _of_file(path: Path, python: str) -> Needs:
    """Its libraries. The project that it belongs to is not one of them: that is the working tree, on both sides."""
    needs = read_needs(path, python)
    for wheel in (Path(line) for line in needs.local if line.endswith(".whl")):
        needs |= of_lines([f"{wheel.name.partition('-')[0]} @ {wheel.as_uri()}"])
    return replace(needs.without({"clfbench"}), local=())


def _with_other_ranges(spec: SideSpec, base: Needs, head: Needs) -> frozenset[str]:
    """The unpinned libraries that both require, and of which a fresh install would give them different releases."""
    index = index_settings(spec.folder, RUNNING)
    reworded = set(map(name_of, set(base.required) ^ set(head.required))) - base.pins.keys() - head.pins.keys()
    shared = reworded.intersection(map(name_of, base.required), map(name_of, head.required))
    return frozenset(name for name in shared if _newest(base | index, [name]) != _newest(head | index, [name]))


def _newest(needs: Needs, names: Iterable[str]) -> Needs:
    """Pins at the newest releases that the needs allow."""
    versions = {}
    for name in sorted(set(names) - needs.pins.keys()):
        clauses = [str(clause) for line in needs.required if name_of(line) == name for clause in parse(line).specifier]
        try:
            versions[name] = str(uv.newest(name + ",".join(clauses), needs))
        except InputError as error:
            raise InputError(
                f"The sides allow different releases of {name}, which could not be looked up.\n{error}"
            ) from None
    return only_pins(of_versions(versions))


def _matched(side: Side, choice: Choice, other: Side, notify: Notify) -> Side:
    """The side with the other's version of each library that the other was forced to change, where that fits."""
    if side.spec.interpreter or other.spec.interpreter or side.spec.is_here:
        return side
    asked = {*side.needs.pins, *map(name_of, side.needs.lines ^ other.needs.lines)}
    here, ours = versions_of(installed(own_folders())), side.versions
    forced = {}
    for name, theirs in sorted(other.versions.items()):
        if name in ours and name not in asked and theirs not in (ours[name], here.get(name)):
            forced[name] = theirs
    if not forced:
        return side
    return _assembled(replace(side.spec, wished={**side.spec.wished, **forced}), side.project, choice, notify)


def _assembled(spec: SideSpec, project: Project | None, choice: Choice, notify: Notify) -> Side:
    inherited = [Path(each).resolve() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    theirs = project.root / "suite" if project and project.is_clfbench else None
    harness = link_suite(theirs or SUITE, temporary())
    if spec.interpreter:
        # What that environment has installed is the reason for naming it, so the study's folder must not hide it.
        as_it_is = Libraries(spec.interpreter, ())
        return Side(spec, as_it_is, Needs(), (harness, *inherited), last=(spec.folder,), python=choice.python)
    with _blaming(spec):
        order = replace(_order(spec, project, choice.python), from_source=choice.from_source)
        libraries = libraries_for(order, interpreter(choice.python), notify)
    if libraries.python != sys.executable:
        inherited = [folder for folder in inherited if not holds_libraries(folder)]
    side = Side(spec, libraries, order.needs, first=(), project=project, python=choice.python)
    folders = [side.own(folder) for folder in (spec.folder, *inherited)]
    if project and project.built:
        # The built packages come first, since the folder of a package's sources lacks its compiled extensions.
        tops = [top for top in (project.root / "src", project.root) if not (top / "__init__.py").exists()]
        folders = [project.built, *folders, *tops]
    return replace(side, first=(harness, *dict.fromkeys(folders)))


def link_suite(suite: Path, folder: Path) -> Path:
    """Makes a folder one from which a side can import its part of `suite`, and nothing else."""
    (folder / "suite").mkdir(parents=True)
    for name in ON_A_SIDE:
        (folder / "suite" / name).symlink_to(suite / name)
    return folder
