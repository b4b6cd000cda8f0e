"""Preparing a split's rows for an estimator, and keeping the splits that algorithms share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from suite.datasets.dataset import UNPREPARED, Cut, Dataset
from suite.datasets.folds import Strata, folds
from suite.datasets.stored import StoredDataset
from suite.worker.prepare import Prepare, Words
from suite.worker.split import Split, Tuning

CACHED_BYTES = 512 * 2**20


def prepare_split(
    split: Split, cut: Cut, strata: Strata, categorical: tuple[int, ...] = (), texts: dict[int, Words] | None = None
) -> Split:
    """The split with features in place of its rows' values. They are learnt from the training rows, and applied to all.

    `strata` are those of the training rows, from which a search's inner folds are cut.
    """
    arguments: dict[str, Any] | None = None
    if cut.view not in UNPREPARED:
        arguments = {"categorical": categorical, "scale": cut.view == "scaled", "keep": cut.dimension, "texts": texts}
    if cut.inner_splits:
        # The training rows may hold only a few subjects or years, or a single one.
        strata = strata if strata.most_folds > 1 else Strata(strata.labels)
        count = min(cut.inner_splits, max(strata.most_folds, 2))
        inner = [_with_every_class(*fold, strata.labels) for fold in folds(strata, count, split.seed)]
        split = replace(split, tuning=Tuning(split.X_train, arguments, [fold for fold in inner if len(fold[1])]))
    if arguments is None:
        return replace(split, sources=np.arange(split.X_train.shape[1]))
    prepare = Prepare(**arguments).fit(split.X_train, split.y_train)
    return replace(
        split,
        X_train=prepare.transform(split.X_train),
        X_test=prepare.transform(split.X_test),
        X_dev=None if split.X_dev is None else prepare.transform(split.X_dev),
        sources=prepare.sources_ if split.sources is None else split.sources[prepare.sources_],
    )


def _with_every_class(train: np.ndarray, test: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Moves to training any class that an inner fold only tests, since some libraries refuse a gap in the labels."""
    unlearnt = ~np.isin(labels[test], labels[train])
    return np.union1d(train, test[unlearnt]), test[~unlearnt]


class SplitCache:
    """The splits last asked for, so that algorithms share their preparation."""

    def __init__(self, datasets: Mapping[str, Dataset]) -> None:
        self._datasets, self._held, self._last = datasets, 0, ""
        self._splits: dict[tuple[str, Cut], Split] = {}

    def get(self, dataset: str, cut: Cut) -> Split:
        key = dataset, cut
        if (split := self._splits.get(key)) is None:
            self._forget_stored(but=dataset)
            while self._splits and self._held > CACHED_BYTES:
                self._held -= _size(self._splits.pop(next(iter(self._splits))))
            split = self._splits[key] = self._datasets[dataset].split(cut)
            self._held += _size(split)
        return split

    def _forget_stored(self, but: str) -> None:
        """A table that is not kept in memory must not stay there as its splits."""
        if but != self._last and isinstance(self._datasets.get(self._last), StoredDataset):
            for key in [key for key in self._splits if key[0] == self._last]:
                self._held -= _size(self._splits.pop(key))
        self._last = but


def _size(split: Split) -> int:
    return 8 * (2 * split.X_train.size + split.X_test.size)
