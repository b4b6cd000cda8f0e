"""Dates written as text: which cells look like one, and whether the day or the month comes first."""

import re
from collections.abc import Iterable

import pandas as pd

from suite.tables.reading.layout import DAY_FIRST, MONTH_FIRST

MONTH_NAMES = "january february march april may june july august september sept october november december"
MONTH = "(?:" + "|".join(f"{name}|{name[:3]}" for name in MONTH_NAMES.split()) + ")"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
YEAR = r"(?:\d{4}|\d\d)"
# With points, a short year needs a padded day and month: 1.2.10 is a version.
EITHER_WAY = re.compile(rf"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(\d\d?)(?P<mark>[-/.])(\d\d?)(?P=mark){YEAR}")
# pandas would also take 10-19 and 120/80 for dates, so a cell must have one of these shapes.
DATE = re.compile(
    rf"(?P<day>\d{{4}}[-/.]\d\d?[-/.]\d\d?|{EITHER_WAY.pattern}"
    rf"|{WEEKDAY}\d\d?(?:st|nd|rd|th|\.)?[- /]?{MONTH}[.,]?[- /]?{YEAR}"
    rf"|{WEEKDAY}{MONTH}\.?[- ]\d\d?(?:st|nd|rd|th)?,?[- ]{YEAR})"
    r"(?:(?:T|,? +)(?P<time>\d\d?:\d\d(?::\d\d(?:\.\d{1,6})?)?)\d* ?(?P<half>[AP]M)?"
    r" ?(?:Z|UTC|GMT)?(?P<zone>[-+]\d\d(?::?\d\d)?)?)?",
    re.ASCII | re.IGNORECASE,
)
DAY_PART = re.compile(r"\d+|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
FORMATS = ("%Y %m %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y")
ORDERED_FORMATS = {DAY_FIRST: ("%d %m %Y", "%d %m %y"), MONTH_FIRST: ("%m %d %Y", "%m %d %y")}


def is_date(text: str) -> bool:
    return DATE.fullmatch(text) is not None


def date_order(cells: Iterable[str]) -> str | None:
    """The order that the first telling cell proves, as 31/01/2024 does. Dates with points have the day first."""
    order = None
    for parts in filter(None, map(EITHER_WAY.match, cells)):
        first, second = int(parts[1]), int(parts[3])
        if min(first, second) <= 12 < max(first, second) <= 31:
            return DAY_FIRST if first > second else MONTH_FIRST
        if parts["mark"] == ".":
            order = DAY_FIRST
    return order


def parse_dates(cells: pd.Index, order: str) -> pd.Series:
    """Each cell's time, in UTC where it names a zone, or NaT."""
    parts = pd.Series(cells, cells, dtype=object).str.extract(rf"^{DATE.pattern}$", DATE.flags).fillna("")
    codes, written = pd.factorize(parts["day"])
    plain = pd.Series([" ".join(DAY_PART.findall(day)) for day in written], dtype=object)
    days = pd.Series(pd.NaT, plain.index, dtype="datetime64[us]")
    for form in (*FORMATS, *ORDERED_FORMATS[order]):
        days = days.fillna(pd.to_datetime(plain, format=form, errors="coerce"))
    # The day is settled apart, because pandas' own guess swaps day and month wherever only that fits.
    clocks = "1970-01-01 " + parts["time"].replace("", "00:00") + parts["zone"].replace("", "Z")
    times = pd.to_datetime(clocks, format="ISO8601", errors="coerce", utc=True) - pd.Timestamp(0, tz="UTC")
    if (halves := parts["half"].str.upper()).any():
        hours = pd.to_numeric(parts["time"].str[:2].str.rstrip(":"))
        hours_of_day = (hours % 12).where(halves == "AM", hours % 12 + 12)
        times += pd.to_timedelta((hours_of_day - hours).where(halves != "", 0), unit="h")
    return (times + days.to_numpy()[codes]).astype("datetime64[us]")
