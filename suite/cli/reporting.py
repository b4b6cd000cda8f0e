"""What `clfbench report` does, and what is printed about any finished run."""

from contextlib import ExitStack
from pathlib import Path

from suite.analysis.answers import Analysis, analyse
from suite.cli import terminal
from suite.report.findings import findings, has_many_datasets
from suite.report.tables.rankings import leaderboards, mean_ranks
from suite.report.tables.readings import side_by_side
from suite.results import folder, pytest_benchmark
from suite.results.files import locked
from suite.results.merging import merge
from suite.results.rescoring import ranked_by
from suite.results.schema import Run
from suite.tracking.scaffold.layout import output_folder
from suite.worker.errors import InputError

# These import asv, the converter or scikit-learn, which `clfbench run --no-report` can do without.
lazy from suite.history.review import review
lazy from suite.report import write_report
lazy from suite.report.findings.history import history_findings
lazy from suite.tracking import history


def report(sources: list[Path], out: Path | None, metric: str | None, reach: float | None) -> None:
    for source in sources:
        if not source.exists():
            raise InputError(f"There is no file or folder {source}.")
    sources = [source.parent if source.name in ("results.csv", "run.json") else source for source in sources]
    first = sources[0]
    if len(sources) > 1:
        name = "merged"
    elif _is_run(first):
        name, out = "", out or first
    else:
        name = "asv" if first.is_dir() else first.stem
    with ExitStack() as stack:
        target = stack.enter_context(output_folder(out, f"report-{name}"))
        if target.resolve() in (source.resolve() for source in sources):
            stack.enter_context(locked(target))  # before the rows are read, so that no run can change them meanwhile
        run = merge(list(map(folder.load, sources)), list(map(str, sources))) if len(sources) > 1 else _read(first)
        if metric:
            run = ranked_by(run, metric)
        analyses, reviews = analyse(run, reach), review(run)
        if moved := history_findings(reviews):
            terminal.say(*moved, "", *findings(run, analyses))
        else:
            show_answers(run, analyses)
        with locked(target) as output:
            terminal.say(f"Report: {write_report(run, target, analyses, reviews=reviews)}")
            terminal.kept(output.kept)


def _is_run(source: Path) -> bool:
    return (source / "run.json").exists() or (source / "results.csv").exists()


def _read(source: Path) -> Run:
    if _is_run(source):
        return folder.load(source)
    if source.is_dir():
        return history.read(source)
    return pytest_benchmark.read(source)


def show_answers(run: Run, analyses: list[Analysis]) -> None:
    """The leaderboards, or over many datasets the mean ranks; then any two readings, and the findings."""
    for main in analyses[:1]:
        tables = mean_ranks(main) if has_many_datasets(main) else leaderboards(main, scores=())
        for table in tables + side_by_side(main):
            terminal.table(table.title, table.header, table.rows)
    terminal.say("", *findings(run, analyses))
