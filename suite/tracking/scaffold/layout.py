"""Where clfbench can put files in a user's project without changing what the project builds."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

ASIDE = "clfbench.d"
"""No tool takes a folder with a dot in its name for a package."""
_CONFIGURATIONS = ("pyproject.toml", "setup.cfg", "setup.py")
_NAMES_ITS_PACKAGES = re.compile(r"\b(packages|py.modules)\s*=|^\[.*\.packages\.find\]", re.MULTILINE)


def _setuptools_settings(folder: Path) -> str | None:
    """The text of its build files, if setuptools builds it and may look for packages in its top folder."""
    texts = {
        name: (folder / name).read_text("utf-8", "replace") for name in _CONFIGURATIONS if (folder / name).is_file()
    }
    pyproject = texts.get("pyproject.toml", "")
    backend = re.search(r"(?m)^build-backend\s*=\s*\W(\w+)", pyproject)
    if "setup.py" not in texts and not re.search(r"(?m)^\[(project|build-system)\]", pyproject):
        return None
    if (backend and backend[1] != "setuptools") or any(folder.glob("src/**/*.py")):
        return None
    return "\n".join(texts.values())


def benchmarks_folder(folder: Path) -> Path:
    """benchmarks/, unless the project has its own, or its wheel could take in one with an __init__.py."""
    if (folder / "benchmarks/bridge/test_clfbench.py").exists():
        return Path("benchmarks")
    taken = (folder / "benchmarks").exists() or _setuptools_settings(folder) is not None
    return Path(ASIDE, "benchmarks") if taken else Path("benchmarks")


@contextlib.contextmanager
def output_folder(named: Path | None, name: str) -> Iterator[Path]:
    """The folder that the user named, or else one under reports/, which is kept out of git if it is new.

    A project that leaves setuptools to find its packages stops building once it has a reports/, so there it goes aside.
    """
    if named:
        yield named
        return
    reports, settings = Path("reports"), _setuptools_settings(Path())
    if settings is not None and not _NAMES_ITS_PACKAGES.search(settings) and not reports.exists():
        reports = ASIDE / reports
    folder = reports / name
    is_new = not folder.exists()
    try:
        yield folder
    finally:
        if is_new and folder.is_dir():
            (folder / ".gitignore").write_text("*\n")
