"""From `clfbench run`'s arguments to a study, and what is said about it before anything is fitted."""

from typing import Any

from suite.analysis.summary import grouped
from suite.cli import terminal
from suite.report.wording import counted
from suite.study.load import choose_study, load_study, study_of_tables
from suite.study.plan import Plan
from suite.study.spec import Study
from suite.worker.errors import InputError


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
    untuned = {name: reason for part in plan.parts.values() for name, reason in part.untuned.items()}
    terminal.say(*(f"Not tuned: {name}, since {reason}." for name, reason in untuned.items()))


def show_plan(plan: Plan) -> None:
    show_preparation(plan)
    skips = plan.skips()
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
    cases, tuned = sum(trial.split == 0 for trial in fitted), sum(bool(trial.recipe.grid) for trial in fitted)
    total = f"{counted(cases, 'case')}, {counted(len(fitted), 'fit')}, {tuned:,} of them with a search"
    terminal.say(f"\nIn all: {total}. Nothing was run.")
