"""Folders that are built once and shared by later checks, and folders that last only as long as this process."""

import atexit
import hashlib
import shutil
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import platformdirs
from filelock import FileLock

KEPT_DAYS = 7
FINISHED = ".finished"
"""Written last, so that a failed or interrupted build is never used. Its time is that of the folder's last use."""


def _home() -> Path:
    return platformdirs.user_cache_path("clfbench").resolve() / "sides"


def temporary() -> Path:
    """A new private folder, for what may hold a password."""
    folder = Path(tempfile.mkdtemp(prefix="clfbench-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def cached(
    key: object, build: Callable[[Path], None], is_secret: Callable[[Path], bool] = lambda folder: False
) -> Path:
    """The folder for a key, which `build` fills if there is none yet. Keys are told apart by their `repr`."""
    python = sys.implementation.cache_tag, sys.abiflags, sysconfig.get_platform()
    folder = _home() / hashlib.sha256(repr((python, key)).encode()).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / FINISHED).exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            try:
                build(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            if is_secret(folder):
                return folder.move_into(temporary())
        (folder / FINISHED).touch()
    return folder


def remove_unused() -> None:
    for marker in _home().glob(f"*/{FINISHED}"):
        with FileLock(marker.parent.with_suffix(".lock")):
            if marker.exists() and time.time() - marker.stat().st_mtime > KEPT_DAYS * 24 * 3600:
                marker.unlink()
                shutil.rmtree(marker.parent, ignore_errors=True)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
