"""Moved to suite.report.charts.marks."""

from suite.report.charts.marks import *  # noqa: F403
