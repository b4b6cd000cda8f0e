"""The speed of runs and reports under the default settings, beside their own timed calls and beside peers."""

import os
import shutil
import tempfile
import warnings
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd
from joblib import cpu_count
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, precision_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier
lazy from distributed import Client, LocalCluster
lazy from playwright.sync_api import sync_playwright

import suite
from benchmarks.compare.harness import (
    THIS_PYTHON,
    Figure,
    clfbench,
    in_new_process,
    in_turns,
    install_peer,
    main,
    run,
    seconds_of,
    show,
    show_figures,
)

SEVEN = ["knn", "svc", "tree", "adaboost", "random_forest", "mlp", "logistic"]
EIGHT = "knn,tree,random_forest,adaboost,gradient_boosting,logistic,naive_bayes,lda"
TEN = f"{EIGHT},mlp,majority"
"""The default comparison on Adult, less those that LazyPredict cannot cross-validate there."""
TOY = {"algorithms": SEVEN, "datasets": ["hypersphere"], "dimensions": [4], "samples": [300]}
TIMES = ["fit_seconds", "predict_seconds"]


def study_file(options, study):
    path = options.work / "study.toml"
    path.write_text("\n".join(f"{key} = {value}" for key, value in study.items()))
    return path


def fresh_run(*words, python=THIS_PYTHON):
    """The seconds of a whole `clfbench run` that has nothing to reuse, and its rows."""
    with tempfile.TemporaryDirectory() as out:
        seconds = clfbench("run", *words, "--out", out, python=python).seconds
        return seconds, suite.load(out).rows


def quick(options):
    return ["quick", "--dimensions", 2, "--samples", 100, "--splits", 2] if options.toy else ["quick"]


def median_seconds(rounds, *commands):
    return [median(done.seconds for done in each) for each in in_turns(rounds, *commands)]


def sweep(options):
    """A whole sweep of 630 fits, against the fit and predict times that it reports."""
    axes = {"datasets": ["hypersphere", "noisy", "digits"], "dimensions": [4, 16, 64], "samples": [600, 3000]}
    study = study_file(options, TOY if options.toy else {"algorithms": SEVEN, **axes})
    commands = (partial(fresh_run, study, "--no-report", python=python) for python in options.pythons.values())
    figures = []
    for install, runs in zip(options.pythons, in_turns(options.rounds_or(1), *commands), strict=True):
        assert all(rows["memory_bytes"].notna().all() for _, rows in runs)
        whole = np.array([seconds for seconds, _ in runs])
        timed = np.array([rows[TIMES].sum(axis=None) / cpu_count() for _, rows in runs])
        title = f"A sweep of {len(runs[0][1])} fits / its timed calls per core, {install} install"
        figures.append(Figure(title, median(whole / timed), high=1.35, ours=median(whole), other=median(timed)))
    show_figures(*figures)
    return figures[0].met


def separate_fits_bytes(study, rows):
    """For a process of its own, since `load_case` limits the threads from then on."""
    warnings.simplefilter("ignore")
    found = []
    for row in rows:
        case, split = (
            (row["algorithm"], row["dataset"], row["n_features"], row["n_samples"]),
            suite.split_of(row, **study),
        )
        # The first fit is a warm-up, and both have the row's seed.
        for _ in range(2):
            model, _ = suite.load_case(study, *case)
            if "random_state" in model.get_params():
                model.set_params(random_state=split.seed)
            added = suite.added_bytes(partial(model.fit, split.X_train.copy(), split.y_train.copy()))
        found.append(added)
    return np.array(found)


