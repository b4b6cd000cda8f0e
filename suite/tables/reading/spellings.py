"""How people write numbers, booleans and "missing" in a cell."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

# Each set holds the one before. The fewer other meanings a spelling has, the more places it counts as missing.
NO_LABEL = frozenset(
    {"", "?", "nan", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
NO_TEXT = NO_LABEL | {"na", "n/a", "n.a.", "null", "(null)", "#na", "-", "--", "---", "–", "—", "."}
NO_NUMBER = NO_TEXT | {
    *("none", "nil", "nat", "missing", "unknown", "undefined", "not available", "n.a", "n.d.", "nd", "..", "...", "??"),
    *("-nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "∞", "-∞"),
}
TRUTH = {"true": "True", "false": "False"}
BOOLEAN_PAIRS = ({"true", "false"}, {"yes", "no"}, {"t", "f"}, {"y", "n"})

PLAIN = {
    mark: re.compile(rf"[-+]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d{{1,3}})?", re.ASCII) for mark in ".,"
}
# Groups of two digits are the Indian way: 12,34,567.
GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(?:(?:,\d\d)*(?:,\d{3})+|(?:[ '\u2019]\d{3})+)(?:\.\d*)?"),
    ",": re.compile(r"[1-9]\d{0,2}(?:[. '\u2019]\d{3})+(?:,\d*)?"),
}
FORMATTED = re.compile(r"([-+(]?) ?[$€£¥₹]? ?([-(]?)([\d.,][\d.,'\u2019 eE+-]*?) ?([$€£¥₹%]?)([-)]?)")
CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,3}):([0-5]\d(?:\.\d+)?)")
LONGEST_NUMBER = 400


def plain_number(text: str, decimal: str) -> float | None:
    """The value of digits with at most a sign, a decimal mark and an exponent."""
    return float(text.replace(",", ".")) if PLAIN[decimal].fullmatch(text) else None


def number(text: str, decimal: str, *, minutes_first: bool = False) -> float | None:
    """The value of a number however it is formatted: 1,234.5, $12, 7%, (3) or 3-. A time such as 9:30 is in seconds."""
    if (value := plain_number(text, decimal)) is not None or len(text) > LONGEST_NUMBER:
        return value
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if clock := CLOCK.fullmatch(text):
        seconds = 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
        return seconds if clock[1] or minutes_first else 60 * seconds
    if not (parts := FORMATTED.fullmatch(text)):
        return None
    signs, digits = parts[1] + parts[2] + parts[5], parts[3]
    if GROUPED[decimal].fullmatch(digits):
        digits = re.sub(rf"[^\d{decimal}]", "", digits)
    if signs not in ("", "+", "-", "()") or (value := plain_number(digits, decimal)) is None:
        return None
    return (value if signs in ("", "+") else -value) / (100 if parts[4] == "%" else 1)


def omits_hours(cells: Iterable[str]) -> bool:
    """Whether a column's times with one colon are minutes and seconds, as on a stopwatch, not hours and minutes."""
    clocks = list(filter(None, map(CLOCK.fullmatch, cells)))
    hours = [clock[1] for clock in clocks if clock[1]]
    short = [clock for clock in clocks if not clock[1]]
    if any("." in clock[3] for clock in short):
        return True
    if not hours or not short:
        return False
    # A stopwatch adds the hour once there is one. Times of day stay under 24, and have hours such as 00, 09 or 15.
    return any(int(clock[2]) > 23 for clock in short) or all(len(hour) == 1 and hour != "0" for hour in hours)


def is_number(text: str) -> bool:
    return number(text, ".") is not None or number(text, ",") is not None


def is_missing(text: str) -> bool:
    return text.lower() in NO_NUMBER


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells prove, as 1,5 and 1.234,5 do. None if no cell does: 1,234 can be read both ways."""
    votes: Counter[str] = Counter()
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in ".," if number(cell, mark) is not None]
            if len(marks) == 1:
                votes[marks[0]] += 1
    return max(".,", key=votes.__getitem__) if votes else None


def as_text(value: object) -> str:
    """A cell as text, with whole numbers written without a point."""
    if isinstance(value, float) and math.isfinite(value) and value == int(value) and abs(value) < 1e16:
        return str(int(value))
    return str(value)
