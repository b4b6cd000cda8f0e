"""What a side is made of, and checking that it ran what its label says."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from suite.sides.libraries import Libraries, own_libraries
from suite.sides.locks import read_toml
from suite.sides.needs import Needs, parse
from suite.sides.project import PinPlace, Project
from suite.sides.verify import installed, versions_of
from suite.worker.errors import InputError

SUITE = Path(__file__).resolve().parents[1]


@dataclass(frozen=True)
class SideSpec:
    """What was asked for. With nothing set, it is this environment as it is."""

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
    matched: Needs = field(default_factory=Needs)
    """Versions that the other side was forced to have. They are taken too, if they fit."""
    needs: Needs = field(default_factory=Needs)
    """Libraries whose versions override the code's own and this environment's."""
    from_file: bool = False
    """Whether the needs come from a file, and not from the command line."""
    python: str | None = None
    """Another interpreter, to use as it is."""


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
            if path.is_relative_to(SUITE) and is_clfbench(self.project.root):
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
        allowed = [SUITE, Path(sys.base_prefix), self.project.root.parent, *self.libraries.folders]
        prefixes = tuple(f"{each.resolve()}/" for each in allowed)
        resolved = cache(os.path.realpath)  # There are thousands of modules, in far fewer folders.
        for module, file in files.items():
            if file.startswith("/"):
                folder = resolved(file.rpartition("/")[0] or "/") + "/"
                if folder.startswith(f"{self.spec.tree}/") and not folder.startswith(prefixes):
                    return module
        return None


def is_clfbench(root: Path) -> bool:
    return read_toml(root / "pyproject.toml").get("project", {}).get("name") == "clfbench"


def installed_from(tree: Path) -> dict[str, Path]:
    """This environment's packages that were installed from the working tree, with their folders in it."""
    found = {name: each.source_folder for name, each in installed(own_libraries().folders).items()}
    return {name: folder.relative_to(tree) for name, folder in found.items() if folder and folder.is_relative_to(tree)}
