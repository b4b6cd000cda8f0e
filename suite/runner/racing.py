"""Handing out trials as races need them. What is decided, and why, is in analysis/race.py."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from math import isnan, nan
from typing import Any

from joblib import cpu_count

from suite.analysis import race as rules
from suite.analysis.cases import BASELINE, Part
from suite.analysis.ranking import preferred_metric
from suite.results.schema import IN_STRETCHES, PENDING, Arrays, Row, Run, RunFacts, frame
from suite.runner.queue import Batch, Record
from suite.study.plan import Plan, sweeps
from suite.study.trial import Trial
from suite.worker.trial import Outcome

LONG_SECONDS = 60

Entrants = dict[str, list[int]]
"""The algorithms of one race, each with the numbers of its trials in the order of the splits."""


def possible_races(plan: Plan) -> list[Entrants]:
    """One for each dataset, size and dimension at which a race could stop an algorithm."""
    found: dict[tuple[Any, ...], Entrants] = defaultdict(lambda: defaultdict(list))
    for number, trial in enumerate(plan.trials):
        in_stretches = plan.parts[trial.part].schemes[trial.dataset] in IN_STRETCHES
        if not trial.varied and not trial.recipe.saved and not in_stretches:
            found[trial.part, trial.dataset, trial.n_features, trial.n_samples][trial.algorithm].append(number)
    searches = set(plan.searches.values())  # Another part needs these searches, whoever wins.

    def can_stop(algorithms: Entrants) -> bool:
        runnable = [each for name, each in algorithms.items() if name != BASELINE and not plan.trials[each[0]].skip]
        if len(runnable) < 2 or len(runnable[0]) < 2:
            return False
        return all(searches.isdisjoint(numbers) for numbers in runnable)

    return [dict(algorithms) for algorithms in found.values() if can_stop(algorithms)]


def worth_racing(plan: Plan, workers: int | None = None) -> bool:
    """Whether the plan compares algorithms at one size, without a race, for a minute or more by a rough guess."""
    parts = {name for name, each in sweeps(plan.study).items() if not (each.race or each.samples or each.dimensions)}
    trials: list[Trial] = []
    for algorithms in possible_races(plan):
        trials += [plan.trials[number] for number in chain(*algorithms.values())]
    seconds = sum(trial.cost for trial in trials if trial.part in parts and not trial.skip)
    return seconds / (workers or cpu_count()) >= LONG_SECONDS


@dataclass(eq=False)
class _Race:
    algorithms: Entrants
    metric: str
    sign: int
    """1 if higher scores are better, else -1."""
    look: rules.Look = field(init=False)
    needs: dict[str, int] = field(default_factory=dict)
    """How many splits each algorithm that is still running must have before the next decision."""
    awaited: set[int] = field(default_factory=set)
    """The trials without which nothing more can be decided."""
    arrays: dict[str, Arrays] = field(default_factory=dict)


class Races:
    """A run's races. They read the sweep's `rows`, and mark there those that are not needed.

    A worker that would wait for a slow fit measures a leader's later split instead. That outcome is held back until
    its race asks for it, so the rows of a run do not depend on the workers or on timing.
    """

    def __init__(self, plan: Plan, rows: list[Row], facts: RunFacts, saved_arrays: Mapping[str, Arrays]) -> None:
        self._plan, self._rows, self._facts, self._saved_arrays = plan, rows, facts, saved_arrays
        racing = {name for name, each in sweeps(plan.study).items() if each.race}
        self._races = [self._new_race(each) for each in possible_races(plan) if self._example(each).part in racing]
        self._race_of: dict[int, _Race] = {}
        for race in self._races:
            for numbers in race.algorithms.values():
                self._race_of |= dict.fromkeys(numbers, race)
        self._due = [n for n, row in enumerate(rows) if row.get("reason") == PENDING and n not in self._race_of]
        """The trials that are needed and not yet handed out. At first, all that are in no race."""
        self._given: set[int] = set()
        self._held: dict[int, Outcome] = {}
        for race in self._races:
            self._advance(race)

    def take(self, trials: Mapping[int, Trial]) -> Batch:
        """Of these trials, those that are needed now. If there are none, one that will probably be needed."""
        numbers = [number for number in self._due if number in trials and number not in self._given]
        self._due = [number for number in self._due if number not in trials]
        if not numbers:
            likely = (number for race in self._races if race.awaited for number in self._leaders_trials(race))
            numbers = [number for number in likely if number in trials and number not in self._given][:1]
        self._given.update(numbers)
        return [(number, trials[number]) for number in numbers]

    def finish(self, number: int, outcome: Outcome, record: Record) -> list[int]:
        """Records the outcome once it is due, and gives the trials that are now known not to be needed."""
        race = self._race_of.get(number)
        if race is None:
            record(number, outcome)
            return []
        self._held[number] = outcome
        not_needed = []
        while arrived := sorted(race.awaited & self._held.keys()):
            for each in arrived:
                race.arrays[self._rows[each]["key"]] = self._held[each].arrays
                race.awaited.remove(each)
                record(each, self._held.pop(each))
            if not race.awaited:
                not_needed = self._advance(race)
        return not_needed

    def _example(self, algorithms: Entrants) -> Trial:
        return self._plan.trials[next(iter(algorithms.values()))[0]]

    def _new_race(self, algorithms: Entrants) -> _Race:
        example = self._example(algorithms)
        metric = preferred_metric(self._facts.parts[example.part], self._facts.datasets[example.dataset])
        race = _Race(algorithms, metric, 1 if self._facts.metric(metric).higher_is_better else -1)
        race.look = cache(partial(self._look, race))
        return race

    def _look(self, race: _Race, splits: int, running: tuple[str, ...]) -> dict[str, rules.Stop]:
        rows = [self._rows[number] for name in running for number in race.algorithms[name][:splits]]
        run = Run(frame(rows, self._facts.columns), self._facts, ChainMap(race.arrays, self._saved_arrays))  # type: ignore[arg-type]
        part = Part(rows[0]["part"], self._facts.parts[rows[0]["part"]], run.rows, run)
        return rules.shown_worse(part, race.metric, planned=len(race.algorithms[running[0]]))

    def _advance(self, race: _Race) -> list[int]:
        """Makes the next trials due. If the race is over, marks and gives the trials that it did not need."""
        rows = self._rows
        statuses = {}
        for name, numbers in race.algorithms.items():
            statuses[name] = [rules.status_of(rows[number]) for number in numbers]
        race.needs = rules.replay(statuses, race.look).needs
        pending = {number for number in chain(*race.algorithms.values()) if rows[number].get("reason") == PENDING}
        race.awaited = set()
        for name, splits in race.needs.items():
            race.awaited |= pending.intersection(race.algorithms[name][:splits])
        self._due += sorted(race.awaited)
        if race.awaited:
            return []
        race.arrays.clear()
        for number in pending:
            rows[number] = rows[number] | {"reason": rules.NOT_NEEDED}
        return sorted(pending)

    def _leaders_trials(self, race: _Race) -> list[int]:
        """The trials of the algorithm with the best score among the ones that have all the splits now needed."""
        totals = {}
        for name, splits in race.needs.items():
            total = sum(self._rows[number].get(race.metric, nan) for number in race.algorithms[name][:splits])
            if not isnan(total):
                totals[name] = race.sign * total
        return race.algorithms[max(totals, key=totals.__getitem__)] if totals else []
