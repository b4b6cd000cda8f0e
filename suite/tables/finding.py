"""The tables among the files and folders that a user names, and what each is called in a study."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from suite.worker.errors import InputError

HIDDEN = re.compile(r"\.|~\$|__|(thumbs\.db|desktop\.ini)$|.*~$", re.IGNORECASE)
NOT_A_TABLE = re.compile(
    r"(read_?me|licen[cs]e|copying|changelog|citation|notice|makefile|requirements|(md5|sha\d*)sums)(\.|$)"
    r"|readme[-_ ]|index$"
    r"|.*\.(md|rst|names|info|pdf|html?|docx?|tex|bib|png|jpe?g|gif|svg|py|ipynb|r|sh|toml|ya?ml|ini|cfg|lock|log|bak"
    r"|joblib|pkl|pickle)$",
    re.IGNORECASE,
)
COMPRESSED = re.compile(r"(\.tar)?\.(gz|bz2|xz|zst)$")


def find_tables(sources: Iterable[str | Path]) -> tuple[dict[str, Path], list[Path]]:
    """The tables by name, and what was passed over in folders. A file that is named itself is always a table."""
    files: dict[Path, Path] = {}
    passed_over = []
    for source in map(Path, sources):
        found = [source]
        if source.is_dir():
            entries = sorted(entry for entry in source.iterdir() if not HIDDEN.match(entry.name))
            found = [entry for entry in entries if entry.is_file() and not NOT_A_TABLE.match(entry.name)]
            passed_over += [entry for entry in entries if entry not in found]
            if not found:
                raise InputError(f"There are no tables in {source}. Its subfolders are not searched.")
        for file in found:
            files.setdefault(file.resolve(), file)
    return _by_name(list(files.values())), passed_over


def _by_name(files: list[Path]) -> dict[str, Path]:
    """Each takes the shortest of its names that no other has: iris, then iris.csv, then uci/iris.csv."""
    choices = {file: _names(file) for file in files}
    uses = Counter(name.casefold() for names in choices.values() for name in {*names})
    named = {}
    for file, names in choices.items():
        unique = [name for name in names if uses[name.casefold()] == 1]
        named[unique[0] if unique else names[-1]] = file
    return named


def _names(file: Path) -> list[str]:
    parts = Path(os.path.normpath(file.absolute())).parts[1:]
    with_folders = ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
    return [Path(COMPRESSED.sub("", file.name)).stem, *with_folders]
