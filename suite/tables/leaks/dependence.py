"""Deciding which suspects a split must honour: those that tie like rows together and flatter a cheap model."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
lazy from sklearn.ensemble import RandomForestClassifier

from suite.datasets.folds import Strata, folds
from suite.datasets.spec import DatasetSpec
from suite.datasets.table import Table
from suite.tables.grouping import can_be_split, in_each_class, joined
from suite.tables.leaks.copies import SEED, near_copies
from suite.tables.leaks.ids import ROW_ID, SERIAL
from suite.tables.leaks.suspects import (
    Suspect,
    encoded,
    group_suspects,
    label_runs,
    likeness,
    order_suspects,
    sample_of,
    sample_rows,
)
from suite.tables.model.table_format import Matrix
from suite.tables.splitting import GROUP_COLUMN, ORDER_COLUMN, Division
from suite.worker.errors import InputError

FEWEST_ROWS = 30
FEWEST_ROWS_IN_ORDER = 90
"""With fewer, the first training set would be too small to fit."""
MARGIN = 1 / 3
"""The share of a stretch of time that is left out before the test rows, so that their neighbours do not train."""
LEAST_EXCESS = {"copies": 0.15, "group": 0.15, "order": 0.2}
"""A suspect is scored if its rows are alike at least this far along the way from chance to always."""
LEAST_EXCESS_OF_A_MEASUREMENT = 0.5
LEAST_LOSS = {"copies": 0.03, "group": 0.05, "order": 0.05}
"""A suspect is confirmed if honouring it lowers the cheap model's balanced accuracy by this much."""
WEIGHT_OF_A_TIME = 0.9
WEIGHT_OF_A_HINT = 0.8
"""A subject has a weight of 1. The file's order and a measurement only hint at what ties rows together."""
COPIES_FIRST = 2
"""Above any other merit. Copies share every value, which makes any column look like a subject."""
MOST_SCORED = 4
"""How many suspects the cheap model is fitted for, in search of each dependence."""
TREES = 10
SCORED_ROWS = 1500
"""A smaller sample is split several times, which steadies its score."""
SPLITS = 5
SMALLEST_SCORED_CLASS = 10


@dataclass(frozen=True)
class Dependence:
    """A confirmed suspect, with the cheap model's score when splits ignore it and when they honour it."""

    suspect: Suspect
    shuffled_score: float
    safe_score: float


def safe_division(
    stated: Division, table: Table, spec: DatasetSpec, matrix: Matrix, useless: dict[str, str]
) -> Division:
    """The stated division, changed to honour whatever else is measured to flatter a score."""
    suspects = _suspects(stated, table, spec, matrix, useless)
    strata, found = _find_dependence(matrix, stated.strata, suspects)
    dropped = {}
    for dependence in found:
        suspect = dependence.suspect
        if suspect.column is not None and suspect.column in matrix.names and not suspect.is_measurement:
            dropped[suspect.column] = ORDER_COLUMN if suspect.kind == "order" else GROUP_COLUMN
    notes = [_note(dependence, strata.labels) for dependence in found]
    division = replace(stated, strata=strata, dependence=notes, dropped=dropped)
    return _with_training_rows(division) if found and stated.test is not None else division


def _suspects(
    stated: Division, table: Table, spec: DatasetSpec, matrix: Matrix, useless: dict[str, str]
) -> list[Suspect]:
    suspects = [Suspect("copies", *each) for each in near_copies(matrix, stated.strata.labels)]
    if spec.group is not None or spec.order is not None:
        return suspects
    # Dropped columns are suspects too: leaving a subject's name out does not make its rows independent.
    columns = pd.concat([pd.DataFrame(table.index), table.features], axis=1)
    suspects += group_suspects(columns, texts=[matrix.names[column] for column in matrix.texts])
    if stated.test is not None:
        held = stated.held_out
        return [each for each in suspects if np.isin(each.values[held], np.delete(each.values, held)).any()]
    counters = [*table.index, *(name for name, reason in useless.items() if reason in (ROW_ID, SERIAL))]
    return [*suspects, *order_suspects(columns, counters)]


