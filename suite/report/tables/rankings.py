"""Tables that set algorithms against each other: verdicts, the gaps behind them, and results over many datasets."""

from math import isfinite

import pandas as pd

from suite.analysis.answers import Analysis, gap_table
from suite.analysis.cases import BASELINE, HEADLINE
from suite.analysis.curves import PIECES, RATES
from suite.analysis.intervals import Estimate
from suite.analysis.overall import score_spreads
from suite.analysis.ranking import Ranking
from suite.report.document import Column, Table
from suite.report.findings import as_read, left_out
from suite.report.findings.rankings import training_rows
from suite.report.tables import AGAINST, ALGORITHM, DATASET, METRIC, SPLITS, VERDICT, interval, measure
from suite.report.wording import (
    INCOMPLETE,
    UNKNOWN,
    counted,
    gap_span,
    heading,
    label,
    p_value,
    score,
    signed,
    under,
    whole,
)
from suite.results.schema import CALL_TIMES

BESIDE_AUC = ("balanced_accuracy", "f1")
"""AUC says nothing of the labels that a model gives."""


def leaderboards(analysis: Analysis, scores: tuple[str, ...] = HEADLINE) -> list[Table]:
    """One for each dataset, at its largest size and dimension, with a further column for each of `scores`."""
    by_dataset = dict(list(analysis.leaderboard.groupby("dataset", sort=False)))
    return [_leaderboard(analysis, ranking, by_dataset[ranking.dataset], scores) for ranking in analysis.rankings]


def _leaderboard(analysis: Analysis, ranking: Ranking, rows: pd.DataFrame, scores: tuple[str, ...]) -> Table:
    metric, facts = ranking.metric, analysis.part.dataset(ranking.dataset)

    def against_best(verdict: str, verdict_metric: str) -> str:
        if verdict == "no score":
            return f"no {label(metric)}"
        return verdict if verdict_metric in ("", metric) else f"{verdict} by {label(verdict_metric)}"

    def against_baseline(verdict: str, lead: float) -> str:
        return f"{verdict} ({signed(lead)})" if verdict else ""

    other_metric = "" if ranking.baseline_metric == metric else f" ({label(ranking.baseline_metric)})"
    columns = [
        ALGORITHM,
        measure(metric, field="score"),
        interval("low", "high"),
        Column("Against the best", ["verdict", "verdict_metric"], against_best),
        Column(f"Against {BASELINE}{other_metric}", ["against_baseline", "lead_over_baseline"], against_baseline),
    ]
    beside = dict.fromkeys([*BESIDE_AUC, *scores] if metric == "auc" else scores)
    columns += [measure(name) for name in [*beside, *CALL_TIMES] if name != metric]
    if ((rows["splits"] > 0) & (rows["splits"] < rows["planned_splits"])).any():
        columns.append(SPLITS)

    case = analysis.part.largest[ranking.dataset][0]
    size = [
        counted(case.n_features, "dimension"),
        f"{training_rows(analysis.part, case)} training rows",
        counted(case.planned, "split"),
    ]
    notes = []
    if facts.classes:
        notes.append(f'F1 is of the class "{facts.positive}".' if facts.positive else "F1 is the macro average.")
    if analysis.part.sign(metric) < 0:
        notes.append(f"A lower {label(metric)} is better.")
    if facts.bayes_error is not None:
        notes.append(f"The Bayes error is {score(facts.bayes_error)}.")
    title = f"{under(ranking.dataset, analysis.part.condition(ranking.dataset))}: {', '.join(size)}"
    return Table(f"summary {ranking.dataset}", title, rows, columns, " ".join(notes))


def conditions(analysis: Analysis) -> list[str]:
    """For whatever shows the leading readings alone."""
    return [f"Results on {name} hold {doubt.lead.reading.condition}." for name, doubt in analysis.doubts.items()]


