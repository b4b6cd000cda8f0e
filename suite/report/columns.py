"""Moved to suite.report.tables."""

from suite.report.tables import *  # noqa: F403
