"""Tables as Markdown, CSV and LaTeX, and pages from their templates, for runs and checks alike."""

import re
import unicodedata
from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from tabulate import tabulate

from suite.check.verdicts import REGRESSIONS
from suite.report.charts import drawing
from suite.report.document import Table
from suite.report.text import markdown, one_line, printable
from suite.results.files import csv_bytes

MOST_ROWS_SHOWN = 4000
"""In the page. A table's own files hold every row."""

ROWS_ON_A_PAGE = 40
PROSE_FROM = 36
"""The length of a cell's text from which its column wraps."""
PROSE = "p{6cm}"
PROSE_LINE = 30
WIDEST = 145
"""In characters. A wider table would be scaled down past reading, so it is cut into several."""
NAMING_COLUMNS = 2
"""How many of the first columns each of those repeats."""

_SIGNS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # At the start of a row, the line break before would take these for its arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "†": r"\dag{}", "–": "--"},
    **{"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "≥": r"$\geq$", "≤": r"$\leq$", "≠": r"$\neq$", "≈": r"$\approx$"},
    **{"‡": r"\ddag{}", "→": r"$\to$", "∞": r"$\infty$"},
}
_KNOWN_TO_LATEX = "ßøØæÆœŒłŁı°µ—…‘’“”£€§¡¿²³"  # noqa: RUF001
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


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


def _without_controls(value: object) -> object:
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


def _character(character: str) -> str:
    if character in _SIGNS:
        return _SIGNS[character]
    if character.isascii() or character in _KNOWN_TO_LATEX:
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop at it, and gets its number.
    return rf"\ifdefined\Umathchar {character}\else{{[U+{ord(character):04X}]}}\fi{{}}"


def escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))


def as_latex(table: Table) -> str:
    """A long or wide table comes in pieces, each scaled down to the line if it needs to be."""
    longest = [max(map(len, texts)) for texts in zip(table.header, *table.rows, strict=True)]
    sides = ["r" if is_numeric else "l" for is_numeric in table.numeric]
    sides = [
        PROSE if side == "l" and length >= PROSE_FROM else side for side, length in zip(sides, longest, strict=True)
    ]
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for columns in _column_groups([min(length, PROSE_FROM) + 2 for length in longest]):
        header = _line(escaped(table.header[column]) for column in columns)
        for rows in _pages(table, [column for column in columns if sides[column] == PROSE]):
            lines.append(r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%")
            lines += [rf"\begin{{tabular}}{{{''.join(sides[column] for column in columns)}}}", r"\toprule"]
            lines += [header, r"\midrule"]
            lines += [_line(_cell(table, row, column) for column in columns) for row in rows]
            lines += [r"\bottomrule", r"\end{tabular}}\par\medskip", ""]
    if table.threaded_note:
        lines += [rf"\noindent{{\footnotesize {escaped(table.threaded_note)}\par}}\medskip", ""]
    return "\n".join(lines)


def _column_groups(widths: list[int]) -> list[list[int]]:
    naming = list(range(min(NAMING_COLUMNS, len(widths))))
    groups = [[*naming]]
    for column in range(len(naming), len(widths)):
        if groups[-1] != naming and sum(widths[each] for each in (*groups[-1], column)) > WIDEST:
            groups.append([*naming])
        groups[-1].append(column)
    return groups


def _pages(table: Table, prose_columns: list[int]) -> list[list[int]]:
    pages: list[list[int]] = [[]]
    room = ROWS_ON_A_PAGE
    for number, row in enumerate(table.rows):
        height = 1 + max((len(row[column]) // PROSE_LINE for column in prose_columns), default=0)
        if height > room and pages[-1]:
            pages.append([])
            room = ROWS_ON_A_PAGE
        room -= height
        pages[-1].append(number)
    return pages


def _cell(table: Table, row: int, column: int) -> str:
    text = table.rows[row][column]
    pieces = re.findall(r"(?s).{1,20}", text) if len(text) >= PROSE_FROM and " " not in text else [text]
    text = r"\allowbreak{}".join(map(escaped, pieces))  # so that a hash or a path can wrap
    return rf"\textbf{{{text}}}" if (row, column) in table.bold else text


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