def memory(options):
    """Times with the `memory` extra and without, and its readings against a separate fit's.

    The two take turns case by case, so that both meet the same machine.
    """
    axes = {"datasets": ["hypersphere", "digits"], "dimensions": [4, 64], "samples": [600, 3000]}
    study = (TOY if options.toy else {"algorithms": SEVEN, **axes}) | {"splits": 3}
    extras, found = {True: ["train", "latency", "memory"], False: ["train", "latency"]}, {True: [], False: []}
    for number, case in enumerate(product(*(study[axis] for axis in TOY))):
        one_case = study | {axis: [value] for axis, value in zip(TOY, case, strict=True)}
        for has_memory in (True, False) if number % 2 else (False, True):
            found[has_memory].append(suite.run(**one_case, extras=extras[has_memory], workers=1))
    ours, without = (pd.concat(found[has_memory], ignore_index=True) for has_memory in (True, False))
    ratios = ours[TIMES] / without[TIMES]
    show(ratios.groupby(ours["algorithm"]).median(), ["With memory / without", *TIMES], ".3f")

    checked = ours[ours["split"] == 1]
    separate = in_new_process(separate_fits_bytes, study, checked.to_dict("records"))
    near = (checked["memory_bytes"] - separate).abs() <= np.maximum(0.1 * separate, 1e6)
    if not near.all():
        columns = ["algorithm", "dataset", "n_features", "n_samples", "memory_bytes", "separate"]
        show(checked.assign(separate=separate).loc[~near, columns], columns)
    return show_figures(
        Figure("fit_seconds with memory / without (median)", ratios["fit_seconds"].median(), 0.97, 1.03),
        Figure("predict_seconds with memory / without (median)", ratios["predict_seconds"].median(), 0.9, 1.1),
        Figure(f"Share of {len(near)} fits within 10% or 1 MB of a separate fit's memory", near.mean(), 1, 1),
    )


def bench(options):
    """What `make bench` runs."""
    seconds, _ = fresh_run(*quick(options))
    return show_figures(Figure("Seconds of the quick study with its report", seconds, high=60))


def dask(options):
    """Millisecond fits on one local worker and on one of Dask's, under its nanny, in turns."""
    names = ["knn", "tree", "logistic", "naive_bayes", "lda", "qda"]
    axes = {"datasets": ["noisy"], "samples": [250, 1000], "dimensions": [8, 32]}
    command = partial(fresh_run, study_file(options, {"algorithms": names, **axes}), "--no-report")
    one_worker = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 1, "threads_per_worker": 1}
    environment = dict(os.environ)
    with LocalCluster(**one_worker) as cluster, Client(cluster, set_as_default=False) as client:
        os.environ.clear()  # The nanny sets its variables in this process too, where the local side would get them.
        os.environ.update(environment)
        sides = partial(command, "--workers", 1), partial(command, "--scheduler", client.scheduler.address)
        runs = in_turns(options.rounds_or(5), *sides)
    case = ["algorithm", "n_features", "n_samples"]
    here, there = (pd.concat(rows for _, rows in each).groupby(case)[TIMES].median() for each in runs)
    ratios = (there / here).groupby("algorithm").median()
    show(ratios, ["On Dask / local", *TIMES], ".3f")
    furthest = max(ratios["fit_seconds"], key=lambda ratio: abs(ratio - 1))
    return show_figures(
        Figure("fit_seconds on Dask / local, for the algorithm furthest from 1", furthest, 0.85, 1.15),
        Figure("predict_seconds on Dask / local (median)", ratios["predict_seconds"].median(), 0.85, 1.15),
    )


def lazypredict_seconds(python, path, target, n_jobs, algorithms):
    return run(python, "-P", Path(__file__).with_name("lazy_peer.py"), path, target, n_jobs, algorithms).seconds


