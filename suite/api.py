"""Running a study from Python."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from suite.errors import InputError
from suite.measure.split import Split
from suite.runner.sweep import sweep
from suite.study.load import choose_study, load_study
from suite.study.plan import Plan, make_plan

if TYPE_CHECKING:
    import pandas as pd


def run(
    study: str | Path | None = None,
    *,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    report: bool = True,
    **settings: Any,
) -> "pd.DataFrame":
    """Runs a study and returns its rows.

    `settings` are the keys of a study file, such as `algorithms`, `datasets`, `dimensions`, `samples`, `splits` and
    `seed`, and stand over the file's. `algorithms` and `datasets` are lists of names, or dicts from a name to an
    estimator or to (X, y). With `out`, rows are saved there and reused, and the report is written unless `report` is
    false. `scheduler` is a Dask scheduler's address or a `Client`.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    finished = sweep(_plan(study, settings), None if out is None else Path(out), workers, scheduler)
    if out is not None and report:
        from suite.report import write_report

        write_report(finished, Path(out))
    return finished.rows


def split_of(row: Mapping[str, Any], study: str | Path | None = None, **settings: Any) -> Split:
    """The prepared data behind a row of results, given the study and settings that `run` was."""
    plan = _plan(study, settings)
    names = ("part", "dataset", "algorithm", "n_features", "n_samples", "split")
    for trial in plan.trials:
        if all(getattr(trial, name) == row[name] for name in names):
            return plan.split(trial)
    raise InputError(f"This study has no row with {', '.join(f'{name} {row[name]}' for name in names)}.")


def _plan(study: str | Path | None, settings: dict[str, Any]) -> Plan:
    overrides = {key: _plain(value) for key, value in settings.items() if value is not None}
    for plural, table, key in (("algorithms", "algorithm", "estimator"), ("datasets", "dataset", "data")):
        given = overrides.get(plural)
        if isinstance(given, str):
            overrides[plural] = [given]
        elif isinstance(given, Mapping):
            more = overrides.get(table, {})
            specs = {
                name: {"source" if key == "data" and isinstance(each, str) else key: each}
                for name, each in given.items()
            }
            overrides[plural] = list(given)
            overrides[table] = more | {name: spec | more.get(name, {}) for name, spec in specs.items()}
    if study is None and not overrides.keys() & {"datasets", "dataset"}:
        study = choose_study(None, "quick")
    return make_plan(load_study(study, **overrides))


def _plain(value: Any) -> Any:
    """NumPy numbers, arrays, ranges and tuples as the numbers and lists of a study file."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return [_plain(each) for each in value]
    return value
