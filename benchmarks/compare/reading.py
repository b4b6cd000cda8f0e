"""Reading a CSV beside pandas.read_csv, at 100,000 and 1,000,000 rows. Exits with 1 if growth is not about linear."""

import multiprocessing
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from tabulate import tabulate

from suite.data.reading import Layout, read_table

SIZES = (100_000, 1_000_000)
MOST_GROWTH = 15  # for ten times the rows
READERS = {"pandas.read_csv": pd.read_csv, "read_table": lambda path: read_table([path], "label", Layout())}


def write_table(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    columns = {
        "id": [f"C{row}" for row in range(rows)],
        **{f"number{n}": rng.normal(size=rows).round(3) for n in range(8)},
        **{f"word{n}": rng.choice(["red", "green", "blue", "grey"], rows) for n in range(8)},
        "day": rng.integers(18_000, 20_000, rows).astype("datetime64[D]"),
        "label": rng.choice(["yes", "no"], rows),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def measure(reader: str, path: Path) -> tuple[float, float]:
    """CPU seconds of all threads, and the peak resident increase in MB as polled by a second thread."""
    process, done = psutil.Process(), threading.Event()
    resident = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            resident.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.process_time()
    READERS[reader](path)
    seconds = time.process_time() - start
    done.set()
    return seconds, (max(resident) - resident[0]) / 1e6


def main() -> int:
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for rows in SIZES:
            write_table(path := Path(folder) / "table.csv", rows)
            for reader in READERS:
                with multiprocessing.get_context("spawn").Pool(1) as fresh:
                    found[reader, rows] = fresh.apply(measure, (reader, path))
    table = [[*case, *costs] for case, costs in found.items()]
    print(tabulate(table, ["reader", "rows", "CPU seconds", "peak MB"], floatfmt=".2f", intfmt=","))
    growth = np.divide(found["read_table", SIZES[1]], found["read_table", SIZES[0]])
    print(f"\nTen times the rows took {growth[0]:.1f} times as long and {growth[1]:.1f} times the memory.")
    return int(growth.max() > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
