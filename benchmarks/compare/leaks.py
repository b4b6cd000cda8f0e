"""Whether the leak tests find what leaks, leave honest tables alone, and cost little."""

import resource
from itertools import product
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from threadpoolctl import threadpool_limits

import suite
from benchmarks.compare.harness import Figure, clfbench, main, seconds_of, show, show_figures
from suite.datasets.spec import DatasetSpec
from suite.tables.opening import open_table
from suite.tables.reading import from_files, from_memory

TELCO = "Telco-Customer-Churn.csv"
TARGETS = {
    "bank.csv": "y",
    TELCO: "Churn",
    "breast_cancer_data.csv": "diagnosis",
    "employee.csv": "left",
    "fraud_oracle.csv": "FraudFound_P",
    "moment.csv": 0,
    "parkinsons.data": "status",
}
"""The last column is the target of the rest."""
HARD = ["parkinsons.data", "eeg_eye_state.arff", "moment.csv"]
WAYS = ("random", "safe")


def of_file(path):
    encoding = "gbk" if path.name == "moment.csv" else None
    return {"path": str(path), "target": TARGETS.get(path.name, -1), "encoding": encoding}


def both_ways(table):
    """A tree's results on five splits of the table: shuffled, and split as it is by default."""
    datasets = {way: table | {"split": way} for way in WAYS}
    return suite.benchmark(algorithms=["tree"], dataset=datasets, workers=1, progress=False)


def scores(results):
    """For each way, the balanced accuracy over all its test rows."""
    found = []
    for way in WAYS:
        arrays = [results.arrays[key] for key in results.rows.loc[results.rows["dataset"] == way, "key"]]
        labels, predicted = (np.concatenate([each[name] for each in arrays]) for name in ("labels", "predicted"))
        found.append(balanced_accuracy_score(labels, predicted))
    return found


def is_changed(results):
    shuffled, safe = (results.facts.datasets[way] for way in WAYS)
    return shuffled.checksum != safe.checksum


def changes(results):
    shuffled, safe = (results.facts.datasets[way] for way in WAYS)
    found = [sentence for sentence in safe.dependence.split(". ") if sentence.startswith("Rows depend")]
    dropped = [f"dropped {name}" for name in safe.dropped if name not in shuffled.dropped]
    return "; ".join([*found, *dropped, *(f"named {name}" for name in safe.giveaways)])


def public(options):
    """Scores on public tables that leak, and how many ordinary ones are changed."""
    data = options.needs("data")
    tables = {name: of_file(data / "hard" / name) for name in HARD}
    claims = pd.read_csv(data / "hard" / "fraud_oracle.csv")
    for size in (500, 2000, 6000):
        sample = claims.sample(size, random_state=0).reset_index(drop=True)
        tables[f"{size:,} rows of fraud_oracle.csv"] = {
            "data": (sample.drop(columns="FraudFound_P"), sample["FraudFound_P"])
        }
    ordinary = sorted([*(data / "tables").iterdir(), *(data / "collection").iterdir()])
    if options.toy:
        tables, ordinary = {HARD[0]: tables[HARD[0]]}, ordinary[:2]

    leaky = {name: both_ways(table) for name, table in tables.items()}
    rows = [[name, *scores(results), changes(results)] for name, results in leaky.items()]
    show(rows, ["Table", "Tree, shuffled", "Tree, by default", "Found"])
    honest = {path.name: both_ways(of_file(path)) for path in ordinary}
    changed = [[name, changes(results)] for name, results in honest.items() if is_changed(results)]
    show(changed, [f"Changed: {len(changed)} of {len(ordinary)} ordinary tables", "Found"])
    return len(changed) <= 3


def _frame(values):
    return pd.DataFrame(values).add_prefix("x")


def _learnable(rng, rows=None):
    """Correlated measurements, and a label that follows from them with noise."""
    rows, columns = rows or int(rng.choice([80, 150, 400, 1000, 3000])), int(rng.integers(2, 16))
    factors = rng.normal(size=(rows, 3))
    values = factors @ rng.normal(size=(3, columns)) + rng.normal(size=(rows, columns)) * rng.uniform(0.3, 2)
    signal = factors[:, 0] + factors[:, 1] * factors[:, 2] + rng.normal(size=rows) * rng.uniform(0.1, 2)
    shares = [[0.5], [0.85], [0.3, 0.7]][rng.integers(3)]
    return _frame(values.round(rng.integers(1, 4))), np.digitize(signal, np.quantile(signal, shares))


def _in_order(table, labels, order):
    return table.iloc[order].reset_index(drop=True), labels[order]


def sorted_by_class(rng):
    table, labels = _learnable(rng)
    return _in_order(table, labels, np.argsort(labels, kind="stable"))


def sorted_by_a_feature(rng):
    table, labels = _learnable(rng)
    return _in_order(table, labels, np.argsort(table["x0"].to_numpy()))


