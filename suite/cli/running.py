"""What `clfbench run` does and prints."""

from dataclasses import dataclass
from pathlib import Path

from suite.analysis.answers import analyse
from suite.cli import terminal
from suite.cli.planning import show_preparation
from suite.cli.reporting import show_answers
from suite.report import write_report
from suite.results.baseline import require_replaceable, write_baseline
from suite.results.files import locked
from suite.results.schema import FAILURES, Run
from suite.runner.progress import Progress
from suite.runner.progress_bar import progress_bar
from suite.runner.racing import worth_racing
from suite.runner.sweep import sweep
from suite.study.plan import Plan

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
        from suite.runner import refit
        from suite.tables.model import model_file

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
