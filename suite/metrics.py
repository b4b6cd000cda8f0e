"""The built-in metrics, by the names of their columns."""

from suite.worker.metrics import METRICS

__all__ = ["METRICS"]
