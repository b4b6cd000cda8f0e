"""A check's times and memory, as a chart and a table."""

import pandas as pd

from suite.analysis.summary import grouped
from suite.check.verdicts import Verdict
from suite.report.charts import marks
from suite.report.charts.marks import Axis, Record
from suite.report.charts.style import BAD, GOOD, UNSURE, Look
from suite.report.check import summary as check_summary
from suite.report.document import Block, Chart, Column, Panel, Spec, Table
from suite.report.tables import mixed_amounts
from suite.report.wording import heading, label

WIDEST_RATIO = 2
KEY = {
    "worse": Look(BAD, "triangle-right"),
    "inconclusive": Look(UNSURE, "diamond"),
    "same": Look("#444444", "circle"),
    "better": Look(GOOD, "triangle-left"),
}


def costs(verdicts: list[Verdict]) -> list[Block]:
    """Nothing, if none was measured."""
    measured = [verdict for verdict in verdicts if verdict.ratio is not None]
    if not measured:
        return []
    by_measure = grouped(measured, lambda verdict: verdict.measure)
    panels = [Panel(_ratios(same), choices={"Measure": heading(measure)}) for measure, same in by_measure.items()]
    note = (
        "With its interval. The band is the tolerance. A change under the absolute floor counts as the same whatever "
        "its ratio. Ratios beyond the axis are drawn at its end."
    )
    return [Chart("The head's cost over the base's", note, panels), _table(measured)]


def _ratios(verdicts: list[Verdict]) -> Spec:
    def on_axis(ratio: float | None) -> float:
        return min(max(ratio or 0, 1 / WIDEST_RATIO), WIDEST_RATIO)

    def record(one: Verdict) -> Record:
        name, values = (
            check_summary.case_name(one.case),
            (check_summary.amount(one.measure, v) for v in (one.base, one.head)),
        )
        tip = f"{name}: {' → '.join(values)}, {check_summary.change(one)}, {one.kind}"
        return {
            "name": one.kind,
            "y": name,
            "x": on_axis(one.ratio),
            "low": on_axis(one.low),
            "high": on_axis(one.high),
            "tip": tip,
        }

    widest = 1 + max(one.tolerance or 0 for one in verdicts)
    tolerance = {
        "data": marks.data([{"x": on_axis(1 / widest), "end": on_axis(widest)}]),
        "mark": {"type": "rect", "color": "#dde6ee"},
        "encoding": {"x": {"field": "x", "type": "quantitative"}, "x2": {"field": "end"}},
    }
    x = Axis(
        f"Head's {label(verdicts[0].measure)} ÷ base's", "log", [0.5, 0.75, 1, 1.5, 2], (1 / WIDEST_RATIO, WIDEST_RATIO)
    )
    return marks.dots([], list(map(record, verdicts)), x, KEY, [tolerance, marks.upright(1)], legend=True)


def _table(verdicts: list[Verdict]) -> Table:
    rows = [
        vars(one) | {"case": check_summary.case_name(one.case), "change": check_summary.change(one)} for one in verdicts
    ]
    columns = [Column("verdict", ["kind"]), Column("case", ["case"]), Column("measure", ["measure"], label)]
    columns += [mixed_amounts(side, side) for side in ("base", "head")]
    columns.append(Column("change", ["ratio", "change"], lambda _, text: text))
    return Table("costs", "Every cost", pd.DataFrame(rows), columns, folded=True)
