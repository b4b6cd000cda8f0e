"""A report's files: the page, the Markdown, the forecasts, and each figure and table on its own."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd
from joblib import cpu_count

from suite.analysis import forecast
from suite.analysis.answers import Analysis, analyse, readings_csv
from suite.history.review import Review, review
from suite.report.charts import drawing
from suite.report.charts.converting import converter
from suite.report.charts.style import run_key
from suite.report.document import Block, Chart, Section, Table
from suite.report.findings import alarms, findings, troubles
from suite.report.findings.history import history_findings
from suite.report.rendering import as_csv, as_latex, as_markdown, render
from suite.report.sections import sections
from suite.report.text import slug
from suite.report.wording import counted, listed
from suite.results.files import csv_bytes, write_report_files
from suite.results.folder import READINGS
from suite.results.schema import MAIN, PartFacts, Run

UNPREFIXED = (MAIN, "overall", "readings", "data", "problems", "run")
"""The sections whose files' names do not start with the section's."""


def write_report(
    run: Run,
    out: Path,
    analyses: list[Analysis] | None = None,
    workers: int | None = None,
    reviews: list[Review] | None = None,
) -> Path:
    """Writes index.html, report.md, forecast.csv, figures/ and tables/ into `out`, and returns the page's path.

    A caller that already has the run's `analyses` or `reviews` passes them. `workers` is how many processes may draw.
    """
    with converter(workers or cpu_count()) as start_drawing:
        analyses = analyse(run) if analyses is None else analyses
        reviews = review(run) if reviews is None else reviews
        opening = _opening(run, analyses, reviews)
        body = [_without(section, opening) for section in _named(sections(run, analyses, reviews))]
        blocks = [block for section in body for block in section.blocks]
        charts = [block for block in blocks if isinstance(block, Chart)]
        figures = [figure for chart in charts for figure in drawing.figures(chart)]
        drawn = start_drawing({f"figures/{figure.name}": drawing.as_json(figure.spec) for figure in figures})

        files, texts = _data_files(analyses), {}
        for table in (block for block in blocks if isinstance(block, Table)):
            texts[table.name] = as_markdown(table)
            files[f"tables/{table.name}.md"] = f"{texts[table.name]}\n\n{table.threaded_note}".rstrip().encode() + b"\n"
            files[f"tables/{table.name}.tex"] = as_latex(table).encode()
            files[f"tables/{table.name}.csv"] = as_csv(table)
        main = run.facts.parts.get(MAIN) or PartFacts()
        context = {"title": _title(run, main), "findings": opening, "notes": main.notes, "sections": body}
        files["report.md"] = render("report.md", texts=texts, **context)
        files["index.html"] = render("report.html", has_charts=bool(charts), key=run_key(run), **context)
        write_report_files(Path(out), drawn() | files)
    return Path(out, "index.html")


def _title(run: Run, main: PartFacts) -> str:
    rows = run.rows if run.others is None or len(run.rows) else run.others
    if "commit" in rows:
        counts = {name: rows[name].nunique() for name in ("commit", "environment")}
        steps = [counted(count, name) for name, count in counts.items() if count > 1]
        return f"What changed over {listed(steps)}" if steps else f"Results of commit {rows['commit'].iloc[0][:8]}"
    title = main.title or run.facts.name
    return f"{title} (partial)" if run.is_partial else title


def _opening(run: Run, analyses: list[Analysis], reviews: list[Review]) -> list[str]:
    """A history opens with what moved. Its newest leaderboards come after."""
    if moved := history_findings(reviews):
        return alarms(run) + moved + troubles(run)
    dependent = [f"{name}: {facts.dependence}" for name, facts in run.facts.datasets.items() if facts.dependence]
    found = findings(run, analyses)
    return dependent + found if len(run.facts.datasets) == 1 else found + dependent


def _without(section: Section, said: list[str]) -> Section:
    def new(sentences: list[str]) -> list[str]:
        return [sentence for sentence in sentences if sentence not in said]

    answers = {dataset: new(sentences) for dataset, sentences in section.answers.items()}
    return replace(section, sentences=new(section.sentences), answers=answers)


def _data_files(analyses: list[Analysis]) -> dict[str, bytes]:
    """Where two parts forecast the same thing, the earlier counts."""
    tables = {"forecast.csv": pd.DataFrame(columns=forecast.COLUMNS)}
    if foreseen := [analysis.forecasts[forecast.COLUMNS] for analysis in analyses if len(analysis.forecasts)]:
        tables["forecast.csv"] = pd.concat(foreseen).drop_duplicates(forecast.COLUMNS[:5])
    if published := [analysis.replications for analysis in analyses if analysis.part.facts.published]:
        tables["replication.csv"] = pd.concat(published)
    files = {name: csv_bytes(list(table), table.itertuples(index=False)) for name, table in tables.items()}
    if analyses and len(analyses[0].readings):
        files[READINGS] = readings_csv(analyses[0])
    return files


def _named(body: list[Section]) -> list[Section]:
    """With names that are fit for files and anchors, and that differ."""
    taken: Counter[tuple[type, str]] = Counter()

    def unique(kind: type, name: str) -> str:
        taken[kind, slug(name)] += 1
        count = taken[kind, slug(name)]
        return slug(name) if count == 1 else f"{slug(name)}.{count}"

    def renamed(block: Block, prefix: str) -> Block:
        if isinstance(block, Table):
            return replace(block, name=unique(Table, prefix + block.name))
        names = {figure.name: unique(Chart, prefix + figure.name) for figure in drawing.figures(block)}
        return replace(block, panels=[replace(panel, file=names.get(panel.file, "")) for panel in block.panels])

    named = []
    for section in body:
        prefix = "" if section.name in UNPREFIXED else f"{section.name} "
        blocks = [renamed(block, prefix) for block in section.blocks]
        named.append(replace(section, name=unique(Section, section.name), all_blocks=blocks))
    return named
