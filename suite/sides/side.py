"""A side as it was asked for, and as it was built; and checking that it ran what its label says."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from suite.sides.libraries import Libraries
from suite.sides.needs import RUNNING, Needs, parse
from suite.sides.project import PinPlace, Project
from suite.sides.verify import installed, versions_of
from suite.worker.errors import InputError

SUITE = Path(__file__).resolve().parents[1]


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