def gaps(analysis: Analysis) -> Table:
    columns = [
        DATASET,
        ALGORITHM,
        AGAINST,
        METRIC,
        Column("Lead", ["lead"], signed),
        Column("Interval", ["low", "high"], lambda *ends: gap_span(Estimate(0, *ends))),
        Column("Test", ["p"], p_value),
        VERDICT,
    ]
    note = "Intervals and p-values allow for the number of algorithms. A verdict needs an interval that leaves out 0."
    note = " ".join([note, *conditions(analysis)])
    return Table("gaps", "The gaps behind the verdicts", gap_table(analysis.rankings), columns, note, folded=True)


def thresholds(analysis: Analysis) -> Table:
    columns = [DATASET, ALGORITHM, Column("Best threshold", ["threshold"], "{:g}".format)]
    columns += [Column(heading(name), [name], score) for name in RATES]
    columns += [Column(f"{heading(name)} at 0.5", [f"{name}_at_half"], score) for name in RATES]
    note = (
        "The threshold is the best for F1 on all the test rows. The scores beside it never use a threshold that was "
        f"chosen on their own rows: each test set is cut in {PIECES}, and each piece gets the best one for the rest."
    )
    return Table("thresholds", "Scores at a chosen threshold", analysis.chosen_thresholds, columns, note)


def over_datasets(analysis: Analysis) -> list[Table]:
    """Datasets × algorithms, mean ranks, and Wilcoxon's tests."""
    tables, overall = [_scores_by_dataset(analysis)] if len(analysis.rankings) > 1 else [], analysis.overall
    if not overall:
        return tables
    over = f"Over {len(overall.gains)} datasets{as_read(overall)}{left_out(overall)}."
    note = f"{over} Wins, ties and losses count datasets by their mean scores. The test is Wilcoxon's signed-rank test."
    columns = [
        ALGORITHM,
        AGAINST,
        *(Column(name.capitalize(), [name], whole) for name in ("wins", "ties", "losses")),
        Column("Median lead", ["median_lead"], signed),
        Column("Test", ["p"], p_value),
        Column("With Holm's correction", ["p_holm"], p_value),
        VERDICT,
    ]
    own = overall.against_the_others(analysis.own_algorithms)
    return [
        *tables,
        Table("own", "Your algorithms against the others", own, columns, f"{note} The correction is for these rows."),
        Table("pairs", "Every pair of algorithms", overall.pairs, columns, note, folded=True),
        *mean_ranks(analysis),
    ]


def mean_ranks(analysis: Analysis) -> list[Table]:
    overall = analysis.overall
    if not overall:
        return []
    data = overall.ranks.rename_axis("algorithm").reset_index(name="mean_rank")
    columns = [ALGORITHM, Column("Mean rank", ["mean_rank"], "{:.2f}".format)]
    return [
        Table("ranks", f"Mean ranks over {len(overall.gains)} datasets{as_read(overall)}", data, columns, folded=True)
    ]


def _scores_by_dataset(analysis: Analysis) -> Table:
    def text(mean: float, sd: float, raced: bool) -> str:
        if not isfinite(mean):
            return UNKNOWN
        spread = f" ± {score(sd)}" if isfinite(sd) else ""
        return score(mean) + spread + (INCOMPLETE if raced else "")

    spreads = score_spreads(analysis.part, analysis.rankings)
    data: dict[str, object] = {"dataset": list(analysis.metrics), "metric": list(analysis.metrics.values())}
    columns = [DATASET, METRIC]
    in_order = [*(analysis.overall.gains if analysis.overall else []), *spreads["algorithm"]]
    for name in dict.fromkeys(in_order):
        own = spreads[spreads["algorithm"] == name].set_index("dataset").reindex(list(analysis.metrics))
        data |= {f"{name} mean": own["mean"].to_numpy(float), f"{name} sd": own["sd"].to_numpy(float)}
        data[f"{name} best"] = own["best"].eq(True).to_numpy()
        data[f"{name} raced"] = own["raced"].eq(True).to_numpy()
        columns.append(Column(name, [f"{name} mean", f"{name} sd", f"{name} raced"], text, bold=f"{name} best"))
    note = "Mean ± standard deviation over the splits. The best mean is in bold, whether or not its lead is shown."
    note = " ".join([note, *conditions(analysis)])
    return Table(
        "scores", "Every dataset and algorithm", pd.DataFrame(data), columns, note, folded=len(analysis.metrics) > 40
    )
