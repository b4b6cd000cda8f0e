"""How far a run has got."""

from collections import defaultdict
from collections.abc import Iterable

from suite.study.trial import Trial
from suite.worker.trial import Outcome


class Progress:
    """Counts the rows that this command has to measure, and corrects each algorithm's guessed cost as they finish."""

    def __init__(self, todo: Iterable[Trial], reused: int) -> None:
        self.reused, self.rows, self.rows_done = reused, 0, 0
        # By algorithm: the guessed cost of the trials left, that of the trials done, and the seconds that those took.
        self._left: dict[str, float] = defaultdict(float)
        self._done: dict[str, float] = defaultdict(float)
        self._seconds: dict[str, float] = defaultdict(float)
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
        """How much of the work is done, from 0 to 1."""
        pace = {name: seconds / self._done[name] for name, seconds in self._seconds.items()}
        spent = sum(self._seconds.values())
        ahead = sum(cost * pace.get(name, 1) for name, cost in self._left.items())
        return spent / (spent + max(ahead, 0)) if spent else 0
