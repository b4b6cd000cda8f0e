"""How charts look. An algorithm's colour follows from its name alone, so it is the same in every report."""

import colorsys
import zlib
from collections.abc import Iterable
from typing import NamedTuple

from suite.analysis.cases import BASELINE, Part
from suite.analysis.summary import CaseSummary
from suite.results.schema import Run

INK = "#222222"
GREY = "#999999"
BAD = "#bd1f01"
GOOD = "#1a5fa8"
UNSURE = "#b86e00"
COLOURS = ["#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#94a4a2", "#a96b59", "#e76300", "#b9ac70", "#92dadd", "#717581"]
"""Petroff's ten colours for colour-blind readers."""
SHAPES = ["circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-left", "triangle-right"]
DASHES = [[1, 0], [6, 4], [1.5, 3]]

CONFIG = {
    "font": "Liberation Sans, Helvetica, Arial, sans-serif",
    "aria": False,  # the tables hold the same numbers, in a form that a screen reader can walk
    "view": {"stroke": None},
    "concat": {"spacing": 26},
    "title": {"fontSize": 12, "subtitleFontSize": 11, "subtitleColor": "#555", "limit": 420, "frame": "group"},
    "axis": {
        "titleFontWeight": "normal",
        "titleFontSize": 11,
        "gridColor": "#ebebeb",
        "ticks": False,
        "labelPadding": 5,
    },
    "legend": {"orient": "bottom", "title": None, "labelFontSize": 11, "columns": 7, "columnPadding": 12},
}


class Look(NamedTuple):
    colour: str
    shape: str


type Key = dict[str, Look]
"""By a line's name, in the legend's order."""

_BUILT_IN = {
    "knn": Look("#3f90da", "circle"),
    "svc": Look("#ffa90e", "square"),
    "svc_linear": Look("#b9ac70", "square"),
    "svc_poly": Look("#7a5c00", "square"),
    "tree": Look("#a96b59", "triangle-up"),
    "c45": Look("#5c3317", "triangle-down"),
    "adaboost": Look("#e76300", "diamond"),
    "random_forest": Look("#2e6b1f", "triangle-up"),
    "gradient_boosting": Look("#14286e", "diamond"),
    "mlp": Look("#f27fc0", "cross"),
    "logistic": Look("#bd1f01", "diamond"),
    "least_squares": Look("#94a4a2", "triangle-left"),
    "naive_bayes": Look("#009e73", "triangle-down"),
    "lda": Look("#832db6", "cross"),
    "qda": Look("#5cc8d0", "triangle-right"),
    "rda": Look("#717581", "circle"),
    "majority": Look(INK, "circle"),
}


def algorithm_key(names: Iterable[str]) -> Key:
    """Colours made from names can lie close together, so the user's own algorithms also take turns at the shapes."""
    key, own = {}, 0
    for name in dict.fromkeys(names):
        if name in _BUILT_IN:
            key[name] = _BUILT_IN[name]
        else:
            own += 1
            key[name] = Look(_colour_of(name), SHAPES[-own % len(SHAPES)])
    return key


def run_key(run: Run) -> Key:
    """Of all the run's algorithms, so that each has one shape in every part of its report."""
    return algorithm_key(run.rows["algorithm"].unique())


def drawn(cases: Iterable[CaseSummary]) -> list[CaseSummary]:
    """Not the baseline, unless it is alone: it lies so far from the rest that it would squeeze them together."""
    done = [case for case in cases if len(case.done)]
    return [case for case in done if case.algorithm != BASELINE] or done


def key_of(part: Part) -> Key:
    key = run_key(part.run)
    return {name: key[name] for name in dict.fromkeys(case.algorithm for case in drawn(part.cases))}


def _colour_of(name: str) -> str:
    number = zlib.crc32(name.encode(errors="replace"))
    return _hex(colorsys.hls_to_rgb(number % 360 / 360, 0.28 + number // 360 % 18 / 100, 0.65))


def numbered_key(names: Iterable[str]) -> Key:
    """For classes and settings, which mean nothing outside their chart."""
    return {
        name: Look(COLOURS[place % len(COLOURS)], SHAPES[place % len(SHAPES)])
        for place, name in enumerate(dict.fromkeys(names))
    }


def _hex(channels: Iterable[float]) -> str:
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


def _channels(colour: str) -> list[float]:
    return [byte / 255 for byte in bytes.fromhex(colour[1:])]


def tint(colour: str, strength: float) -> str:
    """From white at 0 to the colour at 1."""
    return _hex(1 - strength * (1 - channel) for channel in _channels(colour))


def ink_on(colour: str) -> str:
    """The colour of text that can be read on it."""
    brightness, _, _ = colorsys.rgb_to_yiq(*_channels(colour))
    return INK if brightness > 0.55 else "#ffffff"
