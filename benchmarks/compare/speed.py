"""clfbench under its default settings, beside its own timed calls and its peers. Each pair is measured in one run.

    python -m benchmarks.compare.speed [NAME ...] [--telco FILE] [--toy]

Run it on a quiet machine, with bytecode caching on. It exits 1 if a target is missed.
"""

import argparse
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import numpy as np
import pandas as pd
import psutil
from joblib import cpu_count
from sklearn.datasets import make_classification
from sklearn.metrics import make_scorer, precision_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.preprocessing import scale
from tabulate import tabulate
from uv import find_uv_bin

import suite
from suite.results.schema import PENDING
from suite.runner.process import NO_LIMITS, Process
from suite.study.load import load_study
from suite.study.plan import make_plan
from suite.worker.algorithms.catalogue import ALGORITHMS
from suite.worker.recipe import Recipe, build
from suite.worker.trial import fit_call, measure, ready

EIGHT = "knn,tree,random_forest,adaboost,gradient_boosting,logistic,naive_bayes,lda"
SEVEN = ["knn", "svc", "tree", "adaboost", "random_forest", "mlp", "logistic"]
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


def long_study(work, options):
    axes = "datasets = ['hypersphere', 'noisy', 'digits']\ndimensions = [4, 16, 64]\nsamples = [600, 3000]"
    if options.toy:
        axes = "datasets = ['hypersphere']\ndimensions = [4]\nsamples = [300]"
    (work / "long.toml").write_text(f"algorithms = {SEVEN}\n{axes}")
    return work / "long.toml"


def sweep(work, options):
    """The whole command, against the fit and predict times that it reports."""
    ours = seconds(clfbench("run", long_study(work, options), "--no-report", "--out", work / "long"))
    rows = suite.load(work / "long").rows
    assert rows["memory_bytes"].notna().all()
    timed = (rows["fit_seconds"] + rows["predict_seconds"]).sum() / cpu_count()
    yield f"A sweep of {len(rows)} fits / its timed calls per core", ours, timed, ours / timed, (0, 1.35)


def separate_fit_bytes(trial, split):
    return suite.added_bytes(fit_call(ready(trial.recipe, split, trial.settings), split))


def ask(process, function, *arguments):
    process.start(function, *arguments, limits=NO_LIMITS)
    return process.wait()[1]


_trials = []
"""With their splits. Forks find them here, so that each recipe stays one object, as it does in a worker."""


def measure_numbers(numbers, memory):
    rows = []
    for number in numbers:
        trial, split = _trials[number]
        extras = tuple(extra for extra in trial.settings.extras if memory or extra != "memory")
        rows.append(trial.row() | measure(trial.recipe, split, replace(trial.settings, extras=extras)).values)
    return rows


def memory(work, options):
    """Two workers, with `memory` and without, take turns case by case, so that both meet the same machine."""
    axes = {} if options.toy else {"datasets": ["hypersphere", "digits"], "dimensions": [4, 64]}
    splits = 3
    plan = make_plan(load_study(long_study(work, options), splits=splits, **axes))
    _trials[:] = [(trial, plan.split(trial)) for trial in plan.trials]
    workers, found = {True: Process(), False: Process()}, {True: [], False: []}
    for case, start in enumerate(range(0, len(_trials), splits)):
        for has_memory in (True, False) if case % 2 else (False, True):
            found[has_memory] += ask(workers[has_memory], measure_numbers, range(start, start + splits), has_memory)
    separate = np.array([ask(workers[False], separate_fit_bytes, *each) for each in _trials[1::splits]])
    for worker in workers.values():
        worker.close()

    ours, without = pd.DataFrame(found[True]), pd.DataFrame(found[False])
    times = ["fit_seconds", "predict_seconds"]
    ratios = ours[times] / without[times]
    print("Times with memory / without, as medians:", ratios.groupby(ours["algorithm"]).median().round(3), sep="\n")
    for name, bounds in zip(times, [(0.97, 1.03), (0.9, 1.1)], strict=True):
        totals = ours[name].sum(), without[name].sum()
        yield f"{name} with memory / without (median)", *totals, ratios[name].median(), bounds
    checked = ours[1::splits].assign(separate=separate)
    near = (checked["memory_bytes"] - separate).abs() <= np.maximum(0.1 * separate, 1e6)
    if not near.all():
        print(checked.loc[~near, ["algorithm", "dataset", "n_features", "n_samples", "memory_bytes", "separate"]])
    yield f"Share of {len(near)} fits within 10% or 1 MB of a separate fit's memory", None, None, near.mean(), (1, 1)


def bench(work, options):
    """What `make bench` runs."""
    smaller = ["--dimensions", 2, "--samples", 100, "--splits", 2] if options.toy else []
    ours = seconds(clfbench("run", "quick", *smaller, "--out", work / "bench"))
    yield "The quick study with its report / a minute", ours, 60, ours / 60, (0, 1)


