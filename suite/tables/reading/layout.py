"""The options that settle how an ambiguous file is read."""

from dataclasses import dataclass

from suite.worker.errors import InputError, unknown

MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "pipe": "|", "point": "."}
DAY_FIRST, MONTH_FIRST = "day-first", "month-first"
NO_HEADER = "none"


@dataclass(frozen=True)
class Layout:
    """How a file is written. What is left as None is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: str | None = None
    sheet: str | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        for option in ("separator", "decimal", "header", "dates"):
            if (value := getattr(self, option)) is not None:
                word = str(value).lower()
                object.__setattr__(self, option, MARKS.get(word, word))
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0'):
            raise InputError(f"--separator takes one ASCII mark, or comma, semicolon, tab, space or pipe: not {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise unknown("--decimal", self.decimal, ["point", "comma"])
        if self.dates not in (None, DAY_FIRST, MONTH_FIRST):
            raise unknown("--dates", self.dates, [DAY_FIRST, MONTH_FIRST])
        if self.header not in (None, NO_HEADER) and not (str(self.header).isdecimal() and int(str(self.header)) > 0):
            raise InputError(f"--header takes the line of the column names, from 1, or none: not {self.header!r}")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise InputError(f"Unknown --encoding {self.encoding!r}. Try utf-8, utf-16 or cp1252.") from None
