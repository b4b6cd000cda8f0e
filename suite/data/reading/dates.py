"""Dates written as text."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from suite.data.reading.layout import DAY_FIRST, MONTH_FIRST

MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:length]: n for n, name in enumerate(MONTH_NAMES.split(), 1) for length in (3, 4, len(name))}

ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+]\d\d:\d\d)?)?", re.ASCII)
TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:\.\d{1,6})?)?)\d* ?(?P<half>[AP]M)?"
    r" ?(?:Z|UTC|GMT)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?"
)
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
YEAR = r"(?P<year>\d{4}|\d\d)"
# With points, a short year needs a padded day and month: 1.2.10 is a version.
EITHER_WAY, *ONE_WAY = (
    re.compile(date + TIME, re.ASCII | re.IGNORECASE)
    for date in (
        rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(?P<day>\d\d?)(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark){YEAR}",
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        rf"{WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<month>[a-z]{{3,9}})[.,]?[- /]?{YEAR}",
        rf"{WEEKDAY}(?P<month>[a-z]{{3,9}})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ]{YEAR}",
    )
)
FIRST_SHORT_YEAR_OF_1900S = 69  # as in POSIX


def is_date(text: str) -> bool:
    return _iso(text, DAY_FIRST) is not None


def date_order(cells: Iterable[str]) -> str | None:
    """The order that the first telling cell proves, as 31/01/2024 does. Dates with points have the day first."""
    order = None
    for parts in filter(None, map(EITHER_WAY.fullmatch, cells)):
        first, second = int(parts["day"]), int(parts["month"])
        if min(first, second) <= 12 < max(first, second) <= 31:
            return DAY_FIRST if first > second else MONTH_FIRST
        if parts["mark"] == ".":
            order = DAY_FIRST
    return order


def needs_order(text: str) -> bool:
    parts = EITHER_WAY.fullmatch(text)
    return parts is not None and int(parts["day"]) != int(parts["month"])


def parse_dates(cells: Sequence[str], order: str) -> np.ndarray:
    """The cells as times, in UTC where they name a zone, and NaT where they are not dates."""
    iso = np.array([_iso(cell, order) for cell in cells], dtype=object)
    # Apart, because pandas 2 lends one cell's zone to the cells without one that follow it.
    zoned = np.array([text is not None and ("+" in text or "-" in text[10:]) for text in iso], dtype=bool)
    times = np.empty(len(iso), dtype="datetime64[us]")
    for part in (zoned, ~zoned):
        times[part] = pd.to_datetime(iso[part], format="ISO8601", errors="coerce", utc=True).tz_localize(None)
    return times


def _iso(text: str, order: str) -> str | None:
    if ISO.fullmatch(text):
        return text
    parts = next(filter(None, (form.fullmatch(text) for form in (EITHER_WAY, *ONE_WAY))), None)
    if parts is None:
        return None
    year, day = int(parts["year"]), int(parts["day"])
    month = int(parts["month"]) if parts["month"].isdigit() else MONTHS.get(parts["month"].lower())
    if month is None:
        return None
    if parts.re is EITHER_WAY and order == MONTH_FIRST:
        day, month = month, day
    if len(parts["year"]) == 2:
        year += 1900 if year >= FIRST_SHORT_YEAR_OF_1900S else 2000
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    return f"{year:04}-{month:02}-{day:02}T{hour:02}:{parts['rest'] or '00'}{parts['zone'] or ''}"
