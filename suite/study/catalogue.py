"""The built-in datasets, and the dataset that a study's [dataset.NAME] describes."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from suite.datasets.dataset import UNPREPARED, Dataset, View
from suite.datasets.generators import BAYES_ERRORS, GENERATORS, USUAL_DIMENSION, USUAL_ROWS, Generated
from suite.datasets.papers import PAPER_TABLES
from suite.datasets.spec import LAYOUT_KEYS, DatasetSpec
from suite.datasets.stored import store
from suite.worker.errors import InputError, unknown

if TYPE_CHECKING:
    import pandas as pd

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
    kind: str
    about: str
    keys: set[str]
    """The keys of [dataset.NAME] that apply to it."""
    open: Callable[[DatasetSpec, bool], Dataset]
    """Takes its keys, and whether an algorithm needs the DataFrame."""


def _open_generator(name: str, spec: DatasetSpec, raw: bool) -> Dataset:
    error = spec.bayes_error or BAYES_ERRORS.get(name)
    return Generated(name, error, spec.rows or USUAL_ROWS, spec.features or USUAL_DIMENSION, spec.dev_rows)


def _open_bundled(name: str, spec: DatasetSpec, raw: bool) -> Dataset:
    from suite.tables.assemble import assemble
    from suite.tables.loading import of_bundled

    return assemble(of_bundled(name, _BUNDLED[name]), spec, raw)


def _open_download(name: str, spec: DatasetSpec, raw: bool) -> Dataset:
    from suite.tables.assemble import assemble
    from suite.tables.loading import of_paper

    return assemble(of_paper(name, spec.as_published), spec, raw)


def _built_ins() -> dict[str, BuiltIn]:
    def first_sentence(function: object) -> str:
        return (function.__doc__ or "").partition(". ")[0].removesuffix(".")

    found, table_keys = {}, {"source", *_TABLE_KEYS}
    for name, draw in GENERATORS.items():
        keys = _GENERATOR_KEYS | {"bayes_error"} if name in BAYES_ERRORS else _GENERATOR_KEYS
        found[name] = BuiltIn("generator", first_sentence(draw), keys, partial(_open_generator, name))
    for name, credit in _BUNDLED.items():
        found[name] = BuiltIn("bundled", credit, table_keys, partial(_open_bundled, name))
    for name, read in PAPER_TABLES.items():
        found[name] = BuiltIn("download", first_sentence(read), table_keys, partial(_open_download, name))
    return found


DATASETS = _built_ins()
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
            dataset = store(dataset)
        else:
            held += size
        datasets[name] = dataset
    return datasets


def open_dataset(name: str, spec: DatasetSpec, folder: Path, views: Set[View] = frozenset()) -> Dataset:
    """`views` are those that algorithms will ask for. A table's DataFrame is kept only if one needs it."""
    if spec.path is not None or spec.data is not None:
        return _open_own(name, spec, folder, views)
    source = spec.source or name
    if source not in DATASETS:
        raise unknown("dataset", source, DATASETS)
    _refuse_other_keys(name, spec, source, DATASETS[source].keys)
    return DATASETS[source].open(spec, bool(views & UNPREPARED))


def _open_own(name: str, spec: DatasetSpec, folder: Path, views: Set[View]) -> Dataset:
    from suite.tables.assemble import assemble
    from suite.tables.loading import of_files, of_memory
    from suite.tables.sparse import sparse_source, sparse_table

    if spec.path is not None:
        _refuse_other_keys(name, spec, "a file", {"path", "target", "dev", "test", *_TABLE_KEYS, *LAYOUT_KEYS})
        read = partial(of_files, spec, folder)
    else:
        _refuse_other_keys(name, spec, "data in memory", {"data", *_TABLE_KEYS})
        read = partial(of_memory, name, spec.data)
    raw = bool(views & UNPREPARED)
    if raw and (sparse := sparse_source(spec, folder)):
        needs_dense = bool(views - UNPREPARED)
        return sparse_table(sparse, spec, read if needs_dense else None)
    return assemble(read(), spec, raw)


def read_columns(name: str, spec: DatasetSpec, folder: Path) -> pd.DataFrame:
    """A table's typed columns, read again, since an open dataset usually keeps only their numbers."""
    from suite.tables.loading import of_files, of_memory

    if spec.path is not None:
        return of_files(spec, folder).features
    if spec.data is not None:
        return of_memory(name, spec.data).features
    table: Any = open_dataset(name, spec, folder, {"raw"})
    return table.raw


def _refuse_other_keys(name: str, spec: DatasetSpec, kind: str, keys: set[str]) -> None:
    defaults = asdict(DatasetSpec())
    for key, value in asdict(spec).items():
        is_set = value is not None if defaults[key] is None else value != defaults[key]  # It may be an array.
        if is_set and key not in keys:
            raise InputError(
                f"[dataset.{name}]: {key} does not apply to {kind}, which takes {', '.join(sorted(keys))}."
            )
