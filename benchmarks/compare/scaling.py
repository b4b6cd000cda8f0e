"""Time and memory at large sizes: many cases, many rows, many columns and many tables."""

import contextlib
import os
import subprocess
import sys
from time import perf_counter, sleep

import numpy as np
import pandas as pd
import psutil
from sklearn.datasets import make_classification

import suite
from benchmarks.compare.harness import THIS_PYTHON, Figure, in_new_process, main, show, show_figures

RUN = [THIS_PYTHON.with_name("clfbench"), "run"]


def cost(*words):
    """A whole command's seconds, and the peak megabytes of its largest process."""
    start = perf_counter()
    process = subprocess.Popen([*RUN, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return perf_counter() - start, usage.ru_maxrss / 1000


def grows_linearly(what, count, cost_of):
    small, large = cost_of(count), cost_of(10 * count)
    table = [
        [unit, before, after, after / before]
        for unit, before, after in zip(("Seconds", "MB"), small, large, strict=True)
    ]
    show(table, [what, f"{count:,}", f"{10 * count:,}", "Ratio (linear is 10)"], ".1f")
    return all(ratio <= 11 for *_, ratio in table)


def cases(options):
    """2,000 and 20,000 cases, with the report."""

    def cost_of(count):
        sizes = ",".join(map(str, range(20, 20 + count // 80)))
        axes = ["--dimensions", ",".join(map(str, range(2, 12))), "--samples", sizes, "--splits", 1]
        names = ["--algorithms", "tree,naive_bayes,lda,majority", "--datasets", "noisy,gaussians"]
        return cost("quick", *names, *axes, "--out", options.work / str(count))

    return grows_linearly("Cases", 80 if options.toy else 2000, cost_of)


def write_table(path, count):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(count, 8)).round(4)).add_prefix("x").mask(random.random((count, 8)) < 0.02)
    table["id"] = np.arange(count)
    table["plan"] = random.choice(["basic", "plus", "gold"], count)
    table["town"] = pd.Series(random.integers(5000, size=count)).map("town {}".format)
    table["joined"] = np.datetime64("2020-01-01") + random.integers(2000, size=count).astype("timedelta64[D]")
    table.assign(label=random.choice(["yes", "no"], count)).to_csv(path, index=False)


def rows(options):
    """100,000 and 1,000,000 rows, read and prepared for five folds."""

    def cost_of(count):
        path = options.work / "table.csv"
        in_new_process(write_table, path, count)  # since a child inherits its parent's peak memory
        words = ["--target", "label", "--algorithms", "majority", "--no-report", "--out", options.work / str(count)]
        return cost(path, *words)

    return grows_linearly("Rows", 200 if options.toy else 100_000, cost_of)


def watched(command, reading, interval):
    """Runs the command, and gives what `reading` said of its process at each interval."""
    process, readings = psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL), []
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            readings.append(reading(process))
        sleep(interval)
    if process.returncode:
        sys.exit(f"The study exited with {process.returncode}.")
    return readings


def family_bytes(process):
    """With shared pages counted once."""
    return sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)])


def wide(options):
    """Every default algorithm on 200 rows of 20,000 columns. Two splits keep two workers on the same algorithm."""
    work = options.work
    X, y = make_classification(200, 500 if options.toy else 20_000, n_informative=20, random_state=0)
    pd.DataFrame(X.round(3)).add_prefix("x").assign(label=y).to_csv(work / "wide.csv", index=False)
    (work / "wide.toml").write_text(
        "splits = 2\ntest_size = 0.2\ndataset.wide = { path = 'wide.csv', target = 'label' }"
    )
    peak = max(watched([*RUN, work / "wide.toml", "--workers", 2, "--out", work / "wide"], family_bytes, 0.1))
    results = suite.load(work / "wide").rows
    columns = ["algorithm", "status", "reason"]
    show(results.loc[results["status"] != "ok", columns].drop_duplicates().to_numpy(), columns)
    fine = (results["status"] == "ok") | ((results["status"] == "skipped") & (results["reason"] != "not run yet"))
    return show_figures(
        Figure(
            "Share of algorithms run, or skipped with a reason", fine.groupby(results["algorithm"]).all().mean(), 1, 1
        ),
        Figure("Peak GB of all processes", peak / 1e9, high=2),
    )


MANY_TABLES = """
import sys
from pathlib import Path

import suite
from suite.study import catalogue

assert catalogue.HELD_BYTES
if sys.argv[2] == "held":
    catalogue.HELD_BYTES = sys.maxsize
files = sorted(Path(sys.argv[1]).iterdir())
tables = {path.stem: {"path": str(path), "target": -1, "split": "random"} for path in files}
rows = suite.run(algorithms=["naive_bayes", "majority"], dataset=tables, splits=2, workers=1)
assert (rows["status"] == "ok").all()
"""


def command_and_worker_bytes(process):
    return process.memory_info().rss, max((worker.memory_info().rss for worker in process.children()), default=0)


def children_seconds():
    times = os.times()
    return times.children_user + times.children_system


def tables(options):
    """Peak resident memory for 60 tables of 10,000 × 30, all held and with all but a few in temporary files."""
    random, (count, length) = np.random.default_rng(0), (2, 100) if options.toy else (60, 10_000)
    for number in range(count):
        values = np.column_stack([random.integers(1000, size=(length, 30)), random.integers(2, size=length)])
        np.savetxt(options.work / f"table{number}.csv", values, "%d", ",")
    table = []
    for way in ("held", "stored"):
        before = children_seconds()
        readings = watched([THIS_PYTHON, "-c", MANY_TABLES, options.work, way], command_and_worker_bytes, 0.05)
        table.append([way, *np.max(readings, axis=0) / 1e6, children_seconds() - before])
    show(table, ["Tables", "Command, MB", "Worker, MB", "CPU s"], ".0f")


if __name__ == "__main__":
    main(__doc__, [cases, rows, wide, tables])
