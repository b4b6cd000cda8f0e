"""From a table that was read to a dataset that cannot leak, with the facts that a report states about it.

A table reaches an estimator in four steps:

1. `loading` reads it into a `LabelledTable`: typed columns and labels.
2. `assemble` makes a `TableDataset`: it chooses and encodes the columns, and finds which rows must stay together.
3. `TableDataset.partition` picks one split's training and test rows.
4. `splits.make_split` imputes, encodes and scales them, which gives a `Split`.
"""

import numpy as np
import pandas as pd

from suite.datasets.labelled import LabelledTable
from suite.datasets.spec import DatasetSpec
from suite.results.schema import DatasetFacts, Distribution
from suite.tables import identity
from suite.tables.columns import Matrix, encode
from suite.tables.division import FOLDS_COLUMN, GROUP_COLUMN, ORDER_COLUMN, Division, safe_division, stated_division
from suite.tables.keys import feature_name, named_values
from suite.tables.leaks.copies import REPEATED_ID, UNIQUE_KEY, useless_columns
from suite.tables.leaks.giveaways import giveaways
from suite.tables.leaks.serials import SERIAL, serial_columns
from suite.tables.table import TableDataset
from suite.tables.table_format import table_format
from suite.tables.text import is_free_text
from suite.worker.errors import InputError, unknown
from suite.worker.prepare import MOST_LEVELS

MOST_ENCODED_CELLS = 10**9
MOST_DISTRIBUTIONS = 20
BINS = 20


def assemble(table: LabelledTable, spec: DatasetSpec, raw: bool) -> TableDataset:
    classes = table.classes or _sorted(table.labels.unique().tolist())
    labels = pd.Index(classes).get_indexer(table.labels).astype(np.int64)
    counts = dict(zip(classes, np.bincount(labels).tolist(), strict=True))
    kept = {feature_name(table, name) for name in spec.keep}
    # A built-in table's columns and groups are already chosen.
    tests_for_leaks = table.dropped is None and spec.split == "safe" and not spec.as_published

    found = useless_columns(table.features) if table.dropped is None else table.dropped
    texts = _texts(table, found, kept, tests_for_leaks)
    found = {name: reason for name, reason in found.items() if name not in texts}
    informative = table.features.drop(columns=list(found), errors="ignore")
    if tests_for_leaks:
        found |= dict.fromkeys(serial_columns(informative, labels), SERIAL)
    useless = {name: reason for name, reason in found.items() if name not in kept}
    dropped = useless | {name: reason for name, reason in _named_columns(table, spec).items() if name not in kept}
    features = _without(table, dropped)
    encoding, matrix = encode(features, texts)
    _require_size(features, matrix)

    division = stated_division(table, spec, matrix, labels, useless)
    if tests_for_leaks and division.folds is None:
        division = safe_division(division, table, spec, matrix, useless)
    ids_and_times = {name: reason for name, reason in division.dropped.items() if name not in kept}
    if ids_and_times:
        dropped |= ids_and_times
        features = _without(table, dropped)
        encoding, matrix = encode(features, texts)

    strata = division.strata
    facts = DatasetFacts(
        checksum=_checksum(features, classes, matrix, labels, division),
        rows=len(labels),
        groups=min((len(np.unique(grouping)) for grouping in strata.groupings), default=None),
        classes=dict(counts),
        dropped=dropped,
        positive=_positive(counts, table.positive if spec.positive is None else str(spec.positive)),
        source=table.source or identity.source(informative, labels),
        columns=list(features.columns),
        giveaways={
            " + ".join(dict.fromkeys(matrix.names[list(columns)])): accuracy
            for columns, accuracy in giveaways(matrix.values, matrix.coded, labels).items()
        },
        distributions=_distributions(features.drop(columns=texts, errors="ignore"), labels, len(classes)),
        notes=[*division.dependence, *_reading_notes(table), *division.notes, *_encoding_notes(features, matrix)],
        dependence=" ".join(division.dependence),
        credit=table.credit,
    )
    return TableDataset(
        facts,
        matrix.values,
        categorical=matrix.categorical,
        origins=features.columns.get_indexer(matrix.names),
        strata=strata,
        positions=np.arange(len(labels)) if table.positions is None else table.positions,
        raw=table.features if raw else None,
        test=division.test,
        dev=division.dev,
        outliers=spec.outliers,
        texts=matrix.texts,
        own_folds=division.folds,
        encoding=encoding,
        written=table_format(table, features, classes, [] if raw else texts),
    )


