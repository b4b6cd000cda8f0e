"""Running a plan: reuse what is saved, measure the rest, and give every trial a row."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from time import monotonic
from typing import Any

import msgspec
from joblib import cpu_count

from suite.measure.case import Outcome
from suite.results.schema import PENDING, Run, RunFacts
from suite.results.shards import Row
from suite.runner import provenance, scoring, sources
from suite.runner.chosen import with_chosen_params
from suite.runner.local import Local, Workload
from suite.runner.process import Limits
from suite.runner.progress import Progress
from suite.runner.queue import Batch
from suite.runner.staleness import Inputs
from suite.runner.store import open_store
from suite.study.plan import Plan, sweeps
from suite.study.spec import Study
from suite.study.trial import Trial, as_json


def limits(study: Study) -> Limits:
    return Limits(study.timeout, study.memory_limit_mb and study.memory_limit_mb * 1e6)


def sweep(
    plan: Plan,
    out: Path | None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: Callable[[Progress], None] | None = None,
) -> Run:
    """With `out`, rows are saved as they finish, and an interrupted run is left there marked partial."""
    if scheduler is None:
        local = Local(workers or max(cpu_count() // plan.study.threads, 1))
        return sweep_on(plan, out, local, progress, may_race=True)

    from suite.runner.cluster import connect

    with connect(scheduler) as cluster:
        return sweep_on(plan, out, cluster, progress, may_race=True)


def sweep_on(
    plan: Plan, out: Path | None, executor: Any, progress: Callable[[Progress], None] | None, may_race: bool = False
) -> Run:
    """An executor has `machines`, `workers`, `versions(recipes)` and `run(workload, record, tick)`, as `Local` does.

    Without `may_race`, a study's `race` is ignored: a check needs every row on both sides.
    """
    started, trials, facts = monotonic(), plan.trials, _facts(plan, executor)
    searches = plan.searches
    keys = _keys(plan)

    def workload(batch: Batch) -> Workload:
        return Workload(plan.datasets, batch, limits(plan.study), plan.study.threads)

    def measure_unsaved(batch: Batch) -> dict[int, Outcome]:
        outcomes: dict[int, Outcome] = {}
        if batch:
            executor.run(workload(batch), outcomes.__setitem__, lambda: None)
        return outcomes

    with open_store(out) as store:
        inputs = Inputs(plan, store)
        saved = {
            n: store.saved[key] for n, key in enumerate(keys) if _can_serve(store.saved.get(key), trials[n], facts)
        }
        for number in inputs.stale(saved, measure_unsaved):
            del saved[number]
        rows = [saved.get(number) or _unmeasured(trials[number], key) for number, key in enumerate(keys)]
        rows = [scoring.reused_row(*pair, store.arrays, plan, facts) for pair in zip(rows, trials, strict=True)]
        races = None
        if may_race and any(each.race for each in sweeps(plan.study).values()):
            from suite.runner.racing import Races  # only here, since it imports pandas and all of the analysis

            races = Races(plan, rows, facts, store.arrays)

        def pending() -> list[int]:
            return [number for number, row in enumerate(rows) if row.get("reason") == PENDING]

        state = Progress((trials[number] for number in pending()), reused=sum(row["status"] == "ok" for row in rows))

        def record(number: int, outcome: Outcome) -> None:
            row = scoring.finished_row(rows[number] | {"reason": ""} | outcome.values, outcome.arrays, plan, facts)
            inputs.note(number, row)
            rows[number] = row
            store.add((row, outcome.arrays))
            state.count(trials[number], outcome)

        def finish(number: int, outcome: Outcome) -> None:
            if races is None:
                record(number, outcome)
                return
            for not_needed in races.finish(number, outcome, record):
                state.count(trials[not_needed], Outcome({"status": "skipped"}))

        def tick() -> None:
            store.tick()
            if progress:
                progress(state)

        def run(batch: Batch) -> None:
            if batch:
                feed = partial(races.take, dict(batch)) if races else None
                executor.run(replace(workload(batch), feed=feed), finish, tick)

        def without_searches() -> Batch:
            return [(number, trials[number]) for number in pending() if number not in searches]

        store.begin(rows, facts)
        try:
            tick()
            run(without_searches())
            chosen = with_chosen_params({n: searches[n] for n in pending() if n in searches}, trials, rows, finish)
            run(chosen + without_searches())  # Some of the others may have waited for these, in a race.
        finally:
            facts.partial, facts.seconds = bool(pending()), monotonic() - started
            if facts.threads == 1 and any(row.get("threads", 1) is None for row in rows):
                facts.threads = None  # An estimator started threads or processes of its own.
            if libraries := sources.distributions(inputs.packages):
                facts.versions |= provenance.versions(libraries)
            finished = store.end(rows, facts)
    return finished


def _facts(plan: Plan, executor: Any) -> RunFacts:
    def plain(value: Any) -> Any:
        return json.loads(as_json({"": value}))[""]

    datasets = {name: msgspec.structs.replace(spec, data=None) for name, spec in plan.study.dataset.items()}
    study = msgspec.to_builtins(msgspec.structs.replace(plan.study, dataset=datasets), enc_hook=plain, str_keys=True)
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


def _keys(plan: Plan) -> list[str]:
    """A digest, per trial, of everything that its row depends on but the machine."""
    shared = provenance.digest(sources.own_code(), provenance.versions(), plan.study.threads)
    code = cache(sources.recipe_digest)
    data = {
        name: (each.facts.checksum, each.facts.positive, getattr(each, "outliers", None))
        for name, each in plan.datasets.items()
    }
    keys = [
        provenance.digest(shared, code(each.recipe), data[each.dataset], each.row(), repr(each.cut), settings)
        for each, settings in zip(plan.trials, scoring.settings_keys(plan), strict=True)
    ]
    return [provenance.digest(key, keys[plan.searches[n]]) if n in plan.searches else key for n, key in enumerate(keys)]


def _can_serve(saved: Row | None, trial: Trial, facts: RunFacts) -> bool:
    """A row skipped for another's failure has no machine, so it is tried again, as failures are."""
    if saved is None or trial.skip:
        return False
    return saved["status"] in ("ok", "skipped") and saved.get("machine") in facts.machines


def _unmeasured(trial: Trial, key: str) -> Row:
    return trial.row() | {"key": key, "status": "skipped", "reason": trial.skip or PENDING}
