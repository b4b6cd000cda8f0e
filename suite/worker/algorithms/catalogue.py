"""The built-in algorithms, each with its default grid."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

Objection = Callable[[Any, np.ndarray, int], str]
"""Given the model, the training rows per class and the features, why it cannot be fitted, if it cannot."""


@dataclass(frozen=True)
class Algorithm:
    label: str
    estimator: str
    params: dict[str, Any] = field(default_factory=dict)
    grid: dict[str, list[Any]] = field(default_factory=dict)
    budget: int | None = None
    """How many candidates to draw from a grid that no exact shortcut can shrink."""
    seconds: float = 0.005
    """A rough cost at 2,000 rows × 32 features. It only orders the work and weights the progress bar."""
    growth: float = 1
    """The rough exponent of that cost in the rows."""
    objection: Objection | None = None
    adapt: Callable[[dict[str, Any]], dict[str, Any]] = dict
    """Gives a study's parameters as the installed library takes them, so that one study runs on every version."""


def _c_as_alpha(params: dict[str, Any]) -> dict[str, Any]:
    """scikit-learn 1.10 deprecates logistic regression's C in favour of its inverse."""
    from sklearn.linear_model import LogisticRegression

    c = params.get("C")
    if not (isinstance(c, Real) and float(c) > 0 and hasattr(LogisticRegression(), "alpha")):
        return params
    return {name: value for name, value in params.items() if name != "C"} | {"alpha": 1 / c}


def _too_few_neighbours(model: Any, counts: np.ndarray, n_features: int) -> str:
    return f"fewer training rows than its {model.n_neighbors} neighbours" if counts.sum() < model.n_neighbors else ""


def _no_pooled_covariance(model: Any, counts: np.ndarray, n_features: int) -> str:
    return "every class has a single training row" if counts.max() < 2 else ""


def _no_class_covariance(model: Any, counts: np.ndarray, n_features: int) -> str:
    if counts.min() > n_features or getattr(model, "shrinkage", None):
        return ""
    return f"a class has too few training rows for a covariance of {n_features} features; rda has no such limit"


def _no_validation_rows(model: Any, counts: np.ndarray, n_features: int) -> str:
    stops_early = counts.sum() > 10_000 if model.early_stopping == "auto" else model.early_stopping
    return "its early stopping needs two training rows of each class" if stops_early and counts.min() < 2 else ""


_SVC = "sklearn.svm:SVC"
_PENALTIES = [0.01, 0.1, 1, 10, 100]

ALGORITHMS = {
    "knn": Algorithm(
        "kNN",
        "sklearn.neighbors:KNeighborsClassifier",
        grid={"n_neighbors": [1, 3, 5, 7, 11, 15, 21, 31, 51], "weights": ["uniform", "distance"], "p": [1, 2]},
        seconds=0.05,
        growth=1.5,
        objection=_too_few_neighbours,
    ),
    "svc": Algorithm(
        "SVC (RBF)", _SVC, grid={"C": [0.1, 1, 10, 100], "gamma": ["scale", 0.01, 0.1]}, seconds=0.4, growth=2
    ),
    "svc_linear": Algorithm("SVC (linear)", _SVC, {"kernel": "linear"}, {"C": _PENALTIES[:4]}, seconds=0.4, growth=2),
    "svc_poly": Algorithm(
        "SVC (polynomial)",
        _SVC,
        {"kernel": "poly"},
        {"C": [0.1, 1, 10], "degree": [2, 3], "coef0": [0, 1]},
        seconds=0.3,
        growth=2,
    ),
    "tree": Algorithm(
        "Decision tree",
        "sklearn.tree:DecisionTreeClassifier",
        grid={"max_depth": [2, 3, 4, 6, 8, 12, 16, None], "min_samples_leaf": [1, 5, 20]},
        seconds=0.06,
    ),
    "c45": Algorithm(
        "C4.5",
        "suite.algorithms.c45:C45Classifier",
        grid={"confidence": [0.05, 0.1, 0.25, 0.4, 0.5], "min_samples_leaf": [2, 5, 20]},
        seconds=0.1,
    ),
    "adaboost": Algorithm(
        "AdaBoost",
        "sklearn.ensemble:AdaBoostClassifier",
        {"estimator": {"estimator": "tree", "params": {"max_depth": 1}}},  # scikit-learn's stump, named for the grid
        {"n_estimators": [10, 25, 50, 100, 200], "estimator__max_depth": [1, 2, 3]},
        seconds=0.45,
    ),
    "random_forest": Algorithm(
        "Random forest",
        "sklearn.ensemble:RandomForestClassifier",
        grid={"n_estimators": [50, 100, 200], "max_features": ["sqrt", 0.5], "min_samples_leaf": [1, 5]},
        seconds=0.9,
    ),
    "gradient_boosting": Algorithm(
        "Gradient boosting",
        "sklearn.ensemble:HistGradientBoostingClassifier",
        grid={"max_iter": [25, 50, 100, 200], "learning_rate": [0.05, 0.2], "max_leaf_nodes": [7, 31]},
        seconds=0.5,
        growth=0.6,
        objection=_no_validation_rows,
    ),
    "mlp": Algorithm(
        "MLP",
        "sklearn.neural_network:MLPClassifier",
        grid={
            "hidden_layer_sizes": [[25], [100], [50, 50]],
            "alpha": [1e-4, 1e-2, 1],
            "learning_rate_init": [1e-3, 1e-2],
        },
        budget=8,
        seconds=1.2,
    ),
    "logistic": Algorithm(
        "Logistic regression",
        "sklearn.linear_model:LogisticRegression",
        {"max_iter": 1000},
        {"C": _PENALTIES},
        adapt=_c_as_alpha,
    ),
    "least_squares": Algorithm(
        "Least squares",
        "sklearn.linear_model:RidgeClassifier",
        {"alpha": 1e-6},  # just enough to solve for collinear columns
        {"alpha": [1e-6, 0.1, 1, 10, 100]},
    ),
    "naive_bayes": Algorithm(
        "Naive Bayes", "sklearn.naive_bayes:GaussianNB", grid={"var_smoothing": [1e-9, 1e-5, 1e-3, 1e-2, 1e-1]}
    ),
    "lda": Algorithm(
        "LDA",
        "sklearn.discriminant_analysis:LinearDiscriminantAnalysis",
        grid={"solver": ["lsqr"], "shrinkage": [None, 0.01, 0.1, 0.3, 0.6]},
        objection=_no_pooled_covariance,
    ),
    "qda": Algorithm(
        "QDA",
        "sklearn.discriminant_analysis:QuadraticDiscriminantAnalysis",
        {"reg_param": 1e-3},  # from scikit-learn 1.8, a rank-deficient class raises without it
        {"reg_param": [1e-3, 0.01, 0.1, 0.3, 0.6]},
        objection=_no_class_covariance,
    ),
    "rda": Algorithm(
        "RDA",
        "suite.algorithms.rda:RegularizedDiscriminantAnalysis",
        grid={"pooling": [0, 0.25, 0.5, 0.75, 1], "shrinkage": [0.001, 0.01, 0.1, 0.3, 0.6]},
    ),
    "majority": Algorithm("Majority", "sklearn.dummy:DummyClassifier", seconds=0.001),
}
