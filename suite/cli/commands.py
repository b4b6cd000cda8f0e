"""The commands and their options. Imports are lazy, so that --help is instant."""

import gc
import os
import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any
lazy import tomllib

import typer

from suite.worker.errors import InputError
lazy from suite.check.check import check as compare
lazy from suite.cli import reporting, running, terminal
lazy from suite.report.check import files as check_files
lazy from suite.report.check import summary as check_summary
lazy from suite.results.files import locked
lazy from suite.study.catalogue import DATASETS
lazy from suite.study.load import builtin_studies, choose_study, load_study
lazy from suite.study.plan import open_study
lazy from suite.tracking.scaffold import writing
lazy from suite.tracking.scaffold.layout import output_folder
lazy from suite.worker.algorithms.catalogue import ALGORITHMS
lazy from suite.worker.metrics import METRICS

STUDY_HELP = "A TOML file or a built-in study's name. Without one, ./clfbench.toml, else"
SIDE_HELP = (
    "git:REF, requirements (python==3.11 too), both in one text, a requirements or lock file, python:PATH, "
    "a run's folder or a baseline."
)


def option(metavar: str, text: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False, **more)


Text = str | None
Out = Annotated[Path | None, option("DIR", "Where to write (a folder under reports/).")]


app = typer.Typer(
    help="Benchmarks for classifiers: scores beside times, over dimensions, sizes, commits and library versions.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


@app.command()
def run(
    sources: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY|TABLE...|FOLDER]", help=f"{STUDY_HELP} quick.")
    ] = None,
    target: Annotated[Text, option("COLUMN", "A table's label column: a name, or a position (-1 is the last).")] = None,
    algorithms: Annotated[Text, option("A,B", "Only these algorithms.")] = None,
    datasets: Annotated[Text, option("A,B", "Only these datasets.")] = None,
    dimensions: Annotated[Text, option("2,4,8", "Numbers of features.")] = None,
    samples: Annotated[Text, option("500,2000", "Numbers of training rows.")] = None,
    splits: Annotated[int | None, option("N", "Folds or draws (5).")] = None,
    repeats: Annotated[int | None, option("N", "Repeat the folds, for a sharper answer.")] = None,
    seed: Annotated[int | None, option("N", "Seeds the data, splits and estimators (0).")] = None,
    metric: Annotated[
        Text, option("NAME", "What to rank and tune by (balanced_accuracy; two-class tables rank by auc).")
    ] = None,
    extras: Annotated[
        Text, option("A,B", "Of train, latency, memory, importance, epochs, stages, boundary; or none.")
    ] = None,
    tune: Annotated[bool, typer.Option("--tune", help="Tune each algorithm on inner folds.")] = False,
    race: Annotated[bool, typer.Option("--race", help="Stop measuring algorithms once shown to be worse.")] = False,
    full: Annotated[bool, typer.Option("--full", help="Run the study at its [full] size.")] = False,
    drop: Annotated[list[str] | None, option("COLUMN", "Leave a table's column out. May be repeated.")] = None,
    keep: Annotated[list[str] | None, option("COLUMN", "Use a column that looks like an id. May be repeated.")] = None,
    positive: Annotated[Text, option("LABEL", "The class that F1 is about (the rarer).")] = None,
    group: Annotated[Text, option("COLUMN", "Keep rows with one value, or one part of a key, on one side.")] = None,
    order: Annotated[Text, option("COLUMN|file", "A time: train on earlier rows and test on later ones.")] = None,
    split: Annotated[Text, option("safe|random", "Only the guarded reading, or only the plain one (both).")] = None,
    folds: Annotated[Text, option("COLUMN", "Your own folds: each value names one fold's test rows.")] = None,
    test: Annotated[Text, option("FILE", "Ready-made test rows.")] = None,
    dev: Annotated[Text, option("FILE", "Ready-made dev rows.")] = None,
    separator: Annotated[Text, option("MARK", "What separates a table's cells.")] = None,
    decimal: Annotated[Text, option("point|comma", "A table's decimal mark.")] = None,
    encoding: Annotated[Text, option("NAME", "A table's text encoding.")] = None,
    header: Annotated[Text, option("LINE|none", "The line of a table's column names.")] = None,
    sheet: Annotated[Text, option("NAME", "A workbook's sheet.")] = None,
    dates: Annotated[Text, option("day-first|month-first", "How to read 01/02/2020.")] = None,
    out: Out = None,
    workers: Annotated[int | None, option("N", "Worker processes (one per core).", min=1)] = None,
    timeout: Annotated[float | None, option("SECONDS", "Stop any fit that takes longer (600).")] = None,
    scheduler: Annotated[Text, option("ADDRESS", "Run on this Dask scheduler's workers.")] = None,
    save_baseline: Annotated[Path | None, option("FILE", "Also store the scores for `check --base FILE`.")] = None,
    save_model: Annotated[Path | None, option("FILE", "Refit the best algorithm on all rows, for joblib.load.")] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write the results only.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and stop.")] = False,
) -> None:
    """Run a study, or compare classifiers on a table."""
    table: dict[str, Any] = {"target": target, "drop": drop, "keep": keep, "positive": positive, "group": group}
    table |= {"order": order, "split": split, "test": test, "dev": dev, "separator": separator, "decimal": decimal}
    table |= {"encoding": encoding, "header": header, "sheet": sheet, "dates": dates, "folds": folds}
    study = running.study_of(
        sources or [],
        {key: value for key, value in table.items() if value not in (None, [])},
        algorithms=names(algorithms),
        datasets=names(datasets),
        dimensions=numbers(dimensions, "--dimensions"),
        samples=numbers(samples, "--samples"),
        extras=[] if extras == "none" else names(extras),
        splits=splits,
        repeats=repeats,
        seed=seed,
        metric=metric,
        tune=tune or None,
        race=race or None,
        timeout=timeout,
        full=full,
    )
    plan = open_study(study)
    if dry_run:
        running.show_plan(plan)
        return
    with output_folder(out, f"run-{study.name}") as folder:
        outputs = running.Outputs(folder, not no_report, save_baseline, save_model)
        raise typer.Exit(running.run(plan, outputs, workers, scheduler))


