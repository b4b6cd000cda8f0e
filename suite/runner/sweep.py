"""Running a plan: reuse what is saved, measure the rest, and give every trial a row."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any, Protocol

import msgspec
from joblib import cpu_count

from suite.results.files import locked
from suite.results.folder import READINGS, SECOND
from suite.results.schema import PENDING, Row, Run, RunFacts
from suite.runner import provenance, sources
from suite.runner.pool import Local, Workload
from suite.runner.process import Limits
from suite.runner.progress import Progress, ShowProgress
from suite.runner.queue import Batch, Record
from suite.runner.rows import finished_row, starting_rows
from suite.runner.staleness import Inputs
from suite.runner.store import FILES, Store, open_store, set_aside_second
from suite.study.plan import Plan, sweeps
from suite.study.spec import Study
from suite.study.trial import as_json
from suite.worker.recipe import Recipe
from suite.worker.trial import Outcome
lazy from suite.analysis.answers import analyse, readings_csv
lazy from suite.runner.cluster import connect
lazy from suite.runner.racing import Races


class Executor(Protocol):
    """What measures trials: this machine's processes, a Dask cluster, or one side of a check."""

    @property
    def machines(self) -> dict[str, provenance.Machine]: ...

    @property
    def workers(self) -> int: ...

    def versions(self, recipes: set[Recipe]) -> dict[str, str]: ...

    def run(self, workload: Workload, record: Record, tick: Callable[[], None]) -> None:
        """Calls `record` with each trial's number and outcome, and `tick` several times a second."""


def limits(study: Study) -> Limits:
    if study.memory_limit_mb is None:
        return Limits(study.timeout)
    return Limits(study.timeout, study.memory_limit_mb * 1e6)


