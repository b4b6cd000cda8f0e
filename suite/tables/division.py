"""How a table's rows are divided: as the user says, by ids and copies, and by the dependence that is measured."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from suite.datasets.folds import Fold, Strata
from suite.datasets.labelled import LabelledTable
from suite.datasets.spec import DatasetSpec
from suite.tables.columns import Matrix
from suite.tables.grouping import groups_by_ids, groups_of, in_each_class, times_of
from suite.tables.keys import named_values
from suite.tables.leaks.copies import REPEATED_ID, ROW_ID, SEED, copy_groups
from suite.tables.leaks.dependence import Dependence, find_dependence
from suite.tables.leaks.near_copies import near_copies
from suite.tables.leaks.serials import SERIAL
from suite.tables.leaks.suspects import Suspect, group_suspects, order_suspects
from suite.tables.own_folds import fold_notes, own_folds, scheme_of
from suite.worker.errors import InputError

GROUP_COLUMN = "the group column"
ORDER_COLUMN = "the time order"
FOLDS_COLUMN = "the folds column"


@dataclass(frozen=True)
class Division:
    strata: Strata
    test: np.ndarray | None
    dev: np.ndarray | None
    notes: list[str]
    dependence: list[str] = field(default_factory=list)
    """A note on each dependence that was found."""
    dropped: dict[str, str] = field(default_factory=dict)
    """The columns that turned out to name a group or a time."""
    folds: list[Fold] | None = None
    """The user's own folds, if there are any."""


def stated_division(
    table: LabelledTable, spec: DatasetSpec, matrix: Matrix, labels: np.ndarray, useless: dict[str, str]
) -> Division:
    """What needs no measuring: the user's groups and order, ids that rows share, and exact copies."""
    grouped_by, groups = _groups(table, spec, useless)
    copies = None if spec.as_published else copy_groups(matrix.values, labels)
    groupings = tuple(grouping for grouping in (groups, copies) if grouping is not None)
    if spec.folds is not None:
        return _by_own_folds(own_folds(table, spec, labels), Strata(labels, groupings))
    times, notes = None, []
    if spec.order is not None:
        order = named_values(table, spec.order)
        times = times_of(order.values)
        if order.column is None and (by_class := in_each_class(times, labels)) is not None:
            times = by_class
            notes.append("The classes come one after another, so the file's order is taken within each class.")
    if groups is not None:
        by = f" by {' and '.join(grouped_by)}" if grouped_by else ""
        notes.append(f"The rows fall in {len(np.unique(groups)):,} groups{by}. No split separates a group.")
    if copies is not None:
        notes.append(f"Rows that copy another: {len(copies) - len(np.unique(copies)):,}. No split separates copies.")
    if spec.split == "random":
        notes.append("As asked, the rows are not tested for dependence, nor the columns for serial numbers.")
    return Division(Strata(labels, groupings, times), table.test, table.dev, notes)


def _by_own_folds(folds: list[Fold], strata: Strata) -> Division:
    """The strata still decide a search's inner folds, which follow time where the user's folds do."""
    rows = len(strata.labels)
    if scheme_of(folds, rows) == "time":
        strata = replace(strata, times=np.arange(rows, dtype=float))
    return Division(strata, None, None, fold_notes(folds, strata), folds=folds)


def safe_division(
    stated: Division, table: LabelledTable, spec: DatasetSpec, matrix: Matrix, useless: dict[str, str]
) -> Division:
    """The stated division, changed to honour whatever else is measured to flatter a score."""
    suspects = _suspects(table, spec, matrix, stated.strata.labels, useless)
    strata, found = find_dependence(matrix, stated.strata, suspects)
    dropped = {}
    for dependence in found:
        suspect = dependence.suspect
        if suspect.column is not None and suspect.column in matrix.names and not suspect.is_measurement:
            dropped[suspect.column] = ORDER_COLUMN if suspect.kind == "order" else GROUP_COLUMN
    notes = [_note(dependence, strata.labels) for dependence in found]
    division = replace(stated, strata=strata, dependence=notes, dropped=dropped)
    return _with_training_rows(division) if found and stated.test is not None else division


