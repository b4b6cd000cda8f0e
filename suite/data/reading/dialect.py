"""The text of a file, and how its cells are separated and quoted."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from suite.errors import InputError

SEPARATORS = ",;\t|"
SNIFFED_LINES = 40
SNIFFED_CHARACTERS = 20_000
LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    escape: str | None = None


def decode(data: bytes, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, with plain line ends, and a note if its encoding was a guess."""
    notes = []
    if encoding is None:
        from charset_normalizer import from_bytes

        match = from_bytes(data, preemptive_behaviour=False).best()
        if match is None:
            raise InputError("The file is not text, xlsx or Parquet. If it is text, give --encoding.")
        encoding = match.encoding
        if not encoding.startswith(("ascii", "utf")):
            notes.append(f"Read the text as {encoding}. If letters look wrong, give --encoding.")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not {encoding} text. Give another --encoding.") from None
    text = text.removeprefix("\ufeff").removesuffix("\x1a").replace("\0", "")
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text), tuple(notes)


def records(text: str, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells."""
    reader = csv.reader(
        (line[0] for line in LINE.finditer(text)),
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        skipinitialspace=True,
    )
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"Line {line} opens a quote that is never closed, or has a cell of over {csv.field_size_limit():,} "
            "characters."
        ) from None


def single_spaced(text: str) -> str:
    """Space-separated text in the form that CSV parsers take: no tabs, and no spaces around a line."""
    return "\n".join(map(str.strip, text.replace("\t", " ").split("\n")))


def find_dialect(text: str, separator: str | None) -> Dialect:
    """The dialect of the first lines. The sniffer is slow to load, so it is asked only when there is a choice."""
    lines: list[str] = []
    size = 0
    for line in LINE.finditer(text):
        if len(lines) >= SNIFFED_LINES or (size > SNIFFED_CHARACTERS and len(lines) > 5):
            break
        if line[0].strip():
            lines.append(line[0])
            size += len(line[0])
    sample = "".join(lines)
    if separator is None and (declared := re.match(r'"?sep=([^\w"\n])"?\n', sample)):  # Excel's hint
        separator = declared[1]
    choices = [separator] if separator else [mark for mark in SEPARATORS if sample.count(mark) >= len(lines) / 4]
    even = [mark for mark in choices if _splits_evenly(sample, mark)]
    if separator is None and not even:
        if not choices or _splits_evenly(single_spaced(sample), " "):
            even = [" "]
        elif len(choices) > 1 or sample.count(" ") > sample.count(choices[0]):
            choices.append(" ")
    choices = even or choices
    oddly_quoted = '\\"' in sample or re.search(r"(^|[,;\t| ])'[^'\n]*'($|[,;\t| ])", sample, re.MULTILINE)
    if len(choices) == 1 and not oddly_quoted:
        return Dialect(choices[0])

    import clevercsv

    found = clevercsv.Detector().detect(re.sub(" +", " ", sample), delimiters=choices, method="consistency")
    if found is not None and found.delimiter in choices:
        return Dialect(found.delimiter, found.quotechar or '"', "\\" if found.escapechar == "\\" else None)
    if len(choices) == 1:
        return Dialect(choices[0])
    raise InputError(
        f"Cannot tell whether {' or '.join(map(repr, choices))} separates the cells from line 1 on. Give --separator."
    )


def _splits_evenly(sample: str, separator: str) -> bool:
    # The last row may have been cut inside a quoted cell.
    widths = [len(row) for _, row in records(sample, Dialect(separator)) if row]
    return len(set(widths[:-1] or widths)) == 1 and widths[0] > 1
