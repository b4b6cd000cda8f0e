"""Whether time and memory grow linearly: in the number of cases, and in the rows of a table.

python -m benchmarks.compare.scaling
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from tabulate import tabulate


def cost(*words):
    """A whole command's seconds, and the peak megabytes of its largest process."""
    start = perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "suite", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, words
    return perf_counter() - start, usage.ru_maxrss / 1000


def cases(work, count):
    sizes = ",".join(map(str, range(20, 20 + count // 80)))
    axes = ["--dimensions", ",".join(map(str, range(2, 12))), "--samples", sizes, "--splits", 1]
    names = ["--algorithms", "tree,naive_bayes,lda,majority", "--datasets", "noisy,gaussians"]
    return cost("run", "quick", *names, *axes, "--out", work / f"cases{count}")


def write_table(path, count):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(count, 8)).round(4)).add_prefix("x").mask(random.random((count, 8)) < 0.02)
    table["id"] = np.arange(count)
    table["plan"] = random.choice(["basic", "plus", "gold"], count)
    table["town"] = pd.Series(random.integers(5000, size=count)).map("town {}".format)
    table["joined"] = np.datetime64("2020-01-01") + random.integers(2000, size=count)
    table.assign(label=random.choice(["yes", "no"], count)).to_csv(path, index=False)


def rows(work, count):
    # In another process, since a child inherits its parent's peak memory.
    write = f"from benchmarks.compare.scaling import write_table; write_table({str(work / 'table.csv')!r}, {count})"
    subprocess.run([sys.executable, "-c", write], check=True)
    options = ["--target", "label", "--algorithms", "majority", "--no-report", "--out", work / f"rows{count}"]
    return cost("run", work / "table.csv", *options)


def main():
    table = []
    with tempfile.TemporaryDirectory() as work:
        for title, measure, count in [
            ("cases, with the report", cases, 2000),
            ("rows, read and prepared", rows, 100_000),
        ]:
            small, large = (measure(Path(work), count * times) for times in (1, 10))
            for unit, before, after in zip(("seconds", "MB"), small, large, strict=True):
                table.append([f"{count:,} to {count * 10:,} {title}", unit, before, after, after / before])
    print(tabulate(table, ["Growth", "", "Before", "After", "Ratio (linear is 10)"], floatfmt=".1f"))
    return int(any(row[-1] > 11 for row in table))


if __name__ == "__main__":
    sys.exit(main())
