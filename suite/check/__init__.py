"""Two sides, and a verdict on each score, time and memory of each case."""

from suite.check.compare import Checked, check

__all__ = ["Checked", "check"]
