"""How often does the report find a drift in a history, and how often something in a flat one?

It first has asv measure one commit again and again, for this machine's own noise. Each simulated history is a stretch
of those runs in a new order of blocks, so that the machine's slow and fast spells stay in it.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from benchmarks.compare.check_peers import require
from benchmarks.compare.check_trials import algorithm, commit, git, repository, timed
from suite.history.review import review
from suite.results import asv
from suite.results.schema import CALL_TIMES, CASE, COLUMNS, HISTORY, Run, RunFacts, frame
from suite.tracking.scaffold.writing import init

STUDY = (
    'datasets = ["hypersphere", "hyperplane"]\nsamples = [400]\n'
    + algorithm("Forest", n_estimators=20)
    + algorithm("AdaBoost", n_estimators=15)
    + algorithm("MLP", max_iter=40)
)
RUNS = 40
BLOCK = 3
TRIALS = 200


def measure_noise():
    with repository(STUDY) as folder:
        init(folder, str(Path(__file__).parents[2]))
        require(timed(folder, "asv", "machine", "--yes")[0], 0)
        for _ in range(RUNS):
            commit(folder)
            options = ["-E", "existing", "--set-commit-hash", git(folder, "rev-parse", "HEAD")]
            require(timed(folder, "asv", "run", *options, "--bench", "time_|accuracy|memory")[0], 0)
        return asv.read(folder / ".asv/results").rows[[*CASE, "place", "accuracy", "memory_bytes", *CALL_TIMES]]


def changes(runs, length, random, slowdown=0.0, loss=0.0, step=False):
    """What the report finds when one algorithm gets worse, evenly from the first commit to the last or all at once."""
    starts = random.integers(len(runs) - BLOCK + 1, size=length)
    order, rows = (starts[:, None] + np.arange(BLOCK)).ravel()[:length], []
    worse, at = random.choice(["Forest", "AdaBoost", "MLP"]), random.integers(3, length - 2)
    for place, run in enumerate(order):
        share = float(place >= at) if step else place / (length - 1)
        for row in runs[run]:
            row = row | {"commit": f"c{place}", "place": place, "split": 0, "status": "ok", "varied": ""}
            if row["algorithm"] == worse:
                row |= {"fit_seconds": row["fit_seconds"] * (1 + slowdown) ** share}
                row |= {"accuracy": row["accuracy"] - loss * share}
            rows.append(row)
    found = (change for one in review(Run(frame(rows, COLUMNS | HISTORY), RunFacts(name=""))) for change in one.changes)
    return worse, [change for change in found if change.shape in ("step", "drift")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--noise", type=Path, help="a CSV file to keep asv's runs in, or to take them from")
    path = parser.parse_args().noise
    noise = pd.read_csv(path) if path and path.exists() else measure_noise()
    if path:
        noise.to_csv(path, index=False)
    spread = np.log(noise.set_index(["dataset", "algorithm"])["fit_seconds"]).groupby(level=[0, 1]).std().median()
    print(f"A fit time's standard deviation over {RUNS} runs of one commit: {spread:.1%}\n")
    runs, random = [rows.to_dict("records") for _, rows in noise.groupby("place")], np.random.default_rng(0)
    table = []
    for length in (12, 30):
        row = [length, np.mean([bool(changes(runs, length, random)[1]) for _ in range(TRIALS)])]
        plants = [("fit_seconds", {"slowdown": 0.3}), ("accuracy", {"loss": 0.03})]
        for measure, plant in [*plants, ("fit_seconds", {"slowdown": 0.3, "step": True})]:
            trials = (changes(runs, length, random, **plant) for _ in range(TRIALS))
            row.append(
                np.mean(
                    [
                        (worse, measure, "worse") in {(c.name, c.measure, c.kind) for c in found}
                        for worse, found in trials
                    ]
                )
            )
        table.append(row)
    header = ["commits", "flat, with a finding", "30% drift in time", "0.03 drift in score", "30% step in time"]
    print(tabulate(table, header, "github", floatfmt=["g", *[".1%"] * 4]))


if __name__ == "__main__":
    main()
