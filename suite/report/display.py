"""A run at a glance, for a notebook or a prompt: its findings, its leaderboards and its main chart."""

from base64 import b64encode

from tabulate import tabulate

from suite.analysis.answers import Analysis
from suite.report.charts import drawing
from suite.report.charts import rankings as ranking_charts
from suite.report.charts import sweeps as sweep_charts
from suite.report.charts.converting import as_svg
from suite.report.document import Spec, Table
from suite.report.findings import has_many_datasets
from suite.report.rendering import render
from suite.report.tables import rankings as ranking_tables
from suite.report.text import printable


def main_chart(analysis: Analysis) -> Spec | None:
    """Scores over the sweep, or else mean ranks over many datasets, or else each score with its interval."""
    charts = [sweep_charts.explorer(analysis, is_main=False)]
    if has_many_datasets(analysis):
        charts += ranking_charts.critical_difference(analysis)
    charts.append(ranking_charts.intervals(analysis))
    return next((figure.spec for chart in charts for figure in drawing.figures(chart)), None)


def _tables(analysis: Analysis) -> list[Table]:
    if has_many_datasets(analysis):
        return ranking_tables.over_datasets(analysis)[:1]
    return ranking_tables.leaderboards(analysis, scores=())


def as_html(findings: list[str], analysis: Analysis) -> str:
    """With no script, so that it shows wherever a notebook is viewed."""
    spec = main_chart(analysis)
    picture = b64encode(as_svg(drawing.as_json(spec)).encode()).decode() if spec else ""
    return render("notebook.html", findings=findings, tables=_tables(analysis), picture=picture).decode()


def as_text(findings: list[str], analysis: Analysis) -> str:
    tables = [f"{one.title}\n{tabulate(one.rows, one.header, disable_numparse=True)}" for one in _tables(analysis)]
    return printable("\n\n".join([*tables, "\n".join(findings)]))
