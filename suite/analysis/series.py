"""Rows from asv, put in order as series over commits and over library versions."""

import contextlib
from dataclasses import dataclass

import pandas as pd
from packaging.version import InvalidVersion, Version

COMMITS = "commits"
VERSIONS = "library versions"


@dataclass(frozen=True, eq=False)
class Series:
    """Measurements in which either the commit or the environment changes."""

    over: str
    """COMMITS or VERSIONS."""
    held: str
    """What stays the same."""
    steps: dict[str, pd.DataFrame]
    """Each step's rows, by its name, the oldest first."""

    @property
    def tagged(self) -> tuple[str, str] | None:
        """The branch's last tag, and the last step up to it."""
        tags = [(rows["tag"].iloc[0], name) for name, rows in self.steps.items() if rows["tag"].iloc[0]]
        return tags[-1] if tags and self.over == COMMITS else None


def _in_version_order(environment: str) -> list[tuple[Version, str]]:
    """So that 1.10 follows 1.9 and a release its candidates, and scikit-learn's version counts first."""

    def version_of(library: str) -> tuple[Version, str]:
        with contextlib.suppress(InvalidVersion):
            return Version(library.rpartition(" ")[2]), library
        return Version("0"), library

    libraries = sorted(environment.split(", "), key=lambda library: not library.startswith("scikit-learn"))
    return list(map(version_of, libraries))


def _on_branch(rows: pd.DataFrame) -> pd.DataFrame:
    kept = rows[rows["off_branch"] == ""]
    return rows if kept.empty else kept


def _commits(rows: pd.DataFrame) -> list[str]:
    """The oldest first. Dates decide only where the reader has not put the rows in the branch's order."""
    dated = rows.drop_duplicates("commit")
    if dated["place"].notna().all():
        return dated.sort_values("place", kind="stable")["commit"].tolist()
    dates = pd.to_datetime(dated["date"], utc=True, format="ISO8601", errors="coerce")
    return dated.assign(date=dates).sort_values("date", kind="stable")["commit"].tolist()


def newest(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the newest commit, in its newest environment, from one machine. All rows if there is no history."""
    if "commit" not in rows or rows.empty:
        return rows
    rows = _on_branch(rows)
    rows = rows[rows["commit"] == _commits(rows)[-1]]
    rows = rows[rows["environment"] == max(rows["environment"].unique(), key=_in_version_order)]
    return rows[rows["machine"] == rows["machine"].value_counts().index[0]]


def _distinctive(environments: list[str]) -> list[str]:
    """Each environment without the libraries that they all share."""
    libraries = [environment.split(", ") for environment in environments]
    shared = set.intersection(*map(set, libraries))
    return [", ".join(name for name in own if name not in shared) or "unpinned" for own in libraries]


def series_of(rows: pd.DataFrame, by_machine: bool = True) -> list[Series]:
    """Over versions at the newest commit that has the most of them, and over commits in each environment.

    Times need `by_machine`. Scores do not, and a machine's own series may lack most commits.
    """
    if "commit" not in rows:
        return []
    rows, found = _on_branch(rows), []
    for machine, measured in rows.groupby("machine", sort=False) if by_machine else [("", rows)]:
        on = f" on {machine}" if by_machine and rows["machine"].nunique() > 1 else ""
        commits = _commits(measured)
        environments = sorted(measured["environment"].unique(), key=_in_version_order)
        tables = dict(list(measured.groupby(["commit", "environment"])))
        at = {commit: [name for name in environments if (commit, name) in tables] for commit in commits}
        if commits:
            commit = max(reversed(commits), key=lambda commit: len(at[commit]))
            names = zip(_distinctive(at[commit]), at[commit], strict=True)
            found.append(Series(VERSIONS, f"commit {commit[:8]}{on}", {n: tables[commit, whole] for n, whole in names}))
        for name in reversed(environments):
            steps = {commit[:8]: tables[commit, name] for commit in commits if name in at[commit]}
            found.append(Series(COMMITS, f"{name or 'one environment'}{on}", steps))
    return [one for one in found if len(one.steps) > 1]
