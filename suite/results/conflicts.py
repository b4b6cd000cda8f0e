"""Why two runs cannot be merged: other data, splits, metrics or algorithms under the same names."""

from typing import Any

import numpy as np

from suite.results.schema import MAIN, SPLITTING, TRIAL, Run


def conflict(one: Run, other: Run) -> str:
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


def _difference(one: dict[str, Any], other: dict[str, Any]) -> str:
    for key in one | other:
        if one.get(key) != other.get(key):
            first, second = ("not set" if keys.get(key) is None else keys[key] for keys in (one, other))
            return f"{key} is {first} in one and {second} in the other"
    return ""


def _split_conflict(one: Run, other: Run, part: str) -> str:
    def splitting(run: Run) -> dict[Any, dict[str, Any]]:
        keys = {key: run.facts.settings(part).get(key) for key in SPLITTING}
        counts = run.rows[run.rows["part"] == part].groupby("dataset")["split"].nunique()
        schemes = run.facts.parts[part].schemes
        return {
            name: keys | {"the number of splits": count, "the kind of split": schemes.get(str(name))}
            for name, count in counts.items()
        }

    first, second = splitting(one), splitting(other)
    for dataset in sorted(first.keys() & second.keys()):
        if cause := _difference(first[dataset], second[dataset]):
            return f"they split {dataset} differently: {cause}"
    return ""


def _algorithms(run: Run, part: str) -> dict[str, dict[str, Any]]:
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
