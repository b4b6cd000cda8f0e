"""What a sweep shows about dimensions and rows, in sentences. Each is said only where the intervals support it."""

from collections import Counter
from math import inf, isfinite
from typing import NamedTuple

import pandas as pd
from scipy import stats

from suite.analysis.answers import Analysis
from suite.analysis.forecast import FACTORS, FEWEST_SIZES, NARROWEST_SPAN
from suite.analysis.intervals import ALPHA, Estimate
from suite.analysis.summary import TableRow, grouped
from suite.analysis.sweeps import small_loss
from suite.report.wording import (
    counted,
    label,
    listed,
    marked,
    rows_span,
    rows_text,
    score,
    seconds,
    signed,
    under,
    with_range,
)


class Finding(NamedTuple):
    text: str
    weight: float
    """Of several datasets' findings of one kind, the heaviest goes to the top of the report."""


def _of(table: pd.DataFrame, dataset: str) -> list[TableRow]:
    return table[table["dataset"] == dataset].to_dict("records")


def _on(analysis: Analysis, dataset: str) -> str:
    return f"On {under(dataset, analysis.part.condition(dataset))}"


def _leader(analysis: Analysis, dataset: str) -> str:
    ranking = next(one for one in analysis.rankings if one.dataset == dataset)
    return ranking.best.algorithm if ranking.standings and not ranking.at_chance else ""


def _wins(analysis: Analysis, dataset: str) -> Finding | None:
    cells = _of(analysis.winners, dataset)
    wins = Counter(cell["winner"] for cell in cells if cell["outcome"] == "clear")
    if wins.total() <= stats.binom.isf(ALPHA, len(cells), ALPHA):  # which luck alone could give
        return None
    counts = listed(f"{name} at {count}" for name, count in wins.most_common())
    return Finding(
        f"{_on(analysis, dataset)}, {wins.total()} of the sweep's {len(cells)} points have a clear winner: {counts}.",
        wins.total(),
    )


def _dimension_loss(analysis: Analysis, dataset: str) -> Finding | None:
    def loss(row: TableRow) -> float:
        return abs(row["score_with_few"] - row["score_with_many"])

    rows = _of(analysis.dimension_losses, dataset)
    if not rows:
        return None
    row = max(rows, key=loss)
    text = (
        f"{_on(analysis, dataset)}, more dimensions hurt {row['algorithm']} most: with {row['n_samples']:,} rows, its "
        f"{label(row['metric'])} goes from {score(row['score_with_few'])} at {row['few']} to "
        f"{score(row['score_with_many'])} at {row['many']}."
    )
    return Finding(text, loss(row))


def _rows_needed(analysis: Analysis, dataset: str) -> Finding | None:
    """For the algorithm whose need is read at the most dimensions, if it is shown to rise."""

    def needed(row: TableRow) -> str:
        sizes = row["smallest_size"], row["largest_size"]
        return f"about {rows_text(row['rows'], *sizes)} ({rows_span(row['low'], row['high'], *sizes)})"

    readable = (row for row in _of(analysis.rows_needed, dataset) if 0 < row["rows"] < inf)
    lines = grouped(readable, lambda row: row["algorithm"]).values()
    rising = [line for line in lines if line[0]["high"] < line[-1]["low"]]
    if not rising:
        return None
    few, *_, many = max(rising, key=lambda line: (len(line), line[-1]["n_features"]))
    text = (
        f"{_on(analysis, dataset)}, the rows that {few['algorithm']} needs to reach {label(few['metric'])} "
        f"{few['target']:g} rise from {needed(few)} at {counted(few['n_features'], 'dimension')} to {needed(many)} "
        f"at {many['n_features']}."
    )
    return Finding(text, many["n_features"] / few["n_features"])


