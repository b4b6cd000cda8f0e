"""Moved to suite.report.charts.style."""

from suite.report.charts.style import *  # noqa: F403
