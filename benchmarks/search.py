"""The hyper-parameter search, where this project's own commits can slow down. Each grid uses another shortcut."""

from . import harness
from .classifiers import _Case

GRIDS = {
    "knn": {"n_neighbors": list(range(1, 51)), "weights": ["uniform", "distance"]},
    "svc": {"kernel": ["linear", "rbf"], "gamma": [0.01, 0.1, 1.0]},
    "tree": {"max_depth": list(range(1, 33))},
    "adaboost": {"n_estimators": [5, 10, 15, 20, 25]},
    "random_forest": {"n_estimators": [5, 10, 15, 20, 25]},
    "logistic": {"C": [0.01, 0.1, 1.0, 10.0]},  # No shortcut: the plain loop.
}
PARAMS = [list(GRIDS), ["hypersphere"], [8], [500]]
CASES = harness.cases(PARAMS, grids=GRIDS)


class Search(_Case):
    params = PARAMS
    version = "1"

    def setup(self, *case):
        self.search = CASES.search_call(*case)

    def time_search(self, *case):
        self.search()


class Tuned(_Case):
    """1 - accuracy of the model that the search chose, which no faster search may change."""

    params = PARAMS
    version = "1"
    unit = "error"

    def setup(self, *case):
        self.errors = CASES.errors(*case)

    def track_search_error(self, *case):
        return self.errors["accuracy"]