def sweep(
    plan: Plan,
    out: Path | None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: ShowProgress | None = None,
) -> Run:
    """With `out`, rows are saved as they finish, and an interrupted run is left there marked partial."""
    with ExitStack() as stack:
        executor: Executor = Local(workers or max(cpu_count() // plan.study.threads, 1))
        if scheduler is not None:
            executor = stack.enter_context(connect(scheduler))
        if plan.second:
            return _sweep_both(plan, plan.second, out, executor, progress)
        if out:
            set_aside_second(stack.enter_context(locked(out, FILES)))
        return sweep_on(plan, out, executor, progress, may_race=True)


def _sweep_both(plan: Plan, second: Plan, out: Path | None, executor: Executor, show: ShowProgress | None) -> Run:
    """The second run is begun first, so that an interruption never leaves an older one beside the leading run."""
    progress = Progress()
    with ExitStack() as stack:
        output = out and stack.enter_context(locked(out, [*FILES, READINGS]))
        with _recording(second, out and out / SECOND, executor, progress, show, may_race=True) as other:
            if output and other.pending():
                output.remove_report()
            with _recording(plan, out, executor, progress, show, may_race=True) as lead:
                _measure_pending(plan, executor, lead)
            _measure_pending(second, executor, other)
        run = replace(lead.run, second=other.run)
        if output:
            output.write({READINGS: readings_csv(analyse(run)[0])})
    return run


def sweep_on(
    plan: Plan,
    out: Path | None,
    executor: Executor,
    progress: ShowProgress | None,
    may_race: bool = False,
) -> Run:
    """Measures the leading readings. Without `may_race`, a study's `race` is ignored: a check needs every row."""
    with _recording(plan, out, executor, Progress(), progress, may_race) as recorder:
        _measure_pending(plan, executor, recorder)
    return recorder.run


@contextmanager
def _recording(
    plan: Plan, out: Path | None, executor: Executor, progress: Progress, show: ShowProgress | None, may_race: bool
) -> Iterator[_Recorder]:
    """Begins a run with the rows that can be reused, and ends it with those that the recorder has by then."""
    started = monotonic()
    facts = _facts(plan, executor)
    with open_store(out) as store:
        inputs = Inputs(plan, store)
        rows = starting_rows(
            plan, facts, store, partial(inputs.stale, measure=partial(_measure_unsaved, plan, executor))
        )
        may_race &= any(each.race for each in sweeps(plan.study).values())
        races = Races(plan, rows, facts, store.arrays) if may_race else None
        recorder = _Recorder(plan, facts, rows, store, inputs, races, progress, show)
        store.begin(rows, facts)
        try:
            yield recorder
        finally:
            facts.partial = bool(recorder.pending())
            facts.seconds = monotonic() - started
            _add_observed_facts(facts, rows, inputs.packages)
            recorder.run = store.end(rows, facts)


class _Recorder:
    """Turns each outcome into its trial's row, saves it, and reports the progress."""

    run: Run
    """Set once the run has ended."""

    def __init__(
        self,
        plan: Plan,
        facts: RunFacts,
        rows: list[Row],
        store: Store,
        inputs: Inputs,
        races: Races | None,
        progress: Progress,
        show: ShowProgress | None,
    ) -> None:
        self.plan, self.facts, self.store, self.inputs, self.show_progress = plan, facts, store, inputs, show
        self.rows = rows
        """One for each of the plan's trials, replaced as the trial finishes."""
        self.races = races
        reused = [row for row in self.rows if row["status"] == "ok"]
        self._progress = progress
        progress.expect([self.plan.trials[number] for number in self.pending()], len(reused))

    def pending(self) -> list[int]:
        """The numbers of the trials that are still to be measured."""
        return [number for number, row in enumerate(self.rows) if row.get("reason") == PENDING]

    def finish(self, number: int, outcome: Outcome) -> None:
        """Records an outcome, or leaves it to its race, which may find that other trials are not needed."""
        if self.races is None:
            self._record(number, outcome)
            return
        for not_needed in self.races.finish(number, outcome, self._record):
            self._progress.count(self.plan.trials[not_needed], Outcome("skipped"))

    def tick(self) -> None:
        self.store.tick()
        if self.show_progress:
            self.show_progress(self._progress)

    def _record(self, number: int, outcome: Outcome) -> None:
        measured = self.rows[number] | {"status": outcome.status, "reason": outcome.reason} | outcome.values
        row = finished_row(measured, outcome.arrays, self.plan, self.facts)
        row |= self.inputs.note(number, outcome.opened)
        self.rows[number] = row
        self.store.add((row, outcome.arrays))
        self._progress.count(self.plan.trials[number], outcome)


def _measure_pending(plan: Plan, executor: Executor, recorder: _Recorder) -> None:
    """First the trials that wait for nothing, and then those that take their parameters from a search."""

    def independent() -> Batch:
        return [(number, plan.trials[number]) for number in recorder.pending() if number not in plan.searches]

    recorder.tick()
    _measure(plan, executor, recorder, independent())
    dependent = _with_chosen_params(plan, recorder)
    # A race with trials of both kinds could not end in the first round, so some of the first kind may be left.
    _measure(plan, executor, recorder, dependent + independent())


def _with_chosen_params(plan: Plan, recorder: _Recorder) -> Batch:
    """The trials that waited for a search, with its choice. Those whose search failed are recorded as skipped."""
    batch, rows = [], recorder.rows
    recipes: dict[tuple[Recipe, int], Recipe] = {}  # Trials that share one are warmed up once.
    for number in (each for each in recorder.pending() if each in plan.searches):
        trial, search = plan.trials[number], plan.searches[number]
        if rows[search]["status"] != "ok":
            recorder.finish(number, Outcome("skipped", f"its search did not finish: {rows[search]['reason']}"))
            continue
        chosen = trial.with_choice(plan.trials[search].choice(rows[search])).recipe
        rows[number]["params"] = as_json(chosen.params)
        batch.append((number, replace(trial, recipe=recipes.setdefault((trial.recipe, search), chosen))))
    return batch


def _measure(plan: Plan, executor: Executor, recorder: _Recorder, batch: Batch) -> None:
    if batch:
        feed = partial(recorder.races.take, dict(batch)) if recorder.races else None
        executor.run(_workload(plan, batch, feed), recorder.finish, recorder.tick)


def _measure_unsaved(plan: Plan, executor: Executor, batch: Batch) -> dict[int, Outcome]:
    outcomes: dict[int, Outcome] = {}
    if batch:
        executor.run(_workload(plan, batch), record=outcomes.__setitem__, tick=lambda: None)
    return outcomes


def _workload(plan: Plan, batch: Batch, feed: Callable[[], Batch] | None = None) -> Workload:
    return Workload(plan.datasets, batch, limits(plan.study), plan.study.threads, feed)


def _add_observed_facts(facts: RunFacts, rows: list[Row], imported: set[str]) -> None:
    if facts.threads == 1 and any(row.get("threads", 1) is None for row in rows):
        facts.threads = None  # An estimator started threads or processes of its own.
    if libraries := sources.distributions(imported):
        facts.versions |= provenance.versions(libraries)


def _facts(plan: Plan, executor: Executor) -> RunFacts:
    def jsonable(value: Any) -> Any:
        return json.loads(as_json({"": value}))[""]

    datasets = {name: msgspec.structs.replace(spec, data=None) for name, spec in plan.study.dataset.items()}
    study = msgspec.to_builtins(msgspec.structs.replace(plan.study, dataset=datasets), enc_hook=jsonable, str_keys=True)
    del study["folder"], study["file"]
    return RunFacts(
        name=plan.study.name,
        partial=True,
        planned=len(plan.trials),
        study=study,
        commit=provenance.commit(plan.study.folder),
        versions=executor.versions({trial.recipe for trial in plan.trials}),
        machine=provenance.machine(),
        machines=executor.machines,
        threads=plan.study.threads,
        workers=executor.workers,
        datasets={name: dataset.facts for name, dataset in plan.datasets.items()},
        parts=plan.parts,
        metrics={name: each.facts for name, each in plan.metrics.items()},
    )
