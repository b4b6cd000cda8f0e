"""What a report holds, and in which order. What a part shows follows from its rows."""

from collections import defaultdict

import pandas as pd

from suite.analysis.answers import Analysis
from suite.analysis.cases import BASELINE, Part
from suite.analysis.series import newest
from suite.analysis.summary import has
from suite.history.review import Review
from suite.report.charts import data as data_charts
from suite.report.charts import drawing
from suite.report.charts import models as model_charts
from suite.report.charts import rankings as ranking_charts
from suite.report.charts import sweeps as sweep_charts
from suite.report.document import Block, Column, Section, Spec, Table
from suite.report.findings import caveats, dataset_answers, has_many_datasets, overall_findings
from suite.report.findings.readings import how_it_differs
from suite.report.findings.sweeps import no_forecast, sweep_findings
from suite.report.history import history_sections, others_section
from suite.report.tables import ALGORITHM, DATASET, DIMENSIONS, ROWS, SETTING, SPLITS
from suite.report.tables import measures as measure_tables
from suite.report.tables import rankings as ranking_tables
from suite.report.tables import readings as reading_tables
from suite.report.tables import sweeps as sweep_tables
from suite.report.wording import counted, listed, seconds, settings, whole
from suite.results.schema import CASE, MAIN, NOT_NEEDED, Run

_SCHEMES = {
    "draws": "Each split of {} is a fresh draw, so gaps get a paired t-test.",
    "folds": "Splits of {} are cross-validation folds, so tests and intervals are corrected for their shared rows.",
    "holdout": "Splits of {} are random holdouts, so tests and intervals are corrected for their shared rows.",
    "time": "Splits of {} test on later rows, so tests and intervals rest on how the stretches of time differ.",
    "blocks": "Splits of {} test on blocks of neighbouring rows, so tests and intervals rest on how the blocks differ.",
    "fixed": "There is one test set for {}, so gaps are tested on the paired predictions.",
}


def sections(run: Run, analyses: list[Analysis], reviews: list[Review]) -> list[Section]:
    found = history_sections(run, reviews)
    for analysis in analyses:
        is_main = analysis is analyses[0]
        own = [_part(analysis, is_main)]
        if is_main:
            own.insert(0 if has_many_datasets(analysis) else 1, _overall(analysis))
            own.insert(1 if has_many_datasets(analysis) else 0, _readings(analysis))
        found += own
    found += [others_section(run), _data(run), _troubles(run), _provenance(run)]
    return [section for section in found if section.sentences or section.blocks]


def main_chart(analysis: Analysis) -> Spec | None:
    """For a notebook: scores over the sweep, or else mean ranks over many datasets, or else scores with intervals."""
    charts = [sweep_charts.explorer(analysis, is_main=False)]
    if has_many_datasets(analysis):
        charts += ranking_charts.critical_difference(analysis)
    charts.append(ranking_charts.intervals(analysis))
    return next((figure.spec for chart in charts for figure in drawing.figures(chart)), None)


def main_tables(analysis: Analysis) -> list[Table]:
    if has_many_datasets(analysis):
        return ranking_tables.over_datasets(analysis)[:1]
    return ranking_tables.leaderboards(analysis, scores=()) + reading_tables.side_by_side(analysis)


def _readings(analysis: Analysis) -> Section:
    said = []
    for dataset, doubt in analysis.doubts.items():
        if doubt.other:
            differences = how_it_differs(analysis.part.dataset(dataset), doubt.other.part.dataset(dataset))
            said.append(f"{dataset}: {' '.join(differences)}")
    return Section("readings", "Two readings", [], reading_tables.side_by_side(analysis), closing=said)


def _overall(analysis: Analysis) -> Section:
    blocks: list[Block] = [*ranking_charts.critical_difference(analysis), *ranking_tables.over_datasets(analysis)]
    return Section("overall", "Over all the datasets", overall_findings(analysis), blocks)


