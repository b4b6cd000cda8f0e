"""A grid search with GridSearchCV's answers, which shares work between candidates wherever that is exact."""

from suite.worker.search.grid import GridSearch
from suite.worker.search.scorer import MetricScorer

__all__ = ["GridSearch", "MetricScorer"]
