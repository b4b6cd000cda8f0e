"""Writing files so that nothing is half written, nothing of the user's is replaced, and text stays text."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from suite.errors import InputError

MANIFEST = ".clfbench"
"""Lists the names in an output folder that are clfbench's to replace."""

_FORMULA = re.compile(r"(?![+-]\d*\.?\d+(?:e[+-]?\d+)?\Z)'*[=+\-@\t\n]")


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """None and NaN are written empty. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            value = value.replace("\r", "\n")  # which the writer would leave unquoted
            return f"'{value}" if _FORMULA.match(value) else value
        return None if value != value else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in (header, *rows))
    write_atomically(path, text.getvalue().encode())


def unprotected(cell: str) -> str:
    """The text that `write_csv` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def claim(folder: Path, names: Iterable[str]) -> None:
    """Records that clfbench writes these files or folders, unless one is there already and is not its own."""
    manifest, wanted = folder / MANIFEST, {Path(name).as_posix() for name in names}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder with --out.")
    ours = set(manifest.read_text().splitlines()) if manifest.exists() else set()
    for name in sorted(wanted - ours):
        if os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name} was not written by clfbench. Move it, or name another folder with --out."
            )
    if wanted - ours:
        try:
            write_atomically(manifest, "".join(f"{name}\n" for name in sorted(ours | wanted)).encode())
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another folder with --out.") from None


def remove_report(folder: Path, but: Iterable[str] = ()) -> None:
    """An earlier report's files would pass for part of the current results. Only those that clfbench wrote go."""
    for name in set((folder / MANIFEST).read_text().splitlines()) - set(but):
        if re.fullmatch(r"(figures|tables)/[\w.-]+\.(svg|md|tex|csv)|replication\.csv|index\.html|report\.md", name):
            (folder / name).unlink(missing_ok=True)


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    import tempfile

    with tempfile.TemporaryDirectory() as folder:
        write_csv(Path(folder, "t"), header, rows)
        return Path(folder, "t").read_bytes()


def write_report_files(folder: Path, files: dict[str, bytes]) -> None:
    claim(folder, files)
    for name, content in files.items():
        write_atomically(folder / name, content)
    remove_report(folder, but=files)
