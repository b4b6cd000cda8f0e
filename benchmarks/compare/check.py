"""How often the check is right: on identical code, on planted slowdowns, and on releases of scikit-learn."""

import math
import time
import warnings
from functools import partial
from importlib.metadata import version
from statistics import median

from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

import suite
from benchmarks.compare.harness import in_turns, machine, main, repository, seconds_of, show
from benchmarks.compare.planted import EFFORT, ONE_CASE, algorithm, check, plant, project

MACHINES = {"quiet": False, "busy": True}
"""Whether every core is kept busy."""

MIXED = (
    """
algorithms = ["knn", "svc", "tree", "logistic", "Forest", "AdaBoost", "Boosting", "MLP"]
datasets = ["hypersphere", "breast_cancer", "digits"]
samples = [400]
splits = 1
"""
    + algorithm("Forest", n_estimators=8)
    + algorithm("AdaBoost", n_estimators=8)
    + algorithm("Boosting", max_iter=3)
    + algorithm("MLP", max_iter=12)
)


def checks_by_install(folder, options, rounds):
    """Checks of the working tree against main."""
    calls = (partial(check, folder, "--base", "git:main", python=python) for python in options.pythons.values())
    return dict(zip(options.pythons, in_turns(rounds, *calls), strict=True))


def false_alarms(options):
    """How often it fails identical code: 10 checks on a quiet machine, and 10 on a busy one."""
    table = []
    with project(ONE_CASE + algorithm("Forest", n_estimators=8) if options.toy else MIXED) as folder:
        for name, busy in options.chosen(MACHINES).items():
            with machine(busy):
                by_install = checks_by_install(folder, options, options.rounds_or(10))
            for install, checks in by_install.items():
                alarms = sum(one.exit_code != 0 for one in checks)
                gains = sum(len(one.cases("better")) for one in checks)
                unsure = sum(len(one.cases("inconclusive")) for one in checks)
                seconds = median(one.seconds for one in checks)
                table.append([name, install, len(checks), len(checks[0].cases()), alarms, gains, unsure, seconds])
    header = ["Machine", "Install", "Checks", "Cases each", "False alarms", "False gains", "Inconclusive cases"]
    show(table, [*header, "Median seconds"], ".1f")


SHORTEST = 0.020
SAMPLES = [400, 410, 420, 430, 440]
DATASETS = ["hyperplane", "hypersphere"]
MODELS = [RandomForestClassifier, AdaBoostClassifier, HistGradientBoostingClassifier, MLPClassifier]


def efforts():
    """Trees or epochs that make each estimator's quickest fit last a little over 20 ms on this machine."""
    study = {"algorithms": ["majority"], "datasets": DATASETS, "samples": SAMPLES[:1], "splits": 1}
    splits = [suite.split_of(row, **study) for row in suite.run(**study).to_dict("records")]

    def seconds(model):
        return min(seconds_of(model.fit, one.X_train, one.y_train, clock=time.thread_time) for one in splits * 3)

    found = {}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for (name, parameter), model in zip(EFFORT.items(), MODELS, strict=True):
            effort = 4
            while (took := seconds(model(**{parameter: effort}))) < 1.05 * SHORTEST:
                effort = math.ceil(effort * 1.1 * SHORTEST / took)
            found[name] = effort
    return found


def power(options):
    """How many slowdowns of 20% it catches, on a quiet and on a busy machine.

    One check holds 40 of them. Only those in a fit of 20 ms or more count.
    """
    study = f"datasets = {DATASETS}\nsamples = {SAMPLES[:1] if options.toy else SAMPLES}\nsplits = 1\n"
    study += "".join(algorithm(name, **{EFFORT[name]: effort}) for name, effort in efforts().items())
    table = []
    for name, busy in options.chosen(MACHINES).items():
        with project(f"{study}\n[check]\ntime = 0.1\n") as folder, machine(busy):
            plant(folder, slowdown=0.2)
            by_install = checks_by_install(folder, options, options.rounds_or(1))
        for install, checks in by_install.items():
            planted = [row for one in checks for row in one.of("fit_seconds") if float(row["base"]) >= SHORTEST]
            caught = sum(row["verdict"] == "worse" for row in planted)
            others = (row for one in checks for row in one.rows if row["measure"] != "fit_seconds")
            stray = sum(row["verdict"] == "worse" for row in others)
            table.append([name, install, len(planted), caught, stray, median(one.seconds for one in checks)])
    show(table, ["Machine", "Install", "Slowdowns", "Caught", "Other costs called worse", "Median seconds"], ".1f")


def other_costs(options):
    """Whether it catches a sleep of 10 ms, and memory that grows from 10 to 20 MB."""
    with project(ONE_CASE + algorithm("Sleeper", n_estimators=12) + algorithm("Hoarder", n_estimators=12)) as folder:
        plant(folder, sleep=0.01, megabytes=20)
        by_install = checks_by_install(folder, options, options.rounds_or(1))
    table = []
    for install, checks in by_install.items():
        worse = [(row["algorithm"], row["measure"]) for one in checks for row in one.rows if row["verdict"] == "worse"]
        caught = worse.count(("Sleeper", "fit_seconds")), worse.count(("Hoarder", "memory_bytes"))
        table.append([install, len(checks), *caught])
    show(table, ["Install", "Checks", "Sleep caught", "Memory caught"])


