"""Joining runs that share their data and splits into one, and saying why others cannot be joined."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from suite.results.folder import SECOND
from suite.results.rescoring import ranked_by
from suite.results.schema import MAIN, PENDING, SPLITTING, TRIAL, MetricFacts, PartFacts, Run, RunFacts
from suite.worker.errors import InputError

BEST_FIRST = {"ok": 0, "failed": 1, "timeout": 1, "skipped": 2}
"""Of the rows for one trial, that with the lowest number is kept."""
NOT_RUN_YET = 3


def merge(runs: Sequence[Run], names: Sequence[str] = ()) -> Run:
    """One run with the rows of all. A trial that several have is taken from the first in which it finished.

    names: what messages call the runs, such as their folders.

    Each part is ranked by the metric of the first run whose metric all have. Raises InputError where two runs conflict.
    """
    if len(runs) == 1:
        return runs[0]
    names = list(names) or [f"run {number}" for number in range(1, len(runs) + 1)]
    for name, run in zip(names, runs, strict=True):
        if run.others is not None:
            raise InputError(f"Cannot merge {name}: asv's and pytest-benchmark's results hold no predictions.")
    for (first, one), (second, other) in combinations(zip(names, runs, strict=True), 2):
        if cause := _conflict(one, other):
            raise InputError(f"Cannot merge {first} and {second}: {cause}.")

    if len({run.facts.threads or 1 for run in runs}) > 1:
        runs = [_with_threads_in_machines(run) for run in runs]
    metrics = _first_of_each([run.facts.metrics for run in runs])
    runs = _ranked_alike([_with_metrics(run, metrics) for run in runs])
    every = pd.concat([run.rows for run in runs], keys=range(len(runs)))
    order = every["status"].map(BEST_FIRST).mask(every["reason"] == PENDING, NOT_RUN_YET)
    kept = every.iloc[np.argsort(order.to_numpy(), kind="stable")].drop_duplicates(TRIAL).sort_index()
    arrays = {key: runs[number].arrays[key] for (number, _), key in kept["key"].items() if key in runs[number].arrays}
    seconds = [(run.second, f"{name}/{SECOND}") for name, run in zip(names, runs, strict=True) if run.second]
    of_seconds = merge(*zip(*seconds, strict=True)) if seconds else None
    return Run(kept.reset_index(drop=True), _facts(runs, names, kept, metrics), arrays, second=of_seconds)


def _with_threads_in_machines(run: Run) -> Run:
    """Times with other numbers of threads stay apart, as those of other hardware do.

    A run has no number where it gave one thread and an estimator took more. Only that one's times are marked.
    """
    names = {name: f"{name}, threads = {run.facts.threads or 1}" for name in run.facts.machines}
    facts = structs.replace(run.facts, machines={names[name]: each for name, each in run.facts.machines.items()})
    return replace(run, rows=run.rows.assign(machine=run.rows["machine"].replace(names)), facts=facts)


def _with_metrics(run: Run, metrics: dict[str, MetricFacts]) -> Run:
    """With the scikit-learn scorers that other runs have. A user's own metric would need the user's code."""
    for name, facts in metrics.items():
        if name not in run.facts.metrics and not facts.digest:
            try:
                run = ranked_by(run, name, parts=[])
            except InputError:  # It does not suit this run's classes.
                continue
    return run


def _ranked_alike(runs: list[Run]) -> list[Run]:
    """The runs with each part ranked by one metric: the first that a study names and that all of them have."""
    for part in dict.fromkeys(part for run in runs for part in run.facts.parts):
        having = [run for run in runs if part in run.facts.parts]
        named = [run.facts.parts[part].metric for run in having if not run.facts.parts[part].default_metric]
        shared = [name for name in named if all(name in run.rows for run in having)]
        if named:
            metric = shared[0] if shared else PartFacts().metric
            runs = [ranked_by(run, metric, [part]) if part in run.facts.parts else run for run in runs]
    return runs


def _first_of_each[Value](tables: list[dict[str, Value]]) -> dict[str, Value]:
    """Every key, with its value in the first table that has it."""
    merged: dict[str, Value] = {}
    for table in tables:
        for key, value in table.items():
            merged.setdefault(key, value)
    return merged


def _merged_study(studies: list[dict[str, Any]]) -> dict[str, Any]:
    """The first, with the others' algorithms, datasets, sizes and metrics."""
    merged = dict(studies[0])
    for key in ("algorithm", "dataset", "own_metrics", "part"):
        merged[key] = _first_of_each([study.get(key, {}) for study in studies])
    for key in ("algorithms", "datasets", "dimensions", "samples"):
        lists = [study[key] for study in studies if study.get(key)]
        merged[key] = list(dict.fromkeys([*each for each in lists])) if len(lists) == len(studies) else None
    return merged


def _part(parts: list[PartFacts], notes: list[str]) -> PartFacts:
    published = _first_of_each([{repr(each): each for each in part.published} for part in parts])
    return structs.replace(
        parts[0],
        notes=list(dict.fromkeys([*(note for part in parts for note in part.notes), *notes])),
        saved=list(dict.fromkeys(name for part in parts for name in part.saved)),
        schemes=_first_of_each([part.schemes for part in parts]),
        untuned=_first_of_each([part.untuned for part in parts]),
        tuned_by=next((part.tuned_by for part in parts if part.tuned_by), ""),
        published=list(published.values()),
    )


def _notes(runs: Sequence[Run], names: Sequence[str], metrics: dict[str, MetricFacts]) -> list[str]:
    notes = [f"Merged from {', '.join(names)}."]
    for library in _first_of_each([run.facts.versions for run in runs]):
        versions = dict.fromkeys(run.facts.versions[library] for run in runs if library in run.facts.versions)
        if len(versions) > 1:
            notes.append(f"The runs differ in {library}: {' and '.join(versions)}.")
    for metric in metrics:
        if lacking := [name for name, run in zip(names, runs, strict=True) if metric not in run.facts.metrics]:
            notes.append(f"There is no {metric} for the rows of {', '.join(lacking)}.")
    return notes


