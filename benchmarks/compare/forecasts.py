"""Forecasts from 250, 500 and 1,000 rows, beside what is then measured at 10,000.

    python -m benchmarks.compare.forecasts TABLE:TARGET...

Each table needs 12,500 rows. It needs a quiet machine, and exits 1 if a target is missed.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

import suite

SIZES, FAR = [250, 500, 1000], 10_000
SETTINGS = {"splits": 3, "test_size": 0.2, "extras": [], "progress": False}


def beside_the_truth(path, target):
    table = {Path(path).stem: {"path": path, "target": target, "split": "random"}}
    forecast = suite.benchmark(dataset=table, samples=SIZES, **SETTINGS).forecast()
    measured = suite.benchmark(dataset=table, samples=[FAR], **SETTINGS).scores().set_index("algorithm")
    far = forecast[forecast["n_samples"] == FAR]
    return far.assign(truth=[measured.loc[row.algorithm].get(row.measure) for row in far.itertuples()]).dropna()


def main():
    every = pd.concat(beside_the_truth(*argument.rsplit(":", 1)) for argument in sys.argv[1:])
    rows, met = [], True
    for measure, pairs in every.groupby("measure"):
        held = pairs["truth"].between(pairs["low"], pairs["high"]).mean()
        if measure.endswith("_seconds"):
            close = (np.abs(np.log2(pairs["value"] / pairs["truth"])) <= 1).mean()
            width = (pairs["high"] / pairs["low"]).median()
            rows.append([measure, len(pairs), f"{close:.0%} within a factor of 2", f"{held:.0%}", f"{width:.1f}×"])
            met &= held >= 0.8 and width < 4 and (close >= 0.85 or measure != "fit_seconds")
        else:
            error, width = (pairs["value"] - pairs["truth"]).abs().median(), (pairs["high"] - pairs["low"]).median()
            rows.append([measure, len(pairs), f"median error {error:.3f}", f"{held:.0%}", f"{width:.3f}"])
            met &= held >= 0.8
    print(tabulate(rows, ["Measure", "Pairs", "Forecast", "Range holds", "Median width"]))
    fits = every[every["measure"] == "fit_seconds"]
    ratios = fits.assign(ratio=fits["value"] / fits["truth"]).pivot(
        index="algorithm", columns="dataset", values="ratio"
    )
    print("\nForecast over measured fit time:", ratios.round(2), sep="\n")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
