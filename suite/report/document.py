"""What a report is made of. Text in it is plain; each output escapes it in its own way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from suite.report.style import Style

MOST_COLUMNS = 4


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    folded: bool = False
    """Whether the page shows it only on a click."""


@dataclass(frozen=True)
class Axis:
    label: str = ""
    scale: Literal["linear", "log", "seconds", "count"] = "linear"
    """Seconds are on a log scale. Counts are linear, with whole ticks."""
    ticks: Mapping[float, str] | None = None
    limits: tuple[float, float] | None = None
    slanted: bool = False
    grid: bool = True


@dataclass(frozen=True)
class Line:
    label: str
    """For the legend, unless empty."""
    style: Style
    x: Any
    y: Any
    low: Any = None
    high: Any = None
    every: float = 1
    """Markers go on every point, or this share of the panel apart."""


@dataclass(frozen=True)
class Panel:
    title: Sequence[str]
    """Up to two lines."""
    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    rule: Line | None = None
    """A level across the whole panel, at `rule.y`."""
    paint: Callable[[Any], object] | None = None
    """Draws on matplotlib's axes what lines cannot."""


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    note: str
    panels: Sequence[Panel | None]
    columns: int = MOST_COLUMNS
    size: tuple[float, float] = (1.85, 1.55)
    """Of one panel's plotting area, in inches."""
    key: Mapping[str, Style] = field(default_factory=dict)
    """Entries of the legend beyond those that its lines give."""


Block = Table | Figure


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    sentences: list[str]
    blocks: list[Block]


def in_columns(
    name: str, title: str, note: str, columns: Sequence[Sequence[Panel | None]], **more: Any
) -> list[Figure]:
    """Figures with these columns of panels side by side, a few to each. A lone column is laid on its side."""
    columns = [column for column in columns if any(column)]
    figures = []
    for start in range(0, len(columns), MOST_COLUMNS):
        some = columns[start : start + MOST_COLUMNS]
        panels = [panel for row in zip(*some, strict=True) if any(row) for panel in row]
        count = len(some) if len(some) > 1 else MOST_COLUMNS
        figures.append(Figure(name, title + ", continued" * bool(start), note, panels, count, **more))
    return figures


def flowing(name: str, title: str, note: str, panels: Sequence[Panel], **more: Any) -> list[Figure]:
    """One figure, in rows of like length, or none without panels."""
    if not panels:
        return []
    rows = -(-len(panels) // more.pop("columns", MOST_COLUMNS))
    return [Figure(name, title, note, panels, -(-len(panels) // rows), **more)]
