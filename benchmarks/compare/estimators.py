"""GridSearch beside GridSearchCV, and C45Classifier beside Weka's J48 and scikit-learn's tree."""

import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from threading import Event, Thread

import numpy as np
import pandas as pd
import psutil
from sklearn.base import BaseEstimator
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from suite.algorithms.c45 import C45Classifier
from threadpoolctl import threadpool_limits

from benchmarks.compare.harness import Figure, in_new_process, in_turns, main, run, seconds_of, show_figures
from suite import GridSearch

KNN = {"n_neighbors": range(1, 101), "metric": ["manhattan", "euclidean"], "weights": ["uniform", "distance"]}
KERNELS = {"C": [0.1, 1, 10, 100], "kernel": ["linear", "poly", "rbf", "sigmoid"], "degree": [1, 2, 3]}
SIZES = {"n_estimators": [10, 25, 50, 75, 100, 150, 200]}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def continuous(rows=2000, columns=10):
    return make_classification(rows, columns, n_informative=columns // 2, n_redundant=0, random_state=0)


def digits():
    return load_digits(return_X_y=True)


def wine_quality():
    path = Path(os.environ.get("CLFBENCH_DATA", "."), "WineQT.csv")
    if not path.is_file():
        sys.exit(f"{path} is missing. Set CLFBENCH_DATA to the folder that holds WineQT.csv.")
    table = pd.read_csv(path)
    return table.drop(columns=["Id", "quality"]).to_numpy(), table["quality"].to_numpy()


def scaled_wines():
    X, y = wine_quality()
    return scale(X), y


@dataclass(frozen=True)
class Search:
    data: Callable
    estimator: BaseEstimator
    grid: dict
    target: float
    """The least gain."""
    scoring: str = "accuracy"
    rounds: int = 1


SEARCHES = {
    "knn": Search(continuous, KNeighborsClassifier(), KNN, 100),
    "knn-f1": Search(continuous, KNeighborsClassifier(), KNN, 100, "f1"),
    "knn-wine": Search(scaled_wines, KNeighborsClassifier(), KNN, 22),
    "knn-digits": Search(digits, KNeighborsClassifier(), KNN, 30),
    "adaboost": Search(scaled_wines, AdaBoostClassifier(random_state=0), SIZES, 3, rounds=5),
    "forest": Search(scaled_wines, RandomForestClassifier(random_state=0), SIZES, 2.5),
    "svc": Search(scaled_wines, SVC(), KERNELS, 2.2),
    "tree": Search(scaled_wines, DecisionTreeClassifier(random_state=0), {"max_depth": range(1, 33)}, 2.2, rounds=5),
    "no-shortcut": Search(continuous, LogisticRegression(), {"alpha": np.logspace(3, -3, 7)}, 1 / 1.05, rounds=40),
}


def assert_same(ours, theirs):
    """On the candidates that GridSearchCV ran."""
    same = [ours["params"].index(params) for params in theirs["params"]]
    for split in range(FOLDS.n_splits):
        key = f"split{split}_test_score"
        np.testing.assert_allclose(ours[key][same], theirs[key], rtol=0, atol=1e-9)


def gain(name, search, options):
    X, y = search.data()
    grid = {key: list(values)[:2] for key, values in search.grid.items()} if options.toy else search.grid
    ours, theirs = (
        kind(search.estimator, grid, scoring=search.scoring, cv=FOLDS, refit=False)
        for kind in (GridSearch, GridSearchCV)
    )
    our_fit, their_fit = (partial(seconds_of, each.fit, X, y) for each in (ours, theirs))
    # The short side runs before and after the long one.
    our_seconds, their_seconds = in_turns(options.rounds_or(search.rounds), our_fit, their_fit)
    short, long = median([*our_seconds, our_fit()]), median(their_seconds)
    assert_same(ours.cv_results_, theirs.cv_results_)
    assert ours.best_params_ == theirs.best_params_
    return Figure(f"GridSearchCV / GridSearch: {name}", long / short, search.target, ours=short, other=long)


def search(options):
    """The same scores in how much less time, on the same five folds and one thread, without a refit."""
    with threadpool_limits(1):
        return show_figures(*(gain(name, each, options) for name, each in options.chosen(SEARCHES).items()))


def peak_increase(kind, grid, rows):
    """Megabytes of resident memory that a search adds at its peak, and its results."""
    X, y = continuous(rows, 4)
    process, done = psutil.Process(), Event()
    seen = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            seen.append(process.memory_info().rss)

    Thread(target=watch, daemon=True).start()
    with threadpool_limits(1):
        search = kind(KNeighborsClassifier(), grid, scoring="roc_auc", cv=FOLDS, refit=False).fit(X, y)
    done.set()
    return (max(seen) - seen[0]) / 2**20, search.cv_results_


def search_memory(options):
    """What the kNN search adds at 100,000 rows.

    GridSearchCV holds one candidate at a time, so its peak is that of the largest, which is all it runs here.
    """
    rows = 500 if options.toy else 100_000
    largest = {"n_neighbors": [100], "metric": ["euclidean"], "weights": ["distance"]}
    theirs, expected = in_new_process(peak_increase, GridSearchCV, largest, rows)
    ours, results = in_new_process(peak_increase, GridSearch, KNN, rows)
    assert_same(results, expected)
    return show_figures(Figure("GridSearchCV, MB", theirs), Figure("GridSearch, MB", ours, high=256))


def write_arff(path, X, y, n_classes):
    header = ["@relation table", *(f"@attribute x{i} numeric" for i in range(X.shape[1]))]
    header += [f"@attribute class {{{','.join(map(str, range(n_classes)))}}}", "@data"]
    formats = ["%.17g"] * X.shape[1] + ["%d"]
    np.savetxt(path, np.column_stack([X, y]), fmt=formats, delimiter=",", header="\n".join(header), comments="")


def j48(jar, folder, X, y, train, test):
    """The test rows' classes according to J48 with its default settings."""
    files = folder / "train.arff", folder / "test.arff"
    for path, rows in zip(files, (train, test), strict=True):
        write_arff(path, X[rows], y[rows], y.max() + 1)
    output = run("java", "-cp", jar, "weka.classifiers.trees.J48", "-t", files[0], "-T", files[1], "-p", 0).stdout
    # A line holds the row's number, then its actual and its predicted class, each as position:name.
    return np.array(re.findall(r"^ *\d+ +\d+:\d+ +\d+:(\d+)", output, flags=re.MULTILINE), dtype=int)


def c45_weka(options):
    """How many of C4.5's predictions on five folds are J48's. It needs Java and --weka."""
    jar, figures = options.needs("weka"), []
    tables = {
        "wine_quality": wine_quality,
        "digits": digits,
        "breast_cancer": partial(load_breast_cancer, return_X_y=True),
    }
    for name, load in options.chosen(tables).items():
        X, labels = load()
        same, y = 0, np.unique(labels, return_inverse=True)[1]
        for train, test in FOLDS.split(X, y):
            ours = C45Classifier().fit(X[train], y[train]).predict(X[test])
            same += (ours == j48(jar, options.work, X, y, train, test)).sum()
        figures.append(Figure(f"{name}: {same} of {len(y)} as J48's", same / len(y), 0.995, 1))
    return show_figures(*figures)


def two_class_problems(rows, width=32):
    """Shapes that grow different trees: bushy, long and thin, and noisy."""
    rng = np.random.default_rng(0)
    cube = rng.uniform(-1, 1, (rows, width))
    yield "plane", cube, cube @ rng.normal(size=width) > 0
    directions, radii = rng.normal(size=(rows, width)), rng.uniform(size=rows)
    yield "concentric", directions * (radii / np.linalg.norm(directions, axis=1))[:, None], radii > 0.5
    yield "clusters, 10% noise", *make_classification(rows, width, n_informative=16, flip_y=0.1, random_state=0)


def c45_time(options):
    """CPU seconds of a fit at 10,000 × 32, beside scikit-learn's tree."""
    figures = []
    for name, X, y in two_class_problems(200 if options.toy else 10_000):
        models = C45Classifier(), DecisionTreeClassifier(random_state=0)
        fits = (partial(seconds_of, model.fit, X, y, clock=time.process_time) for model in models)
        ours, theirs = map(median, in_turns(options.rounds_or(5), *fits))
        figures.append(Figure(f"c45 / tree: {name}", ours / theirs, high=1.5, ours=ours, other=theirs))
    return show_figures(*figures)


if __name__ == "__main__":
    main(__doc__, [search, search_memory, c45_time, c45_weka], weka="Weka's jar; Debian's is /usr/share/java/weka.jar")
