"""The check beside `asv continuous` and pytest-benchmark's own comparison, on the same commits of one repository.

All three run what `clfbench init` sets up, with a tolerance of 10%. asv's environment is built before any clock starts.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tabulate import tabulate

from benchmarks.compare.check_trials import algorithm, check, commit, load, plant, repository, timed
from suite.tracking.scaffold.writing import init

STUDY = (
    'datasets = ["hypersphere", "hyperplane"]\ndimensions = [16, 32]\nsamples = [400]\nsplits = 1\n'
    + algorithm("Forest", n_estimators=20)
    + algorithm("AdaBoost", n_estimators=15)
    + algorithm("MLP", max_iter=40)
)
CASES = 12
TRIALS = [(0.2, False), (0.0, False), (0.0, True), (0.2, True)]
"""The slowdown planted in every fit, and whether the cores are kept busy."""


def require(done, *codes):
    if done.returncode not in codes:
        sys.exit(done.stdout + done.stderr)


def ours(folder):
    """Each of these gives the fit times called worse, the other measures called worse, and its seconds."""
    result = check(folder, "--base", "git:HEAD~1")
    worse = [row["measure"] for row in result.rows if row["verdict"] == "worse"]
    return worse.count("fit_seconds"), len(worse) - worse.count("fit_seconds"), result.seconds


def asv(folder):
    done, seconds = timed(folder, "asv", "continuous", "--factor", "1.1", "HEAD~1", "HEAD")
    require(done, 0, 1)
    worse = re.findall(r"(?m)^\| \+ .*", done.stdout)
    fits = sum("time_fit" in line for line in worse)
    return fits, len(worse) - fits, seconds


def pytest_benchmark(folder):
    with tempfile.TemporaryDirectory() as storage:
        command = ["pytest", "benchmarks", "--benchmark-only", f"--benchmark-storage={storage}"]
        subprocess.run(["git", "-C", folder, "checkout", "-q", "HEAD~1"], check=True)
        done, before = timed(folder, *command, "--benchmark-save=base")
        require(done, 0)
        subprocess.run(["git", "-C", folder, "checkout", "-q", "main"], check=True)
        comparing = ["--benchmark-save=head", "--benchmark-compare", "--benchmark-compare-fail=median:10%"]
        done, after = timed(folder, *command, *comparing)
        require(done, 0, 1)
        saved = (json.loads(file.read_text())["benchmarks"] for file in sorted(Path(storage).rglob("*.json")))
        base, head = ({one["fullname"]: one["stats"]["median"] for one in run} for run in saved)
    # Its own list of failures does not say which call was slower, so its rule is applied to what it saved.
    worse = [name for name in base if head[name] > 1.1 * base[name]]
    assert len(worse) == done.stderr.count("Field 'median' has failed"), done.stderr
    fits = sum("fit" in name.lower() for name in worse)
    return fits, len(worse) - fits, before + after


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=3, choices=range(1, len(TRIALS) + 1))
    trials = TRIALS[: parser.parse_args().trials]
    # The second check finds the sides that the first has built.
    tools = {"clfbench check, building its sides": ours, "clfbench check": ours}
    tools |= {"asv continuous": asv, "pytest-benchmark": pytest_benchmark}
    totals = {name: defaultdict(float) for name in tools}
    with repository(STUDY) as folder:
        init(folder, str(Path(__file__).parents[2]))
        commit(folder)
        require(timed(folder, "asv", "machine", "--yes")[0], 0)
        require(timed(folder, "asv", "run", "--quick", "--dry-run", "--bench", "time_fit", "HEAD^!")[0], 0)
        for slowdown, busy in trials:
            for planted in (0.0, slowdown):
                plant(folder, slowdown=planted)
                commit(folder)
            for name, tool in tools.items():
                with load(busy):
                    fits, others, seconds = tool(folder)
                totals[name]["caught"] += fits if slowdown else 0
                totals[name]["false"] += others + (0 if slowdown else fits)
                totals[name]["failed"] += not slowdown and bool(fits or others)
                totals[name]["seconds"] += seconds
    slowed = sum(bool(slowdown) for slowdown, _ in trials)
    header = [f"of {len(trials) - slowed} identical commits, failed", "false alarms", f"caught of {slowed * CASES}"]
    table = [[name, t["failed"], t["false"], t["caught"], t["seconds"] / len(trials)] for name, t in totals.items()]
    print(tabulate(table, ["tool", *header, "seconds a trial"], "github", floatfmt=("", "g", "g", "g", ".1f")))


if __name__ == "__main__":
    main()
