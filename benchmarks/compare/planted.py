"""A project whose estimators can be made worse by a known amount, and the check's verdicts on it."""

import csv
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.compare.harness import THIS_PYTHON, clfbench, repository

ESTIMATORS = '''
import time

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from planted import MEGABYTES, SLEEP, SLOWDOWN, SPOILED


class Slowed:
    """After the real fit, it works on for a share of the time that the fit took. It can spoil some predictions too."""

    def predict(self, X):
        predicted = super().predict(X)
        predicted[: int(SPOILED * len(X))] = 0
        return predicted

    def fit(self, X, y):
        start = time.thread_time()
        super().fit(X, y)
        end = start + (time.thread_time() - start) * (1 + SLOWDOWN)
        while time.thread_time() < end:
            sum(range(500))
        return self


class Forest(Slowed, RandomForestClassifier): ...
class AdaBoost(Slowed, AdaBoostClassifier): ...
class Boosting(Slowed, HistGradientBoostingClassifier): ...
class MLP(Slowed, MLPClassifier): ...


class Sleeper(RandomForestClassifier):
    def fit(self, X, y):
        time.sleep(SLEEP)
        return super().fit(X, y)


class Hoarder(RandomForestClassifier):
    def fit(self, X, y):
        self.hoard_ = np.ones(MEGABYTES * 10**6, dtype=np.uint8)
        return super().fit(X, y)
'''
EFFORT = {"Forest": "n_estimators", "AdaBoost": "n_estimators", "Boosting": "max_iter", "MLP": "max_iter"}
"""For each estimator, the parameter that its fit time is proportional to."""
ONE_CASE = 'datasets = ["hypersphere"]\nsamples = [400]\nsplits = 1\n'
"""The start of a study that has one case for each algorithm."""


def algorithm(name, **params):
    settings = ", ".join(f"{key} = {value}" for key, value in params.items())
    return f'\n[algorithm.{name}]\nestimator = "models:{name}"\nparams = {{ {settings} }}\n'


def _planted(slowdown=0.0, sleep=0.0, megabytes=10, spoiled=0.0):
    return f"SLOWDOWN, SLEEP, MEGABYTES, SPOILED = {slowdown, sleep, megabytes, spoiled}\n"


def plant(folder, **faults):
    (folder / "planted.py").write_text(_planted(**faults))


def project(study):
    """A scratch repository with the study and the estimators, and nothing planted."""
    return repository({"clfbench.toml": study, "models.py": ESTIMATORS, "planted.py": _planted()})


@dataclass(frozen=True)
class Checked:
    exit_code: int
    rows: list[dict[str, str]]
    seconds: float

    def cases(self, *verdicts):
        chosen = (row for row in self.rows if not verdicts or row["verdict"] in verdicts)
        return {(row["dataset"], row["algorithm"], row["n_features"], row["n_samples"]) for row in chosen}

    def of(self, measure):
        return [row for row in self.rows if row["measure"] == measure]


def check(folder, *words, python=THIS_PYTHON):
    with tempfile.TemporaryDirectory() as out:
        done = clfbench("check", *words, "--out", out, python=python, folder=folder, exit_codes=(0, 1, 2))
        if not Path(out, "check.csv").exists():
            sys.exit(done.stdout + done.stderr)
        with Path(out, "check.csv").open(encoding="utf-8") as file:
            return Checked(done.exit_code, list(csv.DictReader(file)), done.seconds)
