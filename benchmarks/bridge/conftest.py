"""Hooks of the pytest-benchmark bridge. This folder has no __init__.py, which keeps asv out of it."""

from suite.tracking.bridge import *  # noqa: F403
