"""Regressions planted in a repository's commits: who finds them, of the check, asv, pytest-benchmark and git bisect.

All tools run what `clfbench init` sets up, with a tolerance of 10%. asv's environment is built before any clock starts.
"""

import json
import random
import re
import tempfile
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from benchmarks.compare.harness import ROOT, THIS_PYTHON, asv, clfbench, commit, git, machine, main, run, show
from benchmarks.compare.planted import ONE_CASE, algorithm, check, plant, project

MODELS = [algorithm("Forest", n_estimators=20), algorithm("AdaBoost", n_estimators=15), algorithm("MLP", max_iter=40)]
TWO_DATASETS = 'datasets = ["hypersphere", "hyperplane"]\nsamples = [400]\n'
TWELVE_CASES = TWO_DATASETS + "dimensions = [16, 32]\nsplits = 1\n" + "".join(MODELS)
TRIALS = [(0.2, False), (0.0, False), (0.0, True), (0.2, True)]
"""The slowdown planted in every fit, and whether the cores are kept busy."""


@contextmanager
def tracked(study):
    with project(study) as folder:
        clfbench("init", "--source", ROOT, folder=folder)
        asv("machine", "--yes", folder=folder)
        yield folder


@contextmanager
def tracked_and_built(options):
    with tracked(ONE_CASE + MODELS[0] if options.toy else TWELVE_CASES) as folder:
        commit(folder)
        asv("run", "--quick", "--dry-run", "--bench", "time_fit", "HEAD^!", folder=folder)
        yield folder


def by_check(folder):
    """Each of these gives the fit times called worse, the other measures called worse, and its seconds."""
    checked = check(folder, "--base", "git:HEAD~1")
    worse = [row["measure"] for row in checked.rows if row["verdict"] == "worse"]
    return worse.count("fit_seconds"), len(worse) - worse.count("fit_seconds"), checked.seconds


def by_asv(folder):
    done = asv("continuous", "--factor", "1.1", "HEAD~1", "HEAD", folder=folder, exit_codes=(0, 1))
    worse = re.findall(r"(?m)^\| \+ .*", done.stdout)
    fits = sum("time_fit" in line for line in worse)
    return fits, len(worse) - fits, done.seconds


def by_pytest_benchmark(folder):
    with tempfile.TemporaryDirectory() as storage:
        command = [THIS_PYTHON, "-m", "pytest", "benchmarks", "--benchmark-only", f"--benchmark-storage={storage}"]
        git(folder, "checkout", "-q", "HEAD~1")
        before = run(*command, "--benchmark-save=base", folder=folder)
        git(folder, "checkout", "-q", "main")
        comparing = ["--benchmark-save=head", "--benchmark-compare", "--benchmark-compare-fail=median:10%"]
        after = run(*command, *comparing, folder=folder, exit_codes=(0, 1))
        saved = (json.loads(file.read_text())["benchmarks"] for file in sorted(Path(storage).rglob("*.json")))
        base, head = ({one["fullname"]: one["stats"]["median"] for one in each} for each in saved)
    # Its own list of failures does not say which call was slower, so its rule is applied to what it saved.
    worse = [name for name in base if head[name] > 1.1 * base[name]]
    assert len(worse) == after.stderr.count("Field 'median' has failed"), after.stderr
    fits = sum("fit" in name.lower() for name in worse)
    return fits, len(worse) - fits, before.seconds + after.seconds


def peers(options):
    """Three commits of 12 cases: one 20% slower, and two identical, of which one runs on a busy machine."""
    trials = [TRIALS[number % len(TRIALS)] for number in range(options.rounds_or(3))]
    # The second check finds the sides that the first has built.
    tools = {"clfbench check, building its sides": by_check, "clfbench check": by_check}
    tools |= {"asv continuous": by_asv, "pytest-benchmark": by_pytest_benchmark}
    totals = {name: Counter() for name in tools}
    with tracked_and_built(options) as folder:
        for slowdown, busy in trials:
            for planted in (0.0, slowdown):
                plant(folder, slowdown=planted)
                commit(folder)
            for name, tool in tools.items():
                with machine(busy):
                    fits, others, seconds = tool(folder)
                totals[name]["caught"] += fits if slowdown else 0
                totals[name]["false"] += others + (0 if slowdown else fits)
                totals[name]["failed"] += not slowdown and bool(fits or others)
                totals[name]["seconds"] += seconds
    slowed = sum(bool(slowdown) for slowdown, _ in trials)
    cases = 1 if options.toy else 12
    header = [f"Of {len(trials) - slowed} identical commits, failed", "False alarms", f"Caught, of {slowed * cases}"]
    table = [[name, t["failed"], t["false"], t["caught"], t["seconds"] / len(trials)] for name, t in totals.items()]
    show(table, ["Tool", *header, "Seconds a commit"], ".1f")