def dask(work, options):
    """Millisecond fits on one local worker and on one of Dask's, under its nanny, in turns."""
    from distributed import Client, LocalCluster

    names = ["knn", "tree", "logistic", "naive_bayes", "lda", "qda"]
    study = {"algorithms": names, "datasets": ["noisy"], "samples": [250, 1000], "dimensions": [8, 32]}
    options_of_cluster = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 1, "threads_per_worker": 1}
    (work / "short.toml").write_text("\n".join(f"{key} = {value}" for key, value in study.items()))
    environment, rows = dict(os.environ), {"local": [], "dask": []}
    with LocalCluster(**options_of_cluster) as cluster, Client(cluster, set_as_default=False) as client:
        os.environ.clear()  # The nanny sets its variables in this process too, where the local side would get them.
        os.environ.update(environment)
        for turn in range(1 if options.toy else 5):
            for side, where in (("local", ["--workers", 1]), ("dask", ["--scheduler", client.scheduler.address])):
                out = work / f"{side}{turn}"
                clfbench("run", work / "short.toml", *where, "--no-report", "--out", out)()
                rows[side].append(suite.load(out).rows)
    times = ["fit_seconds", "predict_seconds"]
    here, there = (
        pd.concat(each).groupby(["algorithm", "n_features", "n_samples"])[times].median() for each in rows.values()
    )
    ratios = (there / here).groupby("algorithm").median()
    print("Times on Dask / local, as medians:", ratios.round(3), sep="\n")
    furthest = max(ratios["fit_seconds"], key=lambda ratio: abs(ratio - 1))
    yield "fit_seconds on Dask / local, for the algorithm furthest from 1", None, None, furthest, (0.85, 1.15)
    yield "predict_seconds on Dask / local (median)", None, None, ratios["predict_seconds"].median(), (0.85, 1.15)


def peak_of_family(*words):
    """Runs clfbench, and gives the most memory that all its processes held together, with shared pages counted once."""
    peak = 0
    process = psutil.Popen([sys.executable, "-m", "suite", *map(str, words)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_full_info().pss for each in family))
        sleep(0.1)
    return peak


def wide(work, options):
    """Every default algorithm on 200 rows of 20,000 columns. Two splits keep two workers on the same algorithm."""
    X, y = make_classification(200, 500 if options.toy else 20_000, n_informative=20, random_state=0)
    pd.DataFrame(X.round(3)).add_prefix("x").assign(label=y).to_csv(work / "wide.csv", index=False)
    (work / "wide.toml").write_text(
        "splits = 2\ntest_size = 0.2\ndataset.wide = { path = 'wide.csv', target = 'label' }"
    )
    peak = peak_of_family("run", work / "wide.toml", "--workers", 2, "--out", work / "wide")
    rows = suite.load(work / "wide").rows
    print(rows.loc[rows["status"] != "ok", ["algorithm", "status", "reason"]].drop_duplicates().to_string())
    fine = (rows["status"] == "ok") | ((rows["status"] == "skipped") & (rows["reason"] != PENDING))
    share = fine.groupby(rows["algorithm"]).all().sum() / len(ALGORITHMS)
    yield "A wide table: share of algorithms run, or skipped with a reason", None, None, share, (1, 1)
    yield "A wide table: peak memory of all processes / 2 GB", None, None, peak / 2e9, (0, 1)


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
    yield "quick: seconds of `clfbench report`, beside the sweep's", drawing, from_command, drawing, (0, 5)
    yield "quick: megabytes of the page", None, None, (work / "quick/index.html").stat().st_size / 1e6, (0, 2)


def startup(work, options):
    again = clfbench("run", "quick", "--no-report", "--out", work / "quick")
    again()
    repeated, helped, imported = in_turns(
        7, again, clfbench("--help"), command(sys.executable, "-c", "import sklearn.ensemble")
    )
    yield "A finished run, repeated / import sklearn.ensemble", repeated, imported, repeated / imported, (0, 1.5)
    yield "clfbench --help / import sklearn.ensemble", helped, imported, helped / imported, (0, 0.3)


COMPARISONS = {each.__name__: each for each in (sweep, memory, bench, dask, wide, lazypredict, tiny, report, startup)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(COMPARISONS)} (all)")
    parser.add_argument("--telco", type=Path, help="IBM's Telco-Customer-Churn.csv; without it that row is left out")
    parser.add_argument("--toy", action="store_true", help="shrink the first five, to try the script")
    options, table = parser.parse_args(), []
    if unknown := set(options.names) - COMPARISONS.keys():
        parser.error(f"no comparison is named {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as work:
        for name in options.names or COMPARISONS:
            for title, ours, other, ratio, (low, high) in COMPARISONS[name](Path(work), options):
                table.append(
                    [title, ours, other, ratio, f"{low} to {high}", "met" if low <= ratio <= high else "MISSED"]
                )
    print(tabulate(table, ["Comparison", "Ours, s", "Other, s", "Ratio", "Target", ""], floatfmt=".3f"))
    return int(any(row[-1] != "met" for row in table))


if __name__ == "__main__":
    sys.exit(main())
