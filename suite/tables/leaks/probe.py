"""Cheap measurements on a sample of a table: how alike the rows are that a suspect ties, and a small forest's score."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
lazy from sklearn import config_context
lazy from sklearn.tree import ExtraTreeClassifier

from suite.datasets.folds import Strata, folds
from suite.tables.leaks.copies import SEED
from suite.tables.leaks.suspects import Suspect
from suite.tables.model.table_format import Matrix
from suite.worker.errors import InputError
from suite.worker.prepare import Prepare

SAMPLE_ROWS = 2000
SAMPLE_COLUMNS = 200
ROWS_OF_A_GROUP = 10
STRETCHES = 20
PROBES = 600
CLOSE = 0.02
"""Rows are next to each other in an order if at most this share of their class lies between them."""
SURE = 5  # standard errors
TREES = 10
SPLITS = 5
SCORED_ROWS = 1500
"""A smaller sample is split several times, which steadies its score."""
SMALLEST_SCORED_CLASS = 10


@dataclass(frozen=True)
class Probe:
    matrix: Matrix
    labels: np.ndarray
    _encoded: dict[bytes, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)

    @cached_property
    def shuffled(self) -> np.ndarray:
        return np.random.default_rng(SEED).permutation(len(self.labels))

    @cached_property
    def sample(self) -> np.ndarray:
        """Classes take turns at adding a row, so that a rare one is still seen."""
        return self.shuffled[np.argsort(_turns(self.labels[self.shuffled]), kind="stable")[:SAMPLE_ROWS]]

    def rows(self, suspect: Suspect) -> np.ndarray:
        """The rows to measure on. Tied rows are drawn together, or a large table's sample would hold none."""
        if suspect.kind in ("time", "blocks"):
            in_order = self.shuffled[np.argsort(suspect.values[self.shuffled], kind="stable")]
            return np.concatenate([each[: SAMPLE_ROWS // STRETCHES] for each in np.array_split(in_order, STRETCHES)])
        groups = pd.factorize(suspect.values[self.shuffled])[0]
        if len(groups) <= SAMPLE_ROWS or groups.max() < SAMPLE_ROWS // ROWS_OF_A_GROUP:
            return self.sample
        group_labels = np.empty(groups.max() + 1, dtype=self.labels.dtype)
        group_labels[groups] = self.labels[self.shuffled]
        turns = _turns(group_labels)[groups]
        early = np.flatnonzero(turns < SAMPLE_ROWS)
        taken = early[_turns(groups[early]) < ROWS_OF_A_GROUP]
        return self.shuffled[taken[np.lexsort((groups[taken], turns[taken]))[:SAMPLE_ROWS]]]

    def features(self, rows: np.ndarray, without: Collection[str]) -> np.ndarray:
        """As a model gets them, but with ranks for numbers, so that an outlier cannot flatten a column."""
        if (key := rows.tobytes()) not in self._encoded:
            columns = np.random.default_rng(SEED).permutation(len(self.matrix.names))[:SAMPLE_COLUMNS]
            sample = self.matrix.take(rows, np.sort(columns))
            sample.values[:, ~sample.coded] = pd.DataFrame(sample.values[:, ~sample.coded]).rank()
            prepare = Prepare(sample.categorical, texts=sample.texts).fit(sample.values, self.labels[rows])
            self._encoded[key] = prepare.transform(sample.values).astype(np.float32), sample.names[prepare.sources_]
        features, names = self._encoded[key]
        return features[:, [name not in without for name in names]]

    def spread(self, subject: Suspect, without: Collection[str]) -> float:
        """How far apart two rows of one subject and class lie. It is quick enough to ask of every column."""
        # This many rows hold some hundred such pairs, however large the table.
        enough = int(20 * np.sqrt(len(self.labels)))
        rows = self.sample if enough <= SAMPLE_ROWS else self.shuffled[:enough]
        cells = subject.values[rows] * (self.labels.max() + 1) + self.labels[rows]
        order = np.argsort(cells, kind="stable")
        tied = np.flatnonzero(np.diff(cells[order]) == 0)
        features = self.features(rows, {subject.name, *without})
        if len(tied) < ROWS_OF_A_GROUP or not features.size:
            return np.inf
        tied = tied[:: 1 + len(tied) // PROBES]
        apart = np.mean((features[order[tied]] - features[order[tied + 1]]) ** 2)
        return float(apart / (features[:PROBES].var(axis=0).mean() + 1e-9))


def _turns(groups: np.ndarray) -> np.ndarray:
    """How many earlier rows are in the same group."""
    return pd.Series(groups).groupby(groups).cumcount().to_numpy()


def _excess(rows: int, found: float, chance: float) -> float:
    """From 0 for as many rows as by chance to 1 for every row. It is 0 unless the difference is beyond doubt."""
    if found - chance <= SURE * np.sqrt(chance * (1 - chance / max(rows, 1)) + 1):
        return 0
    return (found - chance) / (rows - chance)


def _distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Squared, and less a constant for each of `some`."""
    return (others**2).sum(axis=1) - 2 * some @ others.T


def likeness(features: np.ndarray, values: np.ndarray, strata: Strata, in_order: bool) -> float:
    """How far beyond chance the row most like a given row is tied to it, by its value or by lying next to it.

    Rows are only compared within their class, so a column that merely predicts the label shows nothing.
    """
    rng = np.random.default_rng(SEED)
    rows, found, chance = 0, 0.0, 0.0
    for label in np.unique(strata.labels):
        members = np.flatnonzero(strata.labels == label)
        places = np.flatnonzero(rng.random(len(members)) < PROBES / len(values))
        probes = members[places]
        allowed, tied = probes[:, None] != members, values[probes, None] == values[members]
        for grouping in strata.groupings:
            allowed &= grouping[probes, None] != grouping[members]
        if in_order:
            tied |= np.abs(places[:, None] - np.arange(len(members))) <= max(2, CLOSE * len(members))
        tied &= allowed
        telling = tied.any(axis=1) & (allowed & ~tied).any(axis=1)
        if telling.any():
            tied, allowed = tied[telling], allowed[telling]
            distances = np.where(allowed, _distances(features[probes[telling]], features[members]), np.inf)
            nearest = distances <= distances.min(axis=1, keepdims=True) + 1e-4
            rows += len(tied)
            found += (np.count_nonzero(tied & nearest, axis=1) / np.count_nonzero(nearest, axis=1)).sum()
            chance += (np.count_nonzero(tied, axis=1) / np.count_nonzero(allowed, axis=1)).sum()
    return _excess(rows, found, chance)


def label_runs(strata: Strata) -> float:
    """How much more often a row has the label of the next than that of a row further on, which a trend shares too."""
    labels = strata.labels
    further = max(10, len(labels) // 20)
    rows = np.arange(len(labels) - further)
    for grouping in strata.groupings:
        rows = rows[grouping[rows] != grouping[rows + 1]]
    return _excess(len(rows), np.sum(labels[rows] == labels[rows + 1]), np.sum(labels[rows] == labels[rows + further]))


def drifts(features: np.ndarray, times: np.ndarray, labels: np.ndarray, sure: float = SURE) -> bool:
    """Whether the share of a class, or how a feature goes with it, differs between periods beyond doubt."""
    periods = pd.factorize(np.searchsorted(np.sort(times), times) * SPLITS // len(times))[0]
    members = np.eye(periods.max() + 1)[periods]
    sizes = members.sum(axis=0)[:, None]
    centred = np.column_stack([features - members @ (members.T @ features / sizes), np.ones(len(times))])
    for label in np.argsort(-np.bincount(labels))[:SPLITS]:
        products = centred * ((labels == label) - np.mean(labels == label))[:, None]
        errors = (members.T @ products / sizes - products.mean(axis=0)) * np.sqrt(sizes) / (products.std(axis=0) + 1e-9)
        if (errors**2).sum(axis=0).max() > sure**2:
            return True
    return False


def lost_by_neighbours(features: np.ndarray, groups: np.ndarray, labels: np.ndarray) -> float:
    """How much less often the nearest row has the right label, once it must be of another group."""
    probes = np.arange(min(len(labels), PROBES // 2))
    distances = _distances(features[probes], features)
    distances[probes, probes] = np.inf
    of_any = distances.argmin(axis=1)
    distances[groups[probes, None] == groups] = np.inf
    return float(
        np.mean(labels[of_any] == labels[probes]) - np.mean(labels[distances.argmin(axis=1)] == labels[probes])
    )


def score(features: np.ndarray, strata: Strata) -> float:
    """A small forest's balanced accuracy over all test rows. NaN if the rows cannot be split so."""
    labels = strata.labels
    if not features.size:
        return 1 / len(np.unique(labels))
    repeats = int(np.clip(SCORED_ROWS // len(features), 1, 3))
    try:
        count = int(np.clip(strata.most_folds, 2, SPLITS))
        splits = [*folds(strata, count, SEED + repeat) for repeat in range(repeats)]
    except InputError:
        return np.nan
    tested, right = np.zeros(labels.max() + 1), np.zeros(labels.max() + 1)
    random = np.random.RandomState(SEED)
    for train, test in splits:
        if len(train) < len(labels) / (4 * SPLITS):
            return np.nan
        np.add.at(tested, labels[test], 1)
        np.add.at(
            right, labels[test], _predicted(features[train], labels[train], features[test], random) == labels[test]
        )
    scored = tested >= min(SMALLEST_SCORED_CLASS * repeats, np.median(tested[tested > 0]))
    return float(np.mean(right[scored] / tested[scored]))


def _predicted(train: np.ndarray, labels: np.ndarray, test: np.ndarray, random: np.random.RandomState) -> np.ndarray:
    """On a small sample, scikit-learn's forest spends most of its time checking and cloning."""
    classes, sizes = np.unique(labels, return_counts=True)
    tree = ExtraTreeClassifier(random_state=random)
    with config_context(skip_parameter_validation=True):
        votes = sum(
            tree.fit(train, labels, check_input=False).predict_proba(test, check_input=False) for _ in range(TREES)
        )
    # Dividing by each class's size gives a rare class its say.
    return classes[(votes / sizes).argmax(axis=1)]
