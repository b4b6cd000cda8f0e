"""What a report is made of. Text in it is plain; each output escapes it in its own way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from suite.report.style import Style

MOST_COLUMNS = 4
USUAL_SIZE = (1.95, 1.65)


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
    size: tuple[float, float] = USUAL_SIZE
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
        some, suffix = columns[start : start + MOST_COLUMNS], ", continued" * bool(start)
        rows = [row for row in zip(*map(_said_once, some), strict=True) if any(row)]
        if len(some) > 1:
            panels = [panel for row in rows for panel in _labelled_once(row)]
            figures.append(Figure(name, title + suffix, note, panels, len(some), **more))
        else:
            figures += flowing(name, title + suffix, note, [panel for panel in some[0] if panel], **more)
    return figures


def _said_once(column: Sequence[Panel | None]) -> list[Panel | None]:
    """With a title only at the top, and an x label that all share only at the bottom."""
    panels = [panel for panel in column if panel]
    shared = len({panel.x.label for panel in panels}) == 1
    return [
        panel
        and replace(
            panel,
            title=panel.title if panel is panels[0] else (),
            x=replace(panel.x, label="") if shared and panel is not panels[-1] else panel.x,
        )
        for panel in column
    ]


def _labelled_once(row: Sequence[Panel | None]) -> list[Panel | None]:
    first = next(panel for panel in row if panel)
    return [panel if panel is first or not panel else replace(panel, y=replace(panel.y, label="")) for panel in row]


def flowing(name: str, title: str, note: str, panels: Sequence[Panel], **more: Any) -> list[Figure]:
    """One figure, in rows of like length, or none without panels."""
    if not panels:
        return []
    rows = -(-len(panels) // more.pop("columns", MOST_COLUMNS))
    return [Figure(name, title, note, panels, -(-len(panels) // rows), **more)]
