"""Sparse matrices, for estimators that take them as they are."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from msgspec import structs
lazy from sklearn.datasets import load_svmlight_files

from suite.datasets.spec import DatasetSpec
from suite.datasets.table import Table
from suite.tables.dataset import TableDataset
from suite.tables.opening import open_table
from suite.tables.reading.cells import MOST_CELLS, MOST_COLUMNS
from suite.tables.reading.formats import LIBSVM
from suite.tables.reading.table import from_memory, held_out_rows
from suite.worker.errors import InputError

SKETCH_COLUMNS = 32
SNIFFED_BYTES = 2**20
TOO_WIDE = "the sparse matrix is too large to be made dense, so it runs only with raw = true"


@dataclass(frozen=True)
class SparseSource:
    matrix: scipy.sparse.csr_matrix
    labels: Any
    test: np.ndarray | None = None
    dev: np.ndarray | None = None


def sparse_source(spec: DatasetSpec, folder: Path) -> SparseSource | None:
    """A sparse X in memory, or libsvm files. None for any other data."""
    if spec.data is not None and scipy.sparse.issparse(spec.data[0]):
        return SparseSource(spec.data[0].tocsr(), spec.data[1])
    paths = spec.files(folder)
    if spec.path is None or not all(map(_is_libsvm, paths)):
        return None

    try:
        loaded = load_svmlight_files(list(map(str, paths)))
    except ValueError as error:
        raise InputError(f"{spec.path}: The libsvm file is damaged: {error}") from None
    matrices, labels = loaded[::2], loaded[1::2]
    test, dev = held_out_rows(np.repeat(np.arange(len(paths)), [len(each) for each in labels]))
    return SparseSource(scipy.sparse.vstack(matrices, "csr"), np.concatenate(labels), test, dev)


def _is_libsvm(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="latin-1") as file:
        return bool(LIBSVM.match(file.read(SNIFFED_BYTES)))


def open_sparse(source: SparseSource, spec: DatasetSpec, dense: Callable[[], Table] | None) -> TableDataset:
    """A table whose raw view is the matrix. `dense` reads it as any other, for algorithms that need it prepared.

    Without that, a random projection of the rows stands in for them wherever splitting must know which are alike.
    """
    matrix = source.matrix
    if dense and matrix.shape[0] * matrix.shape[1] <= MOST_CELLS and matrix.shape[1] <= MOST_COLUMNS:
        return _each_reading(open_table(dense(), spec, raw=False), lambda one: replace(one, raw=matrix[one.positions]))
    if spec.drop or spec.keep or {spec.group, spec.order, spec.folds_column} - {None, "file"}:
        raise InputError("The columns of a raw sparse matrix cannot be dropped, kept, a group, an order or the folds.")
    directions = np.random.RandomState(0).standard_normal((matrix.shape[1], SKETCH_COLUMNS))
    sketch = from_memory(np.nan_to_num(matrix @ directions), source.labels)
    spec = structs.replace(spec, keep=list(sketch.features))  # to leave out a column of the sketch would change nothing
    table = open_table(replace(sketch, test=source.test, dev=source.dev), spec, raw=False)
    return _each_reading(table, lambda one: _in_place_of_its_sketch(one, matrix))


def _each_reading(table: TableDataset, change: Callable[[TableDataset], TableDataset]) -> TableDataset:
    return replace(change(table), other=table.other and change(table.other))


def _in_place_of_its_sketch(table: TableDataset, matrix: scipy.sparse.csr_matrix) -> TableDataset:
    strata = table.division.strata
    digest = hashlib.sha256(repr((matrix.shape, table.facts.classes)).encode())
    for array in (matrix.data, matrix.indices, matrix.indptr, strata.labels, *strata.groupings):
        digest.update(array.astype(float).data)
    if strata.blocks:
        digest.update(b"blocks")
    for fold in table.division.own_folds or []:
        digest.update(repr((fold.train.tolist(), fold.test.tolist())).encode())
    facts = structs.replace(
        table.facts, checksum=digest.hexdigest()[:16], columns=[], dropped={}, giveaways={}, distributions={}
    )
    return replace(table, facts=facts, raw=matrix[table.positions], only_raw=TOO_WIDE)
