"""Tables that wait in temporary files, so that a process holds one of them at a time."""

import os
import pickle
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from suite.data.dataset import Cut, Dataset, Partition, Shape
from suite.data.folds import Design
from suite.results.schema import DatasetFacts, Scheme


class TemporaryTable:
    """A pickled table. Its file lasts as long as this object does in the process that wrote it."""

    def __init__(self, content: bytes) -> None:
        folder = tempfile.mkdtemp(prefix="clfbench-")
        weakref.finalize(self, _remove, folder, os.getpid())
        self.path = Path(folder, "table.pickle")
        self.path.write_bytes(content)

    def load(self) -> Any:
        return _load(self.path)


class _Sent(TemporaryTable):
    """Is pickled with its content, and written to a file again where it arrives."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __reduce__(self) -> tuple[Any, ...]:
        return TemporaryTable, (self.path.read_bytes(),)


def _remove(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a fork of it
        shutil.rmtree(folder, ignore_errors=True)


@lru_cache(maxsize=1)
def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


@dataclass(frozen=True, eq=False)
class StoredDataset:
    """Stands for a table. Only its rows need the file."""

    facts: DatasetFacts
    only_raw: str
    outliers: float | None
    file: TemporaryTable

    def scheme(self, design: Design) -> Scheme:
        return self.file.load().scheme(design)

    def count(self, design: Design) -> int:
        return self.file.load().count(design)

    def shapes(self, design: Design, sizes: list[int] | None, dimensions: list[int] | None) -> list[Shape]:
        return self.file.load().shapes(design, sizes, dimensions)

    def partition(self, cut: Cut) -> Partition:
        return self.file.load().partition(cut)


def store(table: Any) -> StoredDataset:
    return StoredDataset(table.facts, table.only_raw, table.outliers, TemporaryTable(pickle.dumps(table, protocol=5)))


def loaded(dataset: Dataset) -> Dataset:
    return dataset.file.load() if isinstance(dataset, StoredDataset) else dataset


def for_other_machines(datasets: Mapping[str, Dataset]) -> dict[str, Dataset]:
    """The datasets in a form whose pickle needs none of this machine's files."""
    sent = dict(datasets)
    for name, each in datasets.items():
        if isinstance(each, StoredDataset):
            sent[name] = StoredDataset(each.facts, each.only_raw, each.outliers, _Sent(each.file.path))
    return sent
