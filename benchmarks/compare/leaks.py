"""Whether a table's honest score is among its readings, whether that one leads, and what the leak tests cost."""

import resource
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.compare.harness import Figure, clfbench, main, seconds_of, show, show_figures
from benchmarks.compare.leak_tables import LEAKING, ORDINARY
from suite.datasets.dataset import Cut
from suite.datasets.folds import Design
from suite.datasets.spec import DatasetSpec
from suite.tables.opening import open_table
from suite.tables.reading.table import from_files, from_memory

TELCO = "Telco-Customer-Churn.csv"
TARGETS = {
    "bank.csv": "y",
    TELCO: "Churn",
    "breast_cancer_data.csv": "diagnosis",
    "employee.csv": "left",
    "fraud_oracle.csv": "FraudFound_P",
    "moment.csv": 0,
    "parkinsons.data": "status",
    "toenail.csv": "outcome",
    "TravelMode.csv": "choice",
}
"""The last column is the target of the rest."""
MODELS = {"logistic": LogisticRegression(max_iter=300), "tree": DecisionTreeClassifier(random_state=0)}
FIRST_SEED = 100
"""Lower seeds served to choose the thresholds."""
CLOSE = 0.05


def of_file(path):
    encoding = "gbk" if path.name == "moment.csv" else None
    return {"path": str(path), "target": TARGETS.get(path.name, -1), "encoding": encoding}


def readings(table, **keys):
    """The leading one first."""
    lead = open_table(table, DatasetSpec(**keys), raw=False)
    return [lead, lead.other] if lead.other else [lead]


def splits(dataset):
    return [dataset.split(Cut(Design(), index, None, None)) for index in range(dataset.count(Design()))]


def pooled_score(dataset):
    """A tree's balanced accuracy over all test rows."""
    parts = [(one.y_test, MODELS["tree"].fit(one.X_train, one.y_train).predict(one.X_test)) for one in splits(dataset)]
    return balanced_accuracy_score(*map(np.concatenate, zip(*parts, strict=True)))


def mean_score(model, dataset):
    """AUC for two classes, else balanced accuracy."""
    scores = []
    for one in splits(dataset):
        model.fit(one.X_train, one.y_train)
        if one.n_classes > 2:
            scores.append(balanced_accuracy_score(one.y_test, model.predict(one.X_test)))
        elif len(set(one.y_test)) == len(model.classes_) == 2:
            scores.append(roc_auc_score(one.y_test, model.predict_proba(one.X_test)[:, 1]))
    return np.mean(scores)


def public(options):
    """The readings of public tables that mislead, and how many ordinary ones get a second."""
    data = options.needs("data")
    hard = sorted(path for path in (data / "hard").iterdir() if not path.name.startswith("adult"))
    ordinary = sorted([*(data / "tables").iterdir(), *(data / "collection").iterdir()])
    if options.toy:
        hard, ordinary = [data / "hard" / "parkinsons.data"], ordinary[:2]
    rows, doubted = [], 0
    for path in [*hard, *ordinary]:
        found = readings(from_files(DatasetSpec(**of_file(path)), Path()))
        doubted += path in ordinary and len(found) > 1
        for each in found if path in hard or len(found) > 1 else []:
            scores = [mean_score(model, each) for model in (*MODELS.values(), DummyClassifier())]
            rows.append([path.name, each.facts.reading.condition if each.facts.reading else "", *scores])
    show(rows, ["Table", "Reading (the first leads)", "Logistic", "Tree", "Majority"])
    return show_figures(Figure(f"Of {len(ordinary)} ordinary tables, those with two readings", doubted, high=5))


def judged(make, seed):
    """For each reading of a generated table, whether a tree's score on it is the honest one."""
    features, labels, *truth = make(np.random.default_rng(seed))
    table, truth = from_memory(features, labels), truth[0] if truth else {"split": "random"}
    scores = [pooled_score(each) for each in readings(table)]
    if isinstance(truth, dict):
        honest = pooled_score(readings(table, **truth)[0])
        return [abs(score - honest) <= CLOSE for score in scores]
    two_standard_errors = 1 / np.sqrt(truth)
    return [score <= 1 / len(set(labels)) + max(CLOSE, two_standard_errors) for score in scores]


def seeded(options):
    """On generated tables of each kind: how often the honest score is shown, and how often it leads."""
    seeds = range(FIRST_SEED, FIRST_SEED + options.rounds_or(5))
    rows = []
    for name, make in options.chosen(ORDINARY | LEAKING).items():
        found = [judged(make, seed) for seed in seeds]
        rows.append([name, sum(len(each) > 1 for each in found), sum(map(any, found)), sum(each[0] for each in found)])
    show(rows, [f"Of {len(seeds)} tables", "Two readings", "The honest score is shown", "It leads"])
    shown, leads = 100 * np.array([row[2:] for row in rows]).mean(axis=0) / len(seeds)
    return show_figures(Figure("Percent shown", shown, low=100), Figure("Percent leading", leads, low=95))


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
