"""Which trials run next. Nothing here fits anything."""

from collections import defaultdict, deque
from collections.abc import Callable

from suite.study.trial import Trial
from suite.worker.trial import Outcome

BATCH_SECONDS = 0.05
"""Quick trials travel together, up to about this much work."""

Batch = list[tuple[int, Trial]]
"""Trials, each with its number in the plan."""
Record = Callable[[int, Outcome], None]
"""Takes a trial's number and its outcome."""


def _series(trial: Trial) -> tuple[object, ...]:
    """The same for trials that differ only in size and split."""
    return trial.part, trial.algorithm, trial.dataset, trial.varied, trial.n_features


def _in_order(trials: Batch) -> deque[tuple[int, Trial]]:
    by_series = defaultdict(list)
    for number, trial in trials:
        by_series[_series(trial)].append((number, trial))
    ordered: deque[tuple[int, Trial]] = deque()
    for series in sorted(by_series.values(), key=_total_cost, reverse=True):
        ordered.extend(sorted(series, key=lambda entry: entry[1].n_samples))
    return ordered


def _total_cost(batch: Batch) -> float:
    return sum(trial.cost for _, trial in batch)


class Queue:
    """The longest series of sizes goes first, smallest size first, so that a timeout spares the larger ones."""

    def __init__(
        self,
        trials: Batch,
        record: Record,
        batch_seconds: float = BATCH_SECONDS,
        feed: Callable[[], Batch] | None = None,
    ):
        """With `feed`, only the trials that it gives are run. It is asked whenever none is waiting."""
        self._waiting, self._feed = _in_order([] if feed else trials), feed
        self._record, self._batch_seconds = record, batch_seconds
        self._pace: dict[object, float] = {}
        """By recipe, the seconds last seen per unit of guessed cost."""
        self._timed_out: dict[tuple[object, ...], int] = {}
        """By series, the smallest size that timed out."""

    def take(self) -> Batch:
        """The next trials, all of one algorithm; none if all are taken."""
        batch: Batch = []
        seconds = 0.0
        while self._waiting or (not batch and self._refill()):
            number, trial = self._waiting[0]
            size = self._timed_out.get(_series(trial))
            if size is not None and trial.n_samples >= size:
                self._record(number, Outcome("skipped", f"it timed out at {size:,} rows"))
            else:
                seconds += trial.cost * self._pace.get(trial.recipe, float("inf"))
                if batch and (seconds > self._batch_seconds or _series(trial)[:2] != _series(batch[0][1])[:2]):
                    break
                batch.append((number, trial))
            self._waiting.popleft()
        return batch

    def _refill(self) -> bool:
        if self._feed:
            self._waiting = _in_order(self._feed())
        return bool(self._waiting)

    def put_back(self, batch: Batch) -> None:
        self._waiting.extendleft(reversed(batch))

    def finish(self, number: int, trial: Trial, outcome: Outcome) -> None:
        self._pace[trial.recipe] = outcome.seconds / trial.cost
        if outcome.status == "timeout":
            self._timed_out[_series(trial)] = min(trial.n_samples, self._timed_out.get(_series(trial), trial.n_samples))
        self._record(number, outcome)