def lazypredict(options):
    """Eight algorithms on five folds of Telco and of a larger table, beside LazyPredict at its best `n_jobs`."""
    python, size = install_peer(options.work / "peer", "lazypredict"), 200 if options.toy else 20_000
    X, y = make_classification(size, 16, n_informative=8, weights=[0.7], flip_y=0.05, random_state=1)
    table = pd.DataFrame(X.round(4)).add_prefix("x").assign(label=y)
    for column in ("x0", "x1", "x2", "x3"):
        table[column] = pd.qcut(table[column], 5, labels=list("abcde"))
    table.to_csv(options.work / "large.csv", index=False)

    def compared(name, path, target, goal, rounds):
        def our_seconds():
            return fresh_run(path, "--target", target, "--algorithms", EIGHT, "--no-report")[0]

        peers = (partial(lazypredict_seconds, python, path, target, n_jobs, EIGHT) for n_jobs in (1, -1))
        ours, *theirs = map(median, in_turns(options.rounds_or(rounds), our_seconds, *peers))
        return Figure(f"LazyPredict / clfbench, {name}", min(theirs) / ours, goal, ours=ours, other=min(theirs))

    figures = [compared("Telco", options.telco, "Churn", goal=2, rounds=3)] if options.telco else []
    return show_figures(*figures, compared(f"{size:,} rows", options.work / "large.csv", "label", goal=1.5, rounds=1))


def race(options):
    """Whole commands with --race, beside the full comparison and LazyPredict. It takes --adult or --telco."""

    def seconds_and_winner(path, target, *words):
        smaller = ["--samples", 200, "--no-report"] if options.toy else []
        with tempfile.TemporaryDirectory() as out:
            seconds = clfbench("run", path, "--target", target, "--out", out, *words, *smaller).seconds
            return seconds, suite.load(out).leaderboard()["algorithm"].iloc[0]

    if not options.adult:
        options.needs("telco")
    figures = []
    for name, path, target, goal in [("Adult", options.adult, "-1", 3), ("Telco", options.telco, "Churn", 2)]:
        if path:
            (raced, winner), (full, best) = seconds_and_winner(path, target, "--race"), seconds_and_winner(path, target)
            title = f"{name}: in full ({best} wins) / raced ({winner} wins)"
            figures.append(Figure(title, full / raced, goal, ours=raced, other=full))
    if options.adult:
        names = "lda,majority" if options.toy else TEN
        raced, _ = seconds_and_winner(options.adult, "-1", "--race", "--algorithms", names)
        peer = lazypredict_seconds(install_peer(options.work / "peer", "lazypredict"), options.adult, "-1", -1, names)
        figures.append(Figure("Adult: LazyPredict / raced", peer / raced, 5, ours=raced, other=peer))
    return show_figures(*figures)


def tiny(options):
    """2,000 fits of a millisecond in a running Python, beside `cross_validate` with ten of our metrics."""
    X, y = make_classification(200, 8, random_state=2)
    models = {
        "tree": DecisionTreeClassifier(random_state=0),
        "naive_bayes": GaussianNB(),
        "lda": LinearDiscriminantAnalysis(),
        "logistic": LogisticRegression(max_iter=1000, random_state=0),
    }
    names = ["accuracy", "balanced_accuracy", "f1", "f1_weighted", "precision", "recall", "roc_auc"]
    scoring = {name: name for name in [*names, "neg_log_loss", "neg_brier_score"]}
    scoring["weighted"] = make_scorer(precision_score, average="weighted")
    repeats, workers = 1 if options.toy else 100, cpu_count()
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)

    def theirs():  # scaled once beforehand, which spares it a Pipeline
        for model in models.values():
            cross_validate(model, scale(X), y, scoring=scoring, cv=folds, n_jobs=workers)

    def ours():
        rows = suite.run(algorithms=list(models), datasets={"tiny": (X, y)}, repeats=repeats, workers=workers)
        assert (rows["status"] == "ok").sum() == 20 * repeats

    mine, peer = map(median, in_turns(options.rounds_or(3), partial(seconds_of, ours), partial(seconds_of, theirs)))
    return show_figures(Figure("cross_validate / suite.run, on tiny fits", peer / mine, 5, ours=mine, other=peer))


