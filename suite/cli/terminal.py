"""Lines and tables. Users' text is never read as markup or as a terminal's control codes."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate


def _inert(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def say(*lines: str) -> None:
    for line in lines:
        print(_inert(line), flush=True)  # noqa: T201


def note(line: str) -> None:
    print(_inert(line), file=sys.stderr, flush=True)  # noqa: T201


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        cells = [[_inert(str(cell)) for cell in row] for row in rows]
        say("", *filter(None, [title]), tabulate(cells, header, disable_numparse=True))


def kept(paths: Sequence[Path]) -> None:
    say(*(f"Kept, since it may have been edited: {path}" for path in paths))