ESTIMATORS = {
    "RandomForestClassifier": "n_estimators=20",
    "AdaBoostClassifier": "n_estimators=15",
    "HistGradientBoostingClassifier": "max_iter=12",
    "MLPClassifier": "max_iter=60",
}
WORK = {
    "loop": "total = 0\n        for step in range(5000): total += step * step",
    "numpy": "np.linalg.svd(X[:100])",
    "copy": "copy.deepcopy(X[:10].tolist())",
    "validation": "check_array(X)",
    "sleep": "time.sleep(0.001)",
}
HELPERS = ["inspect", "prepare", "record"]
HEADER = """
import copy, time
import numpy as np
from sklearn.ensemble import *
from sklearn.neural_network import MLPClassifier
from sklearn.utils import check_array
"""
MODEL = """
def {name}():
    class Model({estimator}):
        def fit(self, X, y):
            start = time.thread_time()
            super().fit(X, y)
            seconds = 0.2 * (time.thread_time() - start)
            for helper in ({helpers}):
                helper(X, seconds)
            return self
    return Model({params})
"""
HELPER = "\ndef {name}(X, seconds):\n    np.isfinite(X).all()\n"
SLOWER = """    end = {clock}() + seconds
    while {clock}() < end:
        {work}
"""


def source(slowed):
    """The module, and by algorithm the helper that is slower in it."""
    text, planted = HEADER, {}
    for number, (estimator, kind) in enumerate((one, kind) for one in ESTIMATORS for kind in WORK):
        name, helpers = f"{kind}_{number}", [f"{helper}_{number}" for helper in HELPERS]
        planted[name] = helpers[number % len(helpers)]
        text += MODEL.format(name=name, estimator=estimator, params=ESTIMATORS[estimator], helpers=", ".join(helpers))
        for helper in helpers:
            text += HELPER.format(name=helper)
            if slowed and helper == planted[name]:
                text += SLOWER.format(
                    clock="time.monotonic" if kind == "sleep" else "time.thread_time", work=WORK[kind]
                )
    return text, planted


def why(options):
    """Whether `why` names the function that a slowdown was planted in. Five kinds of work add 20% to four estimators.

    Each estimator calls the same three helpers on both sides, and the head does more in one of them.
    """
    text, planted = source(slowed=False)
    if options.toy:
        planted = {"loop_0": planted["loop_0"]}
    study = ONE_CASE + "".join(f'algorithm.{name}.estimator = "slowed:{name}"\n' for name in planted)
    with repository({"clfbench.toml": study, "slowed.py": text}) as folder:
        (folder / "slowed.py").write_text(source(slowed=True)[0])
        whys = {row["algorithm"]: row["why"] for row in check(folder, "--base", "git:main").of("fit_seconds")}
    # Only the first function that it names counts, with the callers that it gives for it.
    table = [[name, f"{helper} " in f"{whys[name].split(';')[0]} ", whys[name]] for name, helper in planted.items()]
    show(table, ["Slowdown", f"Named: {sum(row[1] for row in table)} of {len(table)}", "Why"])


ADABOOST = """
datasets = ["hypersphere", "digits"]
splits = 3
[algorithm.default_adaboost]
estimator = "sklearn.ensemble:AdaBoostClassifier"
"""
QDA = """
datasets = ["breast_cancer"]
[algorithm.default_qda]
estimator = "sklearn.discriminant_analysis:QuadraticDiscriminantAnalysis"
"""


def releases(options):
    """Whether it finds the known changes between real releases of scikit-learn."""

    def between(base, head, study, *words):
        (options.work / "clfbench.toml").write_text(study)
        return check(options.work, *words, "--base", f"scikit-learn=={base}", "--head", f"scikit-learn=={head}")

    checked = between("1.7.2", "1.8.0", QDA, "--scores-only")
    [row] = checked.of("accuracy")
    found = f"{row['verdict']}: {row['note'].partition(':')[0]}"
    table = [["1.7.2 → 1.8.0", "QDA broken on breast_cancer", found, row["verdict"] == "broken", checked.seconds]]
    if not options.toy:
        ours = version("scikit-learn")
        checked = between("1.5.2", ours, ADABOOST, "--scores-only", "--bisect")
        [row] = (row for row in checked.of("accuracy") if row["dataset"] == "hypersphere")
        found = f"{row['first_bad']}, {row['why']}"
        agrees = row["first_bad"] == "scikit-learn==1.6.0" and "algorithm" in row["why"]
        table.append([f"1.5.2 → {ours}", "AdaBoost worse by 1.6.0's default", found, agrees, checked.seconds])

        checked = between("1.8.0", "1.9.1", ADABOOST)
        row = checked.of("predict_seconds")[0]
        found, agrees = f"{row['verdict']}, ×{float(row['ratio']):.2f}: {row['why']}", "validate_data" in row["why"]
        table.append(["1.8.0 → 1.9.1", "AdaBoost's predict slower by validation", found, agrees, checked.seconds])
    show(table, ["Releases", "Expected", "Found", "Agrees", "Seconds"], ".1f")
    return all(row[3] for row in table)


if __name__ == "__main__":
    main(__doc__, [false_alarms, power, other_costs, why, releases], side_by_side=[false_alarms, power, other_costs])
