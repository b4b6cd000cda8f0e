"""C45Classifier beside its peers: predictions against Weka's J48, and fit time against scikit-learn's tree.

Needs Java and Weka (Debian's `weka`) for the first table. Exits with 1 if a target is missed.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits, make_classification
from sklearn.model_selection import StratifiedKFold
from sklearn.tree import DecisionTreeClassifier
from tabulate import tabulate

from suite.datasets.papers import wine_quality
from suite.worker.algorithms.c45 import C45Classifier

LEAST_AGREEMENT = 0.995
MOST_TIME_RATIO = 1.5


def write_arff(path: Path, X: np.ndarray, y: np.ndarray, n_classes: int) -> None:
    header = ["@relation table", *(f"@attribute x{i} numeric" for i in range(X.shape[1]))]
    header += [f"@attribute class {{{','.join(map(str, range(n_classes)))}}}", "@data"]
    formats = ["%.17g"] * X.shape[1] + ["%d"]
    np.savetxt(path, np.column_stack([X, y]), fmt=formats, delimiter=",", header="\n".join(header), comments="")


def j48(jar: Path, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The test rows' classes according to J48 with its default settings."""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "train.arff"), Path(folder, "test.arff")
        for path, rows in zip(files, (train, test), strict=True):
            write_arff(path, X[rows], y[rows], y.max() + 1)
        command = ["java", "-cp", jar, "weka.classifiers.trees.J48", "-t", files[0], "-T", files[1], "-p", "0"]
        output = subprocess.check_output(command, text=True)
    # A line holds the row's number, then its actual and its predicted class, each as position:name.
    return np.array(re.findall(r"^ *\d+ +\d+:\d+ +\d+:(\d+)", output, flags=re.MULTILINE), dtype=int)


def tables() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    wine = wine_quality()
    yield "wine_quality", wine.features.to_numpy(), np.unique(wine.labels, return_inverse=True)[1]
    yield "digits", *load_digits(return_X_y=True)
    yield "breast_cancer", *load_breast_cancer(return_X_y=True)


def two_class_problems(rows: int = 10_000, width: int = 32) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Shapes that grow different trees: bushy, long and thin, and noisy."""
    rng = np.random.default_rng(0)
    cube = rng.uniform(-1, 1, (rows, width))
    yield "plane", cube, cube @ rng.normal(size=width) > 0
    directions, radii = rng.normal(size=(rows, width)), rng.uniform(size=rows)
    yield "concentric", directions * (radii / np.linalg.norm(directions, axis=1))[:, None], radii > 0.5
    yield "clusters, 10% noise", *make_classification(rows, width, n_informative=16, flip_y=0.1, random_state=0)


def compare_predictions(jar: Path) -> bool:
    lines = []
    for name, X, y in tables():
        same = 0
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
            same += (C45Classifier().fit(X[train], y[train]).predict(X[test]) == j48(jar, X, y, train, test)).sum()
        lines.append((name, len(y), same, same / len(y)))
    print(tabulate(lines, ["5 folds of", "test predictions", "same as J48", "share"], floatfmt=".4f"), end="\n\n")
    return all(share >= LEAST_AGREEMENT for *_, share in lines)


def fit_seconds(model: C45Classifier | DecisionTreeClassifier, X: np.ndarray, y: np.ndarray) -> float:
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def compare_times(repeats: int) -> bool:
    lines = []
    for name, X, y in two_class_problems():
        models = C45Classifier(), DecisionTreeClassifier(random_state=0)
        ours, theirs = np.median([[fit_seconds(model, X, y) for model in models] for _ in range(repeats)], axis=0)
        lines.append((name, ours, theirs, ours / theirs))
    print(tabulate(lines, ["fit at 10,000 × 32", "c45, CPU s", "tree, CPU s", "ratio"], floatfmt=".2f"))
    return all(ratio <= MOST_TIME_RATIO for *_, ratio in lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weka", type=Path, default=Path("/usr/share/java/weka.jar"), help="Weka's jar file")
    parser.add_argument("--repeats", type=int, default=5, help="fits to take the median of")
    options = parser.parse_args()
    if not options.weka.is_file():
        parser.error(f"{options.weka} not found: install Weka, or name its jar with --weka")
    agrees, fast = compare_predictions(options.weka), compare_times(options.repeats)
    return 0 if agrees and fast else 1


if __name__ == "__main__":
    sys.exit(main())
