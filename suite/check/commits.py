"""Copy a commit's files out of git, leaving the working tree, the index and the refs as they are."""

import os
import subprocess
import tomllib
from pathlib import Path

from suite.errors import InputError

SUBMODULE = "160000 commit "


def _git(folder: Path, *arguments: str, failure: str, **variables: str) -> str:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, env=os.environ | variables)
    except FileNotFoundError as error:
        raise InputError("git:REF needs git, which is not installed.") from error
    if done.returncode:
        raise InputError(f"{failure} {os.fsdecode(done.stderr)}".strip())
    return os.fsdecode(done.stdout).removesuffix("\n")


def repository(folder: Path) -> Path:
    """The top of the working tree that holds a folder."""
    failure = f"git:REF needs a git repository, and {folder} is not in one."
    return Path(_git(folder, "rev-parse", "--show-toplevel", failure=failure)).resolve()


def export(tree: Path, ref: str, target: Path) -> str:
    """Write the files of `ref` and of its submodules into `target`, and return the commit's hash."""
    failure = f"{ref!r} is not a commit of {tree}. A shallow clone may have to fetch it first."
    commit = _git(tree, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", failure=failure)
    target.mkdir(parents=True, exist_ok=True)
    # An index of our own, because `git archive` leaves out the files marked export-ignore.
    for arguments in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={target}/"]):
        _git(tree, *arguments, failure=f"Could not export {ref}.", GIT_INDEX_FILE=f"{target}.index")
    for entry in _git(tree, "ls-tree", "-r", "-d", "-z", commit, failure=f"Could not list {ref}.").split("\0"):
        heading, _, path = entry.partition("\t")
        if heading.startswith(SUBMODULE) and (tree / path / ".git").exists():
            export(tree / path, heading.removeprefix(SUBMODULE), target / path)
    return commit


def is_clfbench(tree: Path) -> bool:
    try:
        return tomllib.loads((tree / "pyproject.toml").read_text("utf-8"))["project"]["name"] == "clfbench"
    except (OSError, KeyError, ValueError):
        return False