def whole_numbers(rng):
    table, labels = _learnable(rng)
    return (table * rng.choice([1, 5, 100, 5000], table.shape[1])).round(), labels


def few_values(rng):
    table, labels = _learnable(rng)
    return (table / table.std()).round().clip(-1, 1), labels


def telling_category(rng):
    table, labels = _learnable(rng)
    towns = rng.integers(rng.integers(8, 60), size=len(table))
    labels = np.where(rng.random(len(table)) < 0.7, towns % 2, labels)
    return table.assign(town=[f"town {each}" for each in towns], x0=table["x0"] + labels), labels


def telling_date(rng):
    table, labels = _learnable(rng)
    days = (table["x0"].rank(pct=True) * 900 + labels * 200 + rng.integers(200, size=len(table))).round()
    return table.assign(joined=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")), labels


def keyed(rng):
    table, labels = _learnable(rng)
    return table.assign(key=[f"B{rng.integers(30)}-{row:05}" for row in range(len(table))]), labels


def clusters(rng):
    centres = rng.normal(size=(rng.integers(4, 30), rng.integers(2, 8))) * 3
    cluster = rng.integers(len(centres), size=rng.choice([200, 1000]))
    return _frame(centres[cluster] + rng.normal(size=(len(cluster), centres.shape[1]))), cluster % 2


def enumerated(rng):
    values = np.array(list(product(*(rng.permutation(rng.integers(3, 6)) for _ in range(rng.integers(4, 6))))))
    return _frame(values), (values[:, 0] * values[:, 1] > values[:, 2] + values[:, 3]).astype(int)


INDEPENDENT = {
    "plain": _learnable,
    "sorted by class": sorted_by_class,
    "sorted by a feature": sorted_by_a_feature,
    "whole numbers": whole_numbers,
    "few values": few_values,
    "a category that predicts the label": telling_category,
    "a date that predicts the label": telling_date,
    "a key with a meaningless part": keyed,
    "clusters": clusters,
    "every combination, in order": enumerated,
}


def _shuffled(rng, table, labels):
    return _in_order(table, labels, rng.permutation(len(table)))


def _subjects(rng, count=None):
    """Each subject has a random label and a voice of its own."""
    count = count or int(rng.choice([20, 40, 150]))
    subject = np.repeat(np.arange(count), rng.integers(4, 16, size=count))
    voices = rng.normal(size=(count, rng.integers(4, 12)))
    values = voices[subject] + rng.normal(size=voices[subject].shape) * rng.uniform(0.15, 0.6)
    return _frame(values.round(2)), rng.permutation(np.arange(count) % 2)[subject], subject


def subject_column(rng):
    table, labels, subject = _subjects(rng)
    return _shuffled(rng, table.assign(who=subject * 7 + 100), labels)


def subject_in_a_key(rng):
    table, labels, subject = _subjects(rng)
    return _shuffled(rng, table.assign(clip=[f"p{each}t{row}.wav" for row, each in enumerate(subject)]), labels)


def subject_in_the_index(rng):
    table, labels, subject = _subjects(rng)
    order = rng.permutation(len(table))
    return table.set_axis(subject).iloc[order], labels[order]


def half_filled_id(rng):
    table, labels, subject = _subjects(rng)
    guests = _frame(rng.normal(size=(len(table) + 20, table.shape[1])).round(2)).assign(customer_id=0)
    table = pd.concat([table.assign(customer_id=subject + 1), guests])
    return _shuffled(rng, table, np.append(labels, rng.integers(2, size=len(guests))))


def unnamed_subjects_sorted_by_class(rng):
    table, labels, _ = _subjects(rng)
    return _in_order(table, labels, np.argsort(labels, kind="stable"))


def recording(rng):
    rows, run = int(rng.choice([400, 1500, 6000])), int(rng.integers(10, 40))
    drift = rng.normal(size=(rows, rng.integers(3, 10))).cumsum(axis=0)
    labels = np.repeat(rng.integers(2, size=rows // run + 1), run)[:rows]
    return _frame((drift + rng.normal(size=drift.shape) * 0.5).round(2)), labels


def dated_recording(rng):
    table, labels = recording(rng)
    return _shuffled(rng, table.assign(when=pd.date_range("2021-01-01", periods=len(table), freq="6h")), labels)


def dated_runs_of_labels(rng):
    table, labels = dated_recording(rng)
    return _frame(rng.normal(size=(len(table), 3))).assign(when=table["when"]), labels


def _noise(rng):
    rows = int(rng.choice([150, 600, 3000]))
    return _frame(rng.normal(size=(rows, rng.integers(4, 20))).round(4)), rng.integers(2, size=rows)


def copies_but_for_a_column(rng):
    table, labels = _noise(rng)
    twice = pd.concat([table, table]).assign(loaded=rng.normal(size=2 * len(table)))
    return _shuffled(rng, twice, np.tile(labels, 2))


def rounded_copies(rng):
    table, labels = _noise(rng)
    return _shuffled(rng, pd.concat([table, table.round(rng.integers(1, 3))]), np.tile(labels, 2))


def oversampled(rng):
    values, labels = rng.integers(3, size=(2100, rng.integers(5, 8))), (np.arange(2100) < 100).astype(int)
    rows = np.append(np.arange(2100), rng.integers(100, size=1900))
    return _shuffled(rng, _frame(values[rows]), labels[rows])


def oversampled_with_noise(rng):
    table, _ = _noise(rng)
    rows = np.append(np.arange(len(table)), rng.integers(len(table) // 5, size=len(table) * 3 // 5))
    jitter = rng.normal(size=(len(rows), table.shape[1])) * 0.02
    return _shuffled(rng, table.iloc[rows] + jitter, (rows < len(table) // 5).astype(int))


def tickets(rng):
    table, labels = _noise(rng)
    return table.assign(stub=rng.integers(1, 300, len(table)).cumsum()), np.sort(labels)


def serial_in_each_class(rng):
    table, _ = _noise(rng)
    labels = np.sort(rng.choice(3, len(table), p=[0.6, 0.3, 0.1]))
    return _shuffled(rng, table.assign(n=table.groupby(labels).cumcount()), labels)


LEAKY = {
    "a subject column": subject_column,
    "a subject inside a key": subject_in_a_key,
    "a subject in the index": subject_in_the_index,
    "an id half filled by one value": half_filled_id,
    "unnamed subjects, sorted by class": unnamed_subjects_sorted_by_class,
    "a recording": recording,
    "a dated recording, shuffled": dated_recording,
    "dated runs of labels, shuffled": dated_runs_of_labels,
    "copies but for a column": copies_but_for_a_column,
    "rounded copies": rounded_copies,
    "an oversampled class": oversampled,
    "an oversampled class, with noise": oversampled_with_noise,
    "ticket numbers": tickets,
    "a serial number in each class": serial_in_each_class,
}


def seeded(options):
    """20 generated tables of each kind: how many honest ones are changed, and the scores on those that are all leak."""
    seeds = range(options.rounds_or(20))

    def generated(make):
        return [both_ways({"data": make(np.random.default_rng(seed))}) for seed in seeds]

    alarms = {name: sum(map(is_changed, generated(make))) for name, make in INDEPENDENT.items()}
    show(alarms.items(), ["Independent rows", f"Split or columns changed, of {len(seeds)}"])
    rows = []
    for name, make in LEAKY.items():
        pairs = np.array([scores(results) for results in generated(make)])
        rows.append([name, *pairs.mean(axis=0), pairs[:, 1].max()])
    show(rows, ["Nothing to learn", "Tree, shuffled", "Tree, by default", f"Highest of {len(seeds)}"])
    return sum(alarms.values()) <= 0.02 * len(seeds) * len(alarms)


def seconds_to_open(table):
    """All that is done to a table between reading and splitting, of which the leak tests are a part."""
    return seconds_of(lambda: open_table(table, DatasetSpec(), raw=False), clock=process_time)


def cost(options):
    """Their CPU seconds on Telco, against those of its default run."""
    path, smaller = options.needs("data") / "tables" / TELCO, ["--algorithms", "lda"] if options.toy else []
    tests = seconds_to_open(from_files(DatasetSpec(**of_file(path)), Path()))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    clfbench("run", path, "--target", "Churn", *smaller, "--workers", 1, "--out", options.work)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    whole = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    added = 100 * tests / (whole - tests)
    return show_figures(Figure("Percent that the leak tests add to the run", added, high=10, ours=tests, other=whole))


def large_table(rows):
    """Every kind of suspect is here, and the subjects do leak, so that every step is taken."""
    rng = np.random.default_rng(0)
    subject = rng.permutation(rows) // 5
    values = rng.normal(size=(rows, 8))[subject] + 0.3 * rng.normal(size=(rows, 8))
    table = pd.DataFrame(values.round(4)).add_prefix("x")
    table["key"] = [f"s{each}_{row}" for row, each in enumerate(subject)]
    table["town"] = pd.Series(rng.integers(500, size=rows)).map("town {}".format)
    table["joined"] = np.datetime64("2020-01-01") + rng.integers(2000, size=rows).astype("timedelta64[D]")
    table["ticket"] = rng.integers(1, 50, rows).cumsum()
    return from_memory(table, subject % 2)


def growth(options):
    """Their CPU seconds on 10,000 to 1,000,000 rows."""
    sizes = (500, 5000) if options.toy else (10_000, 100_000, 1_000_000)
    times = [seconds_to_open(large_table(rows)) for rows in sizes]
    show(zip(sizes, times, strict=True), ["Rows", "Leak tests, CPU s"])
    return times[-1] <= 15 * times[-2]


if __name__ == "__main__":
    with threadpool_limits(1):
        main(
            __doc__, [public, seeded, cost, growth], data="a folder of public tables in tables/, collection/ and hard/"
        )
