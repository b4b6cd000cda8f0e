"""Tables that wait in temporary files, so that a process holds one of them at a time."""

import os
import pickle
import subprocess
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from suite.datasets.dataset import Cut, Dataset, Shape
from suite.datasets.folds import Design
from suite.results.schema import DatasetFacts, Scheme
from suite.worker.split import Split


class _Folder:
    """A temporary folder that is removed when this object or its process ends, even by kill -9."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="clfbench-tables-"))  # runner/audit.py knows it by this name
        self._owner = os.getpid()
        # The shell waits for a line, or for its input to close. In its own session, it survives a killed group.
        remover = subprocess.Popen(
            ["/bin/sh", "-c", 'read _; command -p rm -rf -- "$0"', self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        weakref.finalize(self, _release, remover, self._owner)

    def remove(self, file: Path) -> None:
        if os.getpid() == self._owner:  # and not a fork of it
            file.unlink(missing_ok=True)


def _release(remover: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        remover.communicate(b"\n")


_folders: weakref.WeakValueDictionary[int, _Folder] = weakref.WeakValueDictionary()
"""By process id. A process's tables share one folder, which lasts as long as any of them."""


class TemporaryTable:
    """A pickled table. Its file lasts as long as this object does in the process that wrote it."""

    def __init__(self, content: bytes) -> None:
        folder = _folders.get(os.getpid())
        if folder is None:
            folder = _folders[os.getpid()] = _Folder()
        self.path = folder.path / f"{uuid4().hex}.pickle"
        weakref.finalize(self, folder.remove, self.path)
        self.path.write_bytes(content)

    def load(self) -> Dataset:
        return _load(self.path)


class _TravellingTable(TemporaryTable):
    """Is pickled with its content, and written to a file again where it arrives."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[Any, ...]:
        return TemporaryTable, (self.path.read_bytes(),)


@lru_cache(maxsize=1)
def _load(path: Path) -> Dataset:
    with path.open("rb") as file:
        return pickle.load(file)


@dataclass(frozen=True, eq=False)
class StoredDataset:
    """A table that is read back from its file when its rows are needed."""

    facts: DatasetFacts
    only_raw: str
    outliers: float | None
    file: TemporaryTable
    other: StoredDataset | None

    def scheme(self, design: Design) -> Scheme:
        return self.file.load().scheme(design)

    def count(self, design: Design) -> int:
        return self.file.load().count(design)

    def shapes(self, design: Design, sizes: list[int] | None, dimensions: list[int] | None) -> list[Shape]:
        return self.file.load().shapes(design, sizes, dimensions)

    def test_rows(self, cut: Cut) -> np.ndarray:
        return self.file.load().test_rows(cut)

    def split(self, cut: Cut) -> Split:
        return self.file.load().split(cut)


def store(table: Dataset, outliers: float | None) -> StoredDataset:
    """Each reading gets a file of its own."""
    alone = pickle.dumps(replace(table, other=None), protocol=5)  # type: ignore[type-var]
    other = None if table.other is None else store(table.other, outliers)
    return StoredDataset(table.facts, table.only_raw, outliers, TemporaryTable(alone), other)


def loaded(dataset: Dataset) -> Dataset:
    return dataset.file.load() if isinstance(dataset, StoredDataset) else dataset


def for_other_machines(datasets: Mapping[str, Dataset]) -> dict[str, Dataset]:
    """The datasets in a form whose pickle needs none of this machine's files."""
    return {name: _travelling(each) if isinstance(each, StoredDataset) else each for name, each in datasets.items()}


def _travelling(table: StoredDataset) -> StoredDataset:
    return replace(table, file=_TravellingTable(table.file.path), other=table.other and _travelling(table.other))
