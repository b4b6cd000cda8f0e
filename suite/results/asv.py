"""Read asv's results folder as a run, with a row for each case, commit, environment and machine."""

import ast
import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from asv.results import Results
from asv.util import UserError

from suite import git
from suite.results import tracked
from suite.results.schema import HISTORY, OTHERS, Row, Run, RunFacts, frame
from suite.worker.errors import InputError

SKIPPED = "the dataset is smaller than this, the commit lacks the case, or --bench left it out"
FEW_SAMPLES = f"timed with fewer than {tracked.LEAST_SAMPLES} samples, as by asv run --quick"


def read(folder: str | Path) -> Run:
    """Results of another version of a benchmark are left out, as they are on asv's site."""
    folder = Path(folder)
    index = folder / "benchmarks.json"
    if not index.is_file():
        raise InputError(f"{folder} is not asv's results folder: it has no benchmarks.json.")
    path = index  # the file that is being read, for the message if it is damaged
    rows, others = [], []
    machines: dict[str, dict[str, str]] = {}
    try:
        benchmarks = {name: entry for name, entry in json.loads(index.read_bytes()).items() if name != "version"}
        standard = {name: each for name, each in benchmarks.items() if tracked.is_standard(name, each["param_names"])}
        own = {name: each for name, each in benchmarks.items() if name not in standard}
        for path in sorted(folder.glob("*/*.json")):
            if path.name != "machine.json":
                results = Results.load(str(path))
                where = {
                    "commit": results.commit_hash,
                    "date": _iso(results.date / 1000),
                    "environment": _environment(results),
                    "machine": _name_machine(results, machines),
                }
                rows += [row | where for row in _rows(results, standard)]
                others += [row | where for row in _others(results, own)]
        path = index
        # The first release kept its datasets' facts in this file.
        known = {name: facts for entry in standard.values() for name, facts in entry.get("datasets", {}).items()}
        metrics = tracked.metrics_of_units(
            {tracked.method_of(name): each.get("unit", "") for name, each in standard.items()}
        )
        _place_in_history([*rows, *others], [folder.resolve().parent, folder, Path.cwd()])
        datasets, parts = tracked.describe(rows, known, _notes(rows))
    except (UserError, OSError, ValueError, SyntaxError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged or is not asv's: {error}") from error
    if not rows and not others:
        raise InputError(
            f"{folder} holds no results of the benchmarks. "
            "Run `asv run` first; with `-E existing`, asv saves results only if given --set-commit-hash."
        )
    for each in (rows, others):
        each.sort(key=lambda row: (row.get("place", -1), row["date"]))
    newest = (rows or others)[-1]
    facts = RunFacts(
        name="asv",
        commit=newest["commit"],
        machine=machines[newest["machine"]],
        machines=machines,
        datasets=datasets,
        parts=parts,
        metrics=metrics,
    )
    return Run(frame(rows, facts.columns | HISTORY), facts, others=frame(others, OTHERS | HISTORY))


def _notes(rows: list[Row]) -> list[str]:
    notes = []
    if quick := [row for row in rows if "warnings" in row]:
        notes.append(f"{len(quick)} rows were {FEW_SAMPLES}.")
    if off_branch := {row["commit"] for row in rows if row.get("off_branch")}:
        notes.append(
            f"Measured commits that are not on the checked-out branch, and so are left out: {len(off_branch)}."
        )
    return notes


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _place_in_history(rows: list[Row], folders: list[Path]) -> None:
    """Gives each row its place in the history, from the first of the folders whose branch has any of their commits.

    asv records only the author's date, to the second, which puts rebased commits and quick ones in the wrong order.
    """
    for folder in folders:
        branch = _commits_of_branch(folder)
        if not any(row["commit"] in branch for row in rows):
            continue
        tag = git.ask(folder, "describe", "--tags", "--abbrev=0", "--first-parent")
        tagged_commit = git.ask(folder, "rev-parse", f"refs/tags/{tag}^{{commit}}")
        tagged = branch[tagged_commit][0] if tagged_commit in branch else -1
        shallow = git.ask(folder, "rev-parse", "--is-shallow-repository") == "true"
        for row in rows:
            if row["commit"] in branch:
                place, date = branch[row["commit"]]
                row |= {"place": place, "date": date, "tag": tag if place <= tagged else ""}
            elif not shallow:  # which would lack its branch's own older commits
                row["off_branch"] = "yes"
        return


def _commits_of_branch(folder: Path) -> dict[str, tuple[int, str]]:
    """The place and date of each commit along the first parents of HEAD."""
    listed = git.ask(folder, "rev-list", "--first-parent", "--reverse", "--timestamp", "HEAD", "--")
    commits = {}
    for place, line in enumerate(listed.splitlines()):
        seconds, commit = line.split()
        commits[commit] = place, _iso(int(seconds))
    return commits


def _name_machine(results: Results, machines: dict[str, dict[str, str]]) -> str:
    """Its name in asv, and its processor too where one name has stood for several. It is added to `machines`."""
    name, params = results.params["machine"], results.params
    machine = {key: params[key] for key in ("cpu", "num_cpu", "ram", "os", "arch") if key in params}
    if machines.get(name, machine).get("cpu") != machine.get("cpu"):
        name = f"{name} ({machine.get('cpu')})"
    machines[name] = machine
    return name


def _environment(results: Results) -> str:
    """An existing environment records no libraries, and is known only by its name."""
    libraries = {name.removeprefix("pip+"): version for name, version in results._requirements.items()}
    if not libraries:
        return results.env_name
    labels = {**libraries, "python": results.params["python"], **results.env_vars}
    return ", ".join(f"{name} {version}" for name, version in sorted(labels.items()))


def _rows(results: Results, benchmarks: dict[str, Any]) -> list[Row]:
    """A row for each case of the standard benchmarks, in one file of results."""
    values: dict[tuple, Row] = defaultdict(dict)
    failures = defaultdict(list)
    measured = sorted(results.get_result_keys(benchmarks))
    for name in measured:
        # The file's own parameters label its numbers, since the grid may have changed since.
        method, params = tracked.method_of(name), results.get_result_params(name)
        cases = itertools.product(*([ast.literal_eval(value) for value in axis] for axis in params))
        numbers, statistics = results.get_result_value(name, params), results.get_result_stats(name, params)
        for case, number, stats in zip(cases, numbers, statistics, strict=True):
            key = tuple(tracked.identity(method, case).items())
            values[key] |= tracked.cell(method, number, benchmarks[name].get("unit", ""))
            if number is None:
                failures[key].append(method)
            elif method.startswith("time_") and stats and stats["repeat"] < tracked.LEAST_SAMPLES:
                values[key]["warnings"] = FEW_SAMPLES
    rows = [tracked.finished(dict(key) | row | _status(row, failures[key])) for key, row in values.items()]
    # asv writes NaN for a score that a model does not give, and nothing at all for a benchmark that was not run.
    ran = {(tracked.part_of(method), tracked.column_of(method)) for method in map(tracked.method_of, measured)}
    columns = dict.fromkeys(map(tracked.column_of, [*tracked.COLUMN_OF, *map(tracked.method_of, benchmarks)]))
    for row in rows:
        row["unmeasured"] = " ".join(column for column in columns if (row["part"], column) not in ran)
    return rows


def _others(results: Results, benchmarks: dict[str, Any]) -> Iterator[Row]:
    """A row for each number of the user's own benchmarks, and for each failure."""
    for name in sorted(results.get_result_keys(benchmarks)):
        params, entry = results.get_result_params(name), benchmarks[name]
        for case, value in zip(itertools.product(*params), results.get_result_value(name, params), strict=True):
            if value is None or (isinstance(value, int | float) and not math.isnan(value)):
                settings = tracked.settings(dict(zip(entry["param_names"], case, strict=False)))
                status = "failed" if value is None else "ok"
                yield {
                    "benchmark": name,
                    "params": settings,
                    "unit": entry.get("unit"),
                    "value": value,
                    "status": status,
                }


def _status(values: Row, failed: list[str]) -> dict[str, str]:
    if failed:
        return {"status": "failed", "reason": f"{', '.join(failed)} failed or timed out; `asv run -e` shows why"}
    return {} if values else {"status": "skipped", "reason": SKIPPED}
