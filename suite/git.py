"""Running git."""

import os
import subprocess
from pathlib import Path

from suite.worker.errors import InputError

_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""Set inside git's hooks, where they would override the folder that we name."""


def run(folder: Path, *arguments: str, failure: str = "git failed.", **variables: str) -> str:
    """What git prints. If it fails, raises InputError with `failure` and git's own message."""
    inherited = {name: value for name, value in os.environ.items() if name not in _LOCATING}
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, env=inherited | variables, stdin=subprocess.DEVNULL)
    except FileNotFoundError as error:
        raise InputError("git:REF needs git, which is not installed.") from error
    if done.returncode:
        raise InputError(f"{failure} {os.fsdecode(done.stderr)}".strip())
    return os.fsdecode(done.stdout).removesuffix("\n")


def ask(folder: Path, *arguments: str) -> str:
    """What git prints, or nothing if it fails, as it does outside a repository or when it is not installed."""
    try:
        return run(folder, *arguments)
    except InputError:
        return ""


def top_folder(folder: Path) -> Path:
    """The top of the working tree that holds a folder."""
    failure = f"git:REF needs a git repository, and {folder} is not in one."
    return Path(run(folder, "rev-parse", "--show-toplevel", failure=failure)).resolve()


def commit_of(tree: Path, ref: str) -> str:
    failure = f"{ref!r} is not a commit of {tree}. A shallow clone may have to fetch it first."
    return run(tree, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}", failure=failure)


def date_of(tree: Path, ref: str) -> str:
    """When a commit was made, in ISO 8601."""
    return run(tree, "rev-list", "--max-count=1", "--format=%cI", ref).splitlines()[-1]
