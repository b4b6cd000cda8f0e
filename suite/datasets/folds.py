"""Which rows train and which test: stratified, with rows that belong together kept on one side."""

import heapq
import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
lazy from sklearn.model_selection import StratifiedKFold

from suite.worker.errors import InputError

MARGIN = 0.1
"""The share of a block that is left out of training on either side of it, where its neighbours lie."""
LEAST_OF_A_CLASS = 0.25  # of an even share


@dataclass(frozen=True)
class Design:
    """How a part of a study splits its datasets."""

    splits: int | None = None
    repeats: int = 1
    test_size: float | None = None
    seed: int = 0

    def count(self, usual: int = 5) -> int:
        return (self.splits or usual) * self.repeats

    def seed_of(self, index: int) -> int:
        return (self.seed * 10_007 + index) % 2**32


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Strata:
    """What splitting must know about each row."""

    labels: np.ndarray
    groupings: tuple[np.ndarray, ...] = ()
    """Each gives every row a group number. Folds follow the first; no group of any is on both sides."""
    times: np.ndarray | None = None
    blocks: bool = False
    """The times are a mere order: folds are contiguous blocks of each class, and train on both sides of them."""

    @property
    def most_folds(self) -> int:
        if self.blocks:
            return int(np.bincount(self.labels).max())
        if self.times is not None:
            return len(np.unique(self.times)) - 1
        return len(np.unique(self.groupings[0])) if self.groupings else len(self.labels)

    def take(self, rows: np.ndarray) -> Self:
        times = None if self.times is None else self.times[rows]
        groupings = tuple(grouping[rows] for grouping in self.groupings)
        return replace(self, labels=self.labels[rows], groupings=groupings, times=times)

    def apart_from(self, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """The training rows that are in no group with a test row."""
        for grouping in self.groupings:
            train = train[~np.isin(grouping[train], grouping[test])]
        return train


def interleaved(labels: np.ndarray, seed: int, offset: float = 0) -> np.ndarray:
    """A random order in which every prefix is stratified. With no offset, it starts with one row of each class."""
    shuffled = np.random.RandomState(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    place = np.concatenate([(np.arange(count) + offset) / count for count in np.bincount(labels) if count])
    return by_class[np.argsort(place, kind="stable")]


def folds(strata: Strata, count: int, seed: int) -> list[Fold]:
    if strata.times is not None:
        return (_blocks if strata.blocks else _folds_in_time_order)(strata, strata.times, count)
    if strata.groupings or np.bincount(strata.labels).max() < count:
        numbers = _balanced_fold_numbers(strata, count, seed)
        return [_fold_testing(strata, numbers == number) for number in range(count)]

    with warnings.catch_warnings(action="ignore"):  # of classes with fewer rows than folds, which the report covers
        pairs = StratifiedKFold(count, shuffle=True, random_state=seed).split(strata.labels, strata.labels)
        return [Fold(*pair) for pair in pairs]


def holdout(strata: Strata, share: float, seed: int) -> Fold:
    groups, sizes, labels = _groups(strata, at_least=2)
    order = interleaved(labels, seed, offset=0.5)
    enough = np.searchsorted(np.cumsum(sizes[order]), share * len(groups)) + 1
    return _fold_testing(strata, np.isin(groups, order[: min(enough, len(order) - 1)]))


def _fold_testing(strata: Strata, is_test: np.ndarray) -> Fold:
    test = np.flatnonzero(is_test)
    return Fold(strata.apart_from(np.flatnonzero(~is_test), test), test)


def _groups(strata: Strata, at_least: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's group, and each group's size and first label."""
    grouping = strata.groupings[0] if strata.groupings else np.arange(len(strata.labels))
    _, first, groups, sizes = np.unique(grouping, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) < at_least:
        raise InputError(f"{at_least} splits need as many distinct rows or groups, and there are {len(sizes)}.")
    return groups, sizes, strata.labels[first]


def _balanced_fold_numbers(strata: Strata, count: int, seed: int) -> np.ndarray:
    """Each row's fold. Groups go, large ones first, to the fold that has least of their class, then least in all."""
    groups, sizes, labels = _groups(strata, at_least=count)
    order = np.argsort(-sizes * np.random.RandomState(seed).uniform(0.5, 1.5, len(sizes)))
    numbers, totals = np.empty(len(sizes), dtype=np.intp), [0] * count
    for label in np.unique(labels):
        emptiest = sorted((0, total, number) for number, total in enumerate(totals))
        members = order[labels[order] == label]
        for group, size in zip(members.tolist(), sizes[members].tolist(), strict=True):
            held, _, number = emptiest[0]
            numbers[group] = number
            totals[number] += size
            heapq.heapreplace(emptiest, (held + size, totals[number], number))
    return numbers[groups]


def _folds_in_time_order(strata: Strata, times: np.ndarray, count: int) -> list[Fold]:
    """Cuts time into count + 1 stretches. Each but the first is tested on a model of all that came before it."""
    moments, ranks, sizes = np.unique(times, return_inverse=True, return_counts=True)
    if len(moments) <= count:
        raise InputError(f"{count} splits in time order need {count + 1} distinct times, and there are {len(moments)}.")
    steps = np.arange(1, count + 1)
    even = np.searchsorted(np.cumsum(sizes), steps * len(times) / (count + 1)) + 1
    starts = np.maximum.accumulate(np.clip(even - steps, 0, len(moments) - count - 1)) + steps
    stretch = np.searchsorted(starts, ranks, side="right")
    found = []
    for step in steps:
        train, test = np.flatnonzero(stretch < step), np.flatnonzero(stretch == step)
        found.append(Fold(strata.apart_from(train, test), test))
    return found


def _blocks(strata: Strata, times: np.ndarray, count: int) -> list[Fold]:
    """Cuts each class into `count` contiguous blocks, so that every row is tested once and most rows train."""
    if count > strata.most_folds:
        raise InputError(f"{count} blocks need as many rows of one class, and the largest has {strata.most_folds}.")
    place = _places(times, np.zeros_like(strata.labels)) * count
    # Blocks that end at one moment for all classes are best: otherwise whatever drifts tells a test set's classes
    # apart. But each class needs its own ends where some block would hold too little of it.
    held = np.zeros((strata.labels.max() + 1, count))
    np.add.at(held, (strata.labels, place.astype(int)), 1)
    if (held.min(axis=1) < np.floor(LEAST_OF_A_CLASS * held.mean(axis=1) + 0.75)).any():
        place = _places(times, strata.labels) * count
    found = []
    for block in range(count):
        test = np.flatnonzero(place.astype(int) == block)
        train = np.flatnonzero((place < block - MARGIN) | (place >= block + 1 + MARGIN))
        found.append(Fold(strata.apart_from(train, test), test))
    return found


def _places(times: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's place in the order of its class, between 0 and 1."""
    places = np.empty(len(times))
    sizes = np.bincount(labels)
    places[np.lexsort((times, labels))] = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes if size])
    return places
