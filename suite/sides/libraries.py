"""A virtual environment with the libraries that a side needs.

It starts with hard links to those of this environment's libraries that run on its Python, and uv then adds and replaces
only what it has to. So a library that neither side names is the same on both wherever it can be, and needs no index.
"""

import contextlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from suite.sides import uv
from suite.sides.cache import cached, file_digest
from suite.sides.needs import Needs, holds, in_full, name_of, of_versions, only_pins, parse, without_logins
from suite.sides.verify import Packages, allows, fits, installed, local_path, own_folders, unmet, versions_of
from suite.worker.errors import InputError

type Notify = Callable[[str], None]

MEASURING = Needs(required=("scikit-learn",))
"""What the worker imports, with its dependencies."""
FOR_TABLES = {"pandas", "pyarrow"}
"""An estimator that takes a raw table gets a DataFrame, whose text pandas keeps in pyarrow if that is installed."""
MOST_NAMED = 6
_RECORDS = (".dist-info", ".egg-info")


@dataclass(frozen=True)
class Libraries:
    """An interpreter and its libraries."""

    python: str
    folders: tuple[Path, ...]
    """Where they are installed."""


@dataclass(frozen=True)
class Order:
    """All that an environment is built from."""

    python: str
    needs: Needs
    here: Packages = field(default_factory=dict)
    """The packages of this environment that it is to have too, as far as its Python and its needs allow."""
    wishes: tuple[Needs, ...] = ()
    """Each is met if it fits with the needs and with the wishes before it."""
    from_source: frozenset[str] = frozenset()
    """No other library from an index is built."""

    @cached_property
    def linked(self) -> Packages:
        return {name: package for name, package in self.here.items() if package.runs_on(self.python)}

    @cached_property
    def addresses(self) -> dict[str, str]:
        """By package, for those that will be installed from one."""
        used = {*self.here, *map(name_of, self.needs.required)}
        return {name: url for name, line in self.needs.pins.items() if name in used and (url := parse(line).url)}

    @property
    def in_all(self) -> Needs:
        """Its needs and the worker's. A pin holds for what is installed anyway, and all that is here counts as that."""
        linked = versions_of(self.linked)
        pinned = [name for name in self.needs.pins if name in self.here and name not in linked]
        return (
            self.needs | Needs(required=(*pinned, *unmet(only_pins(self.needs), linked), *self.addresses)) | MEASURING
        )

    @property
    def wheels_only(self) -> list[str]:
        sources = {name for name, line in self.needs.pins.items() if ".whl" not in (parse(line).url or ".whl")}
        return uv.wheels_only(but=self.from_source | sources)

    @property
    def key(self) -> object:
        """Where the needs were written down makes no difference."""
        needs = [replace(each, files={}, pythons=(), local=()) for each in (self.needs, *self.wishes)]
        return self.python, needs, versions_of(self.here), sorted(self.from_source)


def own_libraries() -> Libraries:
    return Libraries(sys.executable, own_folders())


def must_install(order: Order) -> list[str]:
    """The packages that linking this environment's is not known to provide."""
    needs = order.in_all
    lacking = list(unmet(needs, versions_of(order.linked)))
    # A version says nothing about extras, about what an address holds, or about the dependencies that uv is to change.
    rewritten = needs.before or "override-dependencies" in needs.settings
    unsure = [name_of(line) for line in needs.required if rewritten or parse(line).extras]
    return list(dict.fromkeys([*lacking, *order.addresses, *unsure]))


def try_out(order: Order, leaving_out: Collection[str] = ()) -> None:
    """Raises uv.NoSolution if the needs cannot be met. It installs nothing, and needs no such interpreter."""
    with tempfile.TemporaryDirectory(prefix="clfbench-") as folder:
        for name, package in order.linked.items():
            record = Path(folder, f"{name.replace('-', '_')}-{package.version}.dist-info")
            record.mkdir()
            (record / "METADATA").write_text(package.distribution.read_text("METADATA") or "", "utf-8")
        Path(folder, "excluded").write_text("\n".join(leaving_out))
        options = ["--dry-run", f"--target={folder}", f"--excludes={folder}/excluded", *order.wheels_only]
        uv.install(sys.executable, order.in_all, f"--python-version={in_full(order.python)}", *options)


def _granted(order: Order, wishes: Sequence[Needs]) -> Order:
    """The order with those of the wishes that fit. Most do, so they are tried together, and then by halves."""
    if not wishes:
        return order
    wider = order
    for wish in wishes:
        wider = replace(wider, needs=wider.needs | wish)
    try:
        try_out(wider)
    except uv.NoSolution:
        half = len(wishes) // 2
        return _granted(_granted(order, wishes[:half]), wishes[half:]) if half else order
    return wider


