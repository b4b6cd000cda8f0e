"""Scores and times at twice and ten times the largest measured size, each with a range.

The constants were set on 78 pairs of algorithm and dataset: Telco, bank, phoneme, `hyperplane` and `hypersphere`. The
test rows are taken to stay as many, so predict time grows only with the model.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from suite.analysis.cases import Part
from suite.analysis.intervals import Estimate
from suite.analysis.summary import CaseSummary
from suite.results.schema import CALL_TIMES

FACTORS = (2, 10)
FEWEST_SIZES = 3
NARROWEST_SPAN = 3
"""The largest size must be this many times the smallest."""
MOST_SIZES = 4
"""Only the largest sizes count: a learning curve starts flat, and small fits are all fixed cost."""
COLUMNS = ["dataset", "algorithm", "measure", "n_features", "n_samples", "value", "low", "high"]

Z = 1.645
"""Ranges are meant to hold nine values in ten."""

DECAYS = np.linspace(0.1, 1.4, 14)
DECAY_PRIOR = 0.45, 0.3
SCORE_MISFIT = 0.4
"""How far real learning curves stray from the fitted one, as a share of the gain that it promises."""
LATE_GAIN = 0.04
"""A curve that looks flat may yet rise: by this share of its distance from the best possible, at ten times the rows."""

POWERS = np.linspace(0, 2.6, 53)
USUAL_POWERS = {"fit_seconds": (1.05, 0.12), "predict_seconds": (0.1, 0.15)}
"""The power of the training rows at which a built-in algorithm's time grows, and how sure that is."""
_KERNEL_POWERS = {"fit_seconds": (1.9, 0.12), "predict_seconds": (0.85, 0.1)}
KNOWN_POWERS = {
    "svc": _KERNEL_POWERS,
    "svc_linear": _KERNEL_POWERS,
    "svc_poly": _KERNEL_POWERS,
    "knn": USUAL_POWERS | {"predict_seconds": (0.8, 0.15)},
    "gradient_boosting": USUAL_POWERS | {"fit_seconds": (0.25, 0.1)},  # its trees fill up, and its features are binned
}
UNKNOWN_POWERS = {"fit_seconds": (1.25, 0.45), "predict_seconds": (0.4, 0.45)}
"""For a user's own estimator, whose ranges are therefore wider."""
GROWING_SHARES = np.linspace(0.18, 1, 40) ** 2
"""Of the time at the largest size. The rest is the fixed cost."""
CLOCK_NOISE = 0.05
TIME_MISFIT = {"fit_seconds": 0.27, "predict_seconds": 0.36}
"""How far real times stray from the fitted curve at ten times the rows, as a natural logarithm."""


def forecast_measures(metric: str) -> list[str]:
    """For a dataset that is ranked by this metric."""
    return list(dict.fromkeys([metric, "accuracy", "auc", *CALL_TIMES]))


def usable(line: Sequence[CaseSummary], column: str) -> list[CaseSummary]:
    """The cases that a forecast would rest on, or none if they are too few or too close together."""
    whole = [case for case in line if case.complete(column)]
    start = max(len(whole) - MOST_SIZES, 0)
    while start > 0 and whole[-1].n_samples < NARROWEST_SPAN * whole[start].n_samples:
        start -= 1
    whole = whole[start:]
    return whole if len(whole) >= FEWEST_SIZES and whole[-1].n_samples >= NARROWEST_SPAN * whole[0].n_samples else []


def forecasts(part: Part, metrics: Mapping[str, str]) -> pd.DataFrame:
    """For every algorithm and dimension that has enough sizes. `measured` is the value at the largest of them."""
    rows = []
    for dataset in part.grids:
        for dimension, lines in sorted(part.lines(dataset, "n_samples").items()):
            for algorithm, line in lines.items():
                if not line[0].is_contender:
                    continue
                for column in forecast_measures(metrics[dataset]):
                    cases = usable(line, column)
                    for factor, estimate in zip(FACTORS, _forecast(part, cases, column), strict=False):
                        where = [dataset, algorithm, column, dimension, factor * cases[-1].n_samples]
                        threaded = any(case.is_threaded(column) for case in cases)
                        rows.append([*where, *estimate, factor, cases[-1][column].value, threaded])
    return pd.DataFrame(rows, columns=[*COLUMNS, "factor", "measured", "threaded"])


