"""A side: what the text of --base or --head asks for, what was built, and whether it ran what its label says."""

import contextlib
import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from shutil import which

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from suite import git
from suite.sides import uv
from suite.sides.libraries import Libraries
from suite.sides.locks import index_settings, read_needs
from suite.sides.needs import RUNNING, Needs, is_exact, of_lines, parse, without_logins
from suite.sides.project import PinPlace, Project
from suite.sides.pythons import USABLE
from suite.sides.verify import installed, installed_from, own_folders, versions_of
from suite.worker.errors import InputError

SUITE = Path(__file__).resolve().parents[1]
HERE = "the working tree"
_BETWEEN_REQUIREMENTS = re.compile(r"(?<![@\s])[\s,]+(?=[A-Za-z])(?![^\[]*\])")
"""Spaces or commas before a name, unless they follow an @ or lie among [extras]."""
_REF = re.compile(r"git:((?:\{.*?\}|\S)*)\s*(.*)", re.DOTALL)
"""A ref has spaces only in braces, as in main@{2 weeks ago}."""


@dataclass(frozen=True)
class SideSpec:
    """What was asked for."""

    label: str
    folder: Path
    """The study's."""
    tree: Path | None = None
    """A repository whose code is to be built: its `commit`, or without one its working tree."""
    commit: str | None = None
    pinned: bool = True
    """Whether that code's own requirements and pins are followed."""
    differing: frozenset[PinPlace] = frozenset()
    """The pins in which the check's two sides differ."""
    newest: frozenset[str] = frozenset()
    """The libraries for which the two sides allow different ranges, so that each gets the newest that it allows."""
    file: Path | None = None
    """A requirements or lock file, whose libraries override the code's own and this environment's."""
    needs: Needs = field(default_factory=Needs)
    """What overrides all those."""
    python: str = ""
    """A specifier for its Python, in place of what its files say."""
    preferred: tuple[str, ...] = ()
    """Pythons to try before the newest."""
    wished: Mapping[str, str] = field(default_factory=dict)
    """By library, a version that it gets if that fits, whatever its files pin."""
    dated: bool = False
    """Whether its unpinned libraries are those of its commit's date."""
    any_estimator: bool = True
    """Whether the study has estimators of the user's, which may import any library that is installed here."""
    interpreter: str | None = None
    """One to use as it is."""
    is_here: bool = False
    """Whether it keeps this environment's Python and libraries, whatever the other side has."""


@dataclass(frozen=True)
class Side:
    """An environment that is ready to run a plan."""

    spec: SideSpec
    libraries: Libraries
    needs: Needs
    first: tuple[Path, ...]
    """Searched for modules before the libraries, and `last` after them."""
    last: tuple[Path, ...] = ()
    project: Project | None = None
    python: str = RUNNING

    @property
    def label(self) -> str:
        return self.spec.label

    @property
    def versions(self) -> dict[str, str]:
        return versions_of(installed(self.libraries.folders))

    def exactly(self, name: str) -> str:
        """The requirement that gives this side's own copy of a library. Empty if it has none."""
        pin, version = self.needs.pins.get(name), self.versions.get(name)
        if version is None:
            return ""
        return pin if pin and parse(pin).url else f"{name}=={version}"

    def own(self, path: Path) -> Path:
        """This side's copy of a path in the working tree, whether or not it exists."""
        if self.project and self.spec.tree:
            if path.is_relative_to(SUITE) and self.project.is_clfbench:
                return self.project.root / "suite" / path.relative_to(SUITE)
            if path.is_relative_to(self.spec.tree) and not path.is_relative_to(SUITE):
                return self.project.root / path.relative_to(self.spec.tree)
        return path

    def require_honest(self, files: Mapping[str, str]) -> None:
        """Refuses a side that ran other code than its label says. `files` has the file of each imported module."""

        def refuse(module: str, problem: str) -> InputError:
            return InputError(f"The side {self.label} imported {module} from {files[module]}, {problem}")

        if module := self._module_from_working_tree(files):
            raise refuse(module, "which is the working tree's code and not that side's build.")
        libraries = installed(self.libraries.folders)
        for name in sorted(self.needs.pins.keys() & libraries.keys()):
            loaded = libraries[name].loaded_modules(files)
            # One of its own modules is enough, since a package may put another in place of some.
            if loaded and not any(loaded.values()):
                raise refuse(min(loaded), f"which hides {name} {libraries[name].version}.")

    def _module_from_working_tree(self, files: Mapping[str, str]) -> str | None:
        if not (self.project and self.spec.tree):
            return None
        # Any of these may lie inside the working tree.
        allowed = [SUITE, Path(sys.base_prefix), self.project.root, *self.libraries.folders]
        allowed += filter(None, [self.project.built])
        prefixes = tuple(f"{each.resolve()}/" for each in allowed)
        resolved = cache(os.path.realpath)  # There are thousands of modules, in far fewer folders.
        for module, file in files.items():
            if file.startswith("/"):
                folder = resolved(file.rpartition("/")[0] or "/") + "/"
                if folder.startswith(f"{self.spec.tree}/") and not folder.startswith(prefixes):
                    return module
        return None


