"""Running a plan: reuse what is saved, measure the rest, and give every trial a row."""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any
from uuid import uuid4

import msgspec
from joblib import cpu_count

from suite.algorithms.recipe import Recipe
from suite.measure.case import Outcome
from suite.results.schema import PENDING, Run, RunFacts
from suite.results.shards import Row
from suite.runner import provenance, scoring, sources
from suite.runner.local import Local, Workload
from suite.runner.process import Limits
from suite.runner.progress import Progress
from suite.runner.store import open_store
from suite.study.plan import Plan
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
        return sweep_on(plan, out, Local(workers or max(cpu_count() // plan.study.threads, 1)), progress)

    from suite.runner.cluster import connect

    with connect(scheduler) as cluster:
        return sweep_on(plan, out, cluster, progress)


def sweep_on(plan: Plan, out: Path | None, executor: Any, progress: Callable[[Progress], None] | None) -> Run:
    """An executor has `machines`, `workers`, `versions(recipes)` and `run(workload, record, tick)`, as `Local` does."""
    started, trials, facts = monotonic(), plan.trials, _facts(plan, executor)
    searches = plan.searches
    watches = {recipe: sources.Watch(recipe) for recipe in {trial.recipe for trial in trials}}
    keys = _keys(plan)
    with open_store(out) as store:
        rows = [_first_row(*pair, store.saved.get(pair[1]), facts) for pair in zip(trials, keys, strict=True)]
        rows = [scoring.reused_row(*pair, store.arrays, plan, facts) for pair in zip(rows, trials, strict=True)]
        todo = [number for number, row in enumerate(rows) if row.get("reason") == PENDING]
        state = Progress((trials[number] for number in todo), reused=sum(row["status"] == "ok" for row in rows))

        def record(number: int, outcome: Outcome) -> None:
            rows[number] = rows[number] | {"reason": ""} | outcome.values
            rows[number] = scoring.finished_row(rows[number], outcome.arrays, plan, facts)
            if watches[trials[number].recipe].edited:
                rows[number]["key"] = uuid4().hex[:20]  # which no later run will ask for
            store.add((rows[number], outcome.arrays))
            state.count(trials[number], outcome)

        def tick() -> None:
            store.tick()
            if progress:
                progress(state)

        def run(batch: list[tuple[int, Trial]]) -> None:
            if batch:
                executor.run(Workload(plan.datasets, batch, limits(plan.study), plan.study.threads), record, tick)

        store.begin(rows, facts)
        try:
            tick()
            run([(number, trials[number]) for number in todo if number not in searches])
            run(_with_chosen_params({n: searches[n] for n in todo if n in searches}, trials, rows, record))
        finally:
            facts.partial, facts.seconds = state.rows_done < state.rows, monotonic() - started
            if facts.threads == 1 and any(row.get("threads", 1) is None for row in rows):
                facts.threads = None  # An estimator started threads or processes of its own.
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


def _first_row(trial: Trial, key: str, saved: Row | None, facts: RunFacts) -> Row:
    """A row skipped for another's failure has no machine, so it is tried again, as failures are."""
    if saved and saved["status"] in ("ok", "skipped") and saved.get("machine") in facts.machines and not trial.skip:
        return saved
    return trial.row() | {"key": key, "status": "skipped", "reason": trial.skip or PENDING}


def _with_chosen_params(
    searches: dict[int, int], trials: list[Trial], rows: list[Row], record: Callable[[int, Outcome], None]
) -> list[tuple[int, Trial]]:
    """The trials that waited for a search, with its choice. A validation curve's own values stand over it."""

    @cache
    def recipe(own: Recipe, search: int, varied: str) -> Recipe:
        kept = {name: own.params[name] for name in json.loads(varied or "{}")}
        return replace(own, params=own.params | trials[search].choice(rows[search]) | kept)

    batch = []
    for number, search in searches.items():
        trial = trials[number]
        if rows[search]["status"] == "ok":
            trial = replace(trial, recipe=recipe(trial.recipe, search, trial.varied))
            rows[number]["params"] = as_json(trial.recipe.params)
            batch.append((number, trial))
        else:
            reason = f"its search did not finish: {rows[search]['reason']}"
            record(number, Outcome({"status": "skipped", "reason": reason}))
    return batch
