"""What asv has put in place for a benchmark: a commit's files, and an environment with a label."""

import json
import os
from importlib import metadata
from pathlib import Path

from msgspec import structs
from packaging.version import Version

from suite.errors import InputError
from suite.study.spec import Study


def _environment() -> Path | None:
    """None under `-E existing` and pytest, which measure the working tree."""
    return Path(os.environ["ASV_ENV_DIR"]) if "ASV_ENV_DIR" in os.environ else None


def at_commit(study: Study) -> Study:
    """The study with its estimators imported from the commit under test. Its data stay where they are."""
    environment = _environment()
    if environment is None:
        return study
    datasets = {}
    for name, spec in study.dataset.items():
        files = {key: Path(file).expanduser() for key in ("path", "dev", "test") if (file := getattr(spec, key))}
        datasets[name] = structs.replace(spec, **{key: str(study.folder / file) for key, file in files.items()})
    return structs.replace(study, folder=str(environment / "project"), dataset=datasets)


def lacks(estimator: object, error: InputError, working_tree: Path) -> bool:
    """Whether an estimator failed to build only because the commit is older than it.

    A library that is not installed, or a module that breaks while it is imported, is a failure.
    """
    module, _, name = str(estimator).partition(":")
    top = module.partition(".")[0]
    ours = any((working_tree / root / file).exists() for root in (".", "src") for file in (top, f"{top}.py"))
    match error.__context__:
        case ModuleNotFoundError(name=missing):
            absent = f"{module}.".startswith(f"{missing}.")
        case AttributeError(name=missing, obj=owner):
            absent = missing == name and getattr(owner, "__name__", None) == module
        case _:
            absent = False
    return absent and ours and _environment() is not None


def prove_versions() -> None:
    """Refuse to measure in an environment that has other libraries than its label says."""
    environment = _environment()
    label = json.loads((environment / "asv-env-info.json").read_bytes())["requirements"] if environment else {}
    for name, labelled in label.items():
        found = metadata.version(name.removeprefix("pip+"))
        if labelled and Version(found) != Version(labelled):
            raise RuntimeError(f"This environment is labelled {name} {labelled}, but has {found}.")
