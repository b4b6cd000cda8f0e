"""Tables of one part's further measures, its searches, and the published numbers that it reruns."""

from collections import Counter

import numpy as np
import pandas as pd

from suite.analysis.answers import Analysis
from suite.analysis.cases import COSTS, HEADLINE, Part
from suite.analysis.intervals import Estimate
from suite.analysis.replication import NEEDS_A_CAUSE
from suite.analysis.summary import CaseSummary, has
from suite.report.document import Column, Table
from suite.report.tables import (
    ALGORITHM,
    DATASET,
    DIMENSIONS,
    ROWS,
    SETTING,
    SPLITS,
    VERDICT,
    interval,
    measure,
    mixed_amounts,
)
from suite.report.wording import UNKNOWN, heading, label, score, seconds, settings, signed, span
from suite.results.schema import CALL_TIMES
from suite.worker.metrics import METRICS

MOST_ROWS_UNFOLDED = 24


def _ran(part: Part) -> list[CaseSummary]:
    return [case for cases in part.largest.values() for case in cases if len(case.done)]


def other_measures(part: Part) -> Table:
    ranks_by_loss = part.sign(part.metric) < 0
    names = [name for name in METRICS if part.sign(name) > 0 or ranks_by_loss]
    names = [name for name in (*part.run.facts.metrics, *names, *COSTS) if name not in (*HEADLINE, *CALL_TIMES)]
    columns, note = [DATASET, ALGORITHM, *map(measure, names)], "At the largest size and dimension."
    return Table("measures", "Further measures", part.table(_ran(part), names), columns, note, not ranks_by_loss)


def generalization(part: Part) -> Table:
    """Test scores beside those on the training rows and on a search's folds."""
    cases = [case for case in _ran(part) if case.count("train_score") or case.count("cv_score")]
    data = part.table(cases, [part.metric, "train_score", "cv_score"])
    columns = [DATASET, ALGORITHM, measure(part.metric, "Test")]
    for name, title in (("train_score", "Training"), ("cv_score", "Cross-validated")):
        data[f"{name}_gap"] = data[name] - data[part.metric]
        columns += [measure(name, title), Column(f"{title} − test", [f"{name}_gap"], signed)]
    tuned, note = has(cases, "cv_score"), "A wide gap is a sign of overfitting."
    if tuned:
        note += " The cross-validated score is the best that the search saw."
    title = f"{heading(part.metric)}: {'cross-validated' if tuned else 'training'} against test"
    return Table("generalization", title, data, columns, note, folded=not tuned)


def error_rates(part: Part) -> Table:
    def percent(error: float) -> str:
        return f"{error:.2%}" if np.isfinite(error) else UNKNOWN

    cases = [case for case in _ran(part) if case.complete("dev_accuracy")]
    data = part.table(cases, ["train_accuracy", "dev_accuracy", "accuracy"])
    errors = {"train_error": "train_accuracy", "dev_error": "dev_accuracy", "test_error": "accuracy"}
    errors |= {"low": "accuracy_high", "high": "accuracy_low"}
    data = data.assign(**{error: 1 - data[accuracy] for error, accuracy in errors.items()})
    data["bayes_error"] = np.array([part.dataset(case.dataset).bayes_error for case in cases], dtype=float)
    columns = [
        DATASET,
        ALGORITHM,
        Column("Training", ["train_error"], percent),
        Column("Dev", ["dev_error"], percent),
        Column("Test", ["test_error"], percent),
        Column("95% interval", ["low", "high"], lambda *ends: span(Estimate(0, *ends), percent)),
        Column("Bayes error", ["bayes_error"], percent),
    ]
    return Table("errors", "Error rates", data, columns)


