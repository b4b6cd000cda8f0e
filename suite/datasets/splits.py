"""From a dataset to the prepared rows that an estimator gets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from suite.datasets.dataset import UNPREPARED, Cut, Dataset, Partition, Subset
from suite.datasets.folds import folds
from suite.datasets.stored import StoredDataset
from suite.worker.prepare import Prepare
from suite.worker.split import Split, Tuning

CACHED_BYTES = 512 * 2**20


def _preparation(partition: Partition, cut: Cut) -> dict[str, Any] | None:
    """The arguments of `Prepare`, or None for an algorithm that takes the raw table."""
    if cut.view in UNPREPARED:
        return None
    arguments = {"categorical": partition.categorical, "scale": cut.view == "scaled", "keep": cut.dimension}
    return arguments | {"texts": partition.texts} if partition.texts else arguments


def make_split(dataset: Dataset, cut: Cut) -> Split:
    """Preparation is learnt from the training rows, and applied to all."""
    partition, facts, seed = dataset.partition(cut), dataset.facts, cut.design.seed_of(cut.index)
    train, test, dev = partition.train, partition.test, partition.dev
    arguments = _preparation(partition, cut)
    prepare = None if arguments is None else Prepare(**arguments).fit(train.values, train.labels)

    def features(rows: Subset) -> Any:
        return prepare.transform(rows.values) if prepare else rows.values

    tuning = None
    if cut.inner_splits:
        inner = [_with_every_class(*fold, train.labels) for fold in folds(partition.strata, cut.inner_splits, seed)]
        tuning = Tuning(train.values, arguments, [(fitted, tested) for fitted, tested in inner if len(tested)])
    return Split(
        X_train=features(train),
        y_train=train.labels,
        X_test=features(test),
        y_test=test.labels,
        n_classes=len(facts.classes),
        average=facts.average,
        seed=seed,
        classes=tuple(facts.classes),
        X_dev=features(dev) if dev else None,
        y_dev=dev.labels if dev else None,
        sources=partition.origins[prepare.sources_] if prepare else np.arange(train.values.shape[1]),
        n_columns=int(partition.origins[-1]) + 1,
        tuning=tuning,
        train_rows=train.positions,
        test_rows=test.positions,
    )


def _with_every_class(train: np.ndarray, test: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Moves to training any class that an inner fold only tests, since some libraries refuse a gap in the labels."""
    unlearnt = ~np.isin(labels[test], labels[train])
    return np.union1d(train, test[unlearnt]), test[~unlearnt]


class Prepared:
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
            split = self._splits[key] = make_split(self._datasets[dataset], cut)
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
