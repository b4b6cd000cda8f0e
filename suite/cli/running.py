"""What `clfbench run` does and prints."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.analysis.answers import analyse
from suite.analysis.summary import grouped
from suite.cli import terminal
from suite.cli.reporting import show_answers
from suite.datasets.splits import SplitCache
from suite.report.findings.readings import how_it_differs
from suite.report.wording import counted
from suite.results.baseline import require_replaceable, write_baseline
from suite.results.files import locked
from suite.results.folder import READINGS
from suite.results.schema import FAILURES, Run
from suite.runner.progress import Progress, progress_bar
from suite.runner.sweep import sweep
from suite.study.load import choose_study, load_study, study_of_tables
from suite.study.plan import Plan
from suite.study.spec import Study
from suite.study.trial import Trial
from suite.worker.errors import InputError
from suite.worker.trial import Skipped, require_fittable
lazy from suite.report import write_report
lazy from suite.runner import refit
lazy from suite.runner.racing import worth_racing
lazy from suite.tables.model import model_file

MOST_FAULTS_SHOWN = 10


@dataclass(frozen=True)
class Outputs:
    folder: Path
    report: bool
    baseline: Path | None
    model: Path | None


def run(plan: Plan, outputs: Outputs, workers: int | None, scheduler: str | None) -> int:
    """Gives the exit code. An output that cannot be written is refused before anything is fitted."""
    if outputs.baseline:
        require_replaceable(outputs.baseline)
    if outputs.model:
        model_file.require_replaceable(outputs.model)
        refit.require_one_model(plan)
    with locked(outputs.folder, ["index.html", "report.md"] if outputs.report else []) as folder:
        try:
            show_preparation(plan)
            finished = _measure(plan, outputs.folder, workers, scheduler)
            analyses = analyse(finished)
            show_answers(finished, analyses)
            has_faults = _show_faults(finished)
            terminal.say(f"\nResults: {outputs.folder / 'results.csv'}")
            if finished.second:
                terminal.say(f"Both readings: {outputs.folder / READINGS}")
            if outputs.baseline:
                write_baseline(finished, outputs.baseline)
                terminal.say(f"Baseline: {outputs.baseline}")
            if outputs.report:
                terminal.say(f"Report: {write_report(finished, outputs.folder, analyses, workers)}")
        finally:
            terminal.kept(folder.kept)
    if outputs.model:
        best, pipeline = refit.refit_best(plan, finished)
        model_file.save_model(pipeline, outputs.model)
        terminal.say(f"Model: {outputs.model} ({best}, refitted on all rows)")
    return int(has_faults)


def _measure(plan: Plan, out: Path, workers: int | None, scheduler: str | None) -> Run:
    has_started = False

    def show(state: Progress) -> None:
        nonlocal has_started
        if not has_started:
            has_started = True
            terminal.say(f"Fits to measure: {state.rows:,}." + (f" Reused: {state.reused:,}." if state.reused else ""))
            if state.rows > state.reused and worth_racing(plan, workers):
                terminal.say("This may take minutes. With --race, algorithms stop once they are shown to be worse.")
        bar(state)

    try:
        with progress_bar() as bar:
            return sweep(plan, out, workers, scheduler, show)
    except KeyboardInterrupt, OSError:
        terminal.note(f"Stopped. The same command resumes from the results saved in {out}.")
        raise


def _show_faults(finished: Run) -> bool:
    faults = finished.rows[finished.rows["status"].isin(FAILURES)]
    counts = faults.groupby(["dataset", "algorithm", "reason"]).size().reset_index()
    for dataset, algorithm, reason, count in counts.head(MOST_FAULTS_SHOWN).itertuples(index=False):
        terminal.say(f"{algorithm} on {dataset} ({count} of its fits): {reason}")
    return not faults.empty


def study_of(sources: list[str], table: dict[str, Any], **overrides: Any) -> Study:
    """`table` holds the options that describe a table; with any of them, the sources are tables or folders."""
    if not table and len(sources) > 1:
        raise InputError("Name one study, or give --target COLUMN if these are tables.")
    if not table:
        source = choose_study(sources[0] if sources else None, "quick")
        terminal.say(f"Study: {source}")
        return load_study(source, **overrides)
    if not sources or "target" not in table or any(each.lower().endswith(".toml") for each in sources):
        raise InputError(
            f"--{next(iter(table))} describes a table, as in: clfbench run TABLE --target COLUMN. "
            "A study sets it under [dataset.NAME]."
        )
    study, passed_over = study_of_tables(sources, table, **overrides)
    terminal.say(f"{'Table' if len(study.dataset) == 1 else 'Tables'}: {', '.join(sources)}")
    if passed_over:
        terminal.say(f"Not taken for tables: {', '.join(path.name for path in passed_over)}")
    return study


def show_preparation(plan: Plan) -> None:
    """What was found in each of the user's own tables, what was done about it, and what will not be tuned."""
    for name, dataset in plan.datasets.items():
        facts = dataset.facts
        if not facts.generated and not facts.credit:
            terminal.say(f"{name}: {facts.rows:,} rows, {len(facts.classes)} classes.")
            terminal.say(*(f"  {note}" for note in facts.notes))
            terminal.say(*(f"  Dropped {column}: {reason}." for column, reason in facts.dropped.items()))
        if facts.reading and plan.second and name in plan.second.datasets:
            terminal.say(f"  {name} can be read in two ways. The leading reading holds {facts.reading.condition}.")
            heading, *differences = how_it_differs(facts, plan.second.datasets[name].facts)
            terminal.say(f"  {heading}", *(f"    {line}" for line in differences))
    untuned = {name: reason for part in plan.parts.values() for name, reason in part.untuned.items()}
    terminal.say(*(f"Not tuned: {name}, since {reason}." for name, reason in untuned.items()))


