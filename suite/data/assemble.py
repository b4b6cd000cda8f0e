"""From a table's contents to a dataset that cannot leak, with the facts that a report states about it."""

import hashlib

import numpy as np
import pandas as pd

from suite.data.bonds import days, groups_by_ids, groups_of, times_of
from suite.data.contents import Contents
from suite.data.folds import Strata
from suite.data.leaks import REPEATED_ID, copy_groups, giveaways, useless_columns
from suite.data.spec import DatasetSpec
from suite.data.table import Table
from suite.errors import InputError, unknown
from suite.measure.prepare import MOST_LEVELS
from suite.results.schema import DatasetFacts, Distribution

MOST_ENCODED_CELLS = 10**9
MOST_DISTRIBUTIONS = 20
BINS = 20


def assemble(contents: Contents, spec: DatasetSpec, raw: bool) -> Table:
    found = useless_columns(contents.features) if contents.dropped is None else contents.dropped
    kept = set(map(contents.column, spec.keep))
    useless = {name: reason for name, reason in found.items() if name not in kept}
    features, dropped = _chosen_columns(contents, spec, useless, kept)
    classes = contents.classes or _sorted(contents.labels.unique().tolist())
    labels = pd.Index(classes).get_indexer(contents.labels).astype(np.int64)
    counts = dict(zip(classes, np.bincount(labels).tolist(), strict=True))
    values, origins, categorical = _as_numbers(features)
    levels = {name: column.nunique() for name, column in features.items() if column.dtype == "category"}
    width = values.shape[1] + sum(min(count, MOST_LEVELS) - 1 for count in levels.values())
    if width * len(values) > MOST_ENCODED_CELLS:
        raise InputError(f"Encoded, the table has {len(values):,} × {width:,} cells, past {MOST_ENCODED_CELLS:,}.")

    grouped_by, groups = _groups(contents, spec, useless)
    times = None if spec.order is None else times_of(contents.features[contents.column(spec.order)])
    copies = None if spec.as_published else copy_groups(values, labels)
    strata = Strata(labels, tuple(bond for bond in (groups, copies) if bond is not None), times)
    notes = [*contents.notes, *_split_notes(grouped_by, groups, copies)]
    if crowded := [str(name) for name, count in levels.items() if count > MOST_LEVELS]:
        notes.append(
            f"The {MOST_LEVELS} commonest values are told apart, and the rest pooled, in: {', '.join(crowded)}."
        )

    telling = giveaways(values, categorical, labels)
    checksum = _checksum(features, classes, values, labels, *strata.bonds, strata.times, contents.test, contents.dev)
    facts = DatasetFacts(
        checksum=checksum,
        rows=len(labels),
        groups=min((len(np.unique(bond)) for bond in strata.bonds), default=None),
        classes=dict(counts),
        dropped=dropped,
        positive=_positive(counts, contents.positive if spec.positive is None else str(spec.positive)),
        source=contents.source or _checksum(features.iloc[:, :0], classes, labels),
        columns=list(features.columns),
        giveaways={features.columns[origins[column]]: accuracy for column, accuracy in telling.items()},
        distributions=_distributions(features, labels, len(classes)),
        notes=notes,
        credit=contents.credit,
    )
    return Table(
        facts,
        values,
        categorical=tuple(np.flatnonzero(categorical).tolist()),
        origins=origins,
        strata=strata,
        positions=np.arange(len(labels)) if contents.positions is None else contents.positions,
        raw=features if raw else None,
        test=contents.test,
        dev=contents.dev,
        outliers=spec.outliers,
    )


def _chosen_columns(
    contents: Contents, spec: DatasetSpec, useless: dict[str, str], kept: set[str]
) -> tuple[pd.DataFrame, dict[str, str]]:
    named = {contents.column(name): "named in drop" for name in spec.drop}
    for name, role in ((spec.group, "the group column"), (spec.order, "the time order")):
        if name is not None:
            named[contents.column(name)] = role
    dropped = useless | {name: reason for name, reason in named.items() if name not in kept}
    features = contents.features.drop(columns=list(dropped), errors="ignore")
    if features.columns.empty:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(dropped.items())[:10])
        raise InputError(f"No column is left to learn from ({reasons}). Name any to use all the same with --keep.")
    return features, dropped


def _sorted(labels: list[str]) -> list[str]:
    try:
        return sorted(labels, key=float)
    except ValueError:
        return sorted(labels)


def _positive(counts: dict[str, int], named: str | None) -> str | None:
    if named is None:
        return min(reversed(counts), key=counts.__getitem__) if len(counts) == 2 else None
    if len(counts) > 2:
        raise InputError(
            f"A positive class needs two classes, and there are {len(counts)}. Their F1 is a macro average."
        )
    matches = [named] if named in counts else [each for each in counts if each.casefold() == named.strip().casefold()]
    if not matches:
        raise unknown("positive class", named, counts)
    return matches[0]


def _as_numbers(features: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The values; for each of their columns the feature that it came from, and whether it holds category codes."""
    made = []
    for origin, (_, column) in enumerate(features.items()):
        if column.dtype == "category":
            made.append((column.cat.codes.where(column.notna()), origin, True))
        elif column.dtype.kind == "M":
            cycles = [each for each in (column.dt.month, column.dt.day_of_week, column.dt.hour) if each.nunique() > 1]
            made += [(each, origin, False) for each in (days(column), *cycles)]
        else:
            made.append((column, origin, False))
    columns, origins, categorical = zip(*made, strict=True)
    return np.column_stack([each.to_numpy(float) for each in columns]), np.array(origins), np.array(categorical)


def _groups(contents: Contents, spec: DatasetSpec, useless: dict[str, str]) -> tuple[list[str], np.ndarray | None]:
    """By the column named. Else, unless the user has said how to split, by the ids that several rows share."""
    if spec.group is not None:
        return [contents.column(spec.group)], groups_of(contents.features[contents.column(spec.group)])
    if spec.as_published or spec.test or spec.order is not None:
        return [], None
    if contents.groups is not None:
        return [], groups_of(contents.groups)
    return groups_by_ids(contents.features[[name for name, reason in useless.items() if reason == REPEATED_ID]])


def _split_notes(columns: list[str], groups: np.ndarray | None, copies: np.ndarray | None) -> list[str]:
    notes = []
    if groups is not None:
        by = f" by {' and '.join(columns)}" if columns else ""
        notes.append(f"The rows fall in {len(np.unique(groups)):,} groups{by}. No split separates a group.")
    if copies is not None:
        notes.append(f"Rows that copy another: {len(copies) - len(np.unique(copies)):,}. No split separates copies.")
    return notes


def _checksum(features: pd.DataFrame, classes: list[str], *arrays: np.ndarray | None) -> str:
    words = [list(column.cat.categories) for _, column in features.items() if column.dtype == "category"]
    digest = hashlib.sha256(repr((list(features.columns), words, classes)).encode())
    for array in arrays:
        digest.update(b"-" if array is None else np.nan_to_num(array.astype(float), copy=False, nan=np.inf).data)
    return digest.hexdigest()[:16]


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
