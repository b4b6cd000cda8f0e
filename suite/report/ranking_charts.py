"""Moved to suite.report.charts.rankings."""

from suite.report.charts.rankings import *  # noqa: F403
