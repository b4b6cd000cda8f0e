"""Reading and writing a run's folder."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import msgspec

from suite.results.files import MANIFEST, OutputFolder, csv_bytes, unprotected
from suite.results.schema import CASE, PENDING, Row, Run, RunFacts, frame, require_known_format
from suite.results.scores import completed, without_other_importance
from suite.results.shards import StoredArrays, saved_rows
from suite.worker.errors import InputError

REQUIRED = [*CASE, "split", "status", "accuracy", "key"]
"""Any other column may be newer than the file."""
STATUSES = ("ok", "skipped", "failed", "timeout")
SECOND = "second-reading"
"""The folder of a run's `second`, inside the run's own."""
READINGS = "readings.csv"


def save(output: OutputFolder, rows: list[Row], facts: RunFacts) -> None:
    """The order of the writes makes sure that, if they are cut off, run.json never calls unfinished rows finished."""
    columns = list(facts.columns)
    table = {"results.csv": csv_bytes(columns, (map(row.get, columns) for row in rows))}
    description = {"run.json": msgspec.json.format(msgspec.json.encode(facts), indent=1) + b"\n"}
    output.write(description | table if facts.partial else table | description)


def read_facts(folder: Path) -> RunFacts:
    path = folder / "run.json"
    try:
        found = json.loads(path.read_bytes())
        require_known_format(found.get("format") if isinstance(found, dict) else None, path)
        return msgspec.convert(found, RunFacts)
    except FileNotFoundError, NotADirectoryError:
        raise InputError(f"{folder} is not a run's folder: it has no run.json.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, msgspec.ValidationError) as error:
        raise InputError(
            f"{path} is damaged: {error}. Delete it and run the study again, which reuses the rows."
        ) from None


def read_rows(folder: Path, facts: RunFacts) -> list[Row]:
    path, columns = folder / "results.csv", facts.columns

    def parsed(cells: dict[str, str]) -> Row:
        for name in REQUIRED:
            if name not in cells:
                raise ValueError(f"it has no column {name!r}")
        if None in cells or None in cells.values() or cells["status"] not in STATUSES:
            raise ValueError("a row is cut short or has no status")
        if cells["status"] == "ok":  # An empty cell means threads of its own, which a missing column does not.
            cells.setdefault("threads", str(facts.threads or 1))
        return {name: kind(unprotected(cells[name])) for name, kind in columns.items() if cells.get(name)}

    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [parsed(cells) for cells in csv.DictReader(file)]
    except FileNotFoundError:
        raise InputError(f"{path} is missing. Run the study again with the same --out to restore it.") from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    if not facts.partial:
        if facts.planned not in (None, len(rows)):
            raise InputError(f"{path} is damaged: it has {len(rows)} of the run's {facts.planned} rows.")
        return rows
    since = saved_rows(folder)
    return [since.get(row["key"], row) if row.get("reason") == PENDING else row for row in rows]


def as_run(folder: Path, rows: list[Row], facts: RunFacts) -> Run:
    arrays = StoredArrays(folder, {row["key"] for row in rows if row["status"] == "ok"})
    rows = completed(rows, arrays, facts)
    return Run(frame(rows, facts.columns), facts, without_other_importance(rows, arrays, facts))


def load(folder: str | Path) -> Run:
    """A stored run, finished or not. Nothing in it is unpickled or run."""
    folder = Path(folder)
    facts = read_facts(folder)
    run = as_run(folder, read_rows(folder, facts), facts)
    is_doubted = any(each.reading for each in facts.datasets.values())
    return replace(run, second=load(folder / SECOND)) if is_doubted and has_second(folder) else run


def has_second(folder: Path) -> bool:
    """Whether clfbench stored a run there. A user's own folder of that name is none."""
    return all((folder / SECOND / name).is_file() for name in (MANIFEST, "run.json", "results.csv"))