def parse_sides(base: str, head: str | None, folder: Path, own_code: bool) -> tuple[Path | SideSpec, Path | SideSpec]:
    """A path stands for stored results. `own_code` says whether the study has estimators of the user's."""
    commits = any(text.startswith("git:") for text in (base, head or ""))
    tree = git.top_folder(folder) if commits else None
    old = _parse("base", base, folder, tree)
    new = SideSpec(HERE, folder, tree, is_here=not commits) if head is None else _parse("head", head, folder, tree)
    if tree is None and own_code:
        with contextlib.suppress(InputError):
            tree = git.top_folder(folder)
        ours = installed_from(tree) if tree else {}
        # An install of the code may be older than its last edit, and a compiled one serves one Python only.
        judged = head is None and (isinstance(old, Path) or old.interpreter)
        if ours and (judged or any(package.is_compiled for package in ours.values())):
            old, new = (_with_code_of(tree, each) for each in (old, new))
    old, new = (each if isinstance(each, Path) else replace(each, any_estimator=own_code) for each in (old, new))
    return old, new


def _with_code_of(tree: Path | None, side: Path | SideSpec) -> Path | SideSpec:
    return side if isinstance(side, Path) or side.interpreter else replace(side, tree=tree, pinned=False)


def _parse(option: str, text: str, folder: Path, tree: Path | None) -> Path | SideSpec:
    shown = without_logins(text)
    if tree and text.startswith("git:"):
        ref, rest = _REF.fullmatch(text).groups("")  # type: ignore[union-attr]
        commit = git.commit_of(tree, ref)
        label = f"git:{commit[:10]}" if commit.startswith(ref) else f"git:{ref} ({commit[:10]})"
        if not rest:
            return SideSpec(label, folder, tree, commit)
        if asked := parse_requirements(rest):
            return _asking(asked, SideSpec(f"{label} {without_logins(rest)}", folder, tree, commit))
    elif text.startswith("python:"):
        return SideSpec(text, folder, interpreter=_interpreter(text.removeprefix("python:")))
    elif text and Path(text).exists():
        if Path(text).is_dir() or Path(text).read_bytes().lstrip().startswith(b"{"):
            return Path(text)
        if not any((needs := read_needs(Path(text), python)).lines or needs.local for python in USABLE):
            raise InputError(f"{text} is not a baseline, and lists no requirements.")
        return SideSpec(text, folder, tree, file=Path(text))
    elif asked := parse_requirements(text):
        return _asking(asked, SideSpec(shown, folder, tree))
    hint = f" For a branch, write git:{text}." if re.fullmatch(r"[\w~^-]+", text) else ""
    raise InputError(
        f"--{option} {shown!r} is not a run's folder, a baseline, a requirements or lock file, git:REF, python:PATH, "
        f"or requirements such as scikit-learn==1.5.2.{hint}"
    )


def _asking(requirements: list[Requirement], spec: SideSpec) -> SideSpec:
    """The side with requirements from the command line, of which Python may be one."""
    pythons = [str(each.specifier) for each in requirements if each.name.lower() == "python"]
    needs = of_lines(_exact(each, spec.folder) for each in requirements if each.name.lower() != "python")
    return replace(spec, needs=needs, python=re.sub(r"==(\d+\.\d+)(?![.\d])", r"==\1.*", ",".join(pythons)))


def _interpreter(text: str) -> str:
    path = Path(text).expanduser()
    found = which(path / "bin" / "python" if path.is_dir() else path)
    if not text or found is None:
        raise InputError(f"python:{text} is neither an interpreter nor the folder of an environment.")
    return str(Path(found).absolute())  # Not resolved, since a virtual environment's interpreter is a link.


def parse_requirements(text: str) -> list[Requirement] | None:
    """Requirements separated by spaces or commas, or None if the text is something else.

    A bare name must be an installed one, so that a mistyped path or branch is never fetched from an index.
    """
    try:
        requirements = [Requirement(item) for item in _BETWEEN_REQUIREMENTS.split(text.strip())]
    except InvalidRequirement:
        return None
    if any(canonicalize_name(one.name) == "clfbench" for one in requirements):
        raise InputError("clfbench itself cannot be a requirement. To compare its commits, use git:REF.")
    bare = {canonicalize_name(one.name) for one in requirements if not one.specifier and not one.url}
    return None if bare - installed(own_folders()).keys() else requirements


def _exact(requirement: Requirement, folder: Path) -> str:
    """On the command line, a range or a bare name means the newest release that fits."""
    if is_exact(requirement):
        return str(requirement)
    try:
        version = uv.newest(str(requirement), index_settings(folder, RUNNING))
    except InputError as error:
        raise InputError(f"No release fits {requirement}.\n{error}") from None
    return f"{requirement.name}[{','.join(requirement.extras)}]=={version}"
