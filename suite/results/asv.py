"""Read asv's results folder as a run, with a row for each case, commit, environment and machine."""

import ast
import itertools
import json
import subprocess
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from asv.results import Results
from asv.util import UserError

from suite.errors import InputError
from suite.results import tracked
from suite.results.schema import COLUMNS, HISTORY, Run, RunFacts, frame

SKIPPED = "the dataset is smaller than this, the commit lacks the case, or --bench left it out"
FEW_SAMPLES = f"timed with fewer than {tracked.LEAST_SAMPLES} samples, as by asv run --quick"


def read(folder: str | Path) -> Run:
    """Results of another version of a benchmark are left out, as they are on asv's site."""
    folder = Path(folder)
    index = folder / "benchmarks.json"
    if not index.is_file():
        raise InputError(f"{folder} is not asv's results folder: it has no benchmarks.json.")
    path, rows, machines = index, [], {}
    try:
        benchmarks = _ours(json.loads(index.read_bytes()))
        for path in sorted(folder.glob("*/*.json")):
            if path.name != "machine.json":
                results = Results.load(str(path))
                rows += _rows(results, benchmarks)
                machines[results.params["machine"]] = _machine(results)
        path = index
        known = {name: facts for entry in benchmarks.values() for name, facts in entry.get("datasets", {}).items()}
        quick = sum("warnings" in row for row in rows)
        datasets, parts = tracked.describe(rows, known, [f"{quick} rows were {FEW_SAMPLES}."] if quick else [])
    except (UserError, OSError, ValueError, SyntaxError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged or is not asv's: {error}") from error
    if not rows:
        raise InputError(
            f"{folder} holds no results of clfbench's benchmarks. "
            "Run `asv run` first; with `-E existing`, asv saves results only if given --set-commit-hash."
        )
    committed = _commit_dates(folder, {row["commit"] for row in rows})
    place = {commit: number for number, commit in enumerate(committed)}
    for row in rows:
        row["date"] = committed.get(row["commit"], row["date"])
    rows.sort(key=lambda row: (row["date"], place.get(row["commit"], -1)))
    newest = rows[-1]
    facts = RunFacts(
        name="asv",
        commit=newest["commit"],
        machine=machines[newest["machine"]],
        machines=machines,
        datasets=datasets,
        parts=parts,
    )
    return Run(frame(rows, COLUMNS | HISTORY), facts)


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _commit_dates(folder: Path, commits: set[str]) -> dict[str, str]:
    """The dates of the commits that a repository around the folder has, with parents first.

    asv records only the author's date, to the second, which puts rebased commits and quick ones in the wrong order.
    """
    command = ["git", "-C", str(folder), "rev-list", "--ignore-missing", "--date-order", "--reverse", "--timestamp"]
    hashes = "\n".join(filter(str.isalnum, commits))
    try:
        listed = subprocess.run([*command, "--stdin"], input=hashes.encode(), capture_output=True).stdout.decode()
    except FileNotFoundError:
        return {}
    return {commit: _iso(int(seconds)) for seconds, commit in map(str.split, listed.splitlines()) if commit in commits}


def _method(name: str) -> str:
    return name.rpartition(".")[2]


def _ours(index: dict[str, Any]) -> dict[str, Any]:
    return {
        name: entry
        for name, entry in index.items()
        if _method(name) in tracked.COLUMN_OF and entry["param_names"] == tracked.AXES
    }


def _machine(results: Results) -> dict[str, Any]:
    return {key: results.params[key] for key in ("cpu", "num_cpu", "ram", "os", "arch") if key in results.params}


def _environment(results: Results) -> str:
    """An existing environment records no libraries, and is known only by its name."""
    libraries = {name.removeprefix("pip+"): version for name, version in results._requirements.items()}
    if not libraries:
        return results.env_name
    labels = {**libraries, "python": results.params["python"], **results.env_vars}
    return ", ".join(f"{name} {version}" for name, version in sorted(labels.items()))


def _rows(results: Results, benchmarks: dict[str, Any]) -> list[dict[str, Any]]:
    values: dict[tuple, dict[str, Any]] = defaultdict(dict)
    failures = defaultdict(list)
    for name in sorted(results.get_result_keys(benchmarks)):
        # The file's own parameters label its numbers, since the grid may have changed since.
        method, params = _method(name), results.get_result_params(name)
        cases = itertools.product(*([ast.literal_eval(value) for value in axis] for axis in params))
        numbers, statistics = results.get_result_value(name, params), results.get_result_stats(name, params)
        for case, number, stats in zip(cases, numbers, statistics, strict=True):
            key = tuple(tracked.identity(method, case).items())
            values[key] |= tracked.cell(method, number)
            if number is None:
                failures[key].append(method)
            elif method.startswith("time_") and stats and stats["repeat"] < tracked.LEAST_SAMPLES:
                values[key]["warnings"] = FEW_SAMPLES
    shared = {
        "commit": results.commit_hash,
        "date": _iso(results.date / 1000),
        "environment": _environment(results),
        "machine": results.params["machine"],
    }
    return [tracked.finished(dict(key) | shared | row | _status(row, failures[key])) for key, row in values.items()]


def _status(values: dict[str, Any], failed: list[str]) -> dict[str, str]:
    if failed:
        return {"status": "failed", "reason": f"{', '.join(failed)} failed or timed out; `asv run -e` shows why"}
    return {} if values else {"status": "skipped", "reason": SKIPPED}
