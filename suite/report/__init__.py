"""Rows as tables, figures and a page."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from suite.results.schema import Run


def write_report(run: Run, out: Path) -> Path:
    """Writes index.html, report.md, figures/, tables/ and any replication.csv into `out`. Returns the page's path."""
    # Imported here so that those who want only `text` or the page's frame do not pay for matplotlib.
    from suite.report.writing import write

    return write(run, Path(out))
