import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from suite.measure.prepare import MOST_LEVELS, Prepare


def table(seed, rows=200):
    random = np.random.default_rng(seed)
    labels = random.integers(3, size=rows)
    numbers = random.normal(size=(rows, 4)) * [1, 10, 1e4, 1e-3] + labels[:, None] * random.random(4)
    values = np.column_stack([numbers, random.integers(2, size=rows), (labels + random.integers(3, size=rows)) % 5])
    return np.where(random.random(values.shape) < 0.1, np.nan, values), labels


@pytest.mark.parametrize("keep", [None, 1, 4])
@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_a_scikit_learn_pipeline(seed, keep):
    values, labels = table(seed)
    encoder = OneHotEncoder(drop="if_binary", sparse_output=False)
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), [0, 1, 2, 3]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), encoder), [4, 5]),
    )
    oracle = make_pipeline(columns, SelectKBest(k=keep or "all")).fit(values[:150], labels[:150])
    ours = Prepare((4, 5), keep=keep).fit(values[:150], labels[:150])
    np.testing.assert_allclose(ours.transform(values[150:]), oracle.transform(values[150:]), atol=1e-9)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_a_column_does_not_matter(unit):
    values, labels = table(0)
    np.testing.assert_allclose(*(Prepare().fit_transform(values * each, labels) for each in (1, unit)), atol=1e-9)


def test_many_categories_give_few_columns():
    codes = (np.arange(5000) % 1000).astype(float)[:, None]
    assert Prepare((0,)).fit_transform(codes, np.arange(5000) % 2).shape == (5000, MOST_LEVELS)


def test_columns_that_are_constant_or_empty_in_training_stay_finite():
    train = np.array([[0.1, np.nan, np.nan]] * 7)
    prepared = Prepare((2,)).fit(train, np.arange(7) % 2).transform(np.array([[0.2, 3.0, 1.0]]))
    np.testing.assert_allclose(prepared, [[0.1, 3.0]])
