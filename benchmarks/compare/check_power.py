"""How many planted slowdowns does the check catch? One check holds 40 of them, each in a fit of 20 ms or more."""

import argparse
import math
import time
import warnings

from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from benchmarks.compare.check_trials import EFFORT, algorithm, check, load, plant, repository
from suite.study.load import load_study
from suite.study.plan import make_plan

SHORTEST = 0.020
SAMPLES = [400, 410, 420, 430, 440]
DATASETS = ["hyperplane", "hypersphere"]
MODELS = [RandomForestClassifier, AdaBoostClassifier, HistGradientBoostingClassifier, MLPClassifier]
TRIALS = {"quiet": (0.2, 0.1), "busy": (0.2, 0.1), "fine": (0.1, 0.05)}
"""The planted slowdown and the tolerance."""


def efforts():
    """Trees or epochs that make each estimator's quickest fit last a little over 20 ms on this machine."""
    plan = make_plan(load_study(None, algorithms=["majority"], datasets=DATASETS, samples=SAMPLES[:1], splits=1))
    splits = [plan.split(trial) for trial in plan.trials]

    def seconds(model):
        times = []
        for split in splits * 3:
            start = time.thread_time()
            model.fit(split.X_train, split.y_train)
            times.append(time.thread_time() - start)
        return min(times)

    found = {}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for (name, parameter), model in zip(EFFORT.items(), MODELS, strict=True):
            effort = 4
            while (took := seconds(model(**{parameter: effort}))) < 1.05 * SHORTEST:
                effort = math.ceil(effort * 1.1 * SHORTEST / took)
            found[name] = effort
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*TRIALS, "others"], action="append")
    parser.add_argument("--sizes", type=int, default=len(SAMPLES), help="each gives 8 cases")
    options = parser.parse_args()
    chosen = options.only or [*TRIALS, "others"]
    study = f"datasets = {DATASETS}\nsamples = {SAMPLES[: options.sizes]}\nsplits = 1\n"
    study += "".join(algorithm(name, **{EFFORT[name]: effort}) for name, effort in efforts().items())
    table = []
    for name, (slowdown, tolerance) in TRIALS.items():
        if name in chosen:
            with repository(f"{study}\n[check]\ntime = {tolerance}\n") as folder, load(busy=name == "busy"):
                plant(folder, slowdown=slowdown)
                result = check(folder, "--base", "git:main")
            planted = [row for row in result.rows if row["measure"] == "fit_seconds" and float(row["base"]) >= SHORTEST]
            caught = sum(row["verdict"] == "worse" for row in planted)
            stray = sum(row["verdict"] == "worse" and row["measure"] != "fit_seconds" for row in result.rows)
            what = f"{slowdown:.0%} slower, tolerance {tolerance:.0%}, {'busy' if name == 'busy' else 'quiet'}"
            table.append([what, len(planted), f"{caught} ({caught / len(planted):.0%})", stray, result.seconds])
    if "others" in chosen:
        study = 'datasets = ["hypersphere"]\nsamples = [400]\nsplits = 1\n'
        with repository(
            study + algorithm("Sleeper", n_estimators=12) + algorithm("Hoarder", n_estimators=12)
        ) as folder:
            plant(folder, sleep=0.01, megabytes=20)
            result = check(folder, "--base", "git:main")
        worse = {(row["algorithm"], row["measure"]) for row in result.rows if row["verdict"] == "worse"}
        table.append(["a sleep of 10 ms", 1, int(("Sleeper", "fit_seconds") in worse), None, result.seconds])
        table.append(["memory from 10 to 20 MB", 1, int(("Hoarder", "memory_bytes") in worse), None, None])
    print(
        tabulate(table, ["planted", "cases", "caught", "other costs called worse", "seconds"], "github", floatfmt=".1f")
    )


if __name__ == "__main__":
    main()
