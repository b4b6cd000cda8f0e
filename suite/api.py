"""Running a study from Python."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from sklearn.pipeline import Pipeline

from suite.explore import Results, as_results
from suite.results.files import locked
from suite.results.schema import Run
from suite.runner.progress import ShowProgress, progress_bar
from suite.runner.sweep import sweep
from suite.study.load import choose_study, load_study
from suite.study.plan import Plan, open_study
from suite.worker.errors import InputError
from suite.worker.split import Split
lazy from suite.analysis.answers import analyse
lazy from suite.report import write_report
lazy from suite.report.findings.readings import in_brief
lazy from suite.runner.refit import refit_best, refit_named

_NAMED = {"algorithms": "algorithm", "datasets": "dataset"}


def benchmark(
    X: Any = None,
    y: Any = None,
    *,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    report: bool = True,
    progress: bool = True,
    **settings: Any,
) -> Results:
    """Compares classifiers on a table, or runs a study.

    Parameters
    ----------
    X : DataFrame, array, or a study
        The table, as it is: text, categories, dates and missing values are prepared for you. Without `y`, it is a
        study: a TOML file's path or a built-in study's name. Leave it out if you give `datasets`.
    y : array-like
        The labels.
    out : path, optional
        A folder in which to save the rows and the report. Rows that are there already are reused.
    workers : int, optional
        Processes to fit in. By default, one for each core.
    scheduler : str or distributed.Client, optional
        A Dask cluster to fit on.
    report : bool, default True
        Whether to write the report into `out`.
    progress : bool, default True
        Whether to show a progress bar.
    algorithms : list or dict, optional
        Built-in names and estimators, or a dict from a name to either. By default, every built-in algorithm.
    datasets : list or dict, optional
        Built-in names, or a dict from a name to (X, y).
    metric : str, scorer or function, optional
        What to rank and tune by. By default balanced accuracy, but a table of two classes is ranked by AUC.
    splits : int or splitter, default 5
        The number of folds, or a scikit-learn splitter.
    repeats : int, default 1
        How often to repeat the folds, for a sharper answer.
    samples, dimensions : list of int, optional
        The numbers of training rows and of features to sweep. By default, the whole table.
    tune : bool, default False
        Whether to search each algorithm's grid, on inner folds.
    race : bool, default False
        Whether to stop measuring an algorithm once it is shown to be worse than the best.
    seed : int, default 0
        Seeds the splits and the estimators.
    **settings
        Any other key of a study file, such as `extras`, `test_size` or `timeout`. A keyword overrides the file.
        Options about the table, such as `--group patient`, are given as `dataset={"data": {"group": "patient"}}`.

    Returns
    -------
    Results
        It displays itself, and has `rows`, `leaderboard()`, `findings()` and more: see `help(suite.Results)`.
    """
    study = settings.pop("study", X if y is None else None)
    if y is not None:
        if "datasets" in settings or study is not None:
            raise InputError("Give X and y, or a study or datasets, but not both.")
        if isinstance(y, str):
            raise InputError(f"y must be the labels themselves, as in benchmark(X.drop(columns={y!r}), X[{y!r}]).")
        settings["datasets"] = {"data": (X, y)}
    elif not isinstance(study, str | Path | None):
        raise InputError("y is missing. Call benchmark(X, y), or name a study.")
    with _planned(study, settings) as plan, ExitStack() as stack:
        show = stack.enter_context(progress_bar()) if progress else None
        finished = _sweep(plan, out, workers, scheduler, report, show)
        return as_results(finished, partial(_refit, plan))


def run(
    study: str | Path | None = None,
    *,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    report: bool = True,
    **settings: Any,
) -> pd.DataFrame:
    """Runs a study and returns its rows, one for each case and split. `benchmark` also gives verdicts and charts.

    Of a table that can be read in two ways, the rows hold the leading reading, and a warning gives the other's score.

    Parameters
    ----------
    study : path or str, optional
        A TOML file or a built-in study's name. With neither it nor `datasets`: ./clfbench.toml, or else `quick`.
    out : path, optional
        A folder in which to save the rows and the report. Rows that are there already are reused.
    workers : int, optional
        Processes to fit in. By default, one for each core.
    scheduler : str or distributed.Client, optional
        A Dask cluster to fit on.
    report : bool, default True
        Whether to write the report into `out`.
    **settings
        Keys of a study file, which override the file's. `help(suite.benchmark)` describes the usual ones: `algorithms`,
        `datasets`, `metric`, `splits`, `samples` and `dimensions`.
    """
    with _planned(study, settings) as plan:
        finished = _sweep(plan, out, workers, scheduler, report, None)
    for doubt in analyse(finished)[0].doubts.values() if finished.second else ():
        warnings.warn(f"{in_brief(doubt)} The rows that are returned hold the first reading.", stacklevel=2)
    return finished.rows


def split_of(row: Mapping[str, Any], study: str | Path | None = None, **settings: Any) -> Split:
    """The prepared data behind a row of results: `X_train`, `y_train`, `X_test`, `y_test`, `seed` and more.

    Parameters
    ----------
    row : Series or dict
        One row of a run.
    study : path or str, optional
        The study that was run.
    **settings
        The keys of a study that it was run with.
    """
    names = ("part", "dataset", "algorithm", "n_features", "n_samples", "split")
    with _planned(study, settings) as plan:
        for trial in plan.trials:
            if all(getattr(trial, name) == row[name] for name in names):
                return plan.split(trial)
    raise InputError(f"This study has no row with {', '.join(f'{name} {row[name]}' for name in names)}.")


def _sweep(
    plan: Plan,
    out: str | Path | None,
    workers: int | None,
    scheduler: Any,
    report: bool,
    progress: ShowProgress | None,
) -> Run:
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}.")
    if out is None:
        return sweep(plan, None, workers, scheduler, progress)
    with locked(Path(out), ["index.html", "report.md"] if report else []):
        finished = sweep(plan, Path(out), workers, scheduler, progress)
        if report:
            write_report(finished, Path(out), workers=workers)
    return finished


def _refit(plan: Plan, finished: Run, algorithm: str | None) -> Pipeline:
    return refit_best(plan, finished)[1] if algorithm is None else refit_named(plan, finished, algorithm)


@contextmanager
def _planned(study: str | Path | None, settings: dict[str, Any]) -> Iterator[Plan]:
    """Afterwards the study's folder is off the import path again."""
    overrides = _as_study_keys(settings)
    if study is None and not overrides.keys() & {"datasets", "dataset"}:
        study = choose_study(None, "quick")
    path = list(sys.path)
    try:
        yield open_study(load_study(study, **overrides))
    finally:
        sys.path[:] = path