def _facts(runs: Sequence[Run], names: Sequence[str], rows: pd.DataFrame, metrics: dict[str, MetricFacts]) -> RunFacts:
    every = [run.facts for run in runs]

    def if_shared(field: str) -> Any:
        values = {getattr(facts, field) for facts in every}
        return values.pop() if len(values) == 1 else None

    parts = {}
    for name in _first_of_each([facts.parts for facts in every]):
        notes = _notes(runs, names, metrics) if name == MAIN else []
        parts[name] = _part([facts.parts[name] for facts in every if name in facts.parts], notes)
    return structs.replace(
        every[0],
        study=_merged_study([facts.study for facts in every]),
        name="+".join(dict.fromkeys(facts.name for facts in every)),
        partial=bool(rows["reason"].eq(PENDING).any()),
        planned=len(rows),
        commit=if_shared("commit"),
        threads=if_shared("threads"),
        workers=if_shared("workers"),
        seconds=sum(facts.seconds or 0 for facts in every),
        versions=_first_of_each([facts.versions for facts in every]),
        machines=_first_of_each([facts.machines for facts in every]),
        datasets=_first_of_each([facts.datasets for facts in every]),
        parts=parts,
        metrics=metrics,
    )


def _conflict(one: Run, other: Run) -> str:
    """The first reason in words, or nothing if they can be merged."""
    for name in sorted(one.facts.datasets.keys() & other.facts.datasets.keys()):
        first, second = one.facts.datasets[name], other.facts.datasets[name]
        if first.checksum != second.checksum:
            return f"their datasets named {name} differ in their rows, their columns or how they are divided"
        if first.positive != second.positive:
            return f"the positive class of {name} is {first.positive} in one and {second.positive} in the other"
    for name in sorted(one.facts.metrics.keys() & other.facts.metrics.keys()):
        if one.facts.identity(name) != other.facts.identity(name):
            return f"their metrics named {name} have different definitions"
    for part in sorted(one.facts.parts.keys() & other.facts.parts.keys()):
        if cause := _split_conflict(one, other, part) or _algorithm_conflict(one, other, part):
            return cause if part == MAIN else f"in the part {part}, {cause}"
    return _prediction_conflict(one, other)


def _difference(one: dict[str, object], other: dict[str, object]) -> str:
    for key in one | other:
        if one.get(key) != other.get(key):
            first, second = ("not set" if keys.get(key) is None else keys[key] for keys in (one, other))
            return f"{key} is {first} in one and {second} in the other"
    return ""


def _split_conflict(one: Run, other: Run, part: str) -> str:
    def splitting(run: Run) -> dict[str, dict[str, object]]:
        keys = {key: run.facts.settings(part).get(key) for key in SPLITTING}
        counts = run.rows[run.rows["part"] == part].groupby("dataset")["split"].nunique()
        schemes = run.facts.parts[part].schemes
        return {
            str(name): keys | {"the number of splits": count, "the kind of split": schemes.get(str(name))}
            for name, count in counts.items()
        }

    first, second = splitting(one), splitting(other)
    for dataset in sorted(first.keys() & second.keys()):
        if cause := _difference(first[dataset], second[dataset]):
            return f"they split {dataset} differently: {cause}"
    return ""


def _algorithms(run: Run, part: str) -> dict[str, dict[str, object]]:
    """The settings of each algorithm that has a finished row."""
    study, found = run.facts.settings(part), {}
    finished = run.rows[(run.rows["part"] == part) & (run.rows["status"] == "ok")]
    for name, rows in finished.groupby("algorithm"):
        keys = {"estimator": name, "scale": study.get("scale")} | study.get("algorithm", {}).get(name, {})
        keys.pop("vary", None)  # whose points are cases of their own
        keys["params_from"] = study.get("params_from") or None
        if rows["best_params"].ne("").any():
            keys["budget"] = keys.get("budget") or study.get("budget")
            keys["inner_splits"] = study.get("inner_splits")
            keys = {"the metric of its search": run.facts.parts[part].tuned_by or run.facts.parts[part].metric} | keys
        found[str(name)] = keys
    return found


def _algorithm_conflict(one: Run, other: Run, part: str) -> str:
    first, second = _algorithms(one, part), _algorithms(other, part)
    for name in sorted(first.keys() & second.keys()):
        if cause := _difference(first[name], second[name]):
            return f"their algorithms named {name} differ: {cause}. Give one of them another name"
    return ""


def _prediction_conflict(one: Run, other: Run) -> str:
    """Compares the stored labels and predictions, which can differ even where the studies agree."""
    first, second = (run.rows[run.rows["key"].isin(list(run.arrays))] for run in (one, other))
    test_set = ["part", "dataset", "split"]
    for row in first.drop_duplicates(test_set).merge(second.drop_duplicates(test_set), on=test_set).itertuples():
        if not np.array_equal(one.arrays[str(row.key_x)]["labels"], other.arrays[str(row.key_y)]["labels"]):
            return f"they test {row.dataset} on different rows in split {row.split}"
    for row in first.merge(second, on=TRIAL).itertuples():
        if not np.array_equal(one.arrays[str(row.key_x)]["predicted"], other.arrays[str(row.key_y)]["predicted"]):
            return (
                f"their algorithms named {row.algorithm} predict differently on {row.dataset}, so their code or "
                "libraries differ. Give one of them another name, or compare the two with `clfbench check`"
            )
    return ""