def _carried(order: Order) -> list[Needs]:
    """Wishes for the libraries here that were compiled for this Python: to have them, and at the same versions.

    Only those from an index. Asking for any other by its name could fetch a stranger's package.
    """
    compiled = {name: each for name, each in order.here.items() if name not in order.linked and not each.origin}
    versions = {name: each.version for name, each in compiled.items() if allows(each.requires_python, order.python)}
    pins = [] if order.needs.before else [only_pins(of_versions({name: each})) for name, each in versions.items()]
    return [*(Needs(required=(name,)) for name in compiled), *order.wishes, *pins]


def worth_having(python: str, without: Collection[str] = (), any_estimator: bool = False) -> Packages:
    """This environment's packages, less those that a side would have to fetch and has no use for.

    Those are clfbench's own dependencies, or nearly all if no estimator is the user's.
    """
    here = installed(own_folders())
    ours = {name_of(line) for line in here["clfbench"].requires} if "clfbench" in here else set()
    useful = FOR_TABLES | {"scikit-learn", "numpy", "scipy"} | (here.keys() - ours if any_estimator else set())
    return {
        name: each for name, each in here.items() if name not in without and (name in useful or each.runs_on(python))
    }


def libraries_for(order: Order, interpreter: str, notify: Notify) -> Libraries:
    """This environment if it will do, or else a cached one. Raises InputError with uv's own words."""
    own = own_libraries()
    here = installed(own.folders)
    wished = any(unmet(wish, versions_of(order.here)) for wish in order.wishes)
    if not wished and not must_install(order):
        if order.linked.keys() == here.keys():
            return own
        order = Order(order.python, Needs(), order.here)  # which sides with other needs can share

    def build(folder: Path) -> None:
        uv.run("venv", "--no-project", "--python", interpreter, str(folder))
        _copy(own.folders, site_of(folder), _paths_of(here.keys() - order.linked.keys(), here))
        if wished or must_install(order):
            install(folder, order, notify)

    addresses = [_fingerprint(url) for url in order.addresses.values()]
    folder = cached((interpreter, _state(own.folders), order.key, addresses), build)
    return Libraries(str(folder / "bin" / "python"), (site_of(folder),))


def install(environment: Path, order: Order, notify: Notify) -> None:
    """Brings an environment to what was ordered, and verifies that."""
    asked, order = must_install(order), _granted(order, _carried(order))
    if names := [order.needs.pins.get(name, name).split(" --")[0] for name in asked or must_install(order)]:
        more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
        notify(without_logins(f"Installing {', '.join(names[:MOST_NAMED])}{more} on Python {order.python}"))
    sources = {name for name, url in order.addresses.items() if ".whl" not in url}
    if built := sorted(order.from_source | sources):
        notify(f"Building {', '.join(built)} from source, since there is no wheel")
    python, tried = environment / "bin" / "python", _with_unmet_dependencies(environment, order.python)
    uv.install(python, order.in_all, *order.wheels_only, *(f"--reinstall-package={name}" for name in order.addresses))
    # uv looks only at what it was asked for, so an older NumPy can leave an installed pandas unable to run.
    while broken := _with_unmet_dependencies(environment, order.python) - tried:
        tried |= broken
        # If one cannot be mended and a case needs it, importing it will say what is wrong.
        order = _granted(order, [Needs(required=(name,)) for name in sorted(broken)])
        uv.install(python, order.in_all, *order.wheels_only)
    if problems := unmet(order.needs, versions_of(installed([site_of(environment)]))):
        raise InputError(without_logins(f"In {environment}, {'; '.join(problems.values())}."))


def site_of(environment: Path) -> Path:
    return next(environment.glob("lib/*/site-packages"))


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


def _paths_of(names: Collection[str], packages: Packages) -> set[str]:
    """These packages' files, and the folders that they share with no other, which would import even if empty."""

    def tops(names: Collection[str]) -> set[str]:
        located = {
            (packages[name].distribution, file.partition("/")[0]) for name in names for file in packages[name].files
        }
        return {str(distribution.locate_file(top)) for distribution, top in located}

    files = {file for name in names for file in packages[name].files.values()}
    return files | (tops(names) - tops(packages.keys() - names)) if names else set()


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


def _with_unmet_dependencies(environment: Path, python: str) -> set[str]:
    """Only those from an index. Asking for any other by its name could fetch a stranger's package."""
    packages, broken = installed([site_of(environment)]), set()
    for name, package in packages.items():
        for text in package.requires:
            with contextlib.suppress(InvalidRequirement):
                needed = Requirement(text)
                found = packages.get(canonicalize_name(needed.name))
                if found and holds(needed.marker, python) and not fits(found.version, needed.specifier):
                    broken.add(name)
    return {name for name in broken if not packages[name].origin}
