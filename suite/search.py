"""A faster `GridSearchCV`, and the built-in metrics as its scorers."""

from suite.worker.search import GridSearch, MetricScorer

__all__ = ["GridSearch", "MetricScorer"]
