"""Showing a run's progress: a bar in a terminal or a notebook, and elsewhere a plain line now and then."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from time import monotonic

from suite.runner.progress import Progress

BAR_SECONDS = 0.2
PLAIN_LINE_SECONDS = 10
WIDTH = 20
LINE = 78


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _status(state: Progress, seconds: float) -> str:
    left = f", about {_clock(seconds * (1 / state.share - 1))} left" if state.share else ""
    return f"{state.rows_done:,} of {state.rows:,} fits in {_clock(seconds)}{left}"


def _write(text: str) -> None:
    sys.stdout.flush()
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # A notebook shows stderr as an error.
    stream.write(text)
    stream.flush()


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """It starts no thread, since workers are forked from this process."""
    start = shown = monotonic()
    is_live = sys.stderr.isatty() or "ipykernel" in sys.modules

    def show(state: Progress) -> None:
        nonlocal shown
        now = monotonic()
        if now - shown > (BAR_SECONDS if is_live else PLAIN_LINE_SECONDS):
            shown, status = now, _status(state, now - start)
            bar = "#" * round(WIDTH * state.share)
            _write(f"\r[{bar:{WIDTH}}] {status}".ljust(LINE) if is_live else f"{status}\n")

    try:
        yield show
    finally:
        if is_live and shown > start:
            _write("\r".ljust(LINE) + "\r")