FAULTS = {"score": {"spoiled": 0.15}, "time": {"slowdown": 0.2}}


def grow(folder, kind, seed, options):
    """Tags the start, adds 64 commits, and gives the one that plants the regression."""
    git(folder, "tag", "start")
    length = 4 if options.toy else 64
    place, commits = random.Random(seed).randrange(length), []
    for number in range(length):
        (folder / "notes.txt").write_text(str(number))
        if number == place:
            plant(folder, **FAULTS[kind])
        commits.append(commit(folder, f"Step {number}"))
    return commits[place]


def check_bisect(folder, *words):
    """Each of these gives the commits that it states as the cause."""
    checked = check(folder, "--base", "git:start", "--head", "git:main", "--bisect", *words)
    return {row["first_bad"] for row in checked.rows} - {""}


def asv_find(folder, benchmark):
    """It follows one benchmark, and takes the case that changed most."""
    said = asv("find", "start~1..main", benchmark, folder=folder, exit_codes=(0, 1)).stdout
    return {git(folder, "rev-parse", short) for short in re.findall(r"Greatest regression found: (\w+)", said)}


def git_bisect(folder, *words):
    with tempfile.TemporaryDirectory() as out:
        git(folder, "bisect", "start", "main", "start")
        command = [THIS_PYTHON.with_name("clfbench"), "check", "--base", "git:start", "--out", out, *words]
        said = git(folder, "bisect", "run", *command)
    git(folder, "bisect", "reset")
    return set(re.findall(r"(\w{40}) is the first bad commit", said))


def attempt(culprit, tool, *arguments):
    """Whether the tool names just the culprit, whether it names another commit, and its seconds."""
    start = perf_counter()
    found = tool(*arguments)
    return found == {culprit}, bool(found - {culprit}), perf_counter() - start


def show_attempts(attempts):
    table = []
    for key, each in sorted(attempts.items()):
        right, wrong, seconds = map(sum, zip(*each, strict=True))
        table.append([*key, len(each), right, wrong, seconds / len(each)])
    show(table, ["Planted", "Tool", "Histories", "Right", "Wrong and stated", "Seconds each"], ".1f")


def bisect(options):
    """Whether --bisect names the right one of 64 commits, in 20 small histories. Half run on a busy machine."""
    models, attempts = [*MODELS[:2], algorithm("MLP", max_iter=60)], defaultdict(list)
    for seed in range(options.rounds_or(20)):
        kind, busy = list(FAULTS)[seed % 2], seed % 4 > 1
        with project(ONE_CASE + models[seed % 3]) as folder:
            culprit = grow(folder, kind, seed, options)
            with machine(busy):
                outcome = attempt(culprit, check_bisect, folder)
        attempts[f"{kind}, {'busy' if busy else 'quiet'}", "clfbench check --bisect"].append(outcome)
    show_attempts(attempts)


def bisect_peers(options):
    """--bisect beside `asv find` and `git bisect run`, on two histories of 12 cases.

    All are told which commits to search and what kind of loss it is.
    """
    attempts = defaultdict(list)
    for seed in range(options.rounds_or(2)):
        kind = list(FAULTS)[seed % 2]
        words, benchmark = (["--scores-only"], "track_accuracy_error") if kind == "score" else ([], "time_fit")
        with tracked_and_built(options) as folder:
            culprit = grow(folder, kind, 100 + seed, options)
            attempts[kind, "clfbench check --bisect"].append(attempt(culprit, check_bisect, folder, *words))
            attempts[kind, "asv find"].append(attempt(culprit, asv_find, folder, benchmark))
            attempts[kind, "git bisect run"].append(attempt(culprit, git_bisect, folder, *words))
    show_attempts(attempts)


if __name__ == "__main__":
    main(__doc__, [peers, bisect, bisect_peers])
