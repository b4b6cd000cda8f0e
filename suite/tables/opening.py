"""Opening a table: from one that was read to its reading, or two, with the facts that a report states about each.

The plain reading is what `--split random` gives. The guarded one honours the doubts that `leaks` finds. That fits a
small forest, so this is a step of its own, before planning.
"""

import hashlib
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd

from suite.datasets.folds import MARGIN
from suite.datasets.spec import DatasetSpec
from suite.datasets.table import Table
from suite.results.schema import DatasetFacts, Distribution, Reading
from suite.tables.dataset import TableDataset
from suite.tables.draft import Draft
from suite.tables.grouping import feature_name, named_values
from suite.tables.leaks.doubts import Doubts, find_doubts, interpolation
from suite.tables.leaks.ids import REPEATED_ID, UNIQUE_KEY, is_free_text, useless_columns
from suite.tables.leaks.wording import condition, findings
from suite.tables.model.cells import is_text
from suite.tables.model.table_format import Matrix, TableFormat
from suite.tables.splitting import Division
from suite.worker.errors import InputError, unknown
from suite.worker.labels import typed_labels
from suite.worker.prepare import MOST_LEVELS

MOST_DISTRIBUTIONS = 20
BINS = 20
MOST_CODES = 32
"""A number with no more values than this may be a category's code."""


def open_table(table: Table, spec: DatasetSpec, raw: bool) -> TableDataset:
    """The leading reading. With `raw`, the dataset keeps its DataFrame, for algorithms that take it as it is."""
    classes = table.classes or _sorted(table.labels.unique().tolist())
    labels = pd.Index(classes).get_indexer(table.labels).astype(np.int64)
    # A built-in table's columns and groups are already chosen.
    tests_for_leaks = table.dropped is None and spec.split != "random" and not spec.as_published
    found = useless_columns(table.features) if table.dropped is None else table.dropped
    texts = _texts(table, found, {feature_name(table, name) for name in spec.keep}, tests_for_leaks)
    useless = {name: reason for name, reason in found.items() if name not in texts}
    plain = real = Draft(table, spec, classes, labels, useless, texts, raw)
    source = table.source or _content_digest(table.features.drop(columns=list(useless), errors="ignore"), labels)
    if not tests_for_leaks:
        return _dataset(plain, source, plain.giveaways)

    made_up = None if table.test is not None or spec.folds is not None else interpolation(plain.matrix, labels)
    if made_up:
        real = replace(plain, table=table.take(made_up.values), labels=labels[made_up.values])
    known = [made_up] if made_up else []
    doubts = find_doubts(real.table, spec, real.matrix, real.division, useless, list(real.giveaways), known)
    guarded = replace(real, guards=tuple(doubts.guards)) if doubts.guards else plain
    giving = {names: accuracy for names, accuracy in plain.giveaways.items() if not doubts.explained & {*names}}
    still_giving = {names: accuracy for names, accuracy in giving.items() if not guarded.dropped.keys() & names}
    if not doubts.disputed or spec.split == "safe":
        return _dataset(guarded, source, still_giving)
    if not doubts.guarded_leads and (harmless := [each for each in doubts.guards if each not in doubts.disputed]):
        plain = replace(plain, guards=tuple(harmless))
    ways = _plain_reading(plain, doubts), _guarded_reading(guarded, doubts)
    first, second = _dataset(plain, source, giving, ways[0]), _dataset(guarded, source, still_giving, ways[1])
    return replace(second, other=first) if doubts.guarded_leads else replace(first, other=second)


def _plain_reading(plain: Draft, doubts: Doubts) -> Reading:
    doubted = [each for each in (*doubts.guards, *doubts.set_aside) if each not in plain.guards]
    if all(each.kind in ("counter", "giveaway") for each in doubted):
        options = [*("--keep", name) for each in doubted for name in each.columns]
    else:
        options = ["--split", "random", *[*("--keep", name) for name in plain.texts if name in plain.written.columns]]
        options += [*("--drop", each.name) for each in plain.guards]
    return Reading(kind="plain", condition=condition(doubts.disputed, guarded=False), options=shlex.join(options))


def _guarded_reading(guarded: Draft, doubts: Doubts) -> Reading:
    options = _naming_options(guarded, doubts) or ["--split", "safe"]
    return Reading(kind="guarded", condition=condition(doubts.disputed, guarded=True), options=shlex.join(options))


def _naming_options(guarded: Draft, doubts: Doubts) -> list[str] | None:
    """The options that name each doubted column, if they give exactly the guarded reading and leave no doubt."""
    (names, groups), table = guarded.groups, guarded.table
    kinds = {each.kind for each in doubts.guards}
    if kinds & {"blocks", "copies", "interpolated"} or any(each.kind != "counter" for each in doubts.set_aside):
        return None
    options = []
    if groups is not None and guarded.spec.group is None and kinds & {"subject", "time"}:
        if len(names) != 1 or guarded.division.test is not table.test:
            return None
        options += ["--group", *names]
    for each in doubts.guards:
        if each.kind == "time":
            if named_values(table, each.name).values.hasnans:
                return None
            options += ["--order", each.name]
        elif each.name not in names:
            options += [*("--drop", name) for name in each.columns if name not in guarded.useless]
        elif not each.columns:
            options += ["--keep", each.name]
    options += [*("--keep", each.name) for each in doubts.set_aside]
    # A finer subject is left out with the rest, but a doubt about a subject must not advise dropping it.
    finer = [each for each in doubts.guards if each.kind == "subject" and each.name not in names]
    return None if any({*each.columns} - guarded.useless.keys() for each in finer) else options