def startup(options):
    """A finished run repeated, and --help, beside an import of scikit-learn."""
    again = partial(clfbench, "run", *quick(options), "--no-report", "--out", options.work / "quick")
    again()
    commands = again, partial(clfbench, "--help"), partial(run, THIS_PYTHON, "-c", "import sklearn.ensemble")
    repeated, helped, imported = median_seconds(options.rounds_or(7), *commands)
    return show_figures(
        Figure("A finished run, repeated / the import", repeated / imported, high=1.5, ours=repeated, other=imported),
        Figure("clfbench --help / the import", helped / imported, high=0.3, ours=helped, other=imported),
    )


METRICS = ["mcc", "f1_macro", "jaccard_macro"]
"""A built-in metric, a scorer that clfbench computes, and one that scikit-learn does."""


def report(options):
    """The quick study's report."""
    clfbench("run", *quick(options), "--no-report", "--out", options.work)
    [seconds] = median_seconds(options.rounds_or(3), partial(clfbench, "report", options.work))
    return show_figures(
        Figure("Seconds of `clfbench report`", seconds, high=5),
        Figure("Megabytes of the page", (options.work / "index.html").stat().st_size / 1e6, high=2),
    )


def page(options):
    """How soon the page of 100 datasets × 17 algorithms can be used, in Chromium.

    The algorithms are trees of 17 depths, since their cost does not matter here.
    """
    random, labels = np.random.default_rng(0), np.arange(300) % 2
    names = [f"table{number}" for number in range(12 if options.toy else 100)]
    tables = {name: (random.normal(size=(300, 8)) + random.random(8) * labels[:, None], labels) for name in names}
    trees = {f"depth{n}": {"estimator": "tree", "params": {"max_depth": n}} for n in range(1, 18)}
    results = suite.benchmark(datasets=tables, algorithm=trees, progress=False)
    start = perf_counter()
    path = results.report(options.work)
    written = perf_counter() - start
    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        start = perf_counter()
        tab.goto(path.resolve().as_uri())
        tab.locator("figure svg").first.wait_for()
        opened = perf_counter() - start
        tab.locator(".toolbar [name=Dataset]").select_option(names[-1])
        tab.locator("#main figure").first.scroll_into_view_if_needed()
        tab.locator("#main figure svg", has_text=names[-1]).first.wait_for()
        picked = perf_counter() - start
    return show_figures(
        Figure("Seconds to write the report", written),
        Figure("Megabytes of the page", path.stat().st_size / 1e6),
        Figure("Seconds to the first chart", opened, high=3),
        Figure("Seconds to the last dataset's, once picked", picked),
    )


def reranking(options):
    """Another metric on a finished run of --tables, against the run itself. Commands are timed whole."""
    out, smaller = options.work, ["--algorithms", "lda,majority"] if options.toy else []
    command = partial(
        clfbench, "run", options.needs("tables"), "--target", -1, *smaller, "--out", out, exit_codes=(0, 1)
    )
    times = {"run": command().seconds}
    fits = suite.load(out).rows["fit_seconds"]
    for metric in METRICS:
        times[f"load and ranked_by({metric!r})"] = seconds_of(lambda name: suite.load(out).ranked_by(name), metric)
    times["report --metric mcc"] = clfbench("report", out, "--metric", "mcc").seconds
    times["run --metric mcc --no-report"] = command("--metric", "mcc", "--no-report").seconds
    show(
        [[name, seconds, seconds / times["run"]] for name, seconds in times.items()],
        ["", "Seconds", "Share of the run"],
        ".3f",
    )
    print(f"{len(fits.compare(suite.load(out).rows['fit_seconds']))} of {len(fits)} rows were fitted again.\n")


if __name__ == "__main__":
    main(
        __doc__,
        [sweep, memory, bench, dask, lazypredict, race, tiny, startup, report, page, reranking],
        side_by_side=[sweep],
        telco="IBM's Telco-Customer-Churn.csv; without it, its rows are left out",
        tables="a folder of tables whose last column is the label",
        adult="UCI's Adult training table, which has no header; without it, its rows are left out",
    )