def _find_dependence(matrix: Matrix, strata: Strata, suspects: list[Suspect]) -> tuple[Strata, list[Dependence]]:
    """The strata that a safe split needs, and why.

    The strongest suspect is honoured first and the rest are measured again, so that patients absorb their visits.
    """
    found: list[Dependence] = []
    while len(strata.labels) >= FEWEST_ROWS:
        # The columns that will be dropped for naming a group or a time.
        used = {each.suspect.column for each in found if not each.suspect.is_measurement}
        suspects = _ranked({suspect: _excess(suspect, matrix, strata, used) for suspect in suspects}, matrix)
        dependence = _first_confirmed(suspects, matrix, strata, used)
        if dependence is None:
            break
        found.append(dependence)
        strata = _honouring(strata, dependence.suspect.kind, dependence.suspect.values)
        suspects.remove(dependence.suspect)
        if dependence.suspect.kind == "order":
            suspects = [each for each in suspects if each.kind == "copies"]
    return strata, found


def _first_confirmed(ranked: list[Suspect], matrix: Matrix, strata: Strata, used: set[str | None]) -> Dependence | None:
    causes = (suspect for suspect in ranked if not _follows_time(suspect, ranked, matrix, strata, used))
    for suspect in islice(causes, MOST_SCORED):
        if dependence := _scored(suspect, matrix, strata, used):
            return dependence
    return None


def _honouring(strata: Strata, kind: str, values: np.ndarray) -> Strata:
    """The strata, changed so that splits follow this order or keep these groups whole."""
    if kind == "order":
        by_class = in_each_class(values, strata.labels)
        return replace(strata, times=values if by_class is None else by_class, margin=MARGIN)
    if not strata.groupings:
        return replace(strata, groupings=(joined(values, values),))
    merged = joined(strata.groupings[0], values)
    if can_be_split(merged) or kind == "group":
        return replace(strata, groupings=(merged, *strata.groupings[1:]))
    return replace(strata, groupings=(*strata.groupings, values))


def _excess(suspect: Suspect, matrix: Matrix, strata: Strata, used: set[str | None]) -> float:
    """How far beyond chance the suspect ties like rows together, from 0 to 1."""
    if suspect.kind == "copies":
        # They were found by being alike. What is left to ask is how many of them the split still separates.
        bound = strata.groupings[0] if strata.groupings else np.arange(len(strata.labels))
        copies = len(bound) - len(np.unique(suspect.values))
        separated = len(np.unique(bound)) - len(np.unique(joined(bound, suspect.values)))
        return separated / max(copies, 1)
    if suspect.kind == "order" and len(strata.labels) < FEWEST_ROWS_IN_ORDER:
        return 0
    rows = sample_rows(suspect, strata.labels)
    sample = sample_of(matrix, rows, without={suspect.column, *used})
    excess = likeness(suspect, sample, suspect.values[rows], strata.take(rows)).excess
    if suspect.kind == "order" and suspect.column in matrix.names:
        excess = max(excess, label_runs(strata.take(rows)).excess)
    return excess


def _ranked(excess: dict[Suspect, float], matrix: Matrix) -> list[Suspect]:
    """The suspects that pass, best reason first. Several often explain the same likeness about equally well."""
    passed = [
        suspect
        for suspect, found in excess.items()
        if found >= (LEAST_EXCESS_OF_A_MEASUREMENT if suspect.is_measurement else LEAST_EXCESS[suspect.kind])
    ]
    copied_pairs = max((_pairs(each.values) for each in passed if each.kind == "copies"), default=0)
    grouping = {each.column for each in passed if each.kind == "group"}
    number_features = set(matrix.names[~matrix.coded])

    def merit(suspect: Suspect) -> float:
        if suspect.kind == "copies":
            return COPIES_FIRST
        if suspect.kind == "order":
            if suspect.column is None:
                return WEIGHT_OF_A_HINT * excess[suspect]
            # Subjects' numbers make an order too. A real time comes first all the same, by `_follows_time`.
            return 0 if suspect.column in grouping else WEIGHT_OF_A_TIME * excess[suspect]
        if suspect.is_measurement:
            return WEIGHT_OF_A_HINT * excess[suspect]
        # A subject's name has more values than the subject's age or town, and is less often a number to learn from.
        pairs = _pairs(suspect.values)
        naming = 0.1 * np.log10(len(suspect.values) ** 2 / pairs) + (0 if suspect.column in number_features else 0.05)
        explains_the_copies = pairs <= 2 * copied_pairs
        return excess[suspect] * (1 + naming) + (COPIES_FIRST if explains_the_copies else 0)

    return sorted(passed, key=merit, reverse=True)


