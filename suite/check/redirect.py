"""Make every import that would come from the working tree come from an exported commit instead.

Putting the export first on the path is not enough: an editable install has its own finder, and a module that the commit
lacks would still be found in the working tree. This runs as a side's interpreter starts, and in any that it starts in
turn, so it imports only the standard library.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType

UNBUILT = "git:REF does not compile extension modules"


@dataclass(frozen=True)
class Redirect:
    tree: str
    export: str
    spared: tuple[str, ...]
    """Places in the working tree that hold no code of the repository's, such as an interpreter."""

    def twin(self, file: str) -> Path | None:
        """The export's counterpart of a file, or None if the file is not the working tree's code."""
        path = Path(file).resolve()
        if not path.is_relative_to(self.tree) or any(map(path.is_relative_to, self.spared)):
            return None
        inside = path.relative_to(self.tree)
        twin = self.export / inside
        installed = {"site-packages", "dist-packages"} & set(inside.parts)
        # Build tools write this file, so no commit has it.
        stamp = path.name == "_version.py" and not twin.exists()
        return None if installed or stamp else twin

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None:
            return self._built(name, path or [])
        twin = self.twin(spec.origin) if spec.has_location and spec.origin else None
        if twin is None:
            return spec
        if twin.is_file():
            return spec_from_file_location(name, twin)
        holder = twin.parents[spec.submodule_search_locations is not None]
        if found := PathFinder.find_spec(name, [str(holder)]) or self._built(name, [str(holder)]):
            return found
        raise ModuleNotFoundError(f"No module named {name!r} in that commit", name=name)

    def _built(self, name: str, folders: Sequence[str]) -> ModuleSpec | None:
        """What a build left in the working tree: its version stamp is lent, its compiled code never."""
        stem = name.rpartition(".")[2]
        for folder in map(Path, folders):
            if folder.is_relative_to(self.export):
                built = self.tree / folder.relative_to(self.export) / stem
                if any(Path(f"{built}{suffix}").exists() for suffix in EXTENSION_SUFFIXES):
                    raise ImportError(f"{UNBUILT}, and {name} is one.", name=name)
                if stem == "_version" and built.with_suffix(".py").exists():
                    return spec_from_file_location(name, built.with_suffix(".py"))
        return None

    def install(self) -> None:
        sys.path[:] = [str(self.twin(entry) or entry) for entry in sys.path]
        sys.meta_path.insert(0, self)
