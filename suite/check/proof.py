"""Hold what a side really imported against what it was meant to run."""

import json
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from suite.check.environments import installed
from suite.check.interpreter import Setup
from suite.check.sides import Live
from suite.errors import InputError


@dataclass(frozen=True)
class Proof:
    versions: dict[str, str]
    asked: list[str] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)
    """By algorithm, the repository's file that its estimator came from."""
    notes: list[str] = field(default_factory=list)


def _modules(distribution: Distribution) -> set[str]:
    """Its top-level modules and packages."""
    code = (file for file in distribution.files or [] if file.suffix in (".py", ".so"))
    return {file.parts[0].partition(".")[0] for file in code}


def _copied_from(distribution: Distribution, tree: Path) -> bool:
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    return "dir_info" in origin and Path(url2pathname(urlparse(origin["url"]).path)).resolve().is_relative_to(tree)


def _loaded(distribution: Distribution, files: dict[str, str]) -> dict[str, bool]:
    """For each of its modules that was imported, whether it was this copy."""
    own = {str(distribution.locate_file(file)) for file in distribution.files or []}
    inside = {".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in distribution.files or []}
    return {name: files[name] in own for name in inside & files.keys()}


def _require_honest(side: Live, files: dict[str, str], distributions: dict[str, Distribution]) -> None:
    """Refuses a side that ran other code than its label says. `files` gives the file of each imported module."""

    def refuse(name: str, problem: str) -> InputError:
        return InputError(f"The side {side.label} imported {name} from {files[name]}, {problem}")

    if redirect := side.redirect:
        for name, file in files.items():
            if Path(file).is_absolute() and redirect.twin(file):
                raise refuse(name, "which is the working tree's code and not that commit's.")
    for package, one in distributions.items():
        if side.tree and _copied_from(one, side.tree):
            for name in (name for name, is_copy in _loaded(one, files).items() if is_copy):
                raise refuse(name, f"an installed copy of this repository. Install {package} with `pip install -e`.")
    for package, one in installed([str(side.packages)] if side.packages else []).items():
        for name in (name for name, is_copy in _loaded(one, files).items() if not is_copy):
            raise refuse(name, f"which hides {package} {one.version}.")


def prove(setup: Setup) -> Proof:
    side, files, distributions = setup.side, setup.files, installed(setup.path)
    _require_honest(side, files, distributions)
    asked = [name for name in side.asked if name in distributions]
    unused = [name for name in asked if not _modules(distributions[name]) & files.keys()]
    notes = [f"No case imported {name}, so this check says nothing about it." for name in unused]
    sources = {}
    if side.root:
        for algorithm, module in setup.modules.items():
            file = Path(files.get(module, "/")).resolve()
            if file.is_relative_to(side.root) and "site-packages" not in file.parts:
                sources[algorithm] = file.relative_to(side.root).as_posix()
        if side.redirect and not sources and not side.suite.is_relative_to(side.root):
            notes.append(f"No estimator of the study came from this repository at {side.label}.")
    return Proof({name: one.version for name, one in distributions.items()} | setup.versions, asked, sources, notes)
