"""Writing files. In an output folder one rule holds: only bytes that clfbench wrote are replaced or deleted."""

import contextlib
import csv
import filecmp
import hashlib
import io
import os
import re
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from suite.worker.errors import InputError

MANIFEST = ".clfbench"
"""A line "SHA-256  name" for each file that clfbench wrote in a folder. The first release listed names only."""
MEASUREMENTS = {"results.csv", "run.json", "predictions", "earlier", "check.csv", "pairs.csv", "rows.csv", "check.md"}
"""What cannot be written again from stored rows. Any other name in a manifest is part of a report."""

_FORMULA = re.compile(r"(?![+-]\d*\.?\d+(?:e[+-]?\d+)?\Z)'*[=+\-@\t\n]")
"""Text that a spreadsheet would run, after any apostrophes. A signed number is not that."""
_MANIFEST_LINE = re.compile(r"^(?:([0-9a-f]{64})  )?(.+)$", re.MULTILINE)


def write_atomically(path: Path, content: bytes, draft_name: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(draft_name or f".{path.name}.{os.getpid()}.draft")
    draft.unlink(missing_ok=True)
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """None and NaN are written empty. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            value = value.replace("\r", "\n")  # which the writer would leave unquoted
            return f"'{value}" if _FORMULA.match(value) else value
        return None if value != value else value  # Only NaN differs from itself.

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in (header, *rows))
    return text.getvalue().encode()


def unprotected(cell: str) -> str:
    """The text that `csv_bytes` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _require_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Name a folder with --out.")


class OutputFolder:
    """A folder, with what clfbench has written there. To write, get one from `locked`."""

    def __init__(self, path: Path) -> None:
        for each in (path, path / "predictions", path / "earlier"):
            _require_folder(each)
        self.path = path
        self.kept: list[Path] = []
        """The new places of files that were moved out of the way, since someone may have edited them."""
        self._hashes: dict[str, set[str]] = {}
        manifest = path / MANIFEST
        for found, name in _MANIFEST_LINE.findall(manifest.read_text("utf-8", "replace") if manifest.exists() else ""):
            if name.isprintable() and not name.startswith("/") and ".." not in PurePosixPath(name).parts:
                self._hashes.setdefault(name, set()).add(found)

    def require_free(self, names: Iterable[str]) -> None:
        """Refuses a name under which there is something that clfbench never wrote. Nothing is written or reserved."""
        for name in names:
            _require_folder((self.path / name).parent)
            if name not in self._hashes and os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} was not written by clfbench. Move it, or name another folder with --out."
                )

    def is_unchanged(self, name: str) -> bool:
        """Whether the file holds just what clfbench wrote."""
        path = self.path / name
        return path.is_file() and not path.is_symlink() and _hash(path.read_bytes()) in self._hashes.get(name, ())

    def write(self, files: Mapping[str, bytes]) -> None:
        """Writes the files in their order."""
        self.require_free(files)
        for name, content in files.items():
            self._keep_if_changed(name)
            self._hashes.setdefault(name, set()).add(_hash(content))
        self._save_manifest()  # with the old hashes and the new, so that a kill leaves no file unaccounted for
        for name, content in files.items():
            self.write_unlisted(name, content)
            self._hashes[name] = {_hash(content)}
        self._save_manifest()

    def write_unlisted(self, name: str, content: bytes) -> None:
        """For a new file that will never be replaced or deleted."""
        # The lock allows one name for every draft, so the next write clears away what a killed one left.
        write_atomically(self.path / name, content, f"{MANIFEST}.draft")

    def remove_report(self, but: Iterable[str] = ()) -> None:
        """An earlier report's files would pass for part of the current results."""
        names = self._hashes.keys() - MEASUREMENTS - set(but)
        for name in sorted(names):
            if (self.path / name).parent.resolve().is_relative_to(self.path.resolve()):
                self._keep_if_changed(name)
                (self.path / name).unlink(missing_ok=True)
            del self._hashes[name]
        if names:
            self._save_manifest()

    @cached_property
    def earlier(self) -> Path:
        """A new folder earlier/N, for all that this command sets aside."""
        taken = [int(path.name) for path in self.path.glob("earlier/*") if path.name.isdecimal()]
        folder = self.path / "earlier" / str(max(taken, default=0) + 1)
        folder.mkdir(parents=True)
        return folder

    def keep_copies(self, names: Iterable[str]) -> None:
        """Copies these files into `earlier`, as hard links where the file system has them."""
        copy = OutputFolder(self.earlier)
        for name in names:
            (copy.path / name).parent.mkdir(exist_ok=True)
            try:
                os.link(self.path / name, copy.path / name)
            except OSError:
                shutil.copy(self.path / name, copy.path / name)
            if name in self._hashes:
                copy._hashes[name] = set(self._hashes[name])
        copy._save_manifest()

    def _keep_if_changed(self, name: str) -> None:
        path = self.path / name
        if not os.path.lexists(path) or self.is_unchanged(name):
            return
        place = self.earlier / name
        if os.path.lexists(place) and not filecmp.cmp(path, place, shallow=False):
            del self.earlier  # It was edited again since it was set aside, so it needs another folder.
            place = self.earlier / name
        place.parent.mkdir(parents=True, exist_ok=True)
        place.unlink(missing_ok=True)  # A rename onto a hard link of itself would do nothing.
        path.rename(place)
        self.kept.append(place)

    def _save_manifest(self) -> None:
        lines = [f"{found}  {name}".lstrip() for name, hashes in self._hashes.items() for found in sorted(hashes)]
        self.write_unlisted(MANIFEST, "".join(f"{line}\n" for line in lines).encode())


_held: dict[tuple[int, int, Path], OutputFolder] = {}
"""By process, thread and path."""


@contextlib.contextmanager
def locked(folder: Path, names: Iterable[str] = ()) -> Iterator[OutputFolder]:
    """Keeps other commands out of the folder, which is created. A thread that holds the lock may take it again.

    `names` are files that will be written. If one is the user's, the refusal comes now, before any time is spent.
    """
    holder = os.getpid(), threading.get_ident(), folder.resolve()
    with contextlib.ExitStack() as stack:
        if holder not in _held:
            _require_folder(folder)
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(folder / f"{MANIFEST}.lock", timeout=1))
            except Timeout:
                raise InputError(
                    f"Another run is writing to {folder}. Wait for it, or name another folder with --out."
                ) from None
            except OSError as error:
                raise InputError(
                    f"Cannot write to {folder}: {error.strerror}. Name another folder with --out."
                ) from None
            _held[holder] = OutputFolder(folder)
            stack.callback(_held.pop, holder)
        _held[holder].require_free(names)
        yield _held[holder]


def write_report_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes a report, given by relative names, and removes what is left of an earlier one."""
    with locked(folder) as output:
        output.write(files)
        output.remove_report(but=files)
