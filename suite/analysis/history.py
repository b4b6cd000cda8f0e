"""Rows from asv, as series over commits and over library versions, and what changed along them."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from suite.metrics import METRICS
from suite.results.schema import CALL_TIMES, FAILURES, MAIN

SCORE_CHANGE = 0.01
TIME_CHANGE = 1.5
TIMES = [*CALL_TIMES, "search_seconds"]
KEYS = ["dataset", "algorithm", "n_features", "n_samples"]


@dataclass(frozen=True, eq=False)
class Series:
    """Measurements from one machine in which either the commit or the environment changes."""

    over: str
    """ "commits" or "library versions"."""
    held: str
    """What stays the same."""
    steps: dict[str, pd.DataFrame]
    """By name, the oldest first: one row per case, indexed by KEYS."""


@dataclass(frozen=True)
class Change:
    before: str
    after: str
    case: tuple[str, str, int, int]
    column: str
    """A score, a time, or "status"."""
    old: float | str
    new: float | str


def _in_version_order(environment: str) -> list[tuple[int, str]]:
    """So that 1.10 follows 1.9, and scikit-learn's version counts first."""
    libraries = sorted(environment.split(", "), key=lambda library: not library.startswith("scikit-learn"))
    return [(int(number), rest) for number, rest in re.findall(r"(\d+)(\D*)", " ".join(libraries))]


def _commits(rows: pd.DataFrame) -> list[str]:
    dated = rows.drop_duplicates("commit")
    dates = pd.to_datetime(dated["date"], utc=True, format="ISO8601", errors="coerce")
    return dated["commit"].to_numpy()[np.argsort(dates.dt.tz_localize(None).to_numpy(), kind="stable")].tolist()


def newest(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the newest commit, in its newest environment, from one machine. All rows if there is no history."""
    if "commit" not in rows or rows.empty:
        return rows
    rows = rows[rows["commit"] == _commits(rows)[-1]]
    rows = rows[rows["environment"] == max(rows["environment"].unique(), key=_in_version_order)]
    return rows[rows["machine"] == rows["machine"].value_counts().index[0]]


def _distinctive(environments: list[str]) -> list[str]:
    """Each environment without the libraries that they all share."""
    libraries = [environment.split(", ") for environment in environments]
    shared = set.intersection(*map(set, libraries))
    return [", ".join(name for name in own if name not in shared) or "unpinned" for own in libraries]


def _by_case(rows: pd.DataFrame) -> pd.DataFrame:
    """A further part, such as the searches, can share a case with the main one, so its datasets are named apart."""
    datasets = rows["dataset"].where(rows["part"] == MAIN, rows["dataset"] + " (" + rows["part"] + ")")
    return rows.assign(dataset=datasets).drop_duplicates(KEYS).set_index(KEYS)


def series(rows: pd.DataFrame) -> list[Series]:
    """Over versions at the newest commit that has the most of them, and over commits in each environment."""
    if "commit" not in rows:
        return []
    found = []
    for machine, measured in rows.groupby("machine", sort=False):
        on = f" on {machine}" if rows["machine"].nunique() > 1 else ""
        commits = _commits(measured)
        environments = sorted(measured["environment"].unique(), key=_in_version_order)
        tables = {key: _by_case(same) for key, same in measured.groupby(["commit", "environment"])}
        at = {commit: [name for name in environments if (commit, name) in tables] for commit in commits}
        commit = max(reversed(commits), key=lambda commit: len(at[commit]))
        steps = {name: tables[commit, whole] for name, whole in zip(_distinctive(at[commit]), at[commit], strict=True)}
        found.append(Series("library versions", f"commit {commit[:8]}{on}", steps))
        for name in reversed(environments):
            steps = {commit[:8]: tables[commit, name] for commit in commits if name in at[commit]}
            found.append(Series("commits", f"{name or 'one environment'}{on}", steps))
    return [one for one in found if len(one.steps) > 1]


def changes(one: Series) -> list[Change]:
    """Between neighbouring steps: cases that broke or were mended, and scores and times that moved."""
    found = []
    for (before, old), (after, new) in pairwise(one.steps.items()):
        old, new = old.align(new, join="inner", axis=0)
        broken = [rows["status"].isin(FAILURES) for rows in (old, new)]
        moved = {"status": (broken[0] & (new["status"] == "ok")) | (broken[1] & (old["status"] == "ok"))}
        moved |= {name: (new[name] - old[name]).abs().round(9) > SCORE_CHANGE for name in METRICS}
        moved |= {name: np.maximum(new[name] / old[name], old[name] / new[name]) >= TIME_CHANGE for name in TIMES}
        for column, mask in moved.items():
            values = zip(old.index[mask], old[column][mask], new[column][mask], strict=True)
            found += [Change(before, after, case, column, was, now) for case, was, now in values]
    return found