@app.command()
def report(
    sources: Annotated[list[Path], typer.Argument(help="Runs' folders, asv's results, or pytest-benchmark's JSON.")],
    out: Annotated[Path | None, option("DIR", "Where to write (a run's own folder, else under reports/).")] = None,
    reach: Annotated[float | None, option("SCORE", "Count the training rows that this score takes.")] = None,
    metric: Annotated[Text, option("NAME", "Rank by this metric, from the stored predictions.")] = None,
) -> None:
    """Write the tables, figures and page for stored results."""
    reporting.report(sources, out, metric, reach)


@app.command()
def check(
    base: Annotated[str, option("SIDE", SIDE_HELP)],
    study: Annotated[str | None, typer.Argument(help=f"{STUDY_HELP} regression.")] = None,
    head: Annotated[Text, option("SIDE", "The side to judge (this environment and working tree).")] = None,
    scores_only: Annotated[bool, typer.Option("--scores-only", help="Do not measure time and memory.")] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Also fail where a case is inconclusive, or fails on the base.")
    ] = False,
    bisect: Annotated[
        bool, typer.Option("--bisect", help="Find the commit or release behind each regression.")
    ] = False,
    timeout: Annotated[float | None, option("SECONDS", "Stop any fit that takes longer (600).")] = None,
    out: Out = None,
) -> None:
    """Say whether a commit or a library upgrade makes a study's models worse or slower."""
    source = choose_study(study, "regression")
    terminal.note(f"Study: {source}")
    loaded = load_study(source, timeout=timeout)
    options = {"scores_only": scores_only, "strict": strict, "bisecting": bisect}
    with output_folder(out, f"check-{loaded.name}") as folder:
        check_files.prepare(folder)
        checked = compare(loaded, base, head, **options, notify=terminal.note)
        with locked(folder) as output:
            check_files.write(checked, folder)
            terminal.kept(output.kept)
    terminal.say(*check_summary.sentences(checked))
    changes = check_summary.changes(checked.verdicts, most=check_summary.MOST_TERMINAL_ROWS)
    terminal.table("", changes.header, changes.rows)
    terminal.say(*filter(None, [changes.note]), "", *check_summary.causes(checked.verdicts))
    terminal.say(f"Report: {folder / 'index.html'}")
    raise typer.Exit(checked.exit_code)


@app.command()
def init(
    source: Annotated[Text, option("WHEEL|URL", "Where the workflow gets clfbench (as this copy came).")] = None,
) -> None:
    """Set up asv, pytest-benchmark and the check in this repository. Nothing is overwritten."""
    terminal.say(*writing.init(Path.cwd(), source, terminal.note))


@app.command("list")
def list_builtins() -> None:
    """List the built-in algorithms, datasets, metrics and studies."""
    algorithms = [(name, each.label, each.estimator) for name, each in ALGORITHMS.items()]
    datasets = [(name, each.kind, each.about) for name, each in DATASETS.items()]
    studies = [(name, tomllib.loads(path.read_text()).get("title", "")) for name, path in builtin_studies().items()]
    terminal.table("", ["algorithm", "name", "estimator"], algorithms)
    terminal.table("", ["dataset", "kind", "about"], datasets)
    terminal.table("", ["study", "title"], studies)
    terminal.say(f"\nMetrics: {', '.join(METRICS)}")


def names(text: Text) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def numbers(text: Text, flag: str) -> list[int] | None:
    try:
        return None if text is None else [int(each) for each in names(text) or []]
    except ValueError:
        raise InputError(f"{flag} takes whole numbers with commas between them, not {text!r}.") from None


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that finished rows are saved, as on Ctrl-C
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Imports make many objects and little garbage. Workers collect as usual, since they time other people's code.
    os.register_at_fork(after_in_child=partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(100_000)
    try:
        app()
    except (InputError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    finally:
        gc.freeze()  # spares a tenth of a second of collecting at exit
