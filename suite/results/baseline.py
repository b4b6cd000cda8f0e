"""The baseline file: a run's scores, small enough to commit and to read in a diff."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from suite.results.files import write_atomically
from suite.results.schema import (
    DIGESTS,
    FORMAT,
    MAIN,
    TRIAL,
    DatasetFacts,
    MetricFacts,
    Row,
    Run,
    RunFacts,
    frame,
    require_known_format,
)
from suite.worker.errors import InputError
from suite.worker.metrics import METRICS

KIND = "clfbench baseline"
DECIMALS = 6


class _Line(Struct, kw_only=True, omit_defaults=True):
    """How the file writes a row."""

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
    labels_digest: str = msgspec.field(default="", name="labels")
    predicted_digest: str = msgspec.field(default="", name="predicted")
    scores: dict[str, float] = {}


class _File(Struct, kw_only=True):
    kind: str = KIND
    format: int = FORMAT
    study: str
    versions: dict[str, str] = {}
    checksums: dict[str, str]
    splitting: dict[str, dict[str, Any]] = {}
    """By part."""
    metrics: dict[str, MetricFacts] = {}
    """Those that are not built in."""
    entries: list[_Line]


def read_baseline(path: Path) -> Run:
    """A run without times or predictions. It has no column for a metric that the file is too old to hold."""
    try:
        file = msgspec.convert(_parse(path), _File)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is a damaged baseline: {error}.") from error
    facts = RunFacts(
        name=file.study,
        study={"part": file.splitting},
        versions=file.versions,
        datasets={name: DatasetFacts(checksum=checksum) for name, checksum in file.checksums.items()},
        metrics=file.metrics,
    )
    rows = frame([msgspec.structs.asdict(line) | line.scores for line in file.entries], facts.columns | DIGESTS)
    if rows["mcc"].isna().all():  # Since it was added, every finished row has it.
        rows = rows.drop(columns=["mcc", "average_precision"])
    return Run(rows, facts)


def write_baseline(run: Run, path: str | Path) -> None:
    """One line for each row, in a fixed order and without times, so that only real changes show in a diff."""
    path, facts = Path(path), run.facts
    require_replaceable(path)
    if facts.partial:
        raise InputError("A partial run cannot be a baseline. Finish it first.")
    rows = sorted(run.records(), key=lambda row: [row[name] for name in TRIAL])
    file = _File(
        study=facts.name,
        versions=facts.versions,
        checksums={name: dataset.checksum for name, dataset in sorted(facts.datasets.items())},
        splitting=facts.splitting,
        metrics=facts.metrics,
        entries=[_line(row, [*METRICS, *facts.metrics]) for row in rows],
    )
    fields = msgspec.to_builtins(file)
    lines = ",\n".join(f"    {json.dumps(line)}" for line in fields.pop("entries"))
    heading = "".join(f'  "{name}": {json.dumps(value)},\n' for name, value in fields.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, f'{{\n{heading}  "entries": [\n{lines}\n  ]\n}}\n'.encode())


def _line(row: Row, metrics: list[str]) -> _Line:
    copied = {name: row[name] for name in [*TRIAL, "status", "reason", *DIGESTS]}
    # Interned, because msgspec leaves a default out only if it is the very same object.
    copied |= {name: sys.intern(row[name]) for name in ("part", "status")}
    return _Line(
        **copied,
        exit_code=None if math.isnan(row["exit_code"]) else int(row["exit_code"]),
        scores={name: round(row[name], DECIMALS) for name in metrics if math.isfinite(row[name])},
    )


def require_replaceable(path: Path) -> None:
    """Refuses a path that holds anything but a baseline."""
    if path.exists():
        try:
            _parse(path)
        except InputError as error:
            raise InputError(f"{error} It was left as it is: move it, or choose another path.") from error


def _parse(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged or is not a baseline: {error}.") from error
    if not isinstance(fields, dict) or fields.get("kind") != KIND:
        raise InputError(f"{path} is not a clfbench baseline.")
    require_known_format(fields.get("format"), path)
    return fields
