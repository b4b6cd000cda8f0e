"""From a table's contents to a dataset that cannot leak, with the facts that a report states about it.

A table reaches an estimator in four steps:

1. `contents.of_files`, or another of that module, reads it into typed columns and labels.
2. `assemble` chooses its columns, encodes them as numbers, and finds which rows must stay together.
3. `TableDataset.partition` picks one split's training and test rows.
4. `splits.make_split` prepares them.
"""

import numpy as np
import pandas as pd

from suite.data import identity
from suite.data.columns import Matrix, encode
from suite.data.contents import Contents
from suite.data.division import FOLDS_COLUMN, GROUP_COLUMN, ORDER_COLUMN, safe_division, stated_division
from suite.data.giveaways import giveaways
from suite.data.keys import named
from suite.data.leaks import REPEATED_ID, UNIQUE_KEY, useless_columns
from suite.data.serials import SERIAL, serial_columns
from suite.data.spec import DatasetSpec
from suite.data.table import TableDataset
from suite.data.table_format import table_format
from suite.data.text import is_text
from suite.errors import InputError, unknown
from suite.measure.prepare import MOST_LEVELS
from suite.results.schema import DatasetFacts, Distribution

MOST_ENCODED_CELLS = 10**9
MOST_DISTRIBUTIONS = 20
BINS = 20


def assemble(contents: Contents, spec: DatasetSpec, raw: bool) -> TableDataset:
    classes = contents.classes or _sorted(contents.labels.unique().tolist())
    labels = pd.Index(classes).get_indexer(contents.labels).astype(np.int64)
    counts = dict(zip(classes, np.bincount(labels).tolist(), strict=True))
    kept = set(map(contents.column, spec.keep))
    # A built-in table's columns and groups are already chosen.
    measured = contents.dropped is None and spec.split == "safe" and not spec.as_published

    found = useless_columns(contents.features) if contents.dropped is None else contents.dropped
    texts = _texts(contents, found, kept, measured)
    found = {name: reason for name, reason in found.items() if name not in texts}
    informative = contents.features.drop(columns=list(found), errors="ignore")
    if measured:
        found |= dict.fromkeys(serial_columns(informative, labels), SERIAL)
    useless = {name: reason for name, reason in found.items() if name not in kept}
    dropped = useless | {name: reason for name, reason in _named_columns(contents, spec).items() if name not in kept}
    features = _without(contents, dropped)
    encoding, matrix = encode(features, texts)
    _require_size(features, matrix)

    division = stated_division(contents, spec, matrix, labels, useless)
    if measured and division.folds is None:
        division = safe_division(division, contents, spec, matrix, useless)
    more = {name: reason for name, reason in division.dropped.items() if name not in kept}
    if more:
        dropped |= more
        features = _without(contents, dropped)
        encoding, matrix = encode(features, texts)

    strata = division.strata
    arrays = [matrix.values, labels, *strata.groupings, strata.times, division.test, division.dev]
    if strata.margin:
        arrays.append(np.array([strata.margin]))
    for fold in division.folds or []:
        arrays += [fold.train, None, fold.test, None]
    facts = DatasetFacts(
        checksum=identity.checksum(features, classes, *arrays),
        rows=len(labels),
        groups=min((len(np.unique(grouping)) for grouping in strata.groupings), default=None),
        classes=dict(counts),
        dropped=dropped,
        positive=_positive(counts, contents.positive if spec.positive is None else str(spec.positive)),
        source=contents.source or identity.source(informative, labels),
        columns=list(features.columns),
        giveaways={
            " + ".join(dict.fromkeys(matrix.names[list(columns)])): accuracy
            for columns, accuracy in giveaways(matrix.values, matrix.coded, labels).items()
        },
        distributions=_distributions(features.drop(columns=texts, errors="ignore"), labels, len(classes)),
        notes=[*division.dependence, *contents.notes, *division.notes, *_encoding_notes(features, matrix)],
        dependence=" ".join(division.dependence),
        credit=contents.credit,
    )
    return TableDataset(
        facts,
        matrix.values,
        categorical=matrix.categorical,
        origins=features.columns.get_indexer(matrix.names),
        strata=strata,
        positions=np.arange(len(labels)) if contents.positions is None else contents.positions,
        raw=contents.features if raw else None,
        test=division.test,
        dev=division.dev,
        outliers=spec.outliers,
        texts=matrix.texts,
        own_folds=division.folds,
        encoding=encoding,
        written=table_format(contents, features, classes, [] if raw else texts),
    )


def _texts(contents: Contents, useless: dict[str, str], kept: set[str], measured: bool) -> list[str]:
    """The columns of free text. Unless the table is measured, only those asked for, or needed to have any column."""
    nothing_else = all(name in useless for name in contents.features.columns)
    return [
        str(name)
        for name, column in contents.features.items()
        if name in kept or ((measured or nothing_else) and useless.get(str(name)) in (None, UNIQUE_KEY))
        if is_text(column, asked_for=name in kept and useless.get(str(name)) != REPEATED_ID)
    ]


def _named_columns(contents: Contents, spec: DatasetSpec) -> dict[str, str]:
    """The columns that the user has given another role than that of a feature."""
    roles = {contents.column(name): "named in drop" for name in spec.drop}
    for wanted, role in ((spec.group, GROUP_COLUMN), (spec.order, ORDER_COLUMN), (spec.folds_column, FOLDS_COLUMN)):
        column = None if wanted is None else named(contents, wanted).column
        if column is not None and column in contents.features:
            roles[column] = role
    return roles


def _without(contents: Contents, dropped: dict[str, str]) -> pd.DataFrame:
    features = contents.features.drop(columns=list(dropped), errors="ignore")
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
    if wanted is None:
        return min(reversed(counts), key=counts.__getitem__) if len(counts) == 2 else None
    if len(counts) > 2:
        raise InputError(
            f"A positive class needs two classes, and there are {len(counts)}. Their F1 is a macro average."
        )
    matches = (
        [wanted] if wanted in counts else [each for each in counts if each.casefold() == wanted.strip().casefold()]
    )
    if not matches:
        raise unknown("positive class", wanted, counts)
    return matches[0]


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
