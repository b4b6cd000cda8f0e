"""Whether the saved rows of the user's own estimators still hold.

A row's key covers what is known before it is measured. The rest is observed: a row records the files that its worker
read, and one cheap saved row of each algorithm is measured again before any is reused.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import time
from uuid import uuid4

import numpy as np

from suite.results.schema import Arrays, Row
from suite.runner import sources
from suite.runner.queue import Batch
from suite.runner.store import Store
from suite.study.plan import Plan
from suite.study.trial import Trial
from suite.worker.audit import UNSTEADY, Opened, digest, hash_of
from suite.worker.errors import InputError
from suite.worker.trial import Outcome

ROUNDING = 1e-9
RANDOM_SPREAD = 3
"""Saved answers may be this many times as far from new ones as two new ones are from each other."""

MeasureAgain = Callable[[Batch], dict[int, Outcome]]
"""Measures trials in new workers, and saves nothing."""


class Inputs:
    """Records what each row read, and finds the saved rows that are stale.

    A row's `inputs` is the key of a record in the store, which many rows share. A record holds an `Opened`, with paths
    relative to the study's folder, and a `generation`. Rows of one generation are known to come from one estimator, so
    one of them can vouch for the rest.
    """

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store, self._started = plan, store, time()
        self._folder = Path(plan.study.folder).absolute()
        self._is_users = cache(sources.is_users)
        self._hash_now = cache(lambda name: hash_of(self._folder / name))
        self._generations: dict[tuple[str, str], str] = defaultdict(lambda: uuid4().hex)
        self._records = {key: each for key, each in store.saved.items() if "generation" in each}
        self.packages: set[str] = set()
        """What the modules behind this run's rows imported."""

    def note(self, number: int, opened: Opened | None) -> Row:
        """Records what a trial's worker has read. Gives the `inputs` of its row, if it runs the user's code."""
        trial = self._plan.trials[number]
        if opened is None or not self._is_users(trial.recipe):
            return {}
        opened = self._relative(opened)
        record = opened._asdict() | {"generation": self._generations[trial.part, trial.algorithm]}
        key = digest(record)
        self.packages.update(opened.packages)
        if key not in self._records:
            self._require_same_code(opened.files)
            self._records[key] = record
            self._store.add((record | {"key": key}, {}))
        return {"inputs": key}

    def stale(self, saved: dict[int, Row], measure: MeasureAgain) -> set[int]:
        """Of saved rows, by their trials' numbers, those that must be measured again."""
        trials, searches = self._plan.trials, self._plan.searches
        stale, groups = set(), defaultdict(list)
        for number, row in saved.items():
            if self._is_users(trials[number].recipe):
                record = self._records.get(row.get("inputs", ""))
                if row["status"] != "ok" or record is None or self._has_changed(record):
                    stale.add(number)
                else:
                    groups[trials[number].part, trials[number].algorithm, record["generation"]].append(number)
        stale |= self._refuted(list(groups.values()), saved, measure)
        stale |= {number for number, search in searches.items() if number in saved and search in stale}
        for (part, algorithm, generation), numbers in groups.items():
            if not stale.issuperset(numbers):
                self._generations[part, algorithm] = generation
                self.packages.update(self._records[saved[numbers[0]]["inputs"]]["packages"])
        return stale

    def _refuted(self, groups: list[list[int]], saved: dict[int, Row], measure: MeasureAgain) -> set[int]:
        """Measures each group's cheapest row, its probe, again, and gives the rows that this shows to be stale."""
        by_probe = {min(group, key=lambda number: _cost(saved[number])): group for group in groups}

        def measure_again(numbers: list[int]) -> dict[int, Outcome]:
            return measure([(number, self._without_search(number, saved)) for number in numbers])

        refuted: set[int] = set()
        for probe, outcome in measure_again(list(by_probe)).items():
            group, known = by_probe[probe], self._records[saved[probe]["inputs"]]["files"]
            # It fails, or now reads a file that it did not.
            if outcome.status != "ok" or not outcome.opened or self._relative(outcome.opened).files.keys() - known:
                refuted.update(group)
                continue
            moved = _distance(self._store.arrays[saved[probe]["key"]], outcome.arrays)
            if moved > ROUNDING:
                # An estimator that no seed reaches never answers twice alike, and must still be able to resume.
                spread = _distance(outcome.arrays, measure_again([probe])[probe].arrays)
                if np.isinf(spread) or moved > RANDOM_SPREAD * spread:
                    refuted.update(group)
        return refuted

    def _without_search(self, number: int, saved: dict[int, Row]) -> Trial:
        """The trial as one fit, with the parameters that its row had and no extras."""
        trial, search = self._plan.trials[number], self._plan.searches.get(number)
        if search is not None and search in saved:
            trial = trial.with_choice(self._plan.trials[search].choice(saved[search]))
        return replace(trial.settled(saved[number]), settings=replace(trial.settings, extras=()))

    def _has_changed(self, record: Row) -> bool:
        return any(self._hash_now(name) != found for name, found in record["files"].items())

    def _relative(self, opened: Opened) -> Opened:
        """With paths from the study's folder, so that a copy of a project is judged by its own files."""
        prefix = f"{self._folder}/"
        files = {path.removeprefix(prefix): found for path, found in sorted(opened.files.items())}
        return Opened(files, opened.packages)

    def _require_same_code(self, files: dict[str, str]) -> None:
        """A worker on another machine may have another copy of a module. An edit during the run is no such case."""
        for name, found in files.items():
            path = self._folder / name
            is_old_module = path.suffix == ".py" and path.is_file() and path.stat().st_ctime < self._started - 1
            if is_old_module and found not in (UNSTEADY, self._hash_now(name)):
                raise InputError(f"A worker is refused: it does not see the same {path}.")


def _cost(row: Row) -> float:
    return row.get("fit_seconds", 0) + row["predict_seconds"]


def _distance(first: Arrays, second: Arrays) -> float:
    """The share of labels that differ, plus the mean difference of the class scores."""
    total = 0.0
    for name in ("predicted", "probabilities", "decisions"):
        if name in first or name in second:
            if name not in first or name not in second or first[name].shape != second[name].shape:
                return np.inf
            differs = first[name] != second[name]
            if name == "predicted":
                total += differs.mean()
            else:
                total += np.abs(first[name][differs] - second[name][differs]).sum() / differs.size
    return total
