"""What a row of results and the description of a run hold."""

import hashlib
import math
import signal
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct
lazy import pandas as pd

from suite.worker.errors import InputError
from suite.worker.metrics import METRICS, Average, Metric

FORMAT = 1
MAIN = "main"
"""The part that a study's top level describes."""
PENDING = "not run yet"
"""The reason of a skipped row that a partial run has not reached."""
NOT_NEEDED = "not needed: the race showed it to be worse"
"""The reason of a row that a race skipped."""

COLUMNS: dict[str, type] = {
    "dataset": str,
    "algorithm": str,
    "params": str,  # JSON: what the study set, with any varied values
    "n_features": int,
    "n_samples": int,
    "split": int,
    "status": str,  # ok, skipped, failed or timeout
    "reason": str,
    **dict.fromkeys(["accuracy", "f1", "auc", "fit_seconds", "predict_seconds", *METRICS], float),
    "train_accuracy": float,
    "train_score": float,  # the part's metric on the training rows
    "dev_accuracy": float,
    "dev_score": float,
    "latency_seconds": float,
    "memory_bytes": float,
    "predict_memory_bytes": float,
    "threads": int,  # 1, or empty if other threads or processes did some of the timed work
    "caveat": str,  # a Caveat, or empty
    "best_params": str,  # JSON: what a search chose
    "cv_score": float,  # the part's metric for that choice, on the inner folds
    "search_seconds": float,
    "measured_by": str,  # the metric that its search maximized and its importance is in, as RunFacts.identity names it
    "warnings": str,  # one per line
    "traceback": str,
    "exit_code": int,  # where its process died. A signal's number is negated.
    "n_test": int,
    "part": str,
    "varied": str,  # JSON: its place on a validation curve. The first key is the x-axis; the rest name the line.
    "machine": str,  # a key of the run's `machines`
    "key": str,  # a digest of all that the row depends on; it also names the row's arrays
}


type Row = dict[str, Any]
"""One trial's result, by the names of COLUMNS and of the study's own metrics."""
type Arrays = Mapping[str, np.ndarray]
"""One row's arrays, by the names of ARRAYS."""


class Case(NamedTuple):
    """The columns that are the same on every split of a case."""

    part: str
    dataset: str
    algorithm: str
    varied: str
    n_features: int
    n_samples: int

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> Case:
        return cls(*(row[name] for name in cls._fields))


CASE = list(Case._fields)
TRIAL = [*CASE, "split"]

CALL_TIMES = ("fit_seconds", "predict_seconds")
FAILURES = ("failed", "timeout")
SPLITTING = ["seed", "test_size", "repeats"]

HISTORY: dict[str, type] = {
    "commit": str,
    "date": str,  # the commit's, in ISO form
    "environment": str,  # the libraries, as "numpy 2.1.3, scipy 1.14.1"
    "place": float,  # the commit's number along the checked-out branch, where git tells
    "off_branch": str,  # "yes" for a commit that is not in the checked-out branch's own line of commits
    "tag": str,  # the branch's last tag, for the commits up to it
    "unmeasured": str,  # the columns that asv did not measure at this commit, with spaces between them
}
"""The columns that only rows from asv have."""

DIGESTS: dict[str, type] = {"labels_digest": str, "predicted_digest": str}
"""The columns by which rows are compared where their arrays are not stored, as in a baseline."""

OTHERS: dict[str, type] = {"benchmark": str, "params": str, "unit": str, "value": float, "status": str, "machine": str}
"""The columns that hold the numbers of a user's own asv benchmarks."""

ARRAYS = {
    "labels": "the test rows' class numbers, which index the dataset's `classes`",
    "predicted": "the predicted class numbers",
    "probabilities": "test rows × classes, where the model gives probabilities",
    "decisions": "test rows × classes, where it gives decision values only",
    "train_confusion": "(true class, predicted class, rows) for each pair that occurs among the training rows",
    "dev_confusion": "the same for the dev rows",
    "columns": "which of the dataset's `columns` the features came from, where that is not all of them",
    "importance": "the loss of score when each of the dataset's `columns` is shuffled",
    "epochs": "epochs × (training loss, validation loss, training accuracy, validation accuracy)",
    "stages": "boosting stages × (weight, error)",
    "points": "test rows × 2, for a case with two features",
    "boundary": "predicted classes on a grid over the range of `points`, indexed [second feature, first feature]",
}

