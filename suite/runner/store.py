"""A run's rows as they finish, saved so that no interruption loses or doubles one."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from time import monotonic

from suite.results import folder as stored
from suite.results import shards
from suite.results.files import OutputFolder, locked
from suite.results.schema import PENDING, Arrays, Row, Run, RunFacts, frame
from suite.results.scores import same_metrics
from suite.worker.errors import InputError

SAVE_SECONDS = 0.25
FILES = ["results.csv", "run.json"]


class Store:
    """Holds a run in memory only."""

    def __init__(self) -> None:
        self.saved: dict[str, Row] = {}
        """The rows that earlier runs left, by key."""
        self.arrays: Mapping[str, Arrays] = {}
        """The predictions of the saved rows, by key."""
        self._finished: list[shards.Finished] = []

    def begin(self, rows: list[Row], facts: RunFacts) -> None:
        pass

    def add(self, finished: shards.Finished) -> None:
        self._finished.append(finished)

    def tick(self) -> None:
        pass

    def end(self, rows: list[Row], facts: RunFacts) -> Run:
        return Run(frame(rows, facts.columns), facts, {row["key"]: arrays for row, arrays in self._finished if arrays})


class FolderStore(Store):
    """Also writes the run to its output folder, a few times a second."""

    def __init__(self, output: OutputFolder) -> None:
        super().__init__()
        self._output, self._folder, self._written = output, output.path, monotonic()
        self._number = max((int(path.stem) for path in shards.paths(self._folder)), default=0)
        self.saved = shards.saved_rows(self._folder)
        measured = {key for key, row in self.saved.items() if row.get("status") == "ok"}
        self.arrays = shards.StoredArrays(self._folder, measured)

    def begin(self, rows: list[Row], facts: RunFacts) -> None:
        earlier_rows = self._keep_earlier({row["key"] for row in rows if row["status"] == "ok"})
        pending = [row for row in rows if row.get("reason") == PENDING]
        if pending or earlier_rows != len(rows) or not _reported_alike(stored.read_facts(self._folder), facts):
            self._output.remove_report()
        if pending:
            # A stale row keeps its key, so it is hidden before an interrupted run could show it.
            self._finished += [(row, {}) for row in pending if row["key"] in self.saved]
            self._flush()
            stored.save(self._output, rows, facts)

    def tick(self) -> None:
        if monotonic() - self._written > SAVE_SECONDS:
            self._flush()

    def end(self, rows: list[Row], facts: RunFacts) -> Run:
        self._flush()
        stored.save(self._output, rows, facts)
        return stored.as_run(self._folder, rows, facts)

    def _flush(self) -> None:
        if self._finished:
            self._number += 1
            self._output.write_unlisted(f"predictions/{self._number:08}.npz", shards.pack(self._finished))
            self._finished, self._written = [], monotonic()

    def _keep_earlier(self, reused: set[str]) -> int:
        """Copies the folder's run to earlier/ if it was edited or has rows that this lacks. Else counts its rows."""
        folder = self._folder
        if not (folder / "results.csv").exists():
            return 0
        if (folder / "run.json").exists():
            facts = stored.read_facts(folder)
            with contextlib.suppress(InputError):  # a damaged table is kept too
                rows = stored.read_rows(folder, facts)
                is_unedited = all(map(self._output.is_unchanged, FILES))
                if is_unedited and all(row["key"] in reused for row in rows if row["status"] == "ok"):
                    return len(rows)
        paths = [*shards.paths(folder), folder / "results.csv", *folder.glob("run.json")]
        self._output.keep_copies(path.relative_to(folder).as_posix() for path in paths)
        return 0


def _reported_alike(before: RunFacts, now: RunFacts) -> bool:
    """Whether a report on the same rows would still hold."""
    readings = [{name: each.reading for name, each in facts.datasets.items()} for facts in (before, now)]
    return same_metrics(before, now) and readings[0] == readings[1]


def set_aside_second(output: OutputFolder) -> None:
    """For a run without a doubt: an earlier one's second reading goes to earlier/, and what spoke of it is removed."""
    if stored.has_second(output.path):
        output.remove_report()
        with locked(output.path / stored.SECOND) as second:
            second.path.rename(output.earlier / stored.SECOND)


@contextlib.contextmanager
def open_store(folder: Path | None) -> Iterator[Store]:
    if folder is None:
        yield Store()
    else:
        with locked(folder, FILES) as output:
            yield FolderStore(output)
