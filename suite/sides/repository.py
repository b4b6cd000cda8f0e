"""The files of a commit or of the working tree. The repository's own files, index and refs are never written to."""

import contextlib
import os
import shutil
from pathlib import Path

from suite import git
from suite.results.files import MANIFEST
from suite.sides.cache import file_digest

SUBMODULE = "160000 commit "
BUILD_PRODUCTS = ["__pycache__", "*.egg-info", "build", "*.so", "*.o", "*.dylib"]
"""Left out of a copy of the working tree unless they are tracked, since a stale one could hide an edit."""
FOREIGN_MARKERS = {"pyvenv.cfg", MANIFEST}
"""Files that mark their folder as an environment, or as clfbench's output."""


def copy(tree: Path, commit: str | None, target: Path) -> None:
    """Writes the files of a commit, or with None those of the working tree, into `target`."""
    if commit:
        export(tree, commit, target)
        return
    target.mkdir()
    for path in working_files(tree):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(tree / path, target / path, follow_symlinks=False)


def fingerprint(tree: Path, commit: str | None) -> object:
    """Something that changes whenever a copy would."""

    def content(path: Path) -> str:
        return str(path.readlink()) if path.is_symlink() else f"{file_digest(path)} {os.access(path, os.X_OK)}"

    return (
        (commit, submodules(tree, commit)) if commit else [(path, content(tree / path)) for path in working_files(tree)]
    )


def export(tree: Path, commit: str, target: Path) -> None:
    """Writes the files of a commit and of its submodules into `target`."""
    target.mkdir(parents=True, exist_ok=True)
    # An index of our own, because `git archive` leaves out the files marked export-ignore.
    index = Path(f"{target}.index")
    for arguments in (["read-tree", commit], ["checkout-index", "--all", f"--prefix={target}/"]):
        git.run(tree, *arguments, failure=f"Could not export {commit}.", GIT_INDEX_FILE=str(index))
    index.unlink()
    for path, recorded in submodules(tree, commit).items():
        export(tree / path, recorded, target / path)


def submodules(tree: Path, commit: str) -> dict[str, str]:
    """By path, the commit of each of a commit's submodules that is checked out."""
    found = {}
    for entry in git.run(tree, "ls-tree", "-r", "-d", "-z", commit).split("\0"):
        heading, _, path = entry.partition("\t")
        if heading.startswith(SUBMODULE) and (tree / path / ".git").exists():
            found[path] = heading.removeprefix(SUBMODULE)
    return found


def lend_history(tree: Path, commit: str, target: Path) -> None:
    """Makes a copy a repository that borrows the tree's objects, for builds that take their version from its tags."""
    original = tree / git.run(tree, "rev-parse", "--git-common-dir")
    object_format = git.run(tree, "rev-parse", "--show-object-format")
    git.run(target, "init", "--quiet", "--template=", f"--object-format={object_format}")
    (target / ".git/objects/info/alternates").write_bytes(os.fsencode(original / "objects"))
    tags = git.run(tree, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (target / ".git/packed-refs").write_bytes(os.fsencode("".join(f"{line}\n" for line in tags.splitlines())))
    (target / ".git/HEAD").write_text(f"{commit}\n")
    if (original / "shallow").exists():
        shutil.copy(original / "shallow", target / ".git")
    git.run(target, "read-tree", commit)


def _listed(tree: Path, *options: str) -> list[Path]:
    return [Path(name) for name in git.run(tree, "ls-files", "-z", *options).split("\0") if name]


def _is_build_product(path: Path) -> bool:
    return any(Path(part).match(pattern) for part in path.parts for pattern in BUILD_PRODUCTS)


def working_files(tree: Path) -> list[Path]:
    """What `git add --all` would commit, as paths from the top, less what builds and clfbench left there."""
    untracked = _listed(tree, "--others", "--exclude-standard")
    foreign = {path.parent for path in untracked if path.name in FOREIGN_MARKERS} - {Path()}
    new = [path for path in untracked if foreign.isdisjoint(path.parents) and not _is_build_product(path)]
    tracked = _listed(tree, "--cached", "--recurse-submodules")
    return sorted(path for path in {*tracked, *new} if (tree / path).is_file() or (tree / path).is_symlink())


def share_ignored_data(tree: Path, root: Path) -> None:
    """Files that git ignores belong to no commit, so every copy reads the working tree's, but for code and builds."""
    for path in _listed(tree, "--others", "--ignored", "--exclude-standard", "--directory"):
        if path.suffix != ".py" and not _is_build_product(path):
            with contextlib.suppress(OSError):  # It is there already, or the commit lacks its folder.
                (root / path).symlink_to(tree / path)
