"""Panels as files and as the page's data, all from the same Vega-Lite definitions."""

import contextlib
import gzip
import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

import msgspec
import platformdirs
lazy import vl_convert

from suite.analysis.summary import grouped
from suite.report.charts.style import CONFIG
from suite.report.document import Chart, Panel, Spec
from suite.report.text import printable
from suite.results.files import write_atomically

MOST_PANELS = 24
MOST_POINTS = 3000
"""In one file, which says so if it has to stop. The page has them all."""
PARAMS = [{"name": "highlight", "value": None}, {"name": "interactive", "value": False}]

_ESCAPED_CONTROLS = re.compile(r"(\\\\)|\\u00[01][0-9a-f]|\\[bfnrt]|[\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_INHERITED_NAMES = re.compile(
    r'"(constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|__\w+__)"'
)


@dataclass(frozen=True)
class Figure:
    """The panels of a chart that share a file."""

    name: str
    panels: Sequence[Panel]
    columns: int

    @property
    def spec(self) -> Spec:
        shown = self._fitting()
        spec = {"concat": [panel.spec for panel in shown], "columns": self.columns, "params": PARAMS, "config": CONFIG}
        spec["resolve"] = {"scale": {"xOffset": "independent", "shape": "shared", "strokeDash": "shared"}}
        if len(shown) < len(self.panels):
            text = f"The first {len(shown)} of {len(self.panels):,} panels. index.html has them all."
            spec["title"] = {"text": text, "anchor": "start", "fontWeight": "normal"}
        return spec

    def _fitting(self) -> list[Panel]:
        """Whole rows of panels, until there are enough panels or points."""
        shown: list[Panel] = []
        while len(shown) < min(len(self.panels), MOST_PANELS):
            if sum(len(panel.spec["data"]["values"]) for panel in shown) > MOST_POINTS:
                break
            shown += self.panels[len(shown) : len(shown) + self.columns]
        return shown


def figures(chart: Chart) -> list[Figure]:
    by_file = grouped((panel for panel in chart.panels if panel.file), lambda panel: panel.file)
    return [Figure(name, panels, chart.columns) for name, panels in by_file.items()]


def as_json(value: Spec | None) -> str:
    """NaN becomes null. Control characters become spaces, since SVG cannot hold them.

    Vega fails on a text that is also the name of a property of every JavaScript object, so that gets an unseen space.
    """
    text = msgspec.json.encode(value, enc_hook=lambda number: number.item()).decode()
    return _INHERITED_NAMES.sub('"\\1\u200b"', _ESCAPED_CONTROLS.sub(lambda match: match[1] or " ", text))


def packed(chart: Chart) -> str:
    """A chart's panels for the page, as gzipped JSON in base 64. No text in it can be taken for markup."""
    panels = [
        {
            "spec": msgspec.Raw(as_json(panel.spec)),
            "dataset": printable(panel.dataset),
            "choices": {name: printable(choice) for name, choice in panel.choices.items()},
            "algorithm": printable(panel.algorithm),
        }
        for panel in chart.panels
    ]
    text = msgspec.json.encode({"panels": panels, "config": CONFIG})
    return b64encode(gzip.compress(text, compresslevel=9, mtime=0)).decode()


@cache
def vega_script() -> str:
    """Vega, Vega-Lite and Vega-Embed in one script. Bundling them takes a second, so the result is kept."""
    path = platformdirs.user_cache_path("clfbench") / f"vega-{version('vl-convert-python')}.js"
    with contextlib.suppress(OSError):
        return path.read_text("utf-8")
    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with contextlib.suppress(OSError):
        write_atomically(path, script.encode())
    return script
