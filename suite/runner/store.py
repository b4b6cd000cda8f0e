"""A run's rows as they finish, saved so that no interruption loses or doubles one."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from time import monotonic

from filelock import FileLock, Timeout

from suite.errors import InputError
from suite.results import folder as stored
from suite.results import shards
from suite.results.files import claim, remove_report, write_atomically
from suite.results.schema import PENDING, Run, RunFacts, frame
from suite.results.scores import Arrays, same_metrics

SAVE_SECONDS = 0.25
FILES = ["results.csv", "run.json", "predictions", "earlier"]


class InMemory:
    def __init__(self) -> None:
        self.saved: dict[str, shards.Row] = {}
        self.arrays: Mapping[str, Arrays] = {}
        self._finished: list[shards.Finished] = []

    def begin(self, rows: list[shards.Row], facts: RunFacts) -> None:
        pass

    def add(self, finished: shards.Finished) -> None:
        self._finished.append(finished)

    def tick(self) -> None:
        pass

    def end(self, rows: list[shards.Row], facts: RunFacts) -> Run:
        return Run(frame(rows, facts.columns), facts, {row["key"]: arrays for row, arrays in self._finished if arrays})


class InFolder(InMemory):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._written = folder, monotonic()
        self._number = max((int(path.stem) for path in shards.paths(folder)), default=0)
        self.saved = shards.saved_rows(folder)
        self.arrays = shards.StoredArrays(folder, {key for key, row in self.saved.items() if row["status"] == "ok"})
        for draft in (*folder.glob(".*.draft"), *folder.glob("predictions/.*.draft")):
            draft.unlink()

    def begin(self, rows: list[shards.Row], facts: RunFacts) -> None:
        before = self._keep_earlier({row["key"] for row in rows if row["status"] == "ok"})
        pending = any(row.get("reason") == PENDING for row in rows)
        if pending or before != len(rows) or not same_metrics(stored.read_facts(self._folder), facts):
            remove_report(self._folder)
        if pending:
            stored.save(self._folder, rows, facts)

    def tick(self) -> None:
        if monotonic() - self._written > SAVE_SECONDS:
            self._flush()

    def end(self, rows: list[shards.Row], facts: RunFacts) -> Run:
        self._flush()
        stored.save(self._folder, rows, facts)
        return stored.as_run(self._folder, rows, facts)

    def _flush(self) -> None:
        if self._finished:
            self._number += 1
            write_atomically(self._folder / "predictions" / f"{self._number:08}.npz", shards.pack(self._finished))
            self._finished, self._written = [], monotonic()

    def _keep_earlier(self, reused: set[str]) -> int:
        """Keeps the folder's run under earlier/ if it has finished rows that this one lacks. Else counts its rows."""
        folder = self._folder
        if not (folder / "results.csv").exists():
            return 0
        if (folder / "run.json").exists():
            facts = stored.read_facts(folder)
            with contextlib.suppress(InputError):  # a damaged table is kept too
                rows, annotated = stored.read_rows(folder, facts), stored.has_other_columns(folder, facts)
                if not annotated and all(row["key"] in reused for row in rows if row["status"] == "ok"):
                    return len(rows)
        taken = [int(path.name) for path in folder.glob("earlier/*") if path.name.isdecimal()]
        earlier = folder / "earlier" / str(max(taken, default=0) + 1)
        claim(earlier, FILES)
        (earlier / "predictions").mkdir()
        for path in (*shards.paths(folder), folder / "results.csv", *folder.glob("run.json")):
            try:
                os.link(path, earlier / path.relative_to(folder))
            except OSError:  # a file system without hard links
                shutil.copy(path, earlier / path.relative_to(folder))
        return 0


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other commands out of the folder."""
    claim(folder, FILES)
    try:
        with FileLock(folder / ".clfbench.lock", timeout=1):
            yield
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or name another folder with --out."
        ) from None


@contextlib.contextmanager
def open_store(folder: Path | None) -> Iterator[InMemory]:
    if folder is None:
        yield InMemory()
    else:
        with locked(folder):
            yield InFolder(folder)
