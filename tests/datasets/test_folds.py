import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from suite.datasets.folds import Strata, folds, holdout, interleaved
from suite.worker.errors import InputError


def test_plain_folds_are_scikit_learns():
    labels = np.random.default_rng(0).integers(3, size=100)
    expected = StratifiedKFold(5, shuffle=True, random_state=7).split(labels, labels)
    assert [fold.test.tolist() for fold in folds(Strata(labels), 5, 7)] == [test.tolist() for _, test in expected]


@pytest.mark.parametrize("seed", range(10))
def test_no_group_or_copy_is_on_both_sides(seed):
    random = np.random.default_rng(seed)
    groups, copies = random.integers(60, size=400), random.integers(350, size=400)
    strata = Strata(groups % 3, (groups, copies))
    found = folds(strata, 5, seed)
    assert sorted(np.concatenate([fold.test for fold in found])) == list(range(400))
    assert all(60 <= len(fold.test) <= 100 and len(set(strata.labels[fold.test])) == 3 for fold in found)
    for train, test in [*found, holdout(strata, 0.2, seed)]:
        assert len(train) > 200
        assert not set(groups[train]) & set(groups[test])
        assert not set(copies[train]) & set(copies[test])


def test_classes_smaller_than_the_folds_still_fill_every_fold():
    assert [len(fold.test) for fold in folds(Strata(np.arange(10) // 2), 5, 0)] == [2] * 5


def test_too_few_groups_are_refused():
    with pytest.raises(InputError, match=r"5 splits need .* there are 3"):
        folds(Strata(np.arange(30) % 2, (np.arange(30) % 3,)), 5, 0)


@pytest.mark.parametrize("seed", range(10))
def test_time_order_trains_on_the_past_only(seed):
    random = np.random.default_rng(seed)
    times = np.concatenate(
        [np.arange(6), random.geometric(0.5, 200) * (seed % 3) + random.integers(seed + 1, size=200)]
    )
    for train, test in folds(Strata(np.arange(206) % 2, times=times), 5, seed):
        assert times[train].max() < times[test].min()


def test_a_holdout_is_stratified():
    labels = np.repeat([0, 1, 2], [800, 150, 50])
    assert np.bincount(labels[holdout(Strata(labels), 0.2, 0).test]).tolist() == [160, 30, 10]


def test_every_prefix_is_stratified_and_starts_with_every_class():
    labels = np.repeat([0, 1, 2], [900, 98, 2])
    order = labels[interleaved(labels, 0)]
    assert sorted(order[:3]) == [0, 1, 2]
    assert all(abs(np.sum(order[:size] == 0) - 0.9 * size) <= 2 for size in range(1, 1000))


@pytest.mark.parametrize("labels", [np.arange(200) // 7 % 2, np.repeat([0, 1, 2], [150, 48, 2])])
def test_blocks_test_every_row_once_and_train_on_most(labels):
    found = folds(Strata(labels, times=np.arange(200.0), blocks=True), 5, seed=0)
    assert sorted(np.concatenate([test for _, test in found])) == list(range(200))
    for train, test in found:
        assert len(train) >= 150
        for label in (0, 1):
            own = np.flatnonzero(labels == label)
            block = own.searchsorted(test[labels[test] == label])
            assert np.ptp(block) + 1 == len(block)
            assert not np.isin(own[block], train).any()


def test_blocks_of_mixed_classes_end_at_one_moment():
    labels = (np.random.default_rng(0).random(200) < np.linspace(0.3, 0.7, 200)).astype(int)
    train, test = folds(Strata(labels, times=np.arange(200.0), blocks=True), 5, seed=0)[2]
    assert (test.tolist(), train.tolist()) == (list(range(80, 120)), [*range(76), *range(124, 200)])
