"""From the text of --base and --head to what each side is: stored results, or an interpreter with its search path."""

import os
import re
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from shutil import which

from packaging.utils import canonicalize_name

from suite.check import commits, environments
from suite.check.redirect import Redirect
from suite.check.scores import Scores
from suite.errors import InputError
from suite.results.baseline import read_baseline
from suite.results.folder import load
from suite.study.load import BUILTIN
from suite.study.spec import Study

SUITE = Path(__file__).resolve().parents[1]
HERE = "the working tree"


@dataclass(frozen=True)
class Stored:
    label: str
    scores: Scores


@dataclass(frozen=True)
class Live:
    label: str
    scratch: Path
    folder: Path
    """This side's copy of the study's folder."""
    python: str = sys.executable
    cwd: Path = field(default_factory=Path.cwd)
    suite: Path = SUITE
    packages: Path | None = None
    """Packages that go in front of the interpreter's own, because of the requirements in `asked`."""
    asked: tuple[str, ...] = ()
    tree: Path | None = None
    """The working tree, in a check of commits. `root` is this side's copy of it."""
    root: Path | None = None
    study_file: Path | None = None
    """This side's own copy of the study, which defines its algorithms."""

    @property
    def redirect(self) -> Redirect | None:
        if self.root == self.tree:
            return None
        ours = [SUITE / "check" / "agent.py", SUITE / "check" / "redirect.py", SUITE / "runner" / "child.py"]
        spared = [*ours, self.suite, self.scratch, self.packages, sysconfig.get_path("stdlib")]
        return Redirect(str(self.tree), str(self.root), tuple(str(Path(each).resolve()) for each in spared if each))


def open_sides(
    study: Study, base: str, head: str | None, scratch: Path, progress: Callable[[str], None]
) -> tuple[Stored | Live, Stored | Live]:
    folder = Path(study.folder).resolve()
    tree = commits.repository(folder) if any(text.startswith("git:") for text in (base, head or "")) else None

    def side(name: str, text: str | None) -> Stored | Live:
        (scratch / name).mkdir()
        live = Live(HERE if text is None else text, scratch / name, folder)
        if text is None:
            return _rooted(live, study, tree, tree) if tree else live
        if tree and text.startswith("git:"):
            commit = commits.export(tree, text.removeprefix("git:"), live.scratch / "commit")
            label = f"git:{commit[:10]}" if commit.startswith(text[4:]) else f"{text} ({commit[:10]})"
            return _rooted(replace(live, label=label), study, tree, live.scratch / "commit")
        if text.startswith("python:"):
            live = replace(live, python=_interpreter(text.removeprefix("python:")))
        elif text and Path(text).exists():
            return Stored(text, _stored(Path(text)))
        elif asked := environments.parse_requirements(text):
            packages = environments.overlay(asked, live.scratch, progress)
            live = replace(live, packages=packages, asked=tuple(canonicalize_name(one.name) for one in asked))
        else:
            hint = f" For a branch, write git:{text}." if re.fullmatch(r"[\w~^-]+", text) else ""
            raise InputError(
                f"--{name} {text!r} is not a run's folder, a baseline file, git:REF, python:PATH, "
                f"or requirements such as scikit-learn==1.5.2.{hint}"
            )
        # Other libraries may not be able to read a study, so such a side is sent this one's definitions.
        return replace(_rooted(live, study, tree, tree), study_file=None) if tree else live

    return side("base", base), side("head", head)


def _stored(path: Path) -> Scores:
    if not path.is_dir():
        return Scores(read_baseline(path))
    run = load(path)
    if run.facts.partial:
        raise InputError(f"{path} is a partial run, so it cannot be a side. Finish it first.")
    return Scores.of(run)


def _interpreter(text: str) -> str:
    path = Path(text).expanduser()
    found = which(path / "bin" / "python" if path.is_dir() else path)
    if not text or found is None:
        raise InputError(f"python:{text} is neither an interpreter nor the folder of an environment.")
    return str(Path(found).absolute())  # Not resolved, since a virtual environment's interpreter is a link.


def _rooted(live: Live, study: Study, tree: Path, root: Path) -> Live:
    """The side with the repository's files taken from `root`."""

    def moved(path: Path) -> Path:
        return root / path.relative_to(tree) if path.is_relative_to(tree) else path

    file, suite = Path(study.file) if study.file else None, SUITE
    if commits.is_clfbench(tree):
        suite = root / "suite"
        file = tree / "suite" / file.relative_to(SUITE) if file and file.parent == BUILTIN.resolve() else file
    elif file and file.parent == BUILTIN.resolve():
        file = None
    file = moved(file) if file and moved(file).is_file() else None
    cwd = moved(live.cwd) if moved(live.cwd).is_dir() else root
    return replace(live, folder=moved(live.folder), cwd=cwd, suite=suite, tree=tree, root=root, study_file=file)


def variables(side: Live) -> dict[str, str]:
    """Lays out what the side's interpreter imports first, and gives the environment variables that lead there."""
    # Links, because the folder that holds `suite` may hold this environment's libraries too.
    links = side.scratch / "modules"
    links.mkdir()
    (links / "suite").symlink_to(side.suite)
    for name in ("agent", "redirect"):
        (links / f"clfbench_{name}.py").symlink_to(SUITE / "check" / f"{name}.py")
    if side.redirect:
        (links / "sitecustomize.py").write_text(
            f"from clfbench_redirect import Redirect\n{side.redirect!a}.install()\n"
        )
    path = [links, side.packages]
    if side.root:
        # Ahead of any installed copy of the project, which would be neither side's code.
        path += [each for each in (side.folder, side.root / "src", side.root) if not (each / "__init__.py").exists()]
    inherited = [Path(each).absolute() for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    return {"PYTHONPATH": os.pathsep.join(str(each) for each in [*path, *inherited] if each)}
