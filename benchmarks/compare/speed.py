"""clfbench beside the bare calls and its peers, each pair in one run on the same estimators, data and folds.

    python -m benchmarks.compare.speed [sweep] [lazypredict] [tiny] [report] [startup] [--telco FILE]

Run it on a quiet machine, with bytecode caching on. It exits 1 if a target is missed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.datasets import make_classification
from sklearn.metrics import make_scorer, precision_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.preprocessing import scale
from tabulate import tabulate
from threadpoolctl import threadpool_limits
from uv import find_uv_bin

import suite
from suite.algorithms.recipe import Recipe, build
from suite.metrics import class_scores
from suite.study.load import load_study
from suite.study.plan import make_plan

EIGHT = "knn,tree,random_forest,adaboost,gradient_boosting,logistic,naive_bayes,lda"
ROOT = Path(__file__).parents[2]


def seconds(call):
    start = perf_counter()
    call()
    return perf_counter() - start


def command(*words):
    return partial(subprocess.run, [str(word) for word in words], check=True, capture_output=True)


def clfbench(*words):
    return command(Path(sys.executable).with_name("clfbench"), *words)


def in_turns(rounds, *calls):
    """Each call's median seconds."""
    return [median(each) for each in zip(*([seconds(call) for call in calls] for _ in range(rounds)), strict=True)]


def bare_calls(plan, trials):
    """The seconds of fit, predict and class scores for each trial, one after another on one thread."""
    found = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for trial in trials:
            split = plan.split(trial)
            model = build(trial.recipe, split.seed)
            fit = partial(model.fit, split.X_train, split.y_train)
            scores = partial(class_scores, model, split.X_test, split.known, split.n_classes)
            found.append([seconds(call) for call in (fit, partial(model.predict, split.X_test), scores)])
    return np.array(found)


def sweep(work, options):
    algorithms = ["knn", "svc", "tree", "adaboost", "random_forest", "mlp", "logistic"]
    study = work / "long.toml"
    study.write_text(
        f"algorithms = {algorithms}\ndatasets = ['hypersphere', 'noisy', 'digits']\n"
        "dimensions = [4, 16, 64]\nsamples = [600, 3000]\nsplits = 5\nextras = []"
    )
    # Half of the bare calls come before the sweep and half after, so that a drift of the machine meets both alike.
    plan = make_plan(load_study(study))
    bare = np.empty((len(plan.trials), 3))
    bare[::2] = bare_calls(plan, plan.trials[::2])
    ours = seconds(clfbench("run", study, "--no-report", "--out", work / "long"))
    bare[1::2] = bare_calls(plan, plan.trials[1::2])
    rows = suite.load(work / "long").rows
    timed = (rows["fit_seconds"] + rows["predict_seconds"]).sum() + bare[:, 2].sum()
    print(f"The timed calls and class scores filled {timed / cpu_count() / ours:.0%} of the long sweep's core time.")
    limit = bare.sum() / cpu_count()
    yield "A long sweep / the bare calls per core", ours, limit, ours / limit, (0, 1.15)
    for column, name in enumerate(["fit_seconds", "predict_seconds"]):
        ratio = np.median(rows[name] / bare[:, column])
        yield f"Reported {name} / a serial run's (median)", None, None, ratio, (0.9, 1.1)


def lazypredict(work, options):
    uv, python = find_uv_bin(), work / "peer" / "bin" / "python"
    command(uv, "venv", "--python", sys.executable, work / "peer")()
    pins = ["--constraint", ROOT / "requirements.lock"]
    command(uv, "pip", "install", "--compile-bytecode", "--python", python, *pins, "lazypredict")()
    X, y = make_classification(20_000, 16, n_informative=8, weights=[0.7], flip_y=0.05, random_state=1)
    table = pd.DataFrame(X.round(4)).add_prefix("x").assign(label=y)
    for column in ("x0", "x1", "x2", "x3"):
        table[column] = pd.qcut(table[column], 5, labels=list("abcde"))
    table.to_csv(work / "large.csv", index=False)

    tables = [("Telco", options.telco, "Churn", 2, 3)] if options.telco else []
    for name, path, target, goal, rounds in [*tables, ("20,000 rows", work / "large.csv", "label", 1.5, 1)]:

        def ours(path=path, target=target):
            clfbench("run", path, "--target", target, "--algorithms", EIGHT, "--no-report", "--out", work / "t")()
            shutil.rmtree(work / "t")

        peer = Path(__file__).with_name("lazy_peer.py")
        mine, *theirs = in_turns(rounds, ours, *(command(python, "-P", peer, path, target, jobs) for jobs in (1, -1)))
        yield f"LazyPredict / clfbench, {name}", mine, min(theirs), min(theirs) / mine, (goal, np.inf)


def tiny(work, options):
    X, y = make_classification(200, 8, random_state=2)
    names, workers = ["tree", "naive_bayes", "lda", "logistic"], cpu_count()
    scoring = {name: name for name in ("accuracy", "f1", "roc_auc", "precision", "recall", "f1_weighted")}
    scoring |= {"balanced_accuracy": "balanced_accuracy", "neg_log_loss": "neg_log_loss"}
    scoring |= {"neg_brier_score": "neg_brier_score", "weighted": make_scorer(precision_score, average="weighted")}
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=100, random_state=0)

    def theirs():  # scaled once beforehand, which spares it a Pipeline
        for name in names:
            cross_validate(build(Recipe(name), 0), scale(X), y, scoring=scoring, cv=folds, n_jobs=workers)

    def ours():
        rows = suite.run(algorithms=names, datasets={"tiny": (X, y)}, repeats=100, workers=workers)
        assert (rows["status"] == "ok").sum() == 2000

    mine, peer = in_turns(3, ours, theirs)
    yield "cross_validate / suite.run, 2,000 tiny fits", mine, peer, peer / mine, (5, np.inf)


def report(work, options):
    from_command = seconds(clfbench("run", "quick", "--no-report", "--out", work / "quick"))
    [drawing] = in_turns(3, clfbench("report", work / "quick"))
    yield "quick: the report / the sweep", drawing, from_command, drawing / from_command, (0, 0.15)


def startup(work, options):
    again = clfbench("run", "quick", "--no-report", "--out", work / "quick")
    again()
    repeated, helped, imported = in_turns(
        7, again, clfbench("--help"), command(sys.executable, "-c", "import sklearn.ensemble")
    )
    yield "A finished run, repeated / import sklearn.ensemble", repeated, imported, repeated / imported, (0, 1.5)
    yield "clfbench --help / import sklearn.ensemble", helped, imported, helped / imported, (0, 0.3)


COMPARISONS = {each.__name__: each for each in (sweep, lazypredict, tiny, report, startup)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(COMPARISONS)} (all)")
    parser.add_argument("--telco", type=Path, help="IBM's Telco-Customer-Churn.csv; without it that row is left out")
    options, table = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as work:
        for name in options.names or COMPARISONS:
            for title, ours, other, ratio, (low, high) in COMPARISONS[name](Path(work), options):
                table.append(
                    [title, ours, other, ratio, f"{low} to {high}", "met" if low <= ratio <= high else "MISSED"]
                )
    print(tabulate(table, ["Comparison", "Ours, s", "Other, s", "Ratio", "Target", ""], floatfmt=".2f"))
    return int(any(row[-1] != "met" for row in table))


if __name__ == "__main__":
    sys.exit(main())
