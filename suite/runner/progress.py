"""How far a run has got, shown as a bar in a terminal or a notebook, and elsewhere as a plain line now and then."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from time import monotonic

from suite.study.trial import Trial
from suite.worker.trial import Outcome

BAR_SECONDS = 0.2
PLAIN_LINE_SECONDS = 10
WIDTH = 20
LINE = 78


class Progress:
    """Counts the rows that this command has to measure, and corrects each algorithm's guessed cost as they finish."""

    def __init__(self) -> None:
        self.reused = self.rows = self.rows_done = 0
        # By algorithm: the guessed cost of the trials left, that of the trials done, and the seconds that those took.
        self._left: dict[str, float] = defaultdict(float)
        self._done: dict[str, float] = defaultdict(float)
        self._seconds: dict[str, float] = defaultdict(float)

    def expect(self, todo: Iterable[Trial], reused: int) -> None:
        self.reused += reused
        for trial in todo:
            self.rows += 1
            self._left[trial.algorithm] += trial.cost

    def count(self, trial: Trial, outcome: Outcome) -> None:
        self.rows_done += 1
        self._left[trial.algorithm] -= trial.cost
        if seconds := sum(outcome.values.get(f"{step}_seconds", 0) for step in ("search", "fit", "predict")):
            self._done[trial.algorithm] += trial.cost
            self._seconds[trial.algorithm] += seconds

    @property
    def share(self) -> float:
        """How much of the work is done, from 0 to 1, if a race stops nothing more."""
        pace = {name: seconds / self._done[name] for name, seconds in self._seconds.items()}
        spent = sum(self._seconds.values())
        ahead = sum(cost * pace.get(name, 1) for name, cost in self._left.items())
        return spent / (spent + max(ahead, 0)) if spent else 0


type ShowProgress = Callable[[Progress], None]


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
def progress_bar() -> Iterator[ShowProgress]:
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
