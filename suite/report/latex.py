"""Tables as LaTeX that fits an article's page and compiles with any text in it."""

import unicodedata

from suite.report.document import Table
from suite.report.text import one_line

ROWS_ON_A_PAGE = 40
PROSE_FROM = 36
"""The length of a cell's text from which its column wraps."""
PROSE_LINE = 30

_SIGNS = {
    **{character: "\\" + character for character in "&%$#_{}"},
    # At the start of a row, the line break before would take these for its arguments.
    **{character: f"{{{character}}}" for character in "[]*"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "†": r"\dag{}", "–": "--"},
    **{"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "≥": r"$\geq$", "≤": r"$\leq$", "≠": r"$\neq$", "≈": r"$\approx$"},
    **{"→": r"$\to$", "∞": r"$\infty$"},
}
_KNOWN_TO_LATEX = "ßøØæÆœŒłŁı°µ—…‘’“”£€§¡¿²³"  # noqa: RUF001
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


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
    """A long table comes in pieces of a page each, and a wide one is scaled down to the line."""
    sides = []
    for is_numeric, texts in zip(table.numeric, zip(*table.rows, strict=True), strict=True):
        sides.append("r" if is_numeric else "p{6cm}" if max(map(len, texts)) >= PROSE_FROM else "l")
    pages: list[list[str]] = [[]]
    room = ROWS_ON_A_PAGE
    for number, row in enumerate(table.rows):
        height = 1 + max(len(text) // PROSE_LINE if "p" in side else 0 for text, side in zip(row, sides, strict=True))
        if height > room and pages[-1]:
            pages.append([])
            room = ROWS_ON_A_PAGE
        room -= height
        cells = [
            rf"\textbf{{{escaped(text)}}}" if (number, at) in table.bold else escaped(text)
            for at, text in enumerate(row)
        ]
        pages[-1].append(_line(cells))
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for page in pages:
        lines += [r"\noindent\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"]
        lines += [rf"\begin{{tabular}}{{{''.join(sides)}}}", r"\toprule", _line(list(map(escaped, table.header)))]
        lines += [r"\midrule", *page, r"\bottomrule", r"\end{tabular}}\par\medskip", ""]
    return "\n".join(lines)


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
