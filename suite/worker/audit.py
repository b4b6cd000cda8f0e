"""In a worker: an audit hook that sees which files the user's code opens.

The hook may run inside a timed call, so it only notes a name and a stamp. Files are hashed between trials.
"""

import contextlib
import hashlib
import json
import os
import stat
import sys
import sysconfig
import traceback
from functools import lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any, NamedTuple

ABSENT = ""
"""The hash of a file that is not there. Code that looked for one depends on that."""
UNSTEADY = "changed while in use"
"""In place of a hash. No file matches it."""

_EVENTS = frozenset({"open", "import", "ctypes.dlopen"})
_WRITES = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
_COVERED_BY_KEY = ("/site-packages/", "/dist-packages/")

Stamp = tuple[int, int, int] | None


class Opened(NamedTuple):
    """What a trial may depend on."""

    files: dict[str, str]
    """Path to hash, of all that its worker has read."""
    packages: list[str]
    """What the user's modules imported."""


def _stamp(path: str) -> Stamp:
    """A value that changes whenever the file does. None for anything but a regular file."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return (status.st_ino, status.st_size, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else None


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()[:20]


def hash_of(path: str | Path) -> str:
    if _stamp(str(path)) is None:
        return ABSENT
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ABSENT


@lru_cache(maxsize=1)
def _system_folders() -> tuple[str, ...]:
    """Measuring itself opens files in /proc, for memory and threads."""
    return "/proc/", "/sys/", "/dev/", f"{sysconfig.get_path('stdlib')}/", f"{Path(__file__).parents[1]}/"


def is_users(path: str) -> bool:
    """Whether a file may be an input of the user's code. A row's key covers Python, clfbench, packages and data."""
    return not path.startswith(_system_folders()) and not any(part in path for part in _COVERED_BY_KEY)


class Audit:
    def __init__(self) -> None:
        self._stamps: dict[str, Stamp] = {}
        self._hashes: dict[str, str] = {}
        self._written: set[str] = set()
        self._recent: set[str] = set()
        self._packages: set[str] = set()

    def start(self) -> None:
        """Installs the hook, which stays for the rest of the process's life."""
        _system_folders()  # Finding them imports a module, which would call the hook.

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _EVENTS:
                with contextlib.suppress(OSError, ValueError):  # An error here would be raised in the user's code.
                    self._note(event, arguments)

        sys.addaudithook(hook)

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        name = arguments[0]
        if event == "import":
            callers = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(2)))
            if is_users(next((file for file in callers if not file.startswith("<frozen")), __file__)):
                self._packages.add(name.partition(".")[0])
            name = arguments[1]  # the file of an extension module, which is loaded without `open`
        if not isinstance(name, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100
        if path.endswith(".pyc"):
            with contextlib.suppress(ValueError):  # It has no source.
                path = source_from_cache(path)
        if not is_users(path) or path in self._written:
            return
        if event == "open" and arguments[2] & _WRITES:
            self._written.add(path)  # A log, cache or counter is no input, or its rows could never be reused.
            return
        self._recent.add(path)
        now = _stamp(path)
        if self._stamps.setdefault(path, now) != now:
            self._hashes[path] = UNSTEADY

    def settle(self) -> Opened:
        """Hashes the files opened since the last call, and gives all that this process may depend on."""
        recent, self._recent = self._recent, set()
        for path in recent - self._written:
            stamp = self._stamps[path]
            if stamp is not None and _stamp(path) is None:
                self._written.add(path)  # a temporary file
            elif path not in self._hashes:
                found = hash_of(path)
                self._hashes[path] = found if _stamp(path) == stamp else UNSTEADY
        self._recent -= recent  # Hashing opened them again.
        files = {path: found for path, found in self._hashes.items() if path not in self._written}
        return Opened(files, sorted(self._packages))