def _part(analysis: Analysis, is_main: bool) -> Section:
    part = analysis.part
    swept = any(len(grid) > 1 for grid in part.grids.values())
    insides = [model_charts.importance(part), model_charts.epochs(part), model_charts.stages(part)]
    insides.append(model_charts.boundaries(part))
    # One search, whose choice other parts go on to score.
    choosing = has(part.cases, "search_seconds") and all(
        case.planned == 1 and part.scheme(case.dataset) != "fixed" for case in part.cases
    )
    # A further part that is there for its curves, a model's insides or a choice needs no ranking of its own.
    has_other_use = swept or choosing or any(chart.panels for chart in insides)
    ranked = is_main or bool(part.facts.published) or not has_other_use

    blocks: list[Block] = [sweep_charts.explorer(analysis, is_main), *measure_tables.replication(analysis)]
    if ranked:
        blocks += [*ranking_tables.leaderboards(analysis), ranking_tables.gaps(analysis)]
    blocks += [*_sweep(analysis), *sweep_charts.validation(part)]
    if is_main and not swept:
        blocks.append(ranking_charts.intervals(analysis))
    blocks.append(measure_tables.chosen(part))
    if ranked:
        blocks += [
            measure_tables.error_rates(part),
            measure_tables.generalization(part),
            measure_tables.other_measures(part),
        ]
    elif choosing and not swept:
        blocks.append(
            measure_tables.generalization(part) if has(part.cases, "cv_score") else measure_tables.searches(part)
        )
    blocks.append(sweep_tables.every_case(analysis))
    if is_main:
        blocks += [ranking_charts.costs(analysis), model_charts.class_curves(part)]
        blocks += [model_charts.thresholds(analysis), ranking_tables.thresholds(analysis)]
        blocks.append(model_charts.confusions(analysis))
    blocks += [*insides, *measure_tables.by_machine(part)]

    answers = {dataset: sweep_findings(analysis, dataset) for dataset in part.rows["dataset"].unique()}
    for ranking in analysis.rankings if ranked else []:
        answers[ranking.dataset][:0] = dataset_answers(analysis, ranking)
    sentences = [] if part.name == MAIN else list(part.facts.notes)
    sentences += ranking_tables.conditions(analysis)
    if not is_main:
        sentences += caveats(part)
    title = "Results" if part.name == MAIN else part.facts.title or part.name
    if is_main and "commit" in part.rows:
        row = part.rows.iloc[0]
        title = "The newest commit"
        sentences.append(f"This is commit {row['commit'][:8]}, with {row['environment']}.")
    return Section(part.name, title, sentences, blocks, answers, closing=_method(part) if is_main else [])


def _sweep(analysis: Analysis) -> list[Block]:
    return [
        sweep_charts.winners(analysis),
        sweep_charts.score_maps(analysis),
        sweep_charts.rows_needed(analysis),
        sweep_tables.rows_needed(analysis),
        sweep_tables.crossovers(analysis),
        sweep_tables.fewest_columns(analysis),
        sweep_charts.forecast(analysis),
        sweep_tables.forecasts(analysis),
        sweep_tables.exponents(analysis.part),
        sweep_charts.learning(analysis.part),
    ]


def _method(part: Part) -> list[str]:
    texts = defaultdict(list)
    for dataset, cases in part.largest.items():
        alone = cases[0].planned == 1 and part.scheme(dataset) != "fixed"
        texts["There is one split of {}." if alone else _SCHEMES[part.scheme(dataset)]].append(dataset)
    said = [text.format(listed(datasets)) for text, datasets in texts.items()]
    verdicts = (
        "Verdicts are at the 5% level. They, and the intervals of the gaps, allow for the number of algorithms: by "
        f"Hsu's method against the best, and by Holm's against {BASELINE}. "
        '"Cannot tell" does not mean equal.'
    )
    found = [" ".join([*said, "Scores are means over splits and times are medians.", verdicts])]
    if unswept := [dataset for dataset in part.grids if not part.lines(dataset, "n_samples")]:
        found.append(no_forecast(listed(unswept)))
    return found