def _checksum(
    features: pd.DataFrame, classes: list[str], matrix: Matrix, labels: np.ndarray, division: Division
) -> str:
    """Changes with the values, and with anything that decides how they are split."""
    strata = division.strata
    arrays = [matrix.values, labels, *strata.groupings, strata.times, division.test, division.dev]
    if strata.margin:
        arrays.append(np.array([strata.margin]))
    for fold in division.folds or []:
        arrays += [fold.train, None, fold.test, None]
    return identity.checksum(features, classes, *arrays)


def _texts(table: LabelledTable, useless: dict[str, str], kept: set[str], tests_for_leaks: bool) -> list[str]:
    """The columns of free text. Without tests for leaks, only those asked for, or needed to have any column."""
    nothing_else = all(name in useless for name in table.features.columns)
    texts = []
    for name, column in table.features.items():
        reason = useless.get(name)
        may_be_text = (tests_for_leaks or nothing_else) and reason in (None, UNIQUE_KEY)
        if (name in kept or may_be_text) and is_free_text(column, asked_for=name in kept and reason != REPEATED_ID):
            texts.append(str(name))
    return texts


def _named_columns(table: LabelledTable, spec: DatasetSpec) -> dict[str, str]:
    """The columns that the user has given another role than that of a feature."""
    roles = {feature_name(table, name): "named in drop" for name in spec.drop}
    for wanted, role in ((spec.group, GROUP_COLUMN), (spec.order, ORDER_COLUMN), (spec.folds_column, FOLDS_COLUMN)):
        column = None if wanted is None else named_values(table, wanted).column
        if column is not None and column in table.features:
            roles[column] = role
    return roles


def _without(table: LabelledTable, dropped: dict[str, str]) -> pd.DataFrame:
    features = table.features.drop(columns=list(dropped), errors="ignore")
    if features.columns.empty:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(dropped.items())[:10])
        raise InputError(f"No column is left to learn from ({reasons}). Name any to use all the same with --keep.")
    return features


def _require_size(features: pd.DataFrame, matrix: Matrix) -> None:
    rows, width = matrix.values.shape
    width += sum(min(features[matrix.names[column]].nunique(), MOST_LEVELS) - 1 for column in matrix.categorical)
    width += sum(text["topics"] - 1 for text in matrix.texts.values())
    if width * rows > MOST_ENCODED_CELLS:
        raise InputError(f"Encoded, the table has {rows:,} × {width:,} cells, past {MOST_ENCODED_CELLS:,}.")


def _reading_notes(table: LabelledTable) -> list[str]:
    notes = list(table.notes)
    if table.unlabelled:
        notes.append(f"Rows left out for having no label: {table.unlabelled:,}.")
    return notes


def _encoding_notes(features: pd.DataFrame, matrix: Matrix) -> list[str]:
    notes = [
        f"Column {matrix.names[column]!r} is free text. Its words become {text['topics']} features, by TF-IDF and SVD."
        for column, text in matrix.texts.items()
    ]
    if crowded := [name for name in matrix.names[list(matrix.categorical)] if features[name].nunique() > MOST_LEVELS]:
        notes.append(
            f"The {MOST_LEVELS} commonest values are told apart, and the rest pooled, in: {', '.join(crowded)}."
        )
    return notes


def _sorted(labels: list[str]) -> list[str]:
    try:
        return sorted(labels, key=float)
    except ValueError:
        return sorted(labels)


def _positive(counts: dict[str, int], wanted: str | None) -> str | None:
    """The class that the user names, or else the rarer of two, and the later one if they are equally common."""
    if wanted is None:
        return min(reversed(counts), key=counts.__getitem__) if len(counts) == 2 else None
    if len(counts) > 2:
        raise InputError(
            f"A positive class needs two classes, and there are {len(counts)}. Their F1 is a macro average."
        )
    if wanted in counts:
        return wanted
    for name in counts:
        if name.casefold() == wanted.strip().casefold():
            return name
    raise unknown("positive class", wanted, counts)


def _distributions(features: pd.DataFrame, labels: np.ndarray, n_classes: int) -> dict[str, Distribution]:
    def counted(bins: np.ndarray, known: np.ndarray, size: int) -> list[list[int]]:
        return np.bincount(labels[known] * size + bins[known], minlength=n_classes * size).reshape(-1, size).tolist()

    found = {}
    for name, column in features.iloc[:, :MOST_DISTRIBUTIONS].items():
        known = column.notna().to_numpy()
        if column.dtype == "category":
            common = column.value_counts().index[: BINS // 2].sort_values()
            bins = common.get_indexer(column)
            found[str(name)] = Distribution(counted(bins, bins >= 0, len(common)), categories=list(common))
        elif column.dtype.kind == "f" and column.max() > column.min():
            edges = np.linspace(column.min(), column.max(), BINS + 1)
            bins = edges[1:-1].searchsorted(column.to_numpy(), side="right")
            found[str(name)] = Distribution(counted(bins, known, BINS), edges=edges.tolist())
    return found