def _groups(table: LabelledTable, spec: DatasetSpec, useless: dict[str, str]) -> tuple[list[str], np.ndarray | None]:
    """The columns that group the rows, and each row's group.

    That is the column that the user names. Otherwise, unless the user says how to split, it is the ids that rows share.
    """
    if spec.group is not None:
        group = named_values(table, spec.group)
        if group.column is None:
            raise InputError(f"The file's order makes no groups. To split by it, give --order {spec.group}.")
        return [str(group.values.name)], groups_of(group.values)
    if spec.as_published or spec.test or spec.order is not None:
        return [], None
    if table.groups is not None:
        return [], groups_of(table.groups)
    return groups_by_ids(table.features[[name for name, reason in useless.items() if reason == REPEATED_ID]])


def _suspects(
    table: LabelledTable, spec: DatasetSpec, matrix: Matrix, labels: np.ndarray, useless: dict[str, str]
) -> list[Suspect]:
    suspects = [Suspect("copies", *each) for each in near_copies(matrix, labels)]
    if spec.group is not None or spec.order is not None:
        return suspects
    # Dropped columns are suspects too: leaving a subject's name out does not make its rows independent.
    columns = pd.concat([pd.DataFrame(table.index), table.features], axis=1)
    suspects += group_suspects(columns, texts=[matrix.names[column] for column in matrix.texts])
    if table.test is not None:
        held = _held(table.test, table.dev)
        return [each for each in suspects if np.isin(each.values[held], np.delete(each.values, held)).any()]
    counters = [*table.index, *(name for name, reason in useless.items() if reason in (ROW_ID, SERIAL))]
    return [*suspects, *order_suspects(columns, counters)]


def _held(test: np.ndarray, dev: np.ndarray | None) -> np.ndarray:
    return test if dev is None else np.union1d(test, dev)


def _with_training_rows(division: Division) -> Division:
    """Training rows tied to a test file's are left out. If that is most of them, half the shared groups train."""
    assert division.test is not None
    strata, groups = division.strata, division.strata.groupings[0]
    held = _held(division.test, division.dev)
    train = np.delete(np.arange(len(groups)), held)
    notes = []
    if 2 * len(strata.apart_from(train, held)) < len(train):
        shared = np.intersect1d(groups[train], groups[held])
        given_up = np.random.default_rng(SEED).permutation(shared)[: len(shared) // 2]
        test = division.test[~np.isin(groups[division.test], given_up)]
        dev = None if division.dev is None else division.dev[~np.isin(groups[division.dev], given_up)]
        moved = len(held) - len(_held(test, dev))
        notes.append(f"The files share most groups, so half of those are trained on, with {moved:,} held-out rows.")
        division = replace(division, test=test, dev=dev if dev is None or len(dev) else None)
        held = _held(test, dev)
    left_out = len(train) - len(strata.apart_from(train, held))
    notes.append(f"Training rows left out for being tied to a held-out row: {left_out:,}.")
    return replace(division, notes=[*division.notes, *notes])


def _note(dependence: Dependence, labels: np.ndarray) -> str:
    suspect = dependence.suspect
    if suspect.kind == "copies":
        found, remedy = suspect.name, "No split separates copies."
    elif suspect.kind == "group":
        found = f"those with the same {suspect.name} are alike"
        remedy = f"No split separates any of the {len(np.unique(suspect.values)):,} groups."
    else:
        order = f"the order of {suspect.name}" if suspect.column else "the file's order"
        found = f"those next to each other in {order} are alike"
        within = "" if in_each_class(suspect.values, labels) is None else " of each class"
        remedy = f"Each split trains on earlier rows{within} and tests on later ones, with no repeats."
    return (
        f"Rows depend on each other: {found}. {remedy} A small forest's balanced accuracy is "
        f"{dependence.shuffled_score:.2f} on shuffled rows and {dependence.safe_score:.2f} this way. "
        'To shuffle all the same, give --split random (in a study, split = "random").'
    )
