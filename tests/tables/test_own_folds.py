"""A user's own folds give scikit-learn's scores."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as cv
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import suite
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.worker.errors import InputError

ROWS = 90
RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(ROWS, 3)), columns=["a", "b", "c"])
Y = (X["a"] + RANDOM.normal(size=ROWS) > 0).to_numpy()
SUBJECTS = RANDOM.choice(list("mnopqrstuvw"), ROWS)


def oracle(splitter, groups=None):
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return -cv.cross_validate(model, X, Y, groups=groups, cv=splitter, scoring="neg_log_loss")["test_score"]


def plan_of(features=X, labels=Y, keys=None, **settings):
    table = {"data": (features, labels), **(keys or {})}
    return open_study(load_study(None, algorithms=["logistic"], dataset={"t": table}, **settings))


def losses(**settings):
    return suite.run(algorithms=["logistic"], workers=1, **settings)["cross_entropy"]


@pytest.mark.parametrize(
    ("splitter", "scheme"),
    [
        (cv.KFold(3), "folds"),
        (cv.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=1), "folds"),
        (cv.ShuffleSplit(3, test_size=0.3, train_size=0.5, random_state=1), "holdout"),
        (cv.TimeSeriesSplit(3, gap=2), "time"),
        ([(np.arange(60), np.arange(60, 90))], "fixed"),
    ],
)
def test_a_splitter_gives_the_scores_of_cross_validate(splitter, scheme):
    np.testing.assert_allclose(losses(datasets={"t": (X, Y)}, splits=splitter), oracle(splitter), rtol=1e-7)
    assert plan_of(splits=splitter).parts["main"].schemes == {"t": scheme}


def test_a_splitter_gets_the_groups():
    data = {"datasets": {"t": (X.assign(who=SUBJECTS), Y)}, "splits": cv.GroupKFold(3)}
    found = losses(**data, dataset={"t": {"group": "who"}})
    np.testing.assert_allclose(found, oracle(cv.GroupKFold(3), SUBJECTS), rtol=1e-7)
    with pytest.raises(InputError, match="Name the column of groups"):
        losses(**data)


def test_an_iterator_serves_every_dataset_and_a_built_in_takes_a_splitter():
    pairs = iter([(np.arange(0, 100, 2), np.arange(1, 100, 2))])
    plan = open_study(load_study(None, algorithms=["lda"], datasets=["wine", "breast_cancer"], splits=pairs))
    assert [plan.split(trial).test_rows.tolist() for trial in plan.trials] == [list(range(1, 100, 2))] * 2


def test_a_column_gives_the_scores_of_a_predefined_split(tmp_path):
    folds = RANDOM.choice([-1, 2, 10, 11], ROWS)
    X.assign(fold=folds, y=Y).to_csv(tmp_path / "t.csv", index=False)
    table = {"path": str(tmp_path / "t.csv"), "target": "y", "folds": "Fold"}
    np.testing.assert_allclose(losses(dataset={"t": table}), oracle(cv.PredefinedSplit(folds)), rtol=1e-7)


def test_train_and_test_are_one_split():
    plan = plan_of(X.assign(use=["Train"] * 70 + ["Test"] * 20), keys={"folds": "use"})
    assert [plan.split(trial).test_rows.tolist() for trial in plan.trials] == [list(range(70, 90))]
    assert plan.datasets["t"].facts.dropped == {"use": "the folds column"}


def test_copies_stay_where_the_user_put_them_with_a_warning():
    plan = plan_of(pd.concat([X, X], ignore_index=True), np.tile(Y, 2), splits=cv.KFold(2))
    assert len(plan.split(plan.trials[0]).train_rows) == ROWS
    assert "on both sides" in " ".join(plan.datasets["t"].facts.notes)


def test_other_folds_are_other_data_so_that_no_saved_row_is_reused():
    splitters = [cv.KFold(3, shuffle=True, random_state=seed) for seed in (0, 0, 1)]
    first, same, other = (plan_of(splits=each).datasets["t"].facts.checksum for each in splitters)
    assert first == same != other


def test_a_search_follows_time_where_the_splitter_does():
    plan = plan_of(splits=cv.TimeSeriesSplit(2), tune=True, inner_splits=2)
    assert all(train.max() < test.min() for train, test in plan.split(plan.trials[-1]).tuning.folds)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"splits": [(np.arange(60), np.arange(50, 90))]}, "tests on 10 rows that it trains on"),
        ({"splits": [(np.arange(60), np.arange(60, 91))]}, "out of bounds"),
        ({"keys": {"folds": 2}}, "For 2 folds, give splits"),
        ({"splits": []}, "gives no splits"),
        ({"splits": cv.KFold(), "repeats": 2}, "no repeats"),
        ({"splits": cv.KFold(), "labels": [None, *Y[1:]]}, "1 have no label"),
        ({"splits": cv.KFold(), "keys": {"order": "a"}}, "no test, order"),
        ({"features": X.assign(f=[0, 1, 2] * 30), "keys": {"folds": "f"}, "splits": 5}, "3 splits of your own"),
        ({"features": X.assign(f=[0, 1, None] * 30), "keys": {"folds": "f"}}, "blank in 30 rows"),
        ({"features": X.assign(f=["train", "dev", "test"] * 30), "keys": {"folds": "f"}}, "--dev FILE"),
        ({"features": X.assign(f=1), "keys": {"folds": "f"}}, "must tell test rows"),
    ],
)
def test_mistakes_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(**settings)