def _dataset(
    draft: Draft, source: str, giving: dict[tuple[str, ...], float], reading: Reading | None = None
) -> TableDataset:
    table, spec, classes, labels = draft.table, draft.spec, draft.classes, draft.labels
    written, matrix, division = draft.written, draft.matrix, draft.division
    features = table.features[list(written.columns)]
    counts = dict(zip(classes, np.bincount(labels).tolist(), strict=True))
    shown = written.without_codes(features).drop(columns=draft.texts, errors="ignore")
    dependence = findings(list(draft.guards))
    facts = DatasetFacts(
        checksum=_checksum(features, classes, matrix, division),
        rows=len(labels),
        groups=min((len(np.unique(grouping)) for grouping in division.strata.groupings), default=None),
        classes=dict(counts),
        dropped=draft.dropped,
        positive=_positive(counts, table.positive if spec.positive is None else str(spec.positive)),
        source=source,
        columns=list(written.columns),
        giveaways={" + ".join(names): accuracy for names, accuracy in giving.items()},
        distributions=_distributions(shown, labels, len(classes)),
        notes=[*dependence, *_reading_notes(table), *division.notes, *_encoding_notes(written, matrix)],
        dependence=" ".join(dependence),
        credit=table.credit,
        reading=reading,
    )
    given = [table.given_labels[name] for name in classes] if table.given_labels else typed_labels(classes)
    return TableDataset(
        facts,
        written,
        matrix,
        division,
        labels=pd.Series(given).to_numpy(),
        positions=np.arange(len(labels)) if table.positions is None else table.positions,
        raw=table.features if draft.raw else None,
        outliers=spec.outliers,
    )


def _texts(table: Table, useless: dict[str, str], kept: set[str], tests_for_leaks: bool) -> list[str]:
    """The columns of free text. Without tests for leaks, only those asked for, or needed to have any column."""
    nothing_else = all(name in useless for name in table.features.columns)
    texts = []
    for name, column in table.features.items():
        reason = useless.get(name)
        may_be_text = (tests_for_leaks or nothing_else) and reason in (None, UNIQUE_KEY)
        if (name in kept or may_be_text) and is_free_text(column, asked_for=name in kept and reason != REPEATED_ID):
            texts.append(str(name))
    return texts


def _checksum(features: pd.DataFrame, classes: list[str], matrix: Matrix, division: Division) -> str:
    """Changes with the values, and with anything that decides how they are split. Stored baselines hold it."""
    strata = division.strata
    arrays = [matrix.values, strata.labels, *strata.groupings, strata.times, division.test, division.dev]
    if strata.blocks:
        arrays.append(np.array([MARGIN]))
    for fold in division.own_folds or []:
        arrays += [fold.train, None, fold.test, None]
    words = [list(column.cat.categories) for _, column in features.items() if is_text(column)]
    digest = hashlib.sha256(repr((list(features.columns), words, classes)).encode())
    for array in arrays:
        digest.update(b"-" if array is None else np.nan_to_num(array.astype(float), copy=False, nan=np.inf).data)
    return digest.hexdigest()[:16]


def _content_digest(features: pd.DataFrame, labels: np.ndarray) -> str:
    """The same for tables that differ only in the order of rows or columns, in names, in units or in codes.

    A number is known by its rank, and a category by the rows that hold it.
    """
    rows = np.zeros(len(labels), dtype=np.uint64)
    categories = [labels]
    for _, column in features.items():
        codes, distinct = pd.factorize(column, sort=True)
        if column.dtype == "category" or len(distinct) <= MOST_CODES:
            categories.append((codes + 1).astype(np.int32))
        else:
            rows += pd.util.hash_array(codes)
    # The first round tells categories apart by their sizes, and the next by the categories that they occur with.
    for _ in range(2):
        known = pd.util.hash_array(rows + np.uint64(1))
        for codes in categories:
            holders = np.zeros(codes.max() + 1, dtype=np.uint64)
            np.add.at(holders, codes, known)
            rows += pd.util.hash_array(holders)[codes]
    return hashlib.sha256(np.sort(rows).astype("<u8").tobytes()).hexdigest()[:16]


def _reading_notes(table: Table) -> list[str]:
    notes = list(table.notes)
    if table.unlabelled:
        notes.append(f"Rows left out for having no label: {table.unlabelled:,}.")
    return notes


def _encoding_notes(written: TableFormat, matrix: Matrix) -> list[str]:
    notes = [
        f"Column {matrix.names[column]!r} is free text. Its words become {text['topics']} features, by TF-IDF and SVD."
        for column, text in matrix.texts.items()
    ]
    names = matrix.names[list(matrix.categorical)]
    if crowded := [name for name in names if len(written.columns[name].categories) > MOST_LEVELS]:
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