def show_plan(plan: Plan) -> None:
    show_preparation(plan)
    skips = _skips(plan)
    fitted = [trial for trial in plan.trials if trial not in skips]
    for (part, dataset), trials in grouped(plan.trials, lambda trial: (trial.part, trial.dataset)).items():
        where = f"{dataset} ({part})" if plan.study.part else dataset
        terminal.say(f"\n{where}: {counted(sum(trial not in skips for trial in trials), 'fit')}")
        for title, name in (("algorithms", "algorithm"), ("dimensions", "n_features"), ("samples", "n_samples")):
            terminal.say(f"  {title}: {', '.join(dict.fromkeys(str(getattr(trial, name)) for trial in trials))}")
        terminal.say(f"  splits: {len({trial.split for trial in trials})}")
        facts = plan.datasets[dataset].facts
        if facts.credit and facts.dropped:
            terminal.say(f"  dropped columns: {', '.join(facts.dropped)}")
        for name, skipped in grouped((one for one in trials if one in skips), lambda one: one.algorithm).items():
            terminal.say(f"  skipped: {counted(len(skipped), 'fit')} of {name}, where {skips[skipped[-1]]}")
    if plan.second:
        skips = _skips(plan.second)
        second = [trial for trial in plan.second.trials if trial not in skips]
        for dataset, trials in grouped(second, lambda trial: trial.dataset).items():
            reading = plan.second.datasets[dataset].facts.reading
            assert reading
            terminal.say(f"\n{dataset}, in its second reading ({reading.condition}): {counted(len(trials), 'fit')}")
        fitted += second
    cases, tuned = sum(trial.split == 0 for trial in fitted), sum(bool(trial.recipe.grid) for trial in fitted)
    total = f"{counted(cases, 'case')}, {counted(len(fitted), 'fit')}, {tuned:,} of them with a search"
    terminal.say(f"\nIn all: {total}. Nothing was run.")


def _skips(plan: Plan) -> dict[Trial, str]:
    """The trials that a run would skip, each with the reason. No estimator is fitted."""
    found, splits = {trial: trial.skip for trial in plan.trials if trial.skip}, SplitCache(plan.datasets)
    doubtful = [each for each in plan.trials if not each.skip and each.recipe.builtin and each.recipe.builtin.objection]
    for trial in sorted(doubtful, key=lambda each: (each.dataset, each.split, each.n_samples, each.n_features)):
        try:
            require_fittable(trial.recipe, splits.get(trial.dataset, trial.cut))
        except Skipped as reason:
            found[trial] = str(reason)
    return found
