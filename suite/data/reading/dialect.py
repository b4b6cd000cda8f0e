"""The text of a file, and how its cells are separated and quoted."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from charset_normalizer import from_bytes

from suite.errors import InputError

# In order of preference. Left to rank every code page, the library takes some UTF-8 tables for Korean or Japanese.
ENCODINGS = ["ascii", "utf_8", "utf_32", "utf_16", "cp1252"]
SEPARATORS = ",;\t|"
SNIFFED_LINES = 200
SNIFFED_CHARACTERS = 20_000
LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    escape: str | None = None


def decode(data: bytes, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, with plain line ends, and a note if its encoding was a guess."""
    notes = []
    if encoding is None:
        matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
        encoding = min((match.encoding for match in matches), key=ENCODINGS.index, default=None)
        if encoding is None:
            raise InputError("The file is not xlsx, Parquet, or text in UTF-8, UTF-16 or cp1252. Give its --encoding.")
        if encoding == "cp1252":
            notes.append("The file is not UTF-8, so it was read as cp1252. If letters look wrong, give --encoding.")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not {encoding} text. Give another --encoding.") from None
    text = text.removeprefix("\ufeff").removesuffix("\x1a").replace("\0", "")
    return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text), tuple(notes)


def records(text: str, dialect: Dialect) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells."""
    reader = _reader(text, dialect)
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"Line {line} has a cell of over {csv.field_size_limit():,} characters.") from None


def find_dialect(text: str, separator: str | None) -> tuple[str, Dialect]:
    """The dialect, and the text as that dialect reads it: columns set apart by spaces get one mark between them."""
    sample = _first_lines(text)
    if separator is None and (declared := re.match(r'"?sep=([^\w"\n])"?\n', sample)):  # Excel's hint
        separator = declared[1]
    dialect = _sniff(sample, [separator] if separator else _likely_separators(sample))
    if dialect.separator == " ":
        # Where cells hold single spaces, only wider gaps can separate them.
        if not _splits_evenly(sample, " ") and _splits_evenly(_gaps_as_tabs(sample), "\t"):
            text, dialect = _gaps_as_tabs(text), replace(dialect, separator="\t")
        else:
            text = _stripped(text.replace("\t", " "))
    if (line := _runaway_quote(text, dialect)) is None:
        return text, dialect
    if dialect.separator == "\t":  # TSV is often written with no quoting at all
        return text, replace(dialect, quote=None)
    raise InputError(f"Line {line} opens a quote that is not closed at the end of its cell. Close or remove it.")


def _reader(text: str, dialect: Dialect, *, strict: bool = False) -> Any:
    return csv.reader(
        (line[0] for line in LINE.finditer(text)),
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        escapechar=dialect.escape,
        skipinitialspace=True,
        strict=strict,
    )


def _stripped(text: str) -> str:
    return "\n".join(map(str.strip, text.split("\n")))


def _gaps_as_tabs(text: str) -> str:
    return re.sub(r"[ \t]{2,}", "\t", _stripped(text))


def _first_lines(text: str) -> str:
    lines: list[str] = []
    size = 0
    for line in LINE.finditer(text):
        if len(lines) >= SNIFFED_LINES or (size > SNIFFED_CHARACTERS and len(lines) > 5):
            break
        if line[0].strip():
            lines.append(line[0])
            size += len(line[0])
    return "".join(lines)


def _likely_separators(sample: str) -> list[str]:
    frequent = [mark for mark in SEPARATORS if sample.count(mark) >= max(1, sample.count("\n") / 4)]
    if not frequent:
        return [" "]
    for below_titles in (False, True):
        if even := [mark for mark in frequent if _splits_evenly(sample, mark, below_titles)]:
            return even
        if _splits_evenly(sample, " ", below_titles) and (not below_titles or frequent == ["\t"]):
            return [" "]
    return [*frequent, " "] if len(frequent) > 1 or sample.count(" ") > sample.count(frequent[0]) else frequent


def _splits_evenly(sample: str, separator: str, below_titles: bool = False) -> bool:
    if separator == " ":
        sample = _stripped(sample.replace("\t", " "))
    for quote in ('"', None) if separator == "\t" else ('"',):
        # The last row may have been cut inside a quoted cell.
        widths = [len(row) for _, row in records(sample, Dialect(separator, quote)) if row][:-1]
        widths = widths[len(widths) // 2 :] if below_titles else widths
        if len(set(widths)) == 1 and widths[0] > 1:
            return True
    return False


def _sniff(sample: str, choices: list[str]) -> Dialect:
    """The sniffer is slow to load, so it is asked only when there is a choice of separator or of quoting."""
    oddly_quoted = '\\"' in sample or re.search(r"(^|[,;\t| ])'[^'\n]*'($|[,;\t| ])", sample, re.MULTILINE)
    if len(choices) > 1 or oddly_quoted:
        import clevercsv

        found = clevercsv.Detector().detect(re.sub(" +", " ", sample), delimiters=choices, method="consistency")
        if found is not None and found.delimiter in choices:
            quote = "'" if found.quotechar == "'" else '"'
            return Dialect(found.delimiter, quote, "\\" if found.escapechar == "\\" else None)
    if len(choices) == 1:
        return Dialect(choices[0])
    raise InputError(
        f"Cannot tell whether {' or '.join(map(repr, choices))} separates the cells from line 1 on. Give --separator."
    )


def _runaway_quote(text: str, dialect: Dialect) -> int | None:
    """The line of a stray quote, which a lenient parser would let swallow the rows below it."""
    quote = str(dialect.quote)
    if quote not in text or not any(line.count(quote) % 2 for line in text.split("\n")):
        return None
    reader = _reader(text, dialect, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            if next(reader, None) is None:
                return None
        except csv.Error as error:
            if reader.line_num > line or "end of data" in str(error):
                return line
