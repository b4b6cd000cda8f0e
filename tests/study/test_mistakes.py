import pytest

from suite.study.load import load_study
from suite.study.plan import open_study
from suite.worker.errors import InputError

WINE = 'datasets = ["wine"]\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WINE + 'algorithms = ["kn"]', r"Unknown algorithm 'kn'. Did you mean 'knn'\? Choose from: knn, svc"),
        ('datasets = ["hyperplain"]', "Did you mean 'hyperplane'"),
        (WINE + "split = 3", "Unknown key 'split'. Did you mean 'splits'"),
        (WINE + "splits = 0", "splits: Expected int >= 1"),
        (WINE + 'samples = "many"', "samples: Expected array, got str"),
        (WINE + "dimensions = []", "dimensions: Expected array of length >= 1"),
        (WINE + 'metric = "acc"', "Unknown metric 'acc'.*accuracy"),
        (WINE + 'extras = ["memry"]', "Did you mean 'memory'"),
        (WINE + 'params_from = "search"', "Unknown part to take parameters from 'search'"),
        (WINE + "[algorithm.knn]\nparam = {}", r"\[algorithm.knn\]: Unknown key 'param'"),
        (WINE + "[algorithm.knn]\nparams = { neighbors = 3 }", "Did you mean 'n_neighbors'"),
        (WINE + "[algorithm.knn]\nparams = { n_neighbors = -3 }", "'n_neighbors' parameter"),
        (WINE + '[algorithm.svc]\ngrid = { kernel = ["rbf", "round"] }', "'kernel' parameter"),
        (WINE + "[algorithm.svc]\ngrid = { cost = [1] }", "Unknown parameter 'cost'"),
        (WINE + "[algorithm.mine]\nparams = {}", "needs an estimator"),
        (WINE + '[algorithm.mine]\nestimator = "nowhere:Model"', "No module named 'nowhere'"),
        (WINE + '[algorithm.mine]\nestimator = "sklearn.preprocessing:StandardScaler"', "not a classifier"),
        (WINE + '[algorithm.mine]\nestimator = "sklearn.linear_model:Ridge"', "is a regressor"),
        ('[dataset.t]\npath = "t.csv"', "needs a target"),
        ('[dataset.t]\npath = "absent.csv"\ntarget = "y"', "absent.csv"),
        ("[dataset.hyperplane]\nbayes_error = 0.2", "bayes_error does not apply to hyperplane"),
        ('[dataset.wine]\npositive = "class_0"', "needs two classes"),
        ('datasets = ["noisy"]\nsplits = 100_000', "past the limit of 1,000,000"),
        ('datasets = ["noisy"]\nsamples = [1_000_000_000]', "past the limit"),
        (WINE + 'params_from = "s"\nalgorithm.knn.grid.p = [1, 2]\npart.s.tune = false', "knn is not tuned on wine"),
        ('extends = "pamla"', "Did you mean 'palma'"),
        ("splits = ", "not valid TOML"),
        ("", "names no datasets"),
    ],
)
def test_a_mistake_is_refused_before_any_fitting(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        open_study(load_study(tmp_path / "study.toml"))
