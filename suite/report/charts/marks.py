"""The kinds of panel that every chart is made of, as Vega-Lite definitions: lines, dots, cells and bars.

Each takes a list of records. A record's `tip` is its tooltip. One that has an `algorithm` can be hidden or highlighted
on the page, which sets the parameters `highlight` and `interactive`. A time that went through `flagged` is marked.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from suite.analysis.cases import COSTS, Part
from suite.report.charts.style import DASHES, GREY, INK, Key
from suite.report.document import Spec
from suite.report.wording import THREADED, heading

type Record = dict[str, Any]
type Title = Sequence[str]
"""A panel's title, and any lines under it."""

WIDTH, HEIGHT = 250, 180
ROW = 19
"""Pixels for each name down an axis."""
MOST_MARKERS = 20
MOST_BANDS = 2
"""With more lines than this, only a highlighted one has its interval shaded."""

_OPACITY = {
    "condition": {"test": "highlight && datum.algorithm && datum.algorithm !== highlight", "value": 0.15},
    "value": 1,
}
_TIP = {"field": "tip"}
_THREADED_KEY = f"{THREADED} used more than one thread"


@dataclass(frozen=True)
class Axis:
    title: str = ""
    scale: Literal["linear", "log", "count", "names"] = "linear"
    """A count is linear, with whole ticks. Names are evenly spaced, in the order of `ticks`."""
    ticks: Sequence[float | str] | None = None
    limits: tuple[float, float] | None = None
    unit: str = ""

    def encoding(self, field: str, records: Sequence[Record]) -> Spec:
        axis: Spec = {"title": self.title or None}
        if self.scale == "names":
            axis |= {"labelLimit": 190, "labelOverlap": field == "x"}
            if field == "x":
                axis["labelAngle"] = -35 if sum(len(str(tick)) + 1 for tick in self.ticks or []) > 34 else 0
            return {"field": field, "type": "ordinal", "axis": axis, "scale": {"domain": list(self.ticks or [])}}
        scale: Spec = {"zero": False, "nice": False, "padding": 9}
        if self.limits:
            scale["domain"] = list(self.limits)
        if self.scale == "log":
            scale = {**scale, "type": "log"}
            del scale["zero"]
            values = self.limits or [one[field] for one in records if field in one]
            axis |= {"values": list(self.ticks or _log_ticks(values)), "labelOverlap": "greedy", "labelSeparation": 4}
            axis["labelExpr"] = (
                f"format(datum.value, '~s') + '{self.unit}'" if self.unit else "format(datum.value, ',~g')"
            )
        else:
            axis |= {"tickCount": 5, "tickMinStep": 1} if self.scale == "count" else {"tickCount": 5}
        return {"field": field, "type": "quantitative", "axis": axis, "scale": scale}


def axis_of(column: str) -> Axis:
    """For a column of results. Times are on a log scale."""
    if column in COSTS and column.endswith("_seconds"):
        return Axis(heading(column), "log", unit="s")
    return Axis(f"{heading(column)} (MB)" if column in COSTS else heading(column))


def _log_ticks(values: Sequence[float]) -> list[float]:
    """The sparsest round values of which three lie among the given ones."""
    values = [value for value in values if 0 < value < math.inf]
    if not values:
        return []
    powers = range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)
    for steps in ([1], [1, 3], [1, 2, 5], [1, 1.5, 2, 3, 5, 7], [step / 10 for step in range(10, 100, 2)]):
        ticks = [float(f"{step}e{power}") for power in powers for step in steps]
        if sum(min(values) <= tick <= max(values) for tick in ticks) >= 3:
            return ticks
    return [float(f"{min(values):.3g}"), float(f"{max(values):.3g}")]


def record(algorithm: str, x: float | str, y: float | str, tip: str, **more: float) -> Record:
    """One of an algorithm's marks."""
    return {"name": algorithm, "algorithm": algorithm, "x": x, "y": y, "tip": tip, **more}


def flagged(time: Record, threaded: bool) -> Record:
    """The record of a time. If that is threaded, it is marked in the panel and in its tooltip."""
    return time | {"threaded": True, "tip": f"{time['tip']} {_THREADED_KEY}"} if threaded else time


