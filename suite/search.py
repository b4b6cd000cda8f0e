"""A faster `GridSearchCV`, and the built-in metrics as its scorers."""

from suite.worker import search
from suite.worker.search import GridSearch, MetricScorer

__all__ = ["GridSearch", "MetricScorer"]
__path__ = search.__path__  # A saved search may name its classes as suite.search.grid and suite.search.scorer.