def chosen(part: Part) -> Table:
    """What searches chose and, where a paper gives its setting, what we ran."""
    papers = {(claim.dataset, claim.algorithm): claim.params for claim in part.facts.published if claim.params}
    latest, found = set(_ran(part)), {}
    for case in (case for cases in part.plain.values() for case in cases):
        choices = Counter(choice for choice in part.values(case, "best_params") if choice)
        paper = settings(papers.get((case.dataset, case.algorithm), {})) if case in latest else ""
        if choices:
            [(choice, times)] = choices.most_common(1)
            found[case] = [settings(choice), times, choices.total(), paper]
        elif paper:
            found[case] = [settings(part.values(case, "params")[0]), np.nan, np.nan, paper]
    data = part.table(list(found), ["search_seconds"])
    data = data.join(pd.DataFrame(list(found.values()), columns=["setting", "times_chosen", "searches", "published"]))
    columns = [
        *(DATASET, ALGORITHM, DIMENSIONS, ROWS),
        Column("Our setting", ["setting"]),
        Column(
            "Chosen on splits", ["times_chosen", "searches"], lambda n, of: f"{n:.0f} of {of:.0f}" if of > 0 else ""
        ),
        Column("The paper's", ["published"]),
        measure("search_seconds"),
    ]
    note = "Where there was a search, the setting that it chose most often."
    return Table("settings", "Chosen settings", data, columns, note, folded=len(data) > MOST_ROWS_UNFOLDED)


def searches(part: Part) -> Table:
    """For searches that were timed as a whole, with no record of their choice."""
    names = [part.metric, "search_seconds"]
    columns = [DATASET, ALGORITHM, DIMENSIONS, ROWS, *map(measure, names)]
    return Table("times", "Searches", part.table(part.cases, names), columns)


def replication(analysis: Analysis) -> list[Table]:
    every = analysis.replications
    is_cost = every["metric"].isin(COSTS)
    columns = [
        *(DATASET, ALGORITHM, Column("Measure", ["metric"], label)),
        Column("Published", ["published"], score),
        Column("Our mean", ["measured"], score),
        interval("low", "high", title="Range of one split"),
        VERDICT,
        Column("Cause", ["cause"]),
    ]
    note = (
        "A published score replicates if it lies in the range that holds 95% of single splits (a binomial interval "
        f"where the test set is fixed). A gap over {NEEDS_A_CAUSE} has a cause or is marked unexplained."
    )
    scores = Table("replication", "Published scores beside ours", every[~is_cost], columns, note)

    timed = every[is_cost & every["measured"].notna()].sort_values(["dataset", "metric"], kind="stable")
    timed = timed.join(timed.groupby(["dataset", "metric"])[["published", "measured"]].rank().add_suffix("_rank"))
    cases = {(case.dataset, case.algorithm): case for case in _ran(analysis.part)}
    timed["threaded"] = [
        cases[row["dataset"], row["algorithm"]].is_threaded(row["metric"]) for row in timed.to_dict("records")
    ]
    columns = [DATASET, Column("Measure", ["metric"], label), ALGORITHM]
    for field, title, rank_title in (("published", "Published", "Published rank"), ("measured", "Ours", "Our rank")):
        columns.append(mixed_amounts(title, field, "metric", is_time=field == "measured"))
        columns.append(Column(rank_title, [f"{field}_rank"], "{:g}".format))
    note = "The machines differ, so only the order can be compared. Rank 1 is the fastest."
    return [scores, Table("replication of times", "Published times beside ours, as rankings", timed, columns, note)]


def by_machine(part: Part) -> list[Table]:
    if len(part.machines) < 2:
        return []
    ran = part.rows.assign(threaded=part.threaded)[part.rows["status"] == "ok"]
    groups = ran.groupby(["dataset", "algorithm", "varied", "n_features", "n_samples", "machine"], sort=False)
    data = (
        groups[list(CALL_TIMES)].median().assign(splits=groups.size(), threaded=groups["threaded"].any()).reset_index()
    )
    columns = [DATASET, ALGORITHM, SETTING, DIMENSIONS, ROWS, Column("Machine", ["machine"])]
    columns += [SPLITS, *(Column(heading(name), [name], seconds, is_time=True) for name in CALL_TIMES)]
    return [Table("machines", "Times by machine", data, columns, folded=True)]
