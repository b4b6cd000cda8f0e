"""From the text of --base and --head to what each side is: stored results, or something to build."""

import contextlib
import re
from dataclasses import replace
from pathlib import Path
from shutil import which

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from suite import git
from suite.sides import uv
from suite.sides.locks import index_settings, read_needs
from suite.sides.needs import RUNNING, is_exact, of_lines, without_logins
from suite.sides.pythons import USABLE
from suite.sides.side import SideSpec
from suite.sides.verify import installed, installed_from, own_folders
from suite.worker.errors import InputError

HERE = "the working tree"
_BETWEEN_REQUIREMENTS = re.compile(r"(?<![@\s])[\s,]+(?=[A-Za-z])(?![^\[]*\])")
"""Spaces or commas before a name, unless they follow an @ or lie among [extras]."""
_REF = re.compile(r"git:((?:\{.*?\}|\S)*)\s*(.*)", re.DOTALL)
"""A ref has spaces only in braces, as in main@{2 weeks ago}."""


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
