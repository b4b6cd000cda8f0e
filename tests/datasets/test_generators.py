import numpy as np
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier

from suite.datasets.dataset import Cut
from suite.datasets.folds import Design
from suite.datasets.generators import GENERATORS, Generated


def sample(name, size=4000, dimension=8, index=0, bayes_error=0.1):
    return Generated(name, bayes_error).split(Cut(Design(), index, size, dimension, "unscaled"))


@pytest.mark.parametrize("name", GENERATORS)
def test_sizes_nest_and_splits_are_fresh(name):
    small, large, other = sample(name, 100), sample(name, 1000), sample(name, 100, index=1)
    assert small.X_train.shape == (100, 8)
    assert small.X_test.shape == (2000, 8)
    np.testing.assert_array_equal(small.X_train, large.X_train[:100])
    np.testing.assert_array_equal(small.X_test, large.X_test)
    assert not np.isin(small.X_test, large.X_train).any()
    assert not np.isin(other.X_train, large.X_train).any()
    assert large.y_test.mean() == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize(("dimension", "error"), [(2, 0.08), (16, 0.3)])
def test_the_best_rule_on_gaussians_reaches_the_stated_bayes_error(dimension, error):
    drawn = sample("gaussians", 40_000, dimension, bayes_error=error)
    train = drawn.X_train, drawn.y_train
    assert 1 - LinearDiscriminantAnalysis().fit(*train).score(*train) == pytest.approx(error, abs=0.007)


def test_the_hyperspheres_radius_is_uniform_and_decides_the_class():
    drawn = sample("hypersphere")
    points, labels = drawn.X_train, drawn.y_train
    radius = np.linalg.norm(points, axis=1)
    assert stats.kstest(radius, "uniform").pvalue > 0.01
    np.testing.assert_array_equal(labels, radius > 0.5)


def test_only_two_features_of_noisy_carry_the_class():
    drawn = sample("noisy")

    def accuracy(columns):
        model = KNeighborsClassifier().fit(drawn.X_train[:, columns], drawn.y_train)
        return model.score(drawn.X_test[:, columns], drawn.y_test)

    assert accuracy(slice(2)) > 0.97
    assert accuracy(slice(2, None)) < 0.54


@pytest.mark.parametrize("name", GENERATORS)
def test_one_dimension_is_enough(name):
    assert sample(name, 50, dimension=1).X_train.shape == (50, 1)
