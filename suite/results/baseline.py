"""The baseline file: a run's scores, small enough to commit and to read in a diff."""

from __future__ import annotations

import hashlib
import json
import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from suite.results.files import write_atomically
from suite.results.schema import CASE, FORMAT, MAIN, SPLITTING, Case, MetricFacts, Run, require_known_format
from suite.results.shards import Row
from suite.worker.errors import InputError
from suite.worker.metrics import METRICS

KIND = "clfbench baseline"
DECIMALS = 6
COPIED = [*CASE, "split", "status", "reason"]
"""The columns that an entry holds just as its row does."""


class Entry(Struct, kw_only=True, omit_defaults=True):
    """One split of one case."""

    part: str = MAIN
    dataset: str
    algorithm: str
    varied: str = ""
    n_features: int
    n_samples: int
    split: int
    status: str = "ok"
    reason: str = ""
    exit_code: int | None = None
    labels: str = ""
    """A digest of the test labels."""
    predicted: str = ""
    """A digest of the predictions."""
    scores: dict[str, float] = {}

    @property
    def case(self) -> Case:
        return Case.of(msgspec.structs.asdict(self))


class Baseline(Struct, kw_only=True):
    kind: str = KIND
    format: int = FORMAT
    study: str
    versions: dict[str, str] = {}
    checksums: dict[str, str]
    splitting: dict[str, dict[str, Any]] = {}
    """By part."""
    metrics: dict[str, MetricFacts] = {}
    """Those that are not built in."""
    entries: list[Entry]


def _digest(classes: np.ndarray | None) -> str:
    return "" if classes is None else hashlib.sha256(np.asarray(classes, dtype="<i8").tobytes()).hexdigest()[:12]


def _entry(row: dict[Any, Any], run: Run) -> Entry:
    arrays = run.arrays.get(row["key"], {})
    # Interned, because msgspec leaves a default out only if it is the very same object.
    row = row | {name: sys.intern(row[name]) for name in ("part", "status")}
    return Entry(
        **{name: row[name] for name in COPIED},
        exit_code=None if math.isnan(row["exit_code"]) else int(row["exit_code"]),
        labels=_digest(arrays.get("labels")),
        predicted=_digest(arrays.get("predicted")),
        scores={
            name: round(row[name], DECIMALS) for name in [*METRICS, *run.facts.metrics] if math.isfinite(row[name])
        },
    )


def baseline_of(run: Run) -> Baseline:
    parts = {name: run.facts.settings(name) for name in [MAIN, *run.facts.study.get("part", {})]}
    return Baseline(
        study=run.facts.name,
        versions=run.facts.versions,
        checksums={name: facts.checksum for name, facts in sorted(run.facts.datasets.items())},
        splitting={name: {key: part[key] for key in SPLITTING if key in part} for name, part in parts.items()},
        metrics=run.facts.metrics,
        entries=[_entry(row, run) for row in run.rows.sort_values([*CASE, "split"]).to_dict("records")],
    )


def rows_of(run: Run) -> list[Row]:
    """A run's rows for a comparison, each with its arrays and a `digest` of its predictions."""
    rows: list[Any] = run.rows.to_dict("records")
    for row in rows:
        row.update(run.arrays.get(row["key"], {}))
        row["digest"] = _digest(row.get("predicted"))
    return rows


def rows_of_baseline(baseline: Baseline, wanted: Iterable[str]) -> list[Row]:
    """A baseline's rows for a comparison, each with the `digest` of its predictions.

    They list as `unrecorded` the wanted metrics that it is too old to hold, or that its study lacked.
    """
    recorded = {*baseline.metrics, *METRICS}
    if not any("mcc" in entry.scores for entry in baseline.entries):  # Since it was added, every finished row has it.
        recorded -= {"mcc", "average_precision"}
    unrecorded = set(wanted) - recorded
    rows = []
    for entry in baseline.entries:
        row = {name: getattr(entry, name) for name in [*COPIED, "exit_code"]}
        rows.append(row | entry.scores | {"digest": entry.predicted, "unrecorded": unrecorded})
    return rows


def _parse(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged or is not a baseline: {error}.") from error
    if not isinstance(fields, dict) or fields.get("kind") != KIND:
        raise InputError(f"{path} is not a clfbench baseline.")
    require_known_format(fields.get("format"), path)
    return fields


def read_baseline(path: Path) -> Baseline:
    try:
        return msgspec.convert(_parse(path), Baseline)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is a damaged baseline: {error}.") from error


def require_replaceable(path: Path) -> None:
    """Refuse a path that holds anything but a baseline."""
    if path.exists():
        try:
            _parse(path)
        except InputError as error:
            raise InputError(f"{error} It was left as it is: move it, or choose another path.") from error


def write_baseline(run: Run, path: str | Path) -> None:
    """Write one line per split, in a fixed order and without times, so that only real changes show in a diff."""
    path = Path(path)
    require_replaceable(path)
    if run.facts.partial:
        raise InputError("A partial run cannot be a baseline. Finish it first.")
    fields = msgspec.to_builtins(baseline_of(run))
    entries = ",\n".join(f"    {json.dumps(entry)}" for entry in fields.pop("entries"))
    heading = "".join(f'  "{name}": {json.dumps(value)},\n' for name, value in fields.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, f'{{\n{heading}  "entries": [\n{entries}\n  ]\n}}\n'.encode())