def _flags(place: Spec, records: Sequence[Record]) -> list[Spec]:
    """A layer that marks the threaded times, if there are any."""
    mark = {"type": "text", "text": THREADED, "dx": 7, "dy": -7, "color": INK}
    layer = {"transform": [{"filter": "datum.threaded"}], "mark": mark, "encoding": place | {"opacity": _OPACITY}}
    return [layer] if any("threaded" in one for one in records) else []


def data(records: Sequence[Record]) -> Spec:
    """Five digits are more than a chart can show, and keep the page small."""

    def rounded(value: object) -> object:
        return float(f"{value:.5g}") if isinstance(value, float) else value

    return {"values": [{name: rounded(value) for name, value in one.items()} for one in records]}


def title_of(part: Part, dataset: str) -> list[str]:
    """For a chart that ranks: the dataset, and below it the condition of its reading if it has two."""
    return list(filter(None, [dataset, part.condition(dataset)]))


def panel(title: Title, records: Sequence[Record], layers: list[Spec], width: float, height: float) -> Spec:
    spec = {"data": data(records), "layer": layers, "width": round(width), "height": round(height)}
    if any("threaded" in one for one in records):
        title = [*title, _THREADED_KEY]
    if title:
        spec["title"] = {"text": title[0], "subtitle": list(title[1:])}
    return spec


def _by_name(key: Key, legend: bool = True) -> tuple[Spec, Spec]:
    """The encodings of colour and of shape, for a record's `name`."""
    shown: Spec = {"field": "name", "type": "nominal"}
    if not legend:
        shown["legend"] = None
    colours, shapes = [look.colour for look in key.values()], [look.shape for look in key.values()]
    return (
        shown | {"scale": {"domain": list(key), "range": colours}},
        shown | {"scale": {"domain": list(key), "range": shapes}},
    )


def _markers(place: Spec, key: Key, size: float = 42, legend: bool = True) -> Spec:
    colour, shape = _by_name(key, legend)
    encoding = place | {"color": colour, "shape": shape, "opacity": _OPACITY, "tooltip": _TIP}
    return {"mark": {"type": "point", "filled": True, "size": size}, "encoding": encoding}


def for_hovering(markers: Spec) -> Spec:
    """Markers that are not seen, and are in no file, but give the page something to hover over."""
    return markers | {
        "transform": [{"filter": "interactive"}],
        "encoding": markers["encoding"] | {"opacity": {"value": 0}},
    }


def bayes_level(part: Part, dataset: str, column: str) -> list[Spec]:
    """Layers for a labelled line across a panel, at the best score that can be expected, where that is known."""
    limit, label = part.bayes_limit(dataset, column), "Bayes limit"
    if limit is None:
        return []
    shared = {"data": data([{"y": limit, "label": label}]), "encoding": {"y": {"field": "y", "type": "quantitative"}}}
    text = {"type": "text", "align": "right", "x": "width", "dy": -6, "fontSize": 10, "color": "#555", "text": label}
    return [shared | {"mark": {"type": "rule", "color": INK, "strokeDash": [2, 3]}}, shared | {"mark": text}]


def guide(points: Sequence[tuple[float, float]], steps: bool = False) -> Spec:
    """A layer for a grey line through some points."""
    mark = {"type": "line", "color": "#bbbbbb", "strokeWidth": 1.2, "interpolate": "step-after" if steps else "linear"}
    encoding = {name: {"field": name, "type": "quantitative"} for name in "xy"}
    return {"data": data([{"x": x, "y": y} for x, y in points]), "mark": mark, "encoding": encoding}


