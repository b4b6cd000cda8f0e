"""GridSearch beside GridSearchCV: the same scores, in how much less time and in how much memory.

    python -m benchmarks.compare.search [NAME ...] [--jobs N] [--cpu-time]

Both sides use the same five folds and one thread per job, and neither refits. Exits with 1 if a target is missed.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from threading import Event, Thread

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from suite.worker.search import GridSearch

KNN = {"n_neighbors": range(1, 101), "metric": ["manhattan", "euclidean"], "weights": ["uniform", "distance"]}
KERNELS = {"C": [0.1, 1, 10, 100], "kernel": ["linear", "poly", "rbf", "sigmoid"], "degree": [1, 2, 3]}
SIZES = {"n_estimators": [10, 25, 50, 75, 100, 150, 200]}
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
MOST_MEGABYTES = 256


def continuous(rows=2000, columns=10):
    return make_classification(rows, columns, n_informative=columns // 2, n_redundant=0, random_state=0)


def digits():
    return load_digits(return_X_y=True)


def wine_quality():
    path = Path(os.environ.get("CLFBENCH_DATA", "."), "WineQT.csv")
    if not path.is_file():
        sys.exit(f"{path} is missing. Set CLFBENCH_DATA to the folder that holds WineQT.csv.")
    table = pd.read_csv(path)
    return scale(table.drop(columns=["Id", "quality"]).to_numpy()), table["quality"].to_numpy()


@dataclass(frozen=True)
class CheckResult:
    data: Callable
    estimator: object
    grid: dict
    target: float
    scoring: str = "accuracy"
    rounds: int = 1


COMPARISONS = {
    "knn": CheckResult(continuous, KNeighborsClassifier(), KNN, 100),
    "knn-f1": CheckResult(continuous, KNeighborsClassifier(), KNN, 100, "f1"),
    "knn-wine": CheckResult(wine_quality, KNeighborsClassifier(), KNN, 22),
    "knn-digits": CheckResult(digits, KNeighborsClassifier(), KNN, 30),
    "adaboost": CheckResult(wine_quality, AdaBoostClassifier(random_state=0), SIZES, 3, rounds=5),
    "forest": CheckResult(wine_quality, RandomForestClassifier(random_state=0), SIZES, 2.5),
    "svc": CheckResult(wine_quality, SVC(), KERNELS, 2.2),
    "tree": CheckResult(
        wine_quality, DecisionTreeClassifier(random_state=0), {"max_depth": range(1, 33)}, 2.2, rounds=5
    ),
    "no-shortcut": CheckResult(continuous, LogisticRegression(), {"C": np.logspace(-3, 3, 7)}, 1 / 1.05, rounds=40),
}


def speed(comparison, jobs, clock):
    X, y = comparison.data()
    seconds, results = {GridSearchCV: [], GridSearch: []}, {}
    # Taking turns spreads the machine's drift over both sides. The short side runs before and after the long one.
    for kind in [GridSearch, GridSearchCV] * comparison.rounds + [GridSearch]:
        search = kind(
            comparison.estimator, comparison.grid, scoring=comparison.scoring, cv=FOLDS, refit=False, n_jobs=jobs
        )
        start = clock()
        results[kind] = search.fit(X, y)
        seconds[kind].append(clock() - start)
    assert_same(results[GridSearch].cv_results_, results[GridSearchCV].cv_results_)
    assert results[GridSearch].best_params_ == results[GridSearchCV].best_params_
    theirs, ours = median(seconds[GridSearchCV]), median(seconds[GridSearch])
    gain = theirs / ours
    return f"{theirs:.2f} s", f"{ours:.2f} s", f"{gain:.2f}×", f"{comparison.target:.3g}×", gain >= comparison.target


def assert_same(ours, theirs):
    """On the candidates that GridSearchCV ran."""
    same = [ours["params"].index(params) for params in theirs["params"]]
    for split in range(FOLDS.n_splits):
        key = f"split{split}_test_score"
        np.testing.assert_allclose(ours[key][same], theirs[key], rtol=0, atol=1e-9)


def peak_increase(kind, grid, scoring):
    """Megabytes of resident memory that a search of 100,000 rows adds at its peak, and its results."""
    X, y = continuous(100_000, 4)
    process, done = psutil.Process(), Event()
    seen = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            seen.append(process.memory_info().rss)

    Thread(target=watch, daemon=True).start()
    with threadpool_limits(1):
        search = kind(KNeighborsClassifier(), grid, scoring=scoring, cv=FOLDS, refit=False).fit(X, y)
    done.set()
    return (max(seen) - seen[0]) / 2**20, search.cv_results_


def memory(scoring):
    """GridSearchCV holds one candidate at a time, so its peak is that of the largest, which is all it runs here."""
    largest = {"n_neighbors": [100], "metric": ["euclidean"], "weights": ["distance"]}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        theirs, expected = fresh.submit(peak_increase, GridSearchCV, largest, scoring).result()
        ours, results = fresh.submit(peak_increase, GridSearch, KNN, scoring).result()
    assert_same(results, expected)
    return f"{theirs:.0f} MB", f"{ours:.0f} MB", "", f"{MOST_MEGABYTES} MB", ours <= MOST_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(COMPARISONS)} or memory; default: all")
    parser.add_argument("--jobs", type=int, default=1, help="n_jobs of both sides")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; needs one job")
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter
    runs = {name: partial(speed, comparison, args.jobs, clock) for name, comparison in COMPARISONS.items()}
    runs["memory"] = partial(memory, "roc_auc")
    if strangers := set(args.names) - set(runs):
        parser.error(f"unknown comparison: {', '.join(sorted(strangers))}")
    if args.cpu_time and args.jobs != 1:
        parser.error("--cpu-time cannot see the time of other processes, so it needs --jobs 1")
    if args.jobs != 1:
        # Otherwise the side that runs first would pay for starting the workers.
        GridSearch(KNeighborsClassifier(), KNN | {"n_neighbors": [1]}, n_jobs=args.jobs).fit(*continuous())
    line = "{:<12} {:>12} {:>11} {:>8} {:>8}  {}"
    print(line.format("comparison", "GridSearchCV", "GridSearch", "gain", "target", ""))
    missed = False
    with threadpool_limits(1):
        for name in args.names or runs:
            *cells, met = runs[name]()
            print(line.format(name, *cells, "met" if met else "MISSED"), flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
