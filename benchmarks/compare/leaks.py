"""Whether the leak tests find what leaks, leave honest tables alone, and cost little.

python -m benchmarks.compare.leaks DATA [--cases FOLDER] [--only public,seeded,cost,growth]

DATA holds the public tables, in tables/, collection/ and hard/. FOLDER holds small tables whose score is all leak.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from benchmarks.compare.leak_tables import INDEPENDENT, LEAKY
from suite.datasets import contents
from suite.datasets.dataset import Cut
from suite.datasets.folds import Design
from suite.datasets.spec import DatasetSpec
from suite.datasets.splits import make_split
from suite.tables.assemble import assemble

TELCO = "Telco-Customer-Churn.csv"
TARGETS = {
    "bank.csv": "y",
    TELCO: "Churn",
    "breast_cancer_data.csv": "diagnosis",
    "employee.csv": "left",
    "fraud_oracle.csv": "FraudFound_P",
    "moment.csv": 0,
    "parkinsons.data": "status",
    "exported.csv": "label",
    "messages.csv": "label",
}
"""The last column is the target of the rest."""
HARD = ["parkinsons.data", "eeg_eye_state.arff", "moment.csv"]
CASES = ["takes", "speakers", "stream", "dated", "exported", "oversampled", "tickets", "serial", "enumerated"]
CASES += ["spelled", "messages"]
SEEDS = 20


def read(path):
    encoding = "gbk" if path.name == "moment.csv" else None
    return contents.of_files(DatasetSpec(path=str(path), target=TARGETS.get(path.name, -1), encoding=encoding), Path())


def both_ways(table):
    return [assemble(table, DatasetSpec(split=split), raw=False) for split in ("random", "safe")]


def tree_score(dataset):
    scores = []
    for index in range(5):
        split = make_split(dataset, Cut(Design(), index, None, None))
        predicted = DecisionTreeClassifier(random_state=index).fit(split.X_train, split.y_train).predict(split.X_test)
        scores.append((split.y_test, predicted))
    return balanced_accuracy_score(*map(np.concatenate, zip(*scores, strict=True)))


def changes(shuffled, safe):
    found = [sentence for sentence in safe.facts.dependence.split(". ") if sentence.startswith("Rows depend")]
    dropped = [f"dropped {name}" for name in safe.facts.dropped if name not in shuffled.facts.dropped]
    return "; ".join([*found, *dropped, *(f"named {name}" for name in safe.facts.giveaways)])


def scored(name, table):
    shuffled, safe = both_ways(table)
    return [name, tree_score(shuffled), tree_score(safe), changes(shuffled, safe)]


def show(rows, headers):
    print(tabulate(rows, headers, floatfmt=".2f"), end="\n\n", flush=True)


def public(options):
    paths = [options.data / "hard" / name for name in HARD]
    if options.cases:
        paths += [options.cases / f"{name}.csv" for name in CASES]
    rows = [scored(path.name, read(path)) for path in paths]
    claims = pd.read_csv(options.data / "hard" / "fraud_oracle.csv")
    for size in (500, 2000, 6000):
        sample = claims.sample(size, random_state=0).reset_index(drop=True)
        data = sample.drop(columns="FraudFound_P"), sample["FraudFound_P"]
        rows.append(scored(f"{size:,} rows of fraud_oracle.csv", contents.of_memory("claims", data)))
    show(rows, ["Table", "Tree, shuffled", "Tree, by default", "Found"])

    ordinary = sorted([*(options.data / "tables").iterdir(), *(options.data / "collection").iterdir()])
    pairs = {path.name: both_ways(read(path)) for path in ordinary}
    changed = [
        [name, changes(*pair)] for name, pair in pairs.items() if len({each.facts.checksum for each in pair}) > 1
    ]
    show(changed, [f"Changed: {len(changed)} of {len(ordinary)} ordinary tables", "Found"])
    return len(changed) <= 3


def generated(make):
    return [both_ways(contents.of_memory("t", make(np.random.default_rng(seed)))) for seed in range(SEEDS)]


def seeded(_):
    alarms = {
        name: sum(shuffled.facts.checksum != safe.facts.checksum for shuffled, safe in generated(make))
        for name, make in INDEPENDENT.items()
    }
    show(alarms.items(), ["Independent rows", f"Split or columns changed, of {SEEDS}"])
    rows = []
    for name, make in LEAKY.items():
        scores = np.array([[tree_score(each) for each in pair] for pair in generated(make)])
        rows.append([name, *scores.mean(axis=0), scores[:, 1].max()])
    show(rows, ["Nothing to learn", "Tree, shuffled", "Tree, by default", f"Highest of {SEEDS}"])
    return sum(alarms.values()) <= 0.02 * SEEDS * len(alarms)


def seconds_to_assemble(table):
    """All that is done to a table between reading and splitting, of which the leak tests are a part."""
    start = process_time()
    assemble(table, DatasetSpec(), raw=False)
    return process_time() - start


def cost(options):
    path = options.data / "tables" / TELCO
    tests = seconds_to_assemble(read(path))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "suite", "run", path, "--target", "Churn", "--workers", "1", "--out", out]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    whole = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    show(
        [[whole, tests, 100 * tests / (whole - tests)]], ["Telco's default run, CPU s", "Leak tests, CPU s", "Added, %"]
    )
    return tests <= 0.1 * (whole - tests)


def large_table(rows):
    """Every kind of suspect is here, and the subjects do leak, so that every step is taken."""
    rng = np.random.default_rng(0)
    subject = rng.permutation(rows) // 5
    values = rng.normal(size=(rows, 8))[subject] + 0.3 * rng.normal(size=(rows, 8))
    table = pd.DataFrame(values.round(4)).add_prefix("x")
    table["key"] = [f"s{each}_{row}" for row, each in enumerate(subject)]
    table["town"] = pd.Series(rng.integers(500, size=rows)).map("town {}".format)
    table["joined"] = np.datetime64("2020-01-01") + rng.integers(2000, size=rows)
    table["ticket"] = rng.integers(1, 50, rows).cumsum()
    return contents.of_memory("large", (table, subject % 2))


def growth(_):
    times = {rows: seconds_to_assemble(large_table(rows)) for rows in (10_000, 100_000, 1_000_000)}
    show(times.items(), ["Rows", "Leak tests, CPU s"])
    return times[1_000_000] <= 15 * times[100_000]


def main():
    measures = {each.__name__: each for each in (public, seeded, cost, growth)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", type=Path)
    parser.add_argument("--only", default=",".join(measures))
    options = parser.parse_args()
    with threadpool_limits(1):
        met = [measures[name](options) for name in options.only.split(",")]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
