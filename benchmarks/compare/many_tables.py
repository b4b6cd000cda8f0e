"""A worker's memory in a study of many tables, with all of them held and with all but a few in temporary files.

python -m benchmarks.compare.many_tables [TABLES] [ROWS]
"""

import contextlib
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from tabulate import tabulate

COLUMNS = 30
STUDY = """
import sys
import suite
from suite.data import catalogue
from suite.data.table_files import find_tables

if sys.argv[2] == "held":
    catalogue.HELD_BYTES = sys.maxsize
files, _ = find_tables([sys.argv[1]])
tables = {name: {"path": str(path), "target": -1, "split": "random"} for name, path in files.items()}
rows = suite.run(algorithms=["naive_bayes", "majority"], dataset=tables, splits=2, workers=1)
assert (rows["status"] == "ok").all()
"""


def write_tables(folder, tables, rows):
    random = np.random.default_rng(0)
    for number in range(tables):
        values = np.column_stack([random.integers(1000, size=(rows, COLUMNS)), random.integers(2, size=rows)])
        np.savetxt(folder / f"table{number}.csv", values, "%d", ",")


def measure(folder, way):
    """The peak resident megabytes of the command and of its worker, and the CPU seconds of both."""
    before = psutil.Process().cpu_times()
    command = psutil.Popen([sys.executable, "-c", STUDY, str(folder), way])
    peaks = {"command": 0, "worker": 0}
    while command.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peaks["command"] = max(peaks["command"], command.memory_info().rss)
            for worker in command.children():
                peaks["worker"] = max(peaks["worker"], worker.memory_info().rss)
        time.sleep(0.05)
    if command.returncode:
        sys.exit("The study failed.")
    after = psutil.Process().cpu_times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return [way, peaks["command"] / 1e6, peaks["worker"] / 1e6, seconds]


def main(tables=60, rows=10_000):
    with tempfile.TemporaryDirectory() as folder:
        write_tables(Path(folder), tables, rows)
        found = [measure(folder, way) for way in ("held", "stored")]
    print(f"{tables} tables of {rows:,} × {COLUMNS}: {tables * rows * COLUMNS * 8 / 1e6:.0f} MB as numbers")
    print(tabulate(found, ["Tables", "Command, MB", "Worker, MB", "CPU s"], floatfmt=".0f"))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