def _crossover(analysis: Analysis, dataset: str) -> Finding | None:
    """The one that matters most: of an algorithm high on the leaderboard, by a wide margin."""
    places = {row["algorithm"]: place for place, row in enumerate(_of(analysis.leaderboard, dataset), start=1)}

    def weight(row: TableRow) -> float:
        return min(row["deficit"], row["lead"]) / places.get(row["overtaker"], len(places))

    rows = _of(analysis.crossovers, dataset)
    if not rows:
        return None
    row = max(rows, key=weight)
    held = f"{row['n_samples']:,} rows" if row["axis"] == "n_features" else counted(row["n_features"], "dimension")
    text = (
        f"{_on(analysis, dataset)} with {held}, {row['overtaker']} overtakes {row['overtaken']} between "
        f"{row['behind_at']:,} and {row['ahead_at']:,} {label(row['axis'])}: its lead in {label(row['metric'])} goes "
        f"from {signed(-row['deficit'])} to {signed(row['lead'])}."
    )
    return Finding(text, weight(row))


def _fewest_columns(analysis: Analysis, dataset: str) -> Finding | None:
    rows = _of(analysis.fewest_columns, dataset)
    if not rows:
        return None
    shown = [row for row in rows if row["shown"]]
    row = shown[-1] if shown else rows[0]
    features, metric = f"{row['n_features']} of the {row['of']} features", label(row["metric"])
    small, on = small_loss(analysis.part, dataset, row["metric"]), _on(analysis, dataset)
    if shown:
        text = f"{on}, {features} are enough for {row['algorithm']}: it loses at most {small:g} in {metric}."
        return Finding(f"{text} They come from {listed(row['columns'], most=12)}." if row["columns"] else text, 1)
    if not isfinite(row["most_loss"]):
        return None
    text = (
        f"{on}, no smaller set of features is shown to lose at most {small:g} in {metric}: with {features}, "
        f"{row['algorithm']} could lose up to {score(row['most_loss'])}."
    )
    return Finding(text, 0)


def _more_rows(analysis: Analysis, dataset: str) -> Finding | None:
    """For the best algorithm, at the largest dimension."""
    leader, metric = _leader(analysis, dataset), analysis.metrics[dataset]
    own = _of(analysis.forecasts, dataset)
    if not own and analysis.part.lines(dataset, "n_samples"):
        return Finding(no_forecast(dataset), -inf)
    furthest = {row["measure"]: row for row in own if row["algorithm"] == leader and row["factor"] == FACTORS[-1]}
    if metric not in furthest:
        return None
    row, sign = furthest[metric], analysis.part.sign(metric)
    least, most = sorted(sign * (row[end] - row["measured"]) for end in ("low", "high"))
    if least > 0:
        verdict = "more rows should help"
    elif most <= small_loss(analysis.part, dataset, metric):
        verdict = "more rows should add little to"
    else:
        verdict = "more rows may or may not help"
    text = (
        f"{_on(analysis, dataset)}, {verdict} {leader}: its {label(metric)}, now {score(row['measured'])}, is "
        f"forecast at {_with_range(row)} with {row['n_samples']:,} rows."
    )
    if fit := furthest.get("fit_seconds"):
        then, now = (marked(time, fit["threaded"]) for time in (_with_range(fit), seconds(fit["measured"])))
        text += f" A fit would take {then}, against {now} now."
    return Finding(text, least)


def _with_range(row: TableRow) -> str:
    return with_range(row["measure"], Estimate(row["value"], row["low"], row["high"]))


def no_forecast(dataset: str) -> str:
    return (
        f"There is no forecast for {dataset}: one takes {FEWEST_SIZES} sizes, the largest at least {NARROWEST_SPAN} "
        "times the smallest. Name them in the study's samples, or with --samples."
    )


_KINDS = [_dimension_loss, _rows_needed, _crossover, _fewest_columns, _more_rows]


def _swept(analysis: Analysis) -> list[str]:
    return [dataset for dataset, grid in analysis.part.grids.items() if len(grid) > 1]


def sweep_findings(analysis: Analysis, dataset: str) -> list[str]:
    found = [kind(analysis, dataset) for kind in (_wins, *_KINDS)] if dataset in _swept(analysis) else []
    return [finding.text for finding in found if finding]


def headlines(analysis: Analysis) -> list[str]:
    """The heaviest finding of each kind."""
    texts = []
    for kind in _KINDS:
        found = [finding for dataset in _swept(analysis) if (finding := kind(analysis, dataset))]
        if found:
            texts.append(max(found, key=lambda finding: finding.weight).text)
    return texts