def _forecast(part: Part, cases: list[CaseSummary], column: str) -> list[Estimate]:
    if not cases:
        return []
    sizes = np.array([case.n_samples for case in cases]) / cases[-1].n_samples
    if column in CALL_TIMES:
        seconds = np.array([case[column].value for case in cases])
        built_in = part.built_in(cases[0].algorithm)
        powers = KNOWN_POWERS.get(built_in, USUAL_POWERS) if built_in else UNKNOWN_POWERS
        return time_forecast(sizes, seconds, powers[column], TIME_MISFIT[column]) if (seconds > 0).all() else []
    sign, (floor, ceiling) = part.sign(column), part.bounds(column)
    ceiling = part.bayes_limit(cases[0].dataset, column) or ceiling
    unit = part.unit(cases[0].dataset, column)
    gains = sign * np.array([part.values(case, column) for case in cases]) / unit
    n_test = float(part.values(cases[-1], "n_test").mean())
    overlap = part.overlap(cases[0].dataset, n_test, cases[-1].n_samples)
    found = []
    room = max((ceiling if sign > 0 else -floor) / unit - gains[-1].mean(), 1e-9)
    for gain in score_forecast(
        sizes, gains, n_test, overlap, room if np.isfinite(room) else np.abs(gains).max() + 1e-9
    ):
        value, *ends = np.clip(sign * unit * np.array(gain), floor, ceiling).tolist()
        found.append(Estimate(value, min(ends), max(ends)))
    return found


def _log_prior(values: np.ndarray, mean: float, spread: float) -> np.ndarray:
    return -(((values - mean) / spread) ** 2) / 2


def _weights(logs: np.ndarray) -> np.ndarray:
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def time_forecast(sizes: np.ndarray, seconds: np.ndarray, power: tuple[float, float], misfit: float) -> list[Estimate]:
    """From a + b·n^k, averaged over every k and every share of fixed cost by how well each fits.

    `sizes` are shares of the largest. `power` is the k to expect, and its standard deviation.
    """
    shares, powers = GROWING_SHARES[:, None, None], POWERS[None, :, None]
    curves = np.log(1 - shares + shares * np.append(sizes, FACTORS) ** powers)
    misses = np.log(seconds) - curves[..., : len(sizes)]
    levels = misses.mean(axis=-1, keepdims=True)
    squares = ((misses - levels) ** 2).sum(axis=-1)
    noise = CLOCK_NOISE**2 + squares.min()
    weights = _weights(_log_prior(POWERS, *power) - squares / noise / 2)
    found = []
    for factor, logs in zip(FACTORS, np.moveaxis(levels + curves[..., len(sizes) :], -1, 0), strict=True):
        mean = (weights * logs).sum()
        margin = Z * np.sqrt((weights * (logs - mean) ** 2).sum() + noise + (misfit * np.log10(factor)) ** 2)
        found.append(Estimate(*np.exp([mean, mean - margin, mean + margin]).tolist()))
    return found


def score_forecast(sizes: np.ndarray, gains: np.ndarray, n_test: float, overlap: float, room: float) -> list[Estimate]:
    """From c − b/n^k, averaged over every k by how well each fits.

    `gains` is sizes × splits, and higher is better. `room` is how much the last could still gain.
    """
    means, splits = gains.mean(axis=1), gains.shape[1]
    finest = (0.5 / n_test) ** 2
    if splits > 1:
        # Every size is tested on the same rows, so a split's luck moves the whole curve and leaves its shape alone.
        wobble = gains - means[:, None] - (gains - means[:, None]).mean(axis=0)
        noise = (wobble**2).sum() / ((len(sizes) - 1) * (splits - 1)) / splits + finest
        level_noise = gains[-1].var(ddof=1) * (1 / splits + overlap) + finest
    else:
        noise = level_noise = abs(means[-1] * (1 - means[-1])) / n_test + finest
    precision = sizes**0.5 / (sizes**0.5).mean() / noise  # small training sets vary more

    x = -(np.append(sizes, FACTORS) ** -DECAYS[:, None])
    x -= np.average(x[:, : len(sizes)], axis=1, weights=precision)[:, None]
    known, ahead, centre = x[:, : len(sizes)], x[:, len(sizes) :], np.average(means, weights=precision)
    spread = known**2 @ precision
    slopes = (known @ (precision * (means - centre)) / spread).clip(0)  # more rows do no harm
    squares = (means - centre - slopes[:, None] * known) ** 2 @ precision
    weights = _weights(_log_prior(DECAYS, *DECAY_PRIOR) - squares / 2)

    # Gains slow down as they near the best possible score.
    curves = means[-1] + room * np.tanh((centre + slopes[:, None] * ahead - means[-1]) / room)
    values = weights @ curves
    variances = weights @ ((curves - values) ** 2 + ahead**2 / spread[:, None]) + level_noise
    misfit = SCORE_MISFIT * np.abs(values - means[-1])
    lows = values - Z * np.sqrt(variances + misfit**2)
    highs = values + Z * np.sqrt(variances + (misfit + LATE_GAIN * room * np.log10(FACTORS)) ** 2)
    return list(map(Estimate, values, lows, highs, strict=False))
