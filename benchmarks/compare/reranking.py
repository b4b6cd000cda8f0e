"""How long another metric takes on a finished run, against the run itself.

    python benchmarks/compare/reranking.py FOLDER --target -1 [other options of `clfbench run`]

Each command is timed whole, with its imports.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import pandas as pd
from tabulate import tabulate

import suite
from suite.results.rescoring import ranked_by

METRICS = ["mcc", "f1_macro", "jaccard_macro"]
"""A built-in metric, a scorer that clfbench computes, and one that scikit-learn does."""


def seconds_of(*arguments: str) -> float:
    start = perf_counter()
    done = subprocess.run([sys.executable, "-m", "suite", *arguments], capture_output=True, text=True, check=False)
    if done.returncode > 1 or "Traceback" in done.stderr:
        sys.exit(done.stderr)
    return perf_counter() - start


def main(study: list[str]) -> None:
    with tempfile.TemporaryDirectory() as out:
        run = ["run", *study, "--out", out]
        whole = seconds_of(*run)
        fits = pd.read_csv(Path(out, "results.csv"))["fit_seconds"]
        times = {"run": whole}
        for metric in METRICS:
            start = perf_counter()
            ranked_by(suite.load(out), metric)
            times[f"load and ranked_by({metric!r})"] = perf_counter() - start
        times["report --metric mcc"] = seconds_of("report", out, "--metric", "mcc")
        times["run --metric mcc --no-report"] = seconds_of(*run, "--metric", "mcc", "--no-report")
        refitted = fits.compare(pd.read_csv(Path(out, "results.csv"))["fit_seconds"])
    rows = [[name, seconds, seconds / whole] for name, seconds in times.items()]
    print(tabulate(rows, ["", "seconds", "share of the run"], floatfmt=".3f"))
    print(f"{len(refitted)} of {len(fits)} rows were fitted again.")


if __name__ == "__main__":
    main(sys.argv[1:])
