"""Write a comparison as check.csv, check.md and index.html."""

import math
import os
from dataclasses import asdict
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader
from tabulate import tabulate

from suite.check import summary
from suite.check.findings import COSTS, Case, Finding
from suite.check.summary import Comparison
from suite.report.text import markdown
from suite.results.files import write_atomically, write_csv

FILES = ["check.csv", "check.md", "index.html"]
COLUMNS = [
    *("dataset", "algorithm", "n_features", "n_samples", "measure", "base", "head", "verdict"),
    *("tolerance", "ratio", "low", "high", "pairs", "changed", "n_test", "note", "part", "varied"),
]
MOST_MARKDOWN_ROWS = 50
"""A comment on a pull request has a limited size."""
WIDEST_RATIO = 2


def _markdown(comparison: Comparison) -> str:
    def grid(header: list[str], rows: list[list[str]]) -> str:
        return tabulate([[markdown(cell) for cell in row] for row in rows], header, "github", disable_numparse=True)

    rows = summary.table(comparison.findings)
    blocks = [f"### {markdown(comparison.title)}", "\n".join(f"- {markdown(s)}" for s in summary.sentences(comparison))]
    if rows:
        blocks.append(grid(summary.HEADER, rows[:MOST_MARKDOWN_ROWS]))
    if len(rows) > MOST_MARKDOWN_ROWS:
        blocks.append(f"{len(rows) - MOST_MARKDOWN_ROWS} more rows are in check.csv.")
    if setups := [[name, *pair] for name, pair in comparison.setups.items()]:
        ran = grid(["", "base", "head"], setups)
        blocks.append(f"<details><summary>What each side ran</summary>\n\n{ran}\n\n</details>")
    return "\n\n".join(blocks) + "\n"


def _position(ratio: float) -> float:
    """Percent along a logarithmic axis that has 1 in the middle."""
    return round(50 + 46 * max(-1, min(1, math.log(ratio, WIDEST_RATIO))), 1)


def _page(comparison: Comparison) -> str:
    costs: dict[Case, dict[str, Finding]] = {}
    for finding in comparison.findings:
        if finding.ratio is not None:
            costs.setdefault(finding.case, {})[finding.measure] = finding
    loader = ChoiceLoader([PackageLoader("suite.check"), PackageLoader("suite.report")])
    template = Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("check.html")
    return template.render(
        title=comparison.title,
        comparison=comparison,
        summary=summary,
        costs=costs,
        labels=COSTS,
        position=_position,
        widest=WIDEST_RATIO,
    )


def write_outputs(comparison: Comparison, out: Path) -> None:
    records = (asdict(finding) | finding.case._asdict() for finding in comparison.findings)
    write_csv(out / "check.csv", COLUMNS, [[record[name] for name in COLUMNS] for record in records])
    text = _markdown(comparison)
    write_atomically(out / "check.md", text.encode())
    write_atomically(out / "index.html", _page(comparison).encode())
    if step_summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(step_summary).open("a", encoding="utf-8") as file:
            file.write(f"\n{text}")
