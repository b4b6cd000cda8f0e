"""Tables and pages as text, for runs and checks alike."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from tabulate import tabulate

from suite.check.verdicts import REGRESSIONS
from suite.report import drawing
from suite.report.document import Table
from suite.report.latex import PROSE_FROM
from suite.report.text import markdown, printable
from suite.results.files import csv_bytes

MOST_ROWS_SHOWN = 4000
"""In the page. A table's own files hold every row."""


def as_markdown(table: Table) -> str:
    rows = [list(map(markdown, row)) for row in table.rows]
    for row, column in table.bold:
        rows[row][column] = f"**{rows[row][column]}**"
    sides = ["right" if is_numeric else "left" for is_numeric in table.numeric]
    return tabulate(rows, list(map(markdown, table.header)), "pipe", disable_numparse=True, colalign=sides)


def as_csv(table: Table) -> bytes:
    """The numbers themselves, in seconds and bytes. A list of names is joined by semicolons."""
    numbers = table.numbers
    rows = numbers.itertuples(index=False, name=None)
    return csv_bytes(
        list(numbers), (["; ".join(cell) if isinstance(cell, list) else cell for cell in row] for row in rows)
    )


class Cell(NamedTuple):
    text: str
    classes: str
    number: str
    """What to sort it by, if not its text."""


def _page_rows(table: Table) -> list[tuple[str, list[Cell]]]:
    """Each row's dataset and cells."""
    columns = []
    for place, column in enumerate(table.columns):
        values, cells = table.data[column.fields[0]].tolist(), []
        for row, (texts, value) in enumerate(zip(table.rows[:MOST_ROWS_SHOWN], values, strict=False)):
            classes = ["best"] if (row, place) in table.bold else []
            if table.numeric[place]:
                classes.append("number")
            elif column.heading == "verdict" and (texts[place] in REGRESSIONS or texts[place] == "better"):
                classes.append("good" if texts[place] == "better" else "bad")
            elif len(texts[place]) >= PROSE_FROM:
                classes.append("prose")
            cells.append(Cell(texts[place], " ".join(classes), f"{value:.6g}" if table.numeric[place] else ""))
        columns.append(cells)
    datasets = table.data["dataset"].tolist() if "dataset" in table.data else [""] * len(table.data)
    return list(zip(datasets, map(list, zip(*columns, strict=True)), strict=False))


def _scripts(has_charts: bool) -> list[Markup]:
    own = files("suite.report").joinpath("templates", "page.js").read_text("utf-8")
    return [Markup(script) for script in ([drawing.vega_script(), own] if has_charts else [own])]


def _allowance(script: str) -> str:
    """For the page's content security policy, under which nothing but its own scripts can run."""
    return f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'"


def _without_controls(value: Any) -> Any:
    return printable(value) if type(value) is str and not value.isprintable() else value


def render(template: str, **context: object) -> bytes:
    environment = Environment(
        loader=PackageLoader("suite.report"),
        autoescape=template.endswith(".html"),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_without_controls,
    )
    environment.filters |= {"markdown": markdown, "page_rows": _page_rows, "allowance": _allowance}
    environment.filters |= {"packed": drawing.packed, "figures": drawing.figures}
    environment.globals |= {"most_rows": MOST_ROWS_SHOWN, "scripts_for": _scripts}
    environment.tests["table"] = lambda block: isinstance(block, Table)
    return environment.get_template(template).render(**context).encode(errors="replace")
