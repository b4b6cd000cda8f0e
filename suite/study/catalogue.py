"""The built-in datasets, and opening the dataset that a study's [dataset.NAME] describes."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec.structs import asdict
lazy import pandas as pd
lazy import sklearn.datasets

from suite.datasets.dataset import UNPREPARED, Dataset, View
from suite.datasets.generators import BAYES_ERRORS, GENERATORS, USUAL_DIMENSION, USUAL_ROWS, Generated
from suite.datasets.papers import PAPER_TABLES
from suite.datasets.spec import LAYOUT_KEYS, DatasetSpec
from suite.worker.errors import InputError, unknown
lazy from suite.datasets.stored import store
lazy from suite.datasets.table import Table
lazy from suite.tables.opening import open_table
lazy from suite.tables.reading.table import from_files, from_memory
lazy from suite.tables.sparse import open_sparse, sparse_source

HELD_BYTES = 16 * 2**20
"""A study's tables stay in memory up to this size in all. The rest wait in temporary files."""

_BUNDLED = {
    "breast_cancer": "Wolberg, Street and Mangasarian, Breast Cancer Wisconsin (Diagnostic), from scikit-learn",
    "digits": "Alpaydin and Kaynak, Optical Recognition of Handwritten Digits, from scikit-learn",
    "wine": "Forina et al., Wine, from scikit-learn",
}
_GENERATOR_KEYS = {"source", "rows", "features", "dev_rows", "stand_in"}
_TABLE_KEYS = {"stand_in", "drop", "keep", "positive", "group", "order", "split", "folds", "as_published", "outliers"}


@dataclass(frozen=True)
class BuiltIn:
    kind: Literal["generator", "bundled", "download"]
    about: str


def _first_sentence(function: object) -> str:
    return (function.__doc__ or "").partition(". ")[0].removesuffix(".")


DATASETS = {
    **{name: BuiltIn("generator", _first_sentence(draw)) for name, draw in GENERATORS.items()},
    **{name: BuiltIn("bundled", credit) for name, credit in _BUNDLED.items()},
    **{name: BuiltIn("download", _first_sentence(read)) for name, read in PAPER_TABLES.items()},
}
"""Every dataset that can be asked for by name."""


def open_all(specs: Mapping[str, DatasetSpec], folder: Path, views: Set[View]) -> dict[str, Dataset]:
    """Each is read once, so that any mistake is refused before a fit. The first table always stays in memory."""
    datasets, held = {}, 0
    for name, spec in specs.items():
        try:
            dataset = open_dataset(name, spec, folder, views)
        except InputError as error:
            if len(specs) > 1 and name not in str(error):
                raise InputError(f"Dataset {name!r}: {error}") from None
            raise
        size = getattr(dataset, "bytes_held", 0)
        if size and held and held + size > HELD_BYTES:
            dataset = store(dataset, spec.outliers)
        else:
            held += size
        datasets[name] = dataset
    return datasets


def open_dataset(name: str, spec: DatasetSpec, folder: Path, views: Set[View] = frozenset()) -> Dataset:
    """`views` are those that algorithms will ask for. A table's DataFrame is kept only if one needs it."""
    raw = bool(views & UNPREPARED)
    if spec.path is not None:
        _refuse_other_keys(name, spec, "a file", {"path", "target", "dev", "test", *_TABLE_KEYS, *LAYOUT_KEYS})
        read = partial(from_files, spec, folder)
    elif spec.data is not None:
        _refuse_other_keys(name, spec, "data in memory", {"data", *_TABLE_KEYS})
        if not isinstance(spec.data, tuple | list) or len(spec.data) != 2:
            raise InputError(f"Dataset {name!r} must be a pair (X, y).")
        read = partial(from_memory, *spec.data)
    else:
        return _open_built_in(name, spec, raw)
    if raw and (sparse := sparse_source(spec, folder)):
        needs_dense = bool(views - UNPREPARED)
        return open_sparse(sparse, spec, read if needs_dense else None)
    return open_table(read(), spec, raw)


def _open_built_in(name: str, spec: DatasetSpec, raw: bool) -> Dataset:
    source = spec.source or name
    if source not in DATASETS:
        raise unknown("dataset", source, DATASETS)
    if source in GENERATORS:
        keys = _GENERATOR_KEYS | {"bayes_error"} if source in BAYES_ERRORS else _GENERATOR_KEYS
        _refuse_other_keys(name, spec, source, keys)
        error = spec.bayes_error or BAYES_ERRORS.get(source)
        return Generated(source, error, spec.rows or USUAL_ROWS, spec.features or USUAL_DIMENSION, spec.dev_rows)
    _refuse_other_keys(name, spec, source, {"source", *_TABLE_KEYS})
    if source in _BUNDLED:
        return open_table(_bundled(source), spec, raw)
    table = PAPER_TABLES[source]()
    table = replace(table, test=table.test if spec.as_published else None, source=source.removesuffix("_extracted"))
    return open_table(table, spec, raw)


def _bundled(name: str) -> Table:
    bunch = getattr(sklearn.datasets, f"load_{name}")()
    classes = [str(each) for each in bunch.target_names]
    features = pd.DataFrame(bunch.data, columns=[str(each) for each in bunch.feature_names])
    labels = pd.Series(classes).take(bunch.target)
    return Table(features, labels, classes=classes, source=name, credit=_BUNDLED[name], dropped={})


def _refuse_other_keys(name: str, spec: DatasetSpec, kind: str, keys: set[str]) -> None:
    defaults = asdict(DatasetSpec())
    for key, value in asdict(spec).items():
        is_set = value is not None if defaults[key] is None else value != defaults[key]  # It may be an array.
        if is_set and key not in keys:
            raise InputError(
                f"[dataset.{name}]: {key} does not apply to {kind}, which takes {', '.join(sorted(keys))}."
            )
