"""Does --bisect name the right commit, and how soon? Each history has 64 commits, of which one plants a regression.

`histories` tries many small ones, half of them on a busy machine. `peers` gives a study of 12 cases to `asv find` and
to `git bisect run` with the plain check too. Both peers are told which commits to search and what kind of loss it is.
"""

import argparse
import random
import re
import shlex
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

from benchmarks.compare.check_peers import STUDY, require
from benchmarks.compare.check_trials import algorithm, check, commit, git, load, plant, repository, timed
from suite.tracking.scaffold.writing import init

COMMITS = 64
SMALL = 'datasets = ["hypersphere"]\nsamples = [400]\nsplits = 1\n'
MODELS = [algorithm("Forest", n_estimators=20), algorithm("AdaBoost", n_estimators=15), algorithm("MLP", max_iter=60)]
PLANTS = {"score": {"spoiled": 0.15}, "time": {"slowdown": 0.2}}


def grow(folder, kind, seed):
    """Tags the start, adds the commits, and gives the one that plants the regression."""
    git(folder, "tag", "start")
    place, commits = random.Random(seed).randrange(COMMITS), []
    for number in range(COMMITS):
        (folder / "notes.txt").write_text(str(number))
        if number == place:
            plant(folder, **PLANTS[kind])
        commits.append(commit(folder, f"Step {number}"))
    return commits[place]


def options_for(kind):
    return ["--scores-only"] if kind == "score" else []


def ours(folder, *options):
    """Each of these gives the commits that it states as the cause."""
    result = check(folder, "--base", "git:start", "--head", "git:main", "--bisect", *options)
    return {row["first_bad"] for row in result.rows} - {""}


def asv_find(folder, kind):
    """It follows one benchmark, and takes the case that changed most."""
    benchmark = "track_accuracy_error" if kind == "score" else "time_fit"
    done, _ = timed(folder, "asv", "find", "start~1..main", benchmark)
    found = re.findall(r"Greatest regression found: (\w+)", done.stdout)
    return {git(folder, "rev-parse", short) for short in found}


def git_bisect(folder, kind):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "suite", "check", "--base", "git:start", "--out", out, *options_for(kind)]
        git(folder, "bisect", "start", "main", "start")
        said = git(folder, "bisect", "run", "sh", "-c", shlex.join(command))
    git(folder, "bisect", "reset")
    return set(re.findall(r"(\w{40}) is the first bad commit", said))


def histories(count):
    for seed in range(count):
        kind, busy = list(PLANTS)[seed % 2], seed % 4 > 1
        with repository(SMALL + MODELS[seed % 3]) as folder:
            culprit = grow(folder, kind, seed)
            start = time.monotonic()
            with load(busy):
                found = ours(folder)
        yield (
            f"{kind}, {'busy' if busy else 'quiet'}",
            "clfbench check --bisect",
            found,
            culprit,
            time.monotonic() - start,
        )


def peers(count):
    tools = {
        "clfbench check --bisect": lambda folder, kind: ours(folder, *options_for(kind)),
        "asv find": asv_find,
        "git bisect run": git_bisect,
    }
    for seed in range(count):
        kind = list(PLANTS)[seed % 2]
        with repository(STUDY) as folder:
            init(folder, str(Path(__file__).parents[2]))
            commit(folder)
            require(timed(folder, "asv", "machine", "--yes")[0], 0)
            require(timed(folder, "asv", "run", "--quick", "--dry-run", "--bench", "time_fit", "HEAD^!")[0], 0)
            culprit = grow(folder, kind, 100 + seed)
            for name, tool in tools.items():
                start = time.monotonic()
                yield kind, name, tool(folder, kind), culprit, time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["histories", "peers"])
    parser.add_argument("count", type=int)
    options, groups = parser.parse_args(), {}
    for kind, tool, found, culprit, seconds in {"histories": histories, "peers": peers}[options.trial](options.count):
        print(kind, tool, found == {culprit}, f"{seconds:.1f} s", file=sys.stderr, flush=True)
        groups.setdefault((kind, tool), []).append((found == {culprit}, bool(found - {culprit}), seconds))
    table = [
        [*key, len(each), *(sum(column) for column in zip(*each, strict=True))] for key, each in sorted(groups.items())
    ]
    header = ["planted", "tool", "histories", "right", "wrong and stated", "seconds each"]
    print(tabulate([[*row[:-1], row[-1] / row[2]] for row in table], header, "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
