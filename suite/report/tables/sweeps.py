"""Tables of a sweep: every case's numbers, and what they say about rows, dimensions and time."""

from itertools import product

import numpy as np

from suite.analysis.answers import Analysis
from suite.analysis.cases import Part
from suite.analysis.intervals import Estimate
from suite.analysis.summary import AXES
from suite.analysis.sweeps import SMALL_LOSS, time_exponents
from suite.report.document import Column, Table
from suite.report.tables import ALGORITHM, DATASET, DIMENSIONS, METRIC, ROWS, SETTING, interval, measure, mixed_amounts
from suite.report.wording import (
    UNKNOWN,
    heading,
    label,
    listed,
    rows_span,
    rows_text,
    signed,
    size_text,
    whole,
    with_range,
)
from suite.results.schema import CALL_TIMES


def every_case(analysis: Analysis) -> Table:
    """The numbers behind the curves and maps."""
    part = analysis.part
    cases = [case for case in part.cases if case.varied or len(part.grids.get(case.dataset, [])) > 1]
    metrics = list(dict.fromkeys(analysis.metrics.get(case.dataset, part.metric) for case in cases))
    columns = [DATASET, ALGORITHM, DIMENSIONS, ROWS, SETTING]
    for name in metrics:
        columns += [measure(name), interval(f"{name}_low", f"{name}_high")]
    columns += [measure("train_score", f"Training {label(part.metric)}"), *map(measure, CALL_TIMES)]
    data = part.table(cases, [*metrics, "train_score", *CALL_TIMES])
    return Table("cases", "Every case", data, columns, folded=True)


def rows_needed(analysis: Analysis) -> Table:
    def between(low: float, high: float, *sizes: int) -> str:
        return UNKNOWN if np.isnan(low) or low == high else rows_span(low, high, *sizes)

    sizes = ["smallest_size", "largest_size"]
    columns = [DATASET, ALGORITHM, DIMENSIONS]
    columns += [
        Column("To reach", ["target", "metric"], lambda target, metric: f"{label(metric)} {target:g}"),
        Column("Rows needed", ["rows", *sizes], rows_text),
        Column("Range", ["low", "high", *sizes], between),
    ]
    note = (
        "The range is where the ends of the score's 95% interval reach it. In the CSV file, 0 means at most the "
        "smallest size, and inf more than the largest."
    )
    return Table("rows needed", "Rows needed, by dimension", analysis.rows_needed, columns, note, folded=True)


def crossovers(analysis: Analysis) -> Table:
    def held(axis: str, n_features: int, n_samples: int) -> str:
        return size_text("n_samples", n_samples) if axis == "n_features" else size_text("n_features", n_features)

    columns = [
        DATASET,
        Column("Algorithm", ["overtaker"]),
        Column("Overtakes", ["overtaken"]),
        Column("With", ["axis", "n_features", "n_samples"], held),
        Column("Behind at", ["behind_at", "axis"], lambda size, axis: size_text(axis, size)),
        Column("By", ["deficit"], lambda gap: signed(-gap)),
        Column("Ahead at", ["ahead_at", "axis"], lambda size, axis: size_text(axis, size)),
        Column("By", ["lead"], signed),
    ]
    note = "Both gaps are shown at the 5% level, allowing for every pair and point that was looked at."
    data = analysis.crossovers
    return Table("crossovers", "Where one algorithm overtakes another", data, columns, note, folded=len(data) > 8)


def fewest_columns(analysis: Analysis) -> Table:
    columns = [
        DATASET,
        ALGORITHM,
        Column("Features", ["n_features", "of"], "{} of {}".format),
        METRIC,
        Column("Loss", ["loss"], signed),
        Column("At most", ["most_loss"], signed),
        Column("Small", ["shown"], lambda shown: "yes" if shown else "not shown"),
        Column("From the columns", ["columns"], lambda names: listed(names, most=64)),
    ]
    note = (
        f"A loss is small if its 95% bound is within {SMALL_LOSS}, or for a cost {SMALL_LOSS:.0%} of the largest. "
        "A category's values are a feature each. Each split chooses its features "
        "on its own training rows; the columns named are those that most splits chose."
    )
    return Table("columns", "What fewer columns lose", analysis.fewest_columns, columns, note)


def forecasts(analysis: Analysis) -> Table:
    """At the largest dimension. forecast.csv has them all."""

    def text(value: float, low: float, high: float, column: str) -> str:
        return with_range(column, Estimate(value, low, high))

    every = analysis.forecasts
    widest = every["n_features"] == every.groupby("dataset")["n_features"].transform("max")
    wanted = (every["measure"] == every["dataset"].map(analysis.metrics)) | every["measure"].isin(CALL_TIMES)
    columns = [
        DATASET,
        ALGORITHM,
        DIMENSIONS,
        Column("Measure", ["measure"], label),
        mixed_amounts("Now", "measured", is_time=True),
        Column("At rows", ["n_samples"], whole),
        Column("Forecast", ["value", "low", "high", "measure"], text, is_time=True),
    ]
    note = "Forecasts, not measurements. forecast.csv has them for every dimension."
    return Table("forecast", "Forecasts at twice and ten times the rows", every[widest & wanted], columns, note, True)


def exponents(part: Part) -> Table:
    def text(power: float, high: float) -> str:
        margin = f" ± {high - power:.2f}" if np.isfinite(high) else ""
        return signed(power, 2).lstrip("+") + margin

    data, columns = time_exponents(part), [DATASET, ALGORITHM]
    for time, axis in product(CALL_TIMES, reversed(AXES)):
        name = f"{time}_by_{axis}"
        if name in data:
            columns.append(Column(f"{heading(time)}: {label(axis)}", [name, f"{name}_high"], text, is_time=True))
    note = (
        "Time grows as training rows, or dimensions, to this power, with the other at its largest: 1 is linear and 2 "
        "quadratic. The margins are 95% intervals. Fixed costs pull the exponents of very short calls toward 0."
    )
    return Table("exponents", "Fitted exponents of time", data, columns, note, folded=True)