def lines(
    title: Title,
    records: Sequence[Record],
    x: Axis,
    y: Axis,
    key: Key,
    behind: Sequence[Spec] = (),
    kinds: Sequence[str] = (),
    joined: bool = True,
) -> Spec:
    """Records have `x`, `y` and a `name` in the key, and may have `low` and `high`.

    Where there are `kinds`, each record has a `kind`, and each kind a dash. `behind` are further layers.
    """
    place = {"x": x.encoding("x", records), "y": y.encoding("y", records)}
    names = {one["name"] for one in records}
    colour, _ = _by_name(key, legend=len(key) > 1)
    detail = {"detail": {"field": "kind"}} if kinds else {}
    layers = list(behind)
    if any("low" in one for one in records):
        ends = {"y": place["y"] | {"field": "low"}, "y2": {"field": "high"}}
        band: Spec = {"mark": {"type": "area"}, "encoding": place | ends | detail}
        band["encoding"] |= {"color": colour, "fillOpacity": {"value": 0.16}}
        if len(names) > MOST_BANDS:
            band["transform"] = [{"filter": "datum.algorithm === highlight"}]
        layers.append(band)
    if joined:
        encoding = place | {"color": colour, "opacity": _OPACITY}
        if kinds:
            scale = {"domain": list(kinds), "range": DASHES[: len(kinds)]}
            legend = {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeColor": INK}
            encoding["strokeDash"] = {"field": "kind", "type": "nominal", "scale": scale, "legend": legend}
        layers.append({"mark": {"type": "line", "strokeWidth": 1.6}, "encoding": encoding})
    markers = _markers(place, key, legend=len(key) > 1)
    if joined and len(records) > MOST_MARKERS * len(names) * max(len(kinds), 1):
        markers = for_hovering(markers)
    return panel(title, records, [*layers, *_flags(place, records), markers], WIDTH, HEIGHT)


def dots(
    title: Title, records: Sequence[Record], x: Axis, key: Key, behind: Sequence[Spec] = (), legend: bool = False
) -> Spec:
    """Records have `x`, a label `y` and a `name` in the key, and may have `low` and `high`. Labels keep their order."""
    labels = list(dict.fromkeys(one["y"] for one in records))
    y = {"field": "y", "type": "nominal", "sort": None, "axis": {"title": None, "labelLimit": 260, "grid": True}}
    place = {"x": x.encoding("x", records), "y": y}
    layers = list(behind)
    if any("low" in one for one in records):
        ends = {"x": place["x"] | {"field": "low"}, "x2": {"field": "high"}}
        encoding = place | ends | {"color": _by_name(key, legend)[0], "opacity": _OPACITY, "tooltip": _TIP}
        layers.append({"mark": {"type": "rule", "strokeWidth": 2}, "encoding": encoding})
    layers += [*_flags(place, records), _markers(place, key, 60, legend)]
    return panel(title, records, layers, WIDTH, ROW * len(labels) + 6)


def upright(value: float) -> Spec:
    """A layer for a line from the top of a panel to its bottom."""
    encoding = {"x": {"field": "x", "type": "quantitative"}}
    return {"data": data([{"x": value}]), "mark": {"type": "rule", "color": GREY}, "encoding": encoding}


def cells(title: Title, records: Sequence[Record], x: Axis, y: Axis, size: tuple[float, float]) -> Spec:
    """Records have `x`, `y`, the colours `fill` and `ink`, and a `text`. `size` is of one cell."""
    place = {"x": x.encoding("x", records), "y": y.encoding("y", records), "tooltip": _TIP}
    for name in "xy":
        place[name]["axis"]["domain"] = False
    text = {"type": "text", "fontSize": 10, "limit": size[0] - 2, "lineHeight": 11}
    layers: list[Spec] = [
        {"mark": {"type": "rect", "stroke": "white"}, "encoding": place | {"fill": {"field": "fill", "scale": None}}},
        {"mark": text, "encoding": place | {"text": {"field": "text"}, "fill": {"field": "ink", "scale": None}}},
    ]
    if any("small_text" in one for one in records):
        text["dy"] = -5
        small = layers[1]["encoding"] | {"text": {"field": "small_text"}}
        layers.append({"mark": text | {"dy": 7, "fontSize": 9}, "encoding": small})
    return panel(title, records, layers, size[0] * len(x.ticks or []), size[1] * len(y.ticks or []))


def bars(title: Title, records: Sequence[Record], x: Axis, y: Axis, key: Key) -> Spec:
    """Records have a label `x`, `y` and a `name` in the key. Those with one label stand side by side."""
    place = {"x": x.encoding("x", records), "y": y.encoding("y", records)}
    place["y"]["scale"] = {"zero": True}
    encoding = place | {"color": _by_name(key)[0], "tooltip": _TIP}
    if len({one["x"] for one in records}) < len(records):
        encoding["xOffset"] = {"field": "name", "sort": None}
    return panel(title, records, [{"mark": "bar", "encoding": encoding}], WIDTH, HEIGHT)


def sized(spec: Spec, width: float, height: float) -> Spec:
    return spec | {"width": width, "height": height}
