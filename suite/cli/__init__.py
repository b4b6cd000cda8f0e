"""The command line. It alone prints."""

from suite.cli.commands import main

__all__ = ["main"]
