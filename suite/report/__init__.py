"""DataFrames as sentences, tables, charts and pages."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from suite.analysis.answers import Analysis
    from suite.results.schema import Run


def write_report(run: Run, out: Path, analyses: list[Analysis] | None = None, workers: int | None = None) -> Path:
    """Writes index.html, report.md, forecast.csv, figures/ and tables/ into `out`, and returns the page's path.

    A caller that has already analysed the run passes its `analyses`. `workers` is how many processes may draw.
    """
    # Imported here, so that `suite.report.text` alone stays quick to import.
    from suite.report.writing import write

    return write(run, Path(out), analyses, workers)
