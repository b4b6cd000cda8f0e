"""Column names: making them unique, and finding the one that a user means."""

import re
import unicodedata
from collections.abc import Iterable

from suite.worker.errors import InputError, unknown


def tidy(text: str) -> str:
    """The text without padding, and with one spelling for accents and spaces that look alike."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip("\ufeff\u200b")
    return text.strip()


def fold(name: str) -> str:
    """What is left of a name when case and spacing are ignored."""
    return " ".join(tidy(name).casefold().split())


def is_position(wanted: str | int) -> bool:
    return re.fullmatch(r"[-+]?\d{1,9}", str(wanted).strip()) is not None


def unique_names(names: Iterable[str]) -> list[str]:
    """Blank names become column_N, by position, and a second `a` becomes `a_2`."""
    given = [tidy(name) for name in names]
    reserved = set(given)
    chosen: dict[str, None] = {}
    for position, name in enumerate(given):
        stem = candidate = name or f"column_{position}"
        number = 1
        while candidate in chosen or (candidate != name and candidate in reserved):
            number += 1
            candidate = f"{stem}_{number}"
        chosen[candidate] = None
    return list(chosen)


def find_column(columns: Iterable[str], wanted: str | int) -> str:
    """The column with this name, whatever its case and padding, or else at this position (0 first, -1 last)."""
    names = list(columns)
    if isinstance(wanted, str):
        if tidy(wanted) in names:
            return tidy(wanted)
        matches = [name for name in names if fold(name) == fold(wanted)]
        if len(matches) > 1:
            raise InputError(f"Column {wanted!r} could be {' or '.join(map(repr, matches))}. Give its exact name.")
        if matches:
            return matches[0]
    if not is_position(wanted):
        raise unknown("column", wanted, names)
    if not -len(names) <= int(wanted) < len(names):
        raise InputError(
            f"There is no column at position {wanted}: positions run from 0 to {len(names) - 1}, and -1 is the last."
        )
    return names[int(wanted)]
