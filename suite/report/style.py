"""How figures look: one colour, marker and dash per algorithm, and matplotlib's settings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

COLOURS = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#94a4a2"),
    *("#a96b59", "#e76300", "#b9ac70", "#92dadd", "#717581"),
)
"""Petroff's ten colours for colour-blind readers, which matplotlib ships as `petroff10`."""
MARKERS = "os^DvPX<>*p"
"""One more than the colours, so that no pair of colour and marker comes round before the 111th style."""
DASHES = ("-", "--", "-.")
INK = "#222222"

RC: dict[Any, Any] = {
    "font.size": 8.5,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # a label such as $x_1$ is the user's text
    "text.color": INK,
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,  # a fixed place saves matplotlib from measuring every tick
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.6,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.8,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "clfbench",  # the same rows give the same bytes
}


@dataclass(frozen=True)
class Style:
    """The fields are keywords of matplotlib's `plot`."""

    color: str = INK
    marker: str = ""
    linestyle: str = "-"
    fillstyle: str = "full"


def nth(index: int) -> Style:
    lap, colour = divmod(index, len(COLOURS))
    return Style(
        COLOURS[colour], MARKERS[index % len(MARKERS)], DASHES[lap % len(DASHES)], "none" if lap % 2 else "full"
    )


def styles(algorithms: Iterable[str]) -> dict[str, Style]:
    """A style for each name, in order. The majority baseline is always a dotted black line."""
    names = dict.fromkeys(algorithms)
    learners = {name: nth(index) for index, name in enumerate(name for name in names if name != "majority")}
    return {name: learners.get(name, Style(INK, ".", ":")) for name in names}
