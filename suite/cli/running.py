"""What `clfbench run` does and prints."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from suite.analysis.answers import Analysis, analyse
from suite.cli import terminal
from suite.data.sample import Dataset
from suite.errors import InputError
from suite.report.findings import findings
from suite.report.ranking_tables import leaderboards
from suite.results.baseline import require_replaceable, write_baseline
from suite.results.files import claim
from suite.results.schema import FAILURES, Run
from suite.study.load import choose_study, load_study, study_of_tables
from suite.study.spec import Study

MOST_FAULTS_SHOWN = 10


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


def _show_tables(datasets: dict[str, Dataset]) -> None:
    """What was found in each of the user's own tables, and what was done about it."""
    for name, dataset in datasets.items():
        if not dataset.facts.generated and not dataset.facts.credit:
            terminal.say(f"{name}: {dataset.facts.rows:,} rows, {len(dataset.facts.classes)} classes.")
            terminal.say(*(f"  {note}" for note in dataset.facts.notes))
            terminal.say(*(f"  Dropped {column}: {reason}." for column, reason in dataset.facts.dropped.items()))


def show_plan(study: Study) -> None:
    from suite.study.plan import make_plan

    plan = make_plan(study)
    _show_tables(plan.datasets)
    trials, groups = plan.trials, defaultdict(list)
    for trial in trials:
        groups[trial.part, trial.dataset].append(trial)

    def listed(group: list[Any], name: str) -> str:
        return ", ".join(dict.fromkeys(str(getattr(trial, name)) for trial in group))

    for (part, dataset), group in groups.items():
        terminal.say(f"\n{dataset}{f' ({part})' if study.part else ''}: {len(group):,} rows")
        axes = {"algorithms": "algorithm", "dimensions": "n_features", "samples": "n_samples"}
        terminal.say(*(f"  {title}: {listed(group, name)}" for title, name in axes.items()))
        terminal.say(f"  splits: {len({trial.split for trial in group})}")
    cases, tuned = sum(trial.split == 0 for trial in trials), sum(bool(trial.recipe.grid) for trial in trials)
    terminal.say(f"\nIn all: {cases:,} cases, {len(trials):,} rows, {tuned:,} of them with a search. Nothing was run.")


def run(
    study: Study,
    out: Path,
    workers: int | None,
    scheduler: str | None,
    page: bool,
    baseline: Path | None,
    model: Path | None = None,
) -> int:
    """Gives the exit code."""
    from suite.runner.sweep import sweep
    from suite.study.plan import make_plan

    if baseline:
        require_replaceable(baseline)
    plan = make_plan(study)
    if model:
        from suite.export import model_file, refit

        model_file.require_replaceable(model)
        refit.require_one_model(plan)
    claim(out, ["index.html", "report.md"] if page else [])
    _show_tables(plan.datasets)
    untuned = {name: reason for part in plan.parts.values() for name, reason in part.untuned.items()}
    terminal.say(*(f"Not tuned: {name}, since {reason}." for name, reason in untuned.items()))
    try:
        with terminal.progress() as progress:
            finished = sweep(plan, out, workers, scheduler, progress)
    except (KeyboardInterrupt, OSError):
        terminal.note(f"Stopped. The same command resumes from the rows saved in {out}.")
        raise
    analyses = analyse(finished)
    for board in leaderboards(analyses[0], scores=()):
        terminal.table(board.title, board.header, board.rows)
    terminal.say("", *findings(finished, analyses))
    faults = finished.rows[finished.rows["status"].isin(FAILURES)]
    for (dataset, algorithm, reason), rows in list(faults.groupby(["dataset", "algorithm", "reason"]))[
        :MOST_FAULTS_SHOWN
    ]:
        terminal.say(f"{algorithm} on {dataset} ({len(rows)} of its rows): {reason}")
    terminal.say(f"\nResults: {out / 'results.csv'}")
    if baseline:
        write_baseline(finished, baseline)
        terminal.say(f"Baseline: {baseline}")
    if page:
        report(finished, out, analyses, workers)
    if model:
        best, pipeline = refit.refit_best(plan, finished)
        model_file.save_model(pipeline, model)
        terminal.say(f"Model: {model} ({best}, refitted on all rows)")
    return int(not faults.empty)


def report(finished: Run, out: Path, analyses: list[Analysis], workers: int | None = None) -> None:
    from suite.report import write_report

    terminal.say(f"Report: {write_report(finished, out, analyses, workers)}")