def _as_study_keys(settings: dict[str, Any]) -> dict[str, Any]:
    keys = {key: _plain(value) for key, value in settings.items() if value is not None and key not in _NAMED}
    for key in keys.keys() & {"dimensions", "samples", "extras"}:
        if not isinstance(keys[key], list):
            keys[key] = [keys[key]]
    for plural, table in _NAMED.items():
        given = settings.get(plural)
        if given is None:
            continue
        if isinstance(given, Mapping):
            names, defined = list(given), dict(given)
        elif plural == "algorithms":
            names, defined = _named_algorithms([given] if isinstance(given, str) or hasattr(given, "fit") else given)
        else:
            names, defined = [given] if isinstance(given, str) else list(given), {}
        if not all(isinstance(name, str) for name in names):
            value = "an estimator" if plural == "algorithms" else "(X, y)"
            raise InputError(f"{plural} must be a list of names, or a dict from a name to {value}.")
        keys[plural] = names
        if defined:
            more = keys.get(table, {})
            keys[table] = more | {name: _spec(table, each) | more.get(name, {}) for name, each in defined.items()}
    return keys


def _named_algorithms(algorithms: Iterable[Any]) -> tuple[list[Any], dict[str, Any]]:
    """Every name, and the estimators by name. One is named after its class, or a Pipeline after its last step's."""
    names, estimators, seen = [], {}, Counter[str]()
    for each in algorithms:
        if not hasattr(each, "fit"):
            names.append(each)
            continue
        last = each.steps[-1][1] if isinstance(getattr(each, "steps", None), list) else each
        name = last.__name__ if isinstance(last, type) else type(last).__name__
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
        estimators[names[-1]] = each
    return names, estimators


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
