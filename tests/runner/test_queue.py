from suite.runner.queue import Queue
from suite.study.load import load_study
from suite.study.plan import open_study
from suite.worker.trial import Outcome


def queue():
    study = load_study(None, algorithms=["lda", "mlp"], datasets=["noisy"], samples=[500, 100], splits=3)
    return Queue(list(enumerate(open_study(study).trials)), lambda number, outcome: None)


def test_the_longest_series_starts_first_from_its_smallest_size():
    waiting = queue()
    order = [(trial.algorithm, trial.n_samples) for batch in iter(waiting.take, []) for _, trial in batch]
    assert order == [(name, size) for name in ("mlp", "lda") for size in (100, 500) for _ in range(3)]


def test_trials_travel_alone_until_they_are_seen_to_be_quick():
    waiting = queue()
    [first] = waiting.take()
    waiting.finish(*first, Outcome(seconds=0.001))
    assert [trial.algorithm for _, trial in waiting.take()] == ["mlp"] * 5