def _follows_time(
    suspect: Suspect, suspects: list[Suspect], matrix: Matrix, strata: Strata, used: set[str | None]
) -> bool:
    """Whether a column's values repeat only because it changes slowly: neighbours in time stay alike across them."""
    orders = [each for each in suspects if each.kind == "order"]
    is_a_time = any(order.column == suspect.column for order in orders)
    if suspect.kind != "group" or not (is_a_time or suspect.column in matrix.names):
        return False
    grouped = replace(strata, groupings=(*strata.groupings, suspect.values))
    return any(_excess(order, matrix, grouped, used) >= LEAST_EXCESS_OF_A_MEASUREMENT for order in orders)


def _pairs(groups: np.ndarray) -> int:
    """How many ordered pairs of rows share a group."""
    sizes = np.bincount(groups)
    return int(sizes @ (sizes - 1))


def _scored(suspect: Suspect, matrix: Matrix, strata: Strata, used: set[str | None]) -> Dependence | None:
    """The cheap model's score both ways, if honouring the suspect lowers it."""
    safe = _honouring(strata, suspect.kind, suspect.values)
    if safe.groupings and not can_be_split(safe.groupings[0]):
        return None
    rows = sample_rows(suspect, strata.labels)
    # A group's own column is left out both ways. Otherwise any category that predicts the label would lower the score.
    sample = sample_of(matrix, rows, without={suspect.column, *used} if suspect.kind == "group" else used)
    if not len(sample.names):
        return None
    features = encoded(sample, strata.labels[rows])
    strata, safe = strata.take(rows), safe.take(rows)
    shuffled_score, safe_score = _score(features, strata), _score(features, safe)
    fair_score = shuffled_score
    if suspect.kind == "order" and safe.times is not None:
        # Splits in time order train on fewer rows, which lowers a score even where the order means nothing.
        fair_score = _score(features, replace(safe, times=np.random.default_rng(SEED).permutation(safe.times)))
    if min(shuffled_score, fair_score) - safe_score >= LEAST_LOSS[suspect.kind]:
        return Dependence(suspect, shuffled_score, safe_score)
    return None


def _score(features: np.ndarray, strata: Strata) -> float:
    """A small forest's balanced accuracy over all test rows. NaN if the rows cannot be split so."""
    repeats = int(np.clip(SCORED_ROWS // len(features), 1, 3))
    try:
        splits = [fold for repeat in range(repeats) for fold in folds(strata, SPLITS, SEED + repeat)]
    except InputError:
        return np.nan
    labels = strata.labels
    tested, right = np.zeros(labels.max() + 1), np.zeros(labels.max() + 1)
    for seed, (train, test) in enumerate(splits):
        if len(train) < len(labels) / (4 * SPLITS):
            return np.nan
        forest = RandomForestClassifier(TREES, bootstrap=False, random_state=seed).fit(features[train], labels[train])
        # Dividing by each class's size gives a rare class its say.
        votes = forest.predict_proba(features[test]) / np.bincount(labels[train])[forest.classes_]
        np.add.at(tested, labels[test], 1)
        np.add.at(right, labels[test], forest.classes_[votes.argmax(axis=1)] == labels[test])
    scored = tested >= min(SMALLEST_SCORED_CLASS * repeats, np.median(tested[tested > 0]))
    return float(np.mean(right[scored] / tested[scored]))


def _with_training_rows(division: Division) -> Division:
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
