"""Read the JSON of `pytest --benchmark-only` as a run, with a row for each case."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec

from suite.results import tracked
from suite.results.schema import COLUMNS, OTHERS, MetricFacts, Row, Run, RunFacts, frame, require_known_format
from suite.worker.errors import InputError

SECTION = "clfbench"
"""The key under which the bridge saves what pytest-benchmark has no place for."""


def read(path: str | Path) -> Run:
    """A time is the median of its rounds."""
    try:
        saved = json.loads(Path(path).read_bytes())
        if SECTION not in saved:
            raise InputError(f"{path} was not saved by `pytest --benchmark-only` from clfbench's benchmarks.")
        require_known_format(saved[SECTION].get("format"), path)
        run = _run(saved)
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} cannot be read as pytest-benchmark's JSON: {error}") from error
    if run.rows.empty and (run.others is None or run.others.empty):
        raise InputError(f"{path} holds no results of clfbench's benchmarks.")
    return run


def _run(saved: dict[str, Any]) -> Run:
    ours, node = saved[SECTION], saved["machine_info"]["node"]
    values: dict[tuple, Row] = defaultdict(dict)
    others = list(ours.get("others", []))
    metrics = msgspec.convert(ours.get("metrics", {}), dict[str, MetricFacts])

    def row_of(info: Row) -> Row:
        row = values[tuple(tracked.identity(info["method"], [info[axis] for axis in tracked.AXES]).items())]
        row |= {column: value for column, value in info.items() if column in COLUMNS or column in metrics}
        return row

    for entry in saved["benchmarks"]:
        info = entry["extra_info"]
        if info.get("method") in tracked.COLUMN_OF:
            row_of(info).update(tracked.cell(info["method"], entry["stats"]["median"]))
        elif "settings" in info:
            others.append(_other(info) | {"unit": "seconds", "value": entry["stats"]["median"]})
    for info in ours["not_ok"]:
        if "method" in info:
            row_of(info)
        elif info["status"] == "failed":
            others.append(_other(info) | {"status": "failed"})
    rows = [tracked.finished(dict(key) | row | {"machine": node}) for key, row in values.items()]
    datasets, parts = tracked.describe(rows, ours["datasets"])
    facts = RunFacts(
        name="pytest-benchmark",
        commit=ours["commit"],
        versions=ours["versions"],
        machine=ours["machine"],
        machines={node: ours["machine"]},
        datasets=datasets,
        parts=parts,
        metrics=metrics,
    )
    return Run(
        frame(rows, facts.columns),
        facts,
        others=frame([{"status": "ok", "machine": node} | each for each in others], OTHERS),
    )


def _other(info: Row) -> Row:
    return {"benchmark": info["benchmark"], "params": info["settings"]}
