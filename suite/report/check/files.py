"""A check's files: its verdicts and raw measurements as CSV, its summary as Markdown, and its page."""

import os
from pathlib import Path

from suite.check.verdicts import CheckResult
from suite.report.check import summary as check_summary
from suite.report.check.costs import costs
from suite.report.document import Table
from suite.report.rendering import as_markdown, render
from suite.results.files import OutputFolder, csv_bytes, write_report_files
from suite.results.schema import CASE, COLUMNS

FILES = ["check.csv", "pairs.csv", "rows.csv", "check.md", "index.html"]
VERDICT_COLUMNS = [
    *("dataset", "algorithm", "n_features", "n_samples", "measure", "base", "head", "verdict"),
    *("tolerance", "ratio", "low", "high", "pairs", "changed", "n_test", "note", "part", "varied"),
    *("moved", "why", "first_bad", "where"),
]
MOST_MARKDOWN_ROWS = 50
"""A comment on a pull request has a limited size."""


def prepare(out: Path) -> None:
    """Refuses a folder that holds the user's files, before any time is spent."""
    OutputFolder(out).require_free(FILES)


def write(result: CheckResult, out: Path) -> None:
    verdicts, files = result.verdicts, {}
    records = (
        vars(one) | one.case._asdict() | {"verdict": one.kind, "pairs": len(one.pairs) or None} for one in verdicts
    )
    files["check.csv"] = csv_bytes(VERDICT_COLUMNS, ([record[name] for name in VERDICT_COLUMNS] for record in records))
    pairs = ([*one.case, one.measure, *pair] for one in verdicts for pair in one.pairs)
    files["pairs.csv"] = csv_bytes([*CASE, "measure", "base", "head", "interpreters"], pairs)
    columns = list(dict.fromkeys([*COLUMNS, *(one.measure for one in verdicts if one.is_score)]))
    rows = ([side, *map(row.get, columns)] for side, rows in result.rows.items() for row in rows)
    files["rows.csv"] = csv_bytes(["side", *columns], rows)

    ingredients = [[name, *versions] for name, versions in result.ingredients.items()]
    ran, measured = Table.of_text("ran", "What each side ran", ["what", "base", "head"], ingredients), costs(verdicts)
    shared = {"title": check_summary.title(result), "sentences": check_summary.sentences(result), "ran": ran}
    text = render(
        "check.md",
        **shared,
        changes=check_summary.changes(verdicts, MOST_MARKDOWN_ROWS),
        causes=check_summary.causes(verdicts),
        grid=as_markdown,
    )
    page = render(
        "check.html",
        **shared,
        passed=result.exit_code == 0,
        changes=check_summary.changes(verdicts),
        causes=check_summary.causes(verdicts, None),
        warnings=_warnings(result),
        tracebacks=_tracebacks(result),
        costs=measured,
        has_charts=bool(measured),
    )
    write_report_files(out, files | {"check.md": text, "index.html": page})
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(step_summary).open("ab") as file:
            file.write(b"\n" + text)


def _warnings(result: CheckResult) -> Table:
    rows = [[side, *key, text] for side in result.rows for key, text in check_summary.warnings(result, side).items()]
    return Table.of_text(
        "warnings", "Warnings", ["side", "algorithm", "kind", "text"], rows, note="rows.csv has every fit's."
    )


def _tracebacks(result: CheckResult) -> dict[str, str]:
    """The first of each algorithm and reason, under a heading."""
    found: dict[str, str] = {}
    for side, rows in result.rows.items():
        for row in rows:
            if row.get("traceback"):
                found.setdefault(f"{row['algorithm']} on the {side}: {row['reason']}", row["traceback"])
    return found
