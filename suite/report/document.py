"""What a report is made of. Text in it is plain; each output escapes it in its own way."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from suite.report.wording import INCOMPLETE, THREADED, THREADED_NOTE, UNKNOWN, marked

type Spec = dict[str, Any]
"""A piece of a Vega-Lite definition."""


@dataclass(frozen=True)
class Column:
    heading: str
    fields: Sequence[str]
    """Of the table's data. The page sorts by the first."""
    form: Callable[..., str] = str
    """Makes a cell's text from those fields."""
    bold: str = ""
    """The field that says which cells are in bold."""
    is_time: bool = False
    """Whether its cells are marked in the rows where the data's `threaded` is true."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    title: str
    data: pd.DataFrame
    all_columns: Sequence[Column]
    note: str = ""
    folded: bool = False
    """Whether the page shows it only on a click."""

    @classmethod
    def of_text(
        cls, name: str, title: str, header: list[str], rows: Iterable[list[str]], note: str = "", folded: bool = False
    ) -> Table:
        data = pd.DataFrame(list(rows), columns=header, dtype=object)
        return cls(name, title, data, [Column(heading, [heading]) for heading in header], note, folded)

    @cached_property
    def _cells(self) -> list[tuple[Column, list[str]]]:
        """Each column with its texts, but for those that are empty."""
        found = []
        for column in self.all_columns if len(self.data) else []:
            texts = list(map(column.form, *(self.data[name].tolist() for name in column.fields), strict=False))
            if column.is_time:
                texts = list(map(marked, texts, self.data["threaded"], strict=True))
            if set(texts) - {"", UNKNOWN}:
                found.append((column, texts))
        return found

    @property
    def columns(self) -> list[Column]:
        return [column for column, _ in self._cells]

    @property
    def header(self) -> list[str]:
        return [column.heading for column in self.columns]

    @cached_property
    def rows(self) -> list[list[str]]:
        return [list(row) for row in zip(*(texts for _, texts in self._cells), strict=True)]

    @cached_property
    def numeric(self) -> list[bool]:
        """By column."""
        return [pd.api.types.is_numeric_dtype(self.data[column.fields[0]]) for column in self.columns]

    @cached_property
    def bold(self) -> set[tuple[int, int]]:
        """The rows and columns of the cells in bold."""
        found = set()
        for place, column in enumerate(self.columns):
            if column.bold:
                found |= {(row, place) for row, is_bold in enumerate(self.data[column.bold]) if is_bold}
        return found

    @property
    def numbers(self) -> pd.DataFrame:
        """The data behind the cells."""
        return self.data[list(dict.fromkeys(name for column in self.columns for name in column.fields))]

    @cached_property
    def threaded_note(self) -> str:
        """Empty if no time is marked. It goes with the table even into a file of its own."""
        times = [*texts for column, texts in self._cells if column.is_time]
        return THREADED_NOTE if any(text.endswith(THREADED) for text in times) else ""

    @cached_property
    def footnote(self) -> str:
        notes = [self.note, self.threaded_note]
        if any(text.removesuffix(THREADED).endswith(INCOMPLETE) for row in self.rows for text in row):
            notes.insert(1, f"{INCOMPLETE} Incomplete: not every split has a value.")
        return " ".join(filter(None, notes))


@dataclass(frozen=True, eq=False)
class Panel:
    spec: Spec
    """With its data."""
    dataset: str = ""
    choices: dict[str, str] = field(default_factory=dict)
    """What a reader of the page picks to see it, such as {"Measure": "AUC"}. The first panel's are the defaults."""
    algorithm: str = ""
    """Where it is about one algorithm alone."""
    file: str = ""
    """The figure in figures/ that draws it, if any."""


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    note: str
    panels: Sequence[Panel]
    columns: int = 3
    """Panels side by side in its files."""
    folded: bool = False


type Block = Table | Chart


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    sentences: list[str]
    all_blocks: Sequence[Block]
    answers: dict[str, list[str]] = field(default_factory=dict)
    """Sentences by dataset. A section that has them shows one dataset at a time."""
    closing: list[str] = field(default_factory=list)
    """Sentences after its tables and charts."""

    @property
    def blocks(self) -> list[Block]:
        """Those with something to show."""
        return [block for block in self.all_blocks if (block.rows if isinstance(block, Table) else block.panels)]