Scheme = Literal["draws", "folds", "holdout", "fixed", "time", "blocks"]
"""How splits differ: fresh draws, (repeated) folds, random holdouts, one test set with new seeds, later rows, or
contiguous blocks of each class."""
IN_STRETCHES = ("time", "blocks")
"""The schemes that test on stretches of neighbouring rows. Those rows may depend on each other, and one stretch may
follow another rule than the next."""


class Distribution(Struct):
    """One column's counts by class: over the bins between `edges`, or over `categories`."""

    counts: list[list[int]]
    edges: list[float] = []
    categories: list[str] = []


class Reading(Struct, kw_only=True):
    """One of the two ways in which a doubtful table is read."""

    kind: Literal["plain", "guarded"]
    condition: str
    """When its scores hold, in the user's words, as in "for later rows". It completes "logistic scores 0.84 ..."."""
    options: str
    """The command-line options that give this reading alone, as in "--group patient"."""


class DatasetFacts(Struct, kw_only=True):
    """What run.json records about a dataset."""

    checksum: str
    rows: int | None = None
    groups: int | None = None
    """How many independent sets the rows make, where copies or groups bind some together."""
    classes: dict[str, int | None] = {}
    """Label to count, in the order of class numbers. A generator has no fixed rows to count."""
    dropped: dict[str, str] = {}
    positive: str | None = None
    """The class that F1, precision and recall are about; without one they are macro averages."""
    source: str = ""
    """The same for datasets that hold the same rows, which are therefore not independent."""
    generated: bool = False
    bayes_error: float | None = None
    columns: list[str] = []
    giveaways: dict[str, float] = {}
    """Columns that all but give the label away, with the accuracy of each alone."""
    distributions: dict[str, Distribution] = {}
    notes: list[str] = []
    dependence: str = ""
    """What was measured about rows that depend on each other, which explains a split that nobody asked for."""
    credit: str = ""
    reading: Reading | None = None
    """Which reading this is, where the table has two."""

    @property
    def average(self) -> Average:
        return list(self.classes).index(self.positive) if self.positive in self.classes else "macro"


class Published(Struct, kw_only=True, forbid_unknown_fields=True):
    """One row of a paper's table."""

    dataset: str
    algorithm: str
    scores: dict[str, float]
    """By column of results. Times are compared as rankings only."""
    params: dict[str, Any] = {}
    """The setting that the paper chose."""
    comparable: bool = True
    cause: str = ""
    """The tested cause of a gap."""


class PartFacts(Struct, kw_only=True):
    """What run.json records about a part of the study."""

    title: str = ""
    notes: list[str] = []
    metric: str = "balanced_accuracy"
    default_metric: bool = False
    """Whether the study named no metric, so that tables of two classes are ranked by AUC."""
    tuned_by: str = ""
    """The metric that its searches maximized, where the part has been ranked by another since."""
    untuned: dict[str, str] = {}
    """Where tuning was asked for, the algorithms that got no search, each with the reason."""
    saved: list[str] = []
    """The algorithms that are fitted models from files. They may have been fitted on the test rows."""
    schemes: dict[str, Scheme] = {}
    """By dataset."""
    published: list[Published] = []


class MetricFacts(Struct, kw_only=True):
    """What is needed to show and compare a metric's scores, without its code."""

    label: str
    higher_is_better: bool = True
    low: float | None = None
    high: float | None = None
    """The least and the most that it can be. None means that there is no bound."""
    digest: str = ""
    """A digest of the definition of a user's own metric. Empty where the name alone says what it is."""

    @classmethod
    def of(cls, metric: Metric) -> MetricFacts:
        low, high = (bound if math.isfinite(bound) else None for bound in metric.bounds)
        return cls(label=metric.label, higher_is_better=metric.higher_is_better, low=low, high=high)