def _data(run: Run) -> Section:
    datasets = run.facts.datasets
    rows = [
        {
            "dataset": name,
            "rows": facts.rows or float("nan"),
            "columns": len(facts.columns) or float("nan"),
            "classes": listed(label if n is None else f"{label} ({n:,})" for label, n in facts.classes.items()),
            "positive": facts.positive or "",
            "credit": "generated" if facts.generated else facts.credit,
        }
        for name, facts in datasets.items()
    ]
    columns = [DATASET, Column("Rows", ["rows"], whole), Column("Columns", ["columns"], whole)]
    columns += [Column("Classes", ["classes"]), Column("Positive", ["positive"]), Column("Source", ["credit"])]
    dropped = [[name, column, why] for name, facts in datasets.items() for column, why in facts.dropped.items()]
    blocks: list[Block] = [
        Table("datasets", "Datasets", pd.DataFrame(rows), columns),
        Table.of_text(
            "dropped", "Columns left out", ["Dataset", "Column", "Reason"], dropped, folded=len(dropped) > 24
        ),
        data_charts.distributions(datasets),
    ]
    return Section("data", "Data", [f"{name}: {note}" for name, f in datasets.items() for note in f.notes], blocks)


def _troubles(run: Run) -> Section:
    rows = run.rows
    bad = rows[(rows["status"] != "ok") & (rows["reason"] != NOT_NEEDED)]
    if "commit" in rows:
        # What is skipped is much the same at every step of a history.
        bad = bad[(bad["status"] != "skipped") | bad.index.isin(newest(rows).index)]
        bad = bad.assign(part=bad["commit"].str[:8] + ", " + bad["environment"])
    elif rows["part"].nunique() < 2:
        bad = bad.assign(part="")
    cases = bad.groupby([*CASE, "status", "reason"], sort=False).size().reset_index(name="splits")
    cases = cases.sort_values("status", key=lambda status: status == "skipped", kind="stable")
    columns = [Column("Where", ["part"]), DATASET, ALGORITHM, SETTING, DIMENSIONS, ROWS]
    columns += [SPLITS, Column("Status", ["status"]), Column("Reason", ["reason"])]
    only_skipped = bool((cases["status"] == "skipped").all())
    table = Table("not ok", "Cases that are not ok", cases, columns, folded=len(cases) > (10 if only_skipped else 40))
    return Section(
        "problems", "Problems", [] if len(cases) else ["No fit failed or had to be skipped."], [table, _warnings(rows)]
    )


def _warnings(rows: pd.DataFrame) -> Table:
    """Each kind once for each algorithm, however its numbers vary."""
    heard = rows.loc[rows["warnings"] != "", ["algorithm", "dataset", "warnings"]].astype(str)
    heard = heard.assign(warnings=heard["warnings"].str.split("\n")).explode("warnings")
    heard = heard.rename_axis("fit").reset_index()
    kinds = heard["warnings"].astype(str).str.replace(r"\d[\d.e+-]*", "", regex=True)
    found = [
        [algorithm, listed(same["dataset"].unique()), same["fit"].nunique(), same["warnings"].iloc[0]]
        for (algorithm, _), same in heard.groupby(["algorithm", kinds], sort=False)
    ]
    columns = [
        ALGORITHM,
        Column("Datasets", ["datasets"]),
        Column("Fits", ["fits"], whole),
        Column("Warning", ["text"]),
    ]
    return Table(
        "warnings", "Warnings", pd.DataFrame(found, columns=["algorithm", "datasets", "fits", "text"]), columns
    )


def _provenance(run: Run) -> Section:
    facts = run.facts
    machines = facts.machines or ({"": facts.machine} if facts.machine else {})
    took = (run.second or run).facts.seconds  # The second run begins before the first, and ends after it.
    items = {
        "Results": counted(len(run.rows), "row") + (", partial" if facts.partial else ""),
        "Commit": facts.commit,
        "Libraries": ", ".join(f"{name} {version}" for name, version in facts.versions.items()),
        **{f"Machine {name}".strip(): settings(machine) for name, machine in machines.items()},
        "Workers": facts.workers,
        "Threads for each fit": facts.threads,
        "Seed": facts.study.get("seed"),
        "The last command took": took and seconds(took),
    }
    rows = [[name, str(value)] for name, value in items.items() if value not in (None, "")]
    return Section("run", "The run", [], [Table.of_text("run", "Where it ran", ["Item", "Value"], rows)])
