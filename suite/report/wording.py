"""Numbers and names as readers see them."""

import json
from collections.abc import Callable, Iterable, Mapping
from math import isfinite, isnan

from suite.analysis.intervals import ALPHA, Estimate
from suite.worker.metrics import METRICS

UNKNOWN = "–"
INCOMPLETE = "†"
THREADED = "‡"
THREADED_NOTE = f"{THREADED} Used threads or processes of its own, so it is not comparable with a time on one thread."
MOST_NAMED = 6
MOST_PLACES = 6

_LABELS = {
    **{name: metric.label for name, metric in METRICS.items()},
    "train_accuracy": "training accuracy",
    "train_score": "training score",
    "dev_accuracy": "dev accuracy",
    "dev_score": "dev score",
    "cv_score": "cross-validated score",
    "fit_seconds": "fit time",
    "predict_seconds": "predict time",
    "latency_seconds": "one-row latency",
    "search_seconds": "search time",
    "memory_bytes": "fit memory",
    "predict_memory_bytes": "predict memory",
    "n_features": "dimensions",
    "n_samples": "training rows",
    "flagged": "share flagged",
}


def label(column: str) -> str:
    return _LABELS.get(column, column)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def heading(column: str) -> str:
    return capital(label(column))


def class_name(name: str) -> str:
    return f"class {name}" if len(name) < 3 and not name.isalpha() else name


def score(value: float) -> str:
    """In three decimal places, unless the metric's scale is far from 1."""
    if not isfinite(value):
        return UNKNOWN
    if abs(value) >= 1000:
        text = f"{value:,.0f}"
    elif 1e-9 < abs(value) < 0.0001:
        text = f"{value:.3g}"
    else:
        text = f"{value:.3f}"
    return text.replace("-", "−")


def signed(value: float, places: int = 3) -> str:
    return f"{round(value, places) + 0.0:+.{places}f}".replace("-", "−") if isfinite(value) else UNKNOWN


def span(estimate: Estimate, form: Callable[[float], str] = score) -> str:
    return f"{form(estimate.low)} to {form(estimate.high)}" if isfinite(estimate.low) else UNKNOWN


def _in_units(value: float, units: Mapping[str, float]) -> str:
    if not isfinite(value):
        return UNKNOWN
    value = float(f"{value:.3g}")
    unit = next((unit for unit, size in units.items() if value >= size), list(units)[-1])
    return f"{value / units[unit]:g} {unit}"


def seconds(value: float) -> str:
    return _in_units(value, {"s": 1, "ms": 1e-3, "µs": 1e-6})


def marked(time: str, threaded: bool) -> str:
    return time + THREADED if threaded and time not in ("", UNKNOWN) else time


def amount(column: str, value: float) -> str:
    """A value of any column of results, with its unit."""
    if column.endswith("_bytes"):
        return _in_units(value, {"GB": 1e9, "MB": 1e6, "kB": 1e3})
    return seconds(value) if column.endswith("_seconds") else score(value)


def with_range(column: str, estimate: Estimate) -> str:
    """As "0.912 (0.901 to 0.923)"."""
    value, low, high = (amount(column, number) for number in estimate)
    return f"{value} ({low} to {high})" if isfinite(estimate.low) and low != high else value


def whole(number: float) -> str:
    return f"{number:,.0f}" if isfinite(number) else ""


def rows_text(rows: float, smallest: int, largest: int) -> str:
    """Rows that were read between two measured sizes, in two digits. 0 and infinity stand for answers outside them."""
    if isnan(rows):
        return UNKNOWN
    if rows == 0:
        return f"under {smallest:,}"
    return whole(float(f"{rows:.2g}")) if isfinite(rows) else f"over {largest:,}"


def rows_span(low: float, high: float, smallest: int, largest: int) -> str:
    return f"{rows_text(low, smallest, largest)} to {rows_text(high, smallest, largest)}"


def size_text(axis: str, size: int) -> str:
    return counted(size, "dimension" if axis == "n_features" else "training row")


def _places(value: float, threshold: float) -> int:
    """Three decimal places, or as many as show on which side of the threshold the value lies."""
    return next((places for places in range(3, MOST_PLACES) if round(value, places) != threshold), MOST_PLACES)


def gap_span(gap: Estimate) -> str:
    """An interval that can be seen to hold zero or not."""
    places = max(_places(gap.low, 0), _places(gap.high, 0))
    return span(gap, lambda value: signed(value, places))


def p_value(p: float) -> str:
    if isnan(p):
        return UNKNOWN
    return "p < 0.001" if p < 0.001 else f"p = {p:.{_places(p, ALPHA)}f}"


def confidence(p: float) -> str:
    return "over 99.9%" if p < 0.001 else f"{1 - p:.{_places(p, ALPHA) - 2}%}"


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}es" if noun.endswith("s") else f"{count:,} {noun}s"


def listed(names: Iterable[str], most: int = MOST_NAMED) -> str:
    """As "a, b and c", or the first few and how many more."""
    shown = list(names)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join([", ".join(shown[:-1]), shown[-1]]) if len(shown) > 1 else "".join(shown)


def under(name: str, condition: str) -> str:
    """A dataset's name, with the condition of its reading if it has two."""
    return f"{name} ({condition})" if condition else name


def setting(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def settings(params: str | Mapping[str, object]) -> str:
    """As "C=1, kernel=rbf", from a mapping or its JSON."""
    values = json.loads(params or "{}") if isinstance(params, str) else params
    return ", ".join(f"{name}={setting(value)}" for name, value in values.items())
