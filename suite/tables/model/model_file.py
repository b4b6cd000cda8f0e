"""Writing a Pipeline as a file that `joblib.load` opens."""

import inspect
import io
import operator
import os
import pickle
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
from sklearn.pipeline import Pipeline

from suite.results.files import write_atomically
from suite.tables.model.bundle import OWN_IMPORT, SELF, Bundle
from suite.worker.errors import InputError

_TITLE = b"clfbench model"
MARK = pickle.PROTO + bytes([4]) + pickle.SHORT_BINUNICODE + bytes([len(_TITLE)]) + _TITLE + pickle.POP
"""Starts the file, and unpickles to nothing. It tells our files from the user's without running either."""
BUNDLED = ("suite.tables.model.", "suite.worker.prepare", "suite.worker.algorithms.", "suite.algorithms.")
"""The modules whose source a file may hold. The last two are names for one folder."""


def require_replaceable(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file for the model, such as {path / 'model.joblib'}.")
    if os.path.lexists(path) and not _is_model(path):
        raise InputError(f"{path} is not a model that clfbench saved. Move it, or name another file.")
    folder = next(each for each in path.absolute().parents if each.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is not a folder that can be written to.")


def save_model(pipeline: Pipeline, path: str | Path) -> None:
    """The file holds the source of our steps. Only a model that was saved this way is replaced."""
    require_replaceable(Path(path))
    used: set[str] = set()
    try:
        _dumps(pipeline, Bundle({}), used)
        content = _dumps(pipeline, Bundle(_sources({SELF, *used})), used)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"The fitted model cannot be pickled: {error}") from None
    write_atomically(Path(path), MARK + content)


def _is_model(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(MARK)) == MARK


def _dumps(pipeline: Pipeline, bundle: Bundle, used: set[str]) -> bytes:
    """Our classes are looked up in the bundle, and their modules added to `used`."""

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, type | FunctionType) and (obj.__module__ or "").startswith(BUNDLED):
                used.add(obj.__module__)
                return operator.getitem, (bundle, (obj.__module__, obj.__qualname__))
            return super().reducer_override(obj)

    file = io.BytesIO()
    Pickler(file, protocol=4).dump(pipeline)
    return file.getvalue()


def _sources(modules: set[str]) -> dict[str, str]:
    """These modules of ours, and those that they import at their top level."""
    sources, waiting = {}, sorted(modules)
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name] = inspect.getsource(import_module(name))
            waiting += [imported for indent, imported in OWN_IMPORT.findall(sources[name]) if not indent]
    return sources