class RunFacts(Struct, kw_only=True):
    """The contents of run.json."""

    format: int = FORMAT
    name: str
    partial: bool = False
    planned: int | None = None
    """How many rows there are."""
    study: dict[str, Any] = {}
    commit: str | None = None
    versions: dict[str, str] = {}
    machine: dict[str, Any] = {}
    machines: dict[str, dict[str, Any]] = {}
    """Every machine that measured a row. Machines with like hardware share a key."""
    threads: int | None = None
    workers: int | None = None
    seconds: float | None = None
    datasets: dict[str, DatasetFacts] = {}
    parts: dict[str, PartFacts] = {}
    """In the study's order. The title and notes of the main part are the study's."""
    metrics: dict[str, MetricFacts] = {}
    """The user's own, and scikit-learn's scorers that were named. Each adds a column to the rows."""

    def metric(self, name: str) -> MetricFacts:
        """A built-in metric or one of the user's."""
        return self.metrics[name] if name in self.metrics else MetricFacts.of(METRICS[name])

    def settings(self, part: str) -> dict[str, Any]:
        """The study's keys, with those that a part overrides."""
        return self.study | self.study.get("part", {}).get(part, {})

    @property
    def splitting(self) -> dict[str, dict[str, object]]:
        """By part, the keys of the study that decide which rows a numbered split holds."""
        parts = {name: self.settings(name) for name in [MAIN, *self.study.get("part", {})]}
        return {name: {key: part[key] for key in SPLITTING if key in part} for name, part in parts.items()}

    def identity(self, metric: str) -> str:
        """A metric's name, with the digest that tells one definition of a user's own from another."""
        return f"{metric} {self.metric(metric).digest}".strip()

    @property
    def columns(self) -> dict[str, type]:
        """The columns of the run's rows."""
        return COLUMNS | dict.fromkeys(self.metrics, float)


type Rows = pd.DataFrame  # a dataclass evaluates its fields' types, which would import pandas, but not an alias


@dataclass(frozen=True)
class Run:
    """A row for each trial, with the run's description and its predictions."""

    rows: Rows
    facts: RunFacts
    arrays: Mapping[str, Arrays] = field(default_factory=dict)
    """By a row's `key`."""
    others: Rows | None = None
    """From asv or pytest-benchmark, the benchmarks that fill no column of `rows`."""
    second: Run | None = None
    """The run of the other readings, where some tables can be read in two ways. This one holds those that lead."""

    @property
    def is_partial(self) -> bool:
        return self.facts.partial or (self.second is not None and self.second.facts.partial)

    def records(self) -> list[Row]:
        """The rows, each with its arrays and the DIGESTS."""
        rows: list[Row] = self.rows.to_dict("records")
        for row in rows:
            row |= self.arrays.get(row["key"], {})
            for column in DIGESTS:
                row.setdefault(column, _digest(row.get(column.removesuffix("_digest"))))
        return rows


def _digest(classes: np.ndarray | None) -> str:
    return "" if classes is None else hashlib.sha256(np.asarray(classes, dtype="<i8").tobytes()).hexdigest()[:12]


def frame(rows: list[Row], columns: Mapping[str, type] = COLUMNS) -> pd.DataFrame:
    """Rows as a table with every column, in which unknown text is empty and unknown numbers are NaN."""

    def column(name: str, kind: type) -> Any:
        values = [row.get(name) for row in rows]
        if kind is str:
            return [value or "" for value in values]
        return np.array(values, dtype=float if None in values else kind)

    return pd.DataFrame({name: column(name, kind) for name, kind in columns.items()})


def was_killed(exit_code: float | None) -> bool:
    """Whether a process was ended from outside, by a person or the system. That says nothing about the code."""
    return exit_code in (-signal.SIGKILL, -signal.SIGTERM)


def require_known_format(found: object, path: object) -> None:
    if not isinstance(found, int):
        raise InputError(f"{path} is damaged or is not clfbench's: it has no format number.")
    if found > FORMAT:
        raise InputError(f"{path} has format {found}, and this clfbench reads up to {FORMAT}. Upgrade clfbench.")
