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
from suite.sides.libraries import own_libraries
from suite.sides.locks import index_options, read_needs
from suite.sides.needs import Needs, is_exact, name_of, of_lines
from suite.sides.side import SideSpec, installed_from
from suite.sides.verify import installed
from suite.worker.errors import InputError

HERE = "the working tree"
_BETWEEN_REQUIREMENTS = re.compile(r"(?<![@\s])[\s,]+(?=[A-Za-z])(?![^\[]*\])")
"""Spaces or commas before a name, unless they follow an @ or lie among [extras]."""


def parse_sides(base: str, head: str | None, folder: Path, own_code: bool) -> tuple[Path | SideSpec, Path | SideSpec]:
    """A path stands for stored results. `own_code` says whether the study has estimators of the user's."""
    commits = any(text.startswith("git:") for text in (base, head or ""))
    tree = git.top_folder(folder) if commits else None
    old = _parse("base", base, folder, tree)
    if head is not None:
        return old, _parse("head", head, folder, tree)
    here = SideSpec(HERE, folder, tree)
    if tree is None and own_code and (isinstance(old, Path) or old.python):
        # The code is what is being judged, and an install of it may be older than its last edit.
        with contextlib.suppress(InputError):
            tree = git.top_folder(folder)
        if tree and installed_from(tree):
            here = replace(here, tree=tree, pinned=False)
    return old, here


def _parse(option: str, text: str, folder: Path, tree: Path | None) -> Path | SideSpec:
    if tree and text.startswith("git:"):
        ref = text.removeprefix("git:")
        commit = git.commit_of(tree, ref)
        label = f"git:{commit[:10]}" if commit.startswith(ref) else f"{text} ({commit[:10]})"
        return SideSpec(label, folder, tree, commit)
    if text.startswith("python:"):
        return SideSpec(text, folder, python=_interpreter(text.removeprefix("python:")))
    if text and Path(text).exists():
        if Path(text).is_dir() or Path(text).read_bytes().lstrip().startswith(b"{"):
            return Path(text)
        return SideSpec(text, folder, tree, needs=_of_file(Path(text)), from_file=True)
    if asked := parse_requirements(text):
        return SideSpec(text, folder, tree, needs=of_lines(_exact(each, folder) for each in asked))
    hint = f" For a branch, write git:{text}." if re.fullmatch(r"[\w~^-]+", text) else ""
    raise InputError(
        f"--{option} {text!r} is not a run's folder, a baseline, a requirements or lock file, git:REF, python:PATH, "
        f"or requirements such as scikit-learn==1.5.2.{hint}"
    )


def _of_file(path: Path) -> Needs:
    """Its libraries. The project that it belongs to is not one of them: that is the working tree, on both sides."""
    needs = read_needs(path)
    for line in needs.local:
        if line.endswith(".whl"):
            address = line if "://" in line else Path(line).as_uri()
            needs |= of_lines([f"{Path(line).name.partition('-')[0]} @ {address}"])
        elif "://" in line:
            raise InputError(f"{path} does not say which package {line} is. Write it as NAME @ ADDRESS.")
    if not needs.lines:
        raise InputError(f"{path} is not a baseline, and lists no requirements.")
    required = tuple(line for line in needs.required if name_of(line) != "clfbench")
    return replace(needs, required=required, local=())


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
    return None if bare - installed(own_libraries().folders).keys() else requirements


def _exact(requirement: Requirement, folder: Path) -> str:
    """On the command line, a range or a bare name means the newest release that fits."""
    if is_exact(requirement):
        return str(requirement)
    try:
        version = uv.newest(str(requirement), index_options(folder).options)
    except InputError as error:
        raise InputError(f"No release fits {requirement}.\n{error}") from None
    return f"{requirement.name}[{','.join(requirement.extras)}]=={version}"
