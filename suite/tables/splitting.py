"""How a table's rows are divided: by the user's groups, order, files or folds, and by ids and exact copies.

The guarded reading adds the subjects and the order that `leaks` finds.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn.model_selection import check_cv

from suite.datasets.folds import Design, Fold, Strata, folds, holdout
from suite.datasets.spec import DatasetSpec
from suite.datasets.table import Table
from suite.results.schema import Scheme
from suite.tables.grouping import feature_name, groups_by_ids, groups_of, in_each_class, named_values, times_of
from suite.tables.leaks.copies import SEED, copy_groups, share_their_labels
from suite.tables.leaks.ids import REPEATED_ID
from suite.tables.model.cells import as_text
from suite.tables.model.table_format import Matrix
from suite.worker.errors import InputError

GROUP_COLUMN = "the group column"
ORDER_COLUMN = "the time order"
FOLDS_COLUMN = "the folds column"
NEVER_TESTED = ("-1", "train", "training")
MOST_LISTED_ROWS = 250_000_000


@dataclass(frozen=True)
class Division:
    strata: Strata
    test: np.ndarray | None
    dev: np.ndarray | None
    notes: list[str]
    guessed_order: bool = False
    own_folds: list[Fold] | None = None
    """The user's own, which are used exactly as given."""

    @property
    def held_out(self) -> np.ndarray:
        """The fixed test and dev rows."""
        assert self.test is not None
        return self.test if self.dev is None else np.union1d(self.test, self.dev)

    def scheme(self, design: Design) -> Scheme:
        if self.own_folds:
            return _scheme_of(self.own_folds, len(self.strata.labels))
        if self.test is not None:
            return "fixed"
        if self.strata.times is not None:
            return "blocks" if self.strata.blocks else "time"
        return "holdout" if design.test_size or design.splits == 1 else "folds"

    def count(self, design: Design) -> int:
        if self.own_folds:
            return len(self.own_folds)
        if self.test is not None:
            return design.count(usual=1)
        # A few subjects or years make as many splits as they can.
        few = self.scheme(design) != "holdout" and 2 <= self._most_folds < 5
        return self._usable(design).count(usual=self._most_folds if few else 5)

    @cached_property
    def _most_folds(self) -> int:
        return self.strata.most_folds if self.strata.groupings or self.strata.times is not None else 5

    def folds(self, design: Design) -> list[Fold]:
        design, count = self._usable(design), self.count(design)
        if self.own_folds:
            if design.splits not in (None, count) or design.repeats > 1 or design.test_size:
                raise InputError(f"It has {count:,} splits of your own, so it takes no splits, repeats or test_size.")
            return self.own_folds
        if self.test is not None:
            others = np.setdiff1d(np.arange(len(self.strata.labels)), self.held_out)
            return [Fold(self.strata.apart_from(others, self.held_out), self.test)] * count
        if self.scheme(design) == "time" and (design.repeats > 1 or design.test_size):
            raise InputError("Splits in time order cannot be repeated or drawn by test_size. Ask for more splits.")
        if self.scheme(design) == "holdout":
            return [holdout(self.strata, design.test_size or 0.2, design.seed_of(index)) for index in range(count)]
        return [*folds(self.strata, count // design.repeats, design.seed_of(each)) for each in range(design.repeats)]

    def _usable(self, design: Design) -> Design:
        """A time order that nobody asked for must not refuse a design that was meant for shuffled rows."""
        return replace(design, repeats=1, test_size=None) if self.guessed_order else design


def divide(table: Table, spec: DatasetSpec, matrix: Matrix, found: Strata, grouped_by: list[str]) -> Division:
    """Adds what needs no measuring to the groups and order `found`: the user's order or folds, and exact copies."""
    labels, groups = found.labels, found.groupings[0] if found.groupings else None
    copies = None if spec.as_published else copy_groups(matrix.values, labels)
    # Beside groups or an order, copies cost training rows. Many repeats with different labels are chance.
    is_costly = groups is not None or found.times is not None or spec.order is not None
    if copies is not None and is_costly and copies.max() < 0.95 * len(copies):
        copies = copies if share_their_labels(copies, labels, at_most=0.25) else None
    groupings = tuple(grouping for grouping in (groups, copies) if grouping is not None)
    if spec.folds is not None:
        return _by_own_folds(table, spec, Strata(labels, groupings))
    times, notes = found.times, []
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
    strata = Strata(labels, groupings, times, found.blocks)
    return Division(strata, table.test, table.dev, notes, guessed_order=found.times is not None)


def with_training_rows(division: Division) -> Division:
    """Training rows tied to a test file's are left out. If that is most of them, half the shared groups train."""
    assert division.test is not None
    strata, groups, held = division.strata, division.strata.groupings[0], division.held_out
    train = np.delete(np.arange(len(groups)), held)
    notes = []
    if 2 * len(strata.apart_from(train, held)) < len(train):
        shared = np.intersect1d(groups[train], groups[held])
        given_up = np.random.default_rng(SEED).permutation(shared)[: len(shared) // 2]
        test = division.test[~np.isin(groups[division.test], given_up)]
        dev = None if division.dev is None else division.dev[~np.isin(groups[division.dev], given_up)]
        division = replace(division, test=test, dev=dev if dev is None or len(dev) else None)
        moved = len(held) - len(division.held_out)
        notes.append(f"The files share most groups, so half of those are trained on, with {moved:,} held-out rows.")
    left_out = len(train) - len(strata.apart_from(train, division.held_out))
    notes.append(f"Training rows left out for being tied to a held-out row: {left_out:,}.")
    return replace(division, notes=[*division.notes, *notes])


def stated_groups(table: Table, spec: DatasetSpec, useless: dict[str, str]) -> tuple[list[str], np.ndarray | None]:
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


def _by_own_folds(table: Table, spec: DatasetSpec, strata: Strata) -> Division:
    """The strata still decide a search's inner folds, which follow time where the user's folds do."""
    if spec.test is not None or spec.order is not None or spec.as_published:
        raise InputError("Your own folds already say how to split, so they take no test, order or as_published.")
    if spec.folds_column is not None:
        own = _of_column(table.features[feature_name(table, spec.folds_column)])
    else:
        own = _of_splitter(spec.folds, table, strata.labels, spec.group)
    notes = [f"The splits are your own ({len(own):,}), so the rows are not tested for dependence."]
    if any(len(strata.apart_from(train, test)) < len(train) for train, test in own):
        notes.append("Your splits put copies, or rows of one group, on both sides. That can flatter the scores.")
    if _scheme_of(own, len(strata.labels)) == "time":
        strata = replace(strata, times=np.arange(len(strata.labels), dtype=float))
    return Division(strata, None, None, notes, own_folds=own)


def _scheme_of(folds: list[Fold], rows: int) -> Scheme:
    """Which kind of splits these are, for the statistics. Holdouts get the most cautious test."""
    if len(folds) == 1:
        return "fixed"
    times_tested = np.bincount(np.concatenate([fold.test for fold in folds]), minlength=rows)
    if np.isin(times_tested, [0, len(folds)]).all():
        return "fixed"
    if times_tested.min() == times_tested.max():
        return "folds"
    if times_tested.max() == 1 and all(fold.train.max() < fold.test.min() for fold in folds):
        return "time"
    return "holdout"


def _of_column(column: pd.Series) -> list[Fold]:
    """Each value names the test rows of one fold, as in scikit-learn's PredefinedSplit."""
    if column.hasnans:
        raise InputError(
            f"The folds column {column.name!r} is blank in {column.isna().sum():,} rows. "
            "Give each row its fold, or -1 if it is never tested."
        )
    codes, values = pd.factorize(column, sort=True)
    names = [as_text(value).lower() for value in values]
    tested = [code for code, name in enumerate(names) if name not in NEVER_TESTED]
    if len(names) < 2 or not tested:
        raise InputError(f"The folds column {column.name!r} must tell test rows from others, but holds only {names}.")
    if len(tested) > 1 and any(name.isalpha() and name in NEVER_TESTED for name in names):
        raise InputError(
            f"The folds column {column.name!r} holds {', '.join(names[:10])}. Beside train it may hold one value, "
            "for the test rows. For dev rows too, give three files: TABLE --dev FILE --test FILE."
        )
    _require_size(len(tested), len(codes))
    return [Fold(np.flatnonzero(codes != code), np.flatnonzero(codes == code)) for code in tested]


def _of_splitter(splitter: Any, table: Table, labels: np.ndarray, group: str | int | None) -> list[Fold]:
    if table.unlabelled:
        raise InputError(
            f"A splitter counts every row, and {table.unlabelled:,} have no label. Remove those rows first."
        )
    groups = None if group is None else np.asarray(named_values(table, group).values)
    folds: list[Fold] = []
    try:
        for train, test in check_cv(splitter).split(table.features, labels, groups):
            folds.append(Fold(_positions(train, len(labels)), _positions(test, len(labels))))
            _require_size(len(folds), len(labels))
    except (ValueError, TypeError, IndexError) as error:
        hint = " Name the column of groups with group." if group is None and "groups" in str(error) else ""
        raise InputError(f"The splitter {splitter!r:.80} cannot split this table: {error}{hint}") from None
    if not folds:
        raise InputError(f"The splitter {splitter!r:.80} gives no splits.")
    for number, (train, test) in enumerate(folds):
        if shared := len(np.intersect1d(train, test)):
            raise InputError(f"Split {number} of your splitter tests on {shared:,} rows that it trains on.")
    return folds


def _positions(rows: Any, count: int) -> np.ndarray:
    """Positions or a mask, as scikit-learn takes either."""
    if not len(rows):
        raise ValueError("a split has no training rows, or no test rows.")
    return np.arange(count)[np.asarray(rows)]


def _require_size(splits: int, rows: int) -> None:
    if splits * rows > MOST_LISTED_ROWS:
        raise InputError(f"{splits:,} or more splits of {rows:,} rows are too many. Use fewer folds.")
