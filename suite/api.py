"""Running a study from Python."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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

_NAMED = {"algorithms": "algorithm", "datasets": "dataset"}
_VALUES = {"algorithms": "an estimator", "datasets": "(X, y)"}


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
    with _planned(study, settings) as plan:
        finished = sweep(plan, None if out is None else Path(out), workers, scheduler)
    if out is not None and report:
        from suite.report import write_report

        write_report(finished, Path(out), workers=workers)
    return finished.rows


def split_of(row: Mapping[str, Any], study: str | Path | None = None, **settings: Any) -> Split:
    """The prepared data behind a row of results, given the study and settings that `run` was."""
    names = ("part", "dataset", "algorithm", "n_features", "n_samples", "split")
    with _planned(study, settings) as plan:
        for trial in plan.trials:
            if all(getattr(trial, name) == row[name] for name in names):
                return plan.split(trial)
    raise InputError(f"This study has no row with {', '.join(f'{name} {row[name]}' for name in names)}.")


@contextmanager
def _planned(study: str | Path | None, settings: dict[str, Any]) -> Iterator[Plan]:
    """Afterwards the study's folder is off the import path again."""
    overrides = {key: _plain(value) for key, value in settings.items() if value is not None and key not in _NAMED}
    for key in overrides.keys() & {"dimensions", "samples", "extras"}:
        overrides[key] = overrides[key] if isinstance(overrides[key], list) else [overrides[key]]
    for plural, table in _NAMED.items():
        if (given := settings.get(plural)) is not None:
            overrides[plural] = [given] if isinstance(given, str) else list(given)
            if not all(isinstance(name, str) for name in overrides[plural]):
                raise InputError(f"{plural} must be a list of names, or a dict from a name to {_VALUES[plural]}.")
        if isinstance(given, Mapping):
            more = overrides.get(table, {})
            overrides[table] = more | {name: _spec(table, each) | more.get(name, {}) for name, each in given.items()}
    if study is None and not overrides.keys() & {"datasets", "dataset"}:
        study = choose_study(None, "quick")
    path = list(sys.path)
    try:
        yield make_plan(load_study(study, **overrides))
    finally:
        sys.path[:] = path


def _spec(table: str, given: Any) -> dict[str, Any]:
    return {"estimator" if table == "algorithm" else "source" if isinstance(given, str) else "data": given}


def _plain(value: Any) -> Any:
    """NumPy numbers, arrays, ranges and paths as the numbers, lists and text of a study file."""
    if isinstance(value, dict):
        return {key: each if key in ("params", "estimator", "data") else _plain(each) for key, each in value.items()}
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, range | list | tuple):
        return [each.item() if isinstance(each, np.generic) else each for each in value]
    return str(value) if isinstance(value, Path) else value
