"""How the cells of delimited text are separated and quoted, as CleverCSV judges it."""

import re
from dataclasses import dataclass
from itertools import islice, product

from suite.worker.errors import InputError

LINE = re.compile(r"[^\n]*\n|[^\n]+")
SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 100_000
COMPARED_LINES = 10
GAP = "\x1f"
"""Stands for a tab or several blanks, which separate aligned columns whose cells may hold single spaces."""
MARKS, BLANKS = ",;|", "\t " + GAP
# Cells often hold spaces and hardly ever tabs, so a space needs a clear lead, and a tab does not.
WEIGHTS: dict[str | None, float] = {" ": 0.45, "\t": 1.75}
# CleverCSV's type score is near zero for cells of punctuated text, however evenly they are split.
LEAST_TYPE_SCORE = 0.8
SPACED_CELL = re.compile(r'"[^"]*"|\S+')
SINGLE_QUOTED = re.compile(r"(^|[,;|\s])'[^'\n]*'($|[,;|\s])")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None
    escape: str | None


def find_dialect(text: str, separator: str | None) -> Dialect:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    sample = _sample(text)
    separators = separator or [mark for mark in MARKS + BLANKS if mark in sample] or ","
    quotes = ['"', ""] if '"' in sample else [""]
    if "'" in sample and SINGLE_QUOTED.search(sample):
        quotes.append("'")
    escapes = ["", "\\"] if re.search(r"""\\["']""", sample) else [""]
    candidates = [SimpleDialect(*marks) for marks in product(separators, quotes, escapes)]
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(sample, candidates)
    weighted = {
        each: (score.P * max(score.T or 0, LEAST_TYPE_SCORE) * WEIGHTS.get(each.delimiter, 1), score.T or 0)
        for each, score in scores.items()
    }
    # The usual dialects come first, so that they win where the sample reads the same under several.
    best = [each for each in candidates if weighted[each] == max(weighted.values())]
    rivals = sorted({str(each.delimiter) for each in best} & set(MARKS))
    if separator is None and rivals and _has_spaced_header(sample, rivals[0]):
        rivals.append(" ")
    if len(rivals) > 1:
        raise InputError(f"Cannot tell whether {' or '.join(map(repr, rivals))} separates the cells. Give --separator.")
    # Rows below the sample may need quotes where the sample had none.
    return Dialect(str(best[0].delimiter), best[0].quotechar or '"', best[0].escapechar or None)


def _has_spaced_header(sample: str, mark: str) -> bool:
    """Whether the line above the first mark, which would be skipped as a title, fits the rows split at spaces."""
    lines = sample.split("\n")
    first = next((number for number, line in enumerate(lines) if mark in line), 0)
    if first == 0:
        return False
    widths = {len(SPACED_CELL.findall(line)) for line in lines[first - 1 : first + COMPARED_LINES]}
    return len(widths) == 1 and widths != {1}


def _sample(text: str) -> str:
    """The first lines, with runs of blanks written as single marks, which are all that CleverCSV knows."""
    lines = (line[0].strip(" \n") for line in LINE.finditer(text[:SAMPLE_CHARACTERS]))
    sample = "\n".join(islice(filter(str.strip, lines), SAMPLE_LINES))
    sample = re.sub(r" (?<=[,;|] )(?! )", "", sample)
    sample = re.sub(r"""\t(?![\t"'])""", "\t" + GAP, sample)
    return re.sub("  +", GAP + " ", sample)
