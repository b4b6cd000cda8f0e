"""Lines, tables and progress. Users' text is never read as markup or as a terminal's control codes."""

import contextlib
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from time import monotonic
from typing import TYPE_CHECKING

from tabulate import tabulate

if TYPE_CHECKING:
    from suite.runner.progress import Progress

PLAIN_LINE_SECONDS = 10


def _inert(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def say(*lines: str) -> None:
    for line in lines:
        print(_inert(line), flush=True)  # noqa: T201


def note(line: str) -> None:
    print(_inert(line), file=sys.stderr, flush=True)  # noqa: T201


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        cells = [[_inert(str(cell)) for cell in row] for row in rows]
        say("", *filter(None, [title]), tabulate(cells, header, disable_numparse=True))


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _status(state: "Progress", seconds: float) -> str:
    left = f", about {_clock(seconds * (1 / state.share - 1))} left" if state.share else ""
    return f"{state.rows_done:,} of {state.rows:,} rows in {_clock(seconds)}{left}"


@contextlib.contextmanager
def progress() -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal, and elsewhere a plain line now and then."""
    start, shown = monotonic(), None
    with contextlib.ExitStack() as stack:
        bar = None
        if sys.stderr.isatty():
            from rich import console, progress

            # No refreshing thread: workers are forked from this process.
            columns = progress.BarColumn(), progress.TextColumn("{task.description}")
            bar = progress.Progress(*columns, console=console.Console(stderr=True), auto_refresh=False, transient=True)
            task = stack.enter_context(bar).add_task("", total=1)

        def show(state: "Progress") -> None:
            nonlocal shown
            now = monotonic()
            if shown is None:
                shown = now
                say(f"Rows to measure: {state.rows:,}." + (f" Reused: {state.reused:,}." if state.reused else ""))
            elif bar and now - shown > 0.2:
                shown = now
                bar.update(task, completed=state.share, description=_status(state, now - start), refresh=True)
            elif now - shown > PLAIN_LINE_SECONDS:
                shown = now
                note(_status(state, now - start))

        yield show
